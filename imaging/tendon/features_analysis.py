"""The `features` analysis: the contrast and energy maps alone."""

import numpy as np

from sonomap.imaging.analysis import Analysis, Case, Finding
from sonomap.imaging.errors import InputError, validated
from sonomap.imaging.options import Options
from sonomap.imaging.pictures.artifacts import PICTURES
from sonomap.imaging.results import Result
from sonomap.imaging.scan import Mask, Scan
from sonomap.imaging.stopwatch import Stopwatch
from sonomap.imaging.tendon.artifacts import FEATURE_ARTIFACTS, feature_maps
from sonomap.imaging.tendon.checks import outline_of, scaled, visible_tissue
from sonomap.imaging.tendon.params import Texture
from sonomap.imaging.tendon.texture import working_grid


def _check(scan: Scan, mask: Mask | None, model: None, options: Options) -> Case:
    params = validated(Texture, options.params, "params_invalid")
    if mask is not None and options.mask_length_mm:
        scan = scaled(scan, outline_of(scan, mask), options.mask_length_mm)
    tissue, _ = visible_tissue(scan, mask)
    if not tissue.any():
        raise InputError("no_texture", "No ultrasound picture was found in the scan. Give area.")
    working_grid(tissue, scan.spacing_mm, params)
    return Case("features", scan, mask, None, params)


def _run(case: Case) -> Finding:
    watch = Stopwatch()
    contrast, energy = feature_maps(case)
    watch.lap("features")
    computed = energy > 0
    means = {"mean_contrast": contrast[computed], "mean_energy": energy[computed]}
    result = Result(
        analysis="features",
        scan=case.scan.info,
        params=case.params.model_dump(mode="json"),
        measurements={
            name: round(float(part.mean()), 5) for name, part in means.items() if part.size
        },
        warnings=visible_tissue(case.scan, case.mask)[1],
        timings_ms=watch.timings_ms,
    )
    return Finding(case, result, computed.view(np.uint8))


ANALYSIS = Analysis(
    name="features",
    summary="GLCM contrast and energy around every pixel, of the mask or of the whole scan.",
    params=Texture,
    mask="optional",
    check=_check,
    run=_run,
    legend=lambda result: [("where features were computed", (90, 170, 255))],
    artifacts=PICTURES | FEATURE_ARTIFACTS,
)
