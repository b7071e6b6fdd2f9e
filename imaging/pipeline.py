"""From files to a finding: the one path that Python, the command line and the service share."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from statistics import median

from sonomap.imaging.analysis import Analysis, Case, Finding
from sonomap.imaging.details import Details
from sonomap.imaging.errors import InputError
from sonomap.imaging.formats.masks import read_mask
from sonomap.imaging.formats.scans import read_frames, read_scan
from sonomap.imaging.formats.sources import Source
from sonomap.imaging.model_file import Model
from sonomap.imaging.options import Options
from sonomap.imaging.registry import bundled_model, choose_analysis, get_analysis
from sonomap.imaging.results import Result, Spread
from sonomap.imaging.scan import Mask, Scan


def prepare(
    image: Source,
    mask: Source | None,
    options: Options,
    model: Model | None = None,
    details: Details | None = None,
) -> Case:
    """Decode and check everything, so that bad input is refused before any work is queued."""
    analysis = choose_analysis(options.analysis, model, mask is not None)
    scan, outline = read_inputs(analysis, image, mask, options, details)
    return analysis.check(scan, outline, model or bundled_model(analysis.name), options)


def read_inputs(
    analysis: Analysis,
    image: Source,
    mask: Source | None,
    options: Options,
    details: Details | None,
) -> tuple[Scan, Mask | None]:
    if analysis.mask == "required" and mask is None:
        raise InputError(
            "mask_missing",
            f"The {analysis.name} analysis needs an outline. Give a mask; in a dataset, put "
            "NAME_mask.png, NAME.json or NAME.roi beside the scan.",
        )
    if options.frame == "all" and analysis.mask != "unused":
        raise InputError(
            "frame_invalid",
            f"The {analysis.name} analysis takes one frame, since a mask outlines one. "
            "Give that frame's number.",
        )
    frame = 0 if options.frame == "all" else options.frame
    scan = read_scan(image, options.spacing_mm, frame, area=options.area)
    if details:
        scan = replace(scan, details=details.over(scan.details))
    if mask is None or analysis.mask == "unused":
        return scan, None
    return scan, read_mask(mask, scan, label=options.mask_label)


def analyze(
    image: Source,
    mask: Source | None,
    options: Options,
    model: Model | None = None,
    on_frame: Callable[[Finding], None] = lambda finding: None,
    details: Details | None = None,
) -> Finding:
    """Analyse one frame, or all. `on_frame` is given each as it is done, and may raise to stop."""
    case = prepare(image, mask, options, model, details)
    analysis = get_analysis(case.analysis)
    first = analysis.run(case)
    on_frame(first)
    if options.frame != "all":
        return first
    results = [first.result]
    for scan in read_frames(image, options.spacing_mm, area=options.area, start=1):
        finding = analysis.run(analysis.check(scan, None, case.model, options))
        on_frame(finding)
        results.append(finding.result)
    whole = first.result.model_copy(update={"frames": results, "summary": _summary(results)})
    return replace(first, result=whole)


def render(finding: Finding, artifact: str) -> bytes:
    return get_analysis(finding.result.analysis).artifacts[artifact].render(finding)


def _summary(results: list[Result]) -> dict[str, Spread]:
    series = defaultdict(list)
    for result in results:
        for name, value in (result.proportions | result.measurements).items():
            series[name].append(value)
    return {
        name: Spread(
            frames=len(values), least=min(values), median=median(values), greatest=max(values)
        )
        for name, values in series.items()
    }
