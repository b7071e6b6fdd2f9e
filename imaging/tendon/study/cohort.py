"""The scans of a study, each cut down to its tendon so that hundreds fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sonomap.imaging.analysis import Progress
from sonomap.imaging.errors import InputError
from sonomap.imaging.formats.datasets import Entry
from sonomap.imaging.options import Options
from sonomap.imaging.pipeline import read_inputs
from sonomap.imaging.registry import get_analysis
from sonomap.imaging.results import Diagnosis
from sonomap.imaging.scan import Mask
from sonomap.imaging.tendon.checks import Tendon, check_tendon
from sonomap.imaging.tendon.outline import Outline
from sonomap.imaging.tendon.params import Texture
from sonomap.imaging.tendon.texture import Features, compute_features


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    subject: str | None
    site: str | None
    diagnosis: Diagnosis | None
    pixels: NDArray[Any]
    tissue: Mask
    spacing_mm: tuple[float, float]
    outline: Outline

    def features(self, texture: Texture) -> Features:
        return compute_features(self.pixels, self.tissue, self.spacing_mm, texture)


@dataclass(frozen=True, eq=False)
class Cohort:
    samples: list[Sample]
    # For each sample, the number of its subject. Scans with the same number stay together.
    groups: NDArray[np.intp]
    left_out: list[tuple[str, InputError]]

    @property
    def diagnosed(self) -> NDArray[np.bool_]:
        return np.array([sample.diagnosis is not None for sample in self.samples])

    @property
    def diseased(self) -> NDArray[np.bool_]:
        return np.array([sample.diagnosis == "tendinopathic" for sample in self.samples])

    @property
    def sites(self) -> list[str]:
        return sorted({sample.site.casefold() for sample in self.samples if sample.site})

    def describe(self) -> str:
        cases, diagnosed = self.diseased.sum(), self.diagnosed.sum()
        words = [f"{len(self.samples)} tendon scans of {np.unique(self.groups).size} subjects"]
        words.append(
            f"{diagnosed - cases} healthy and {cases} tendinopathic" if diagnosed else "undiagnosed"
        )
        return ", ".join([*words, *self.sites[:5]])


def read_cohort(entries: Sequence[Entry], progress: Progress) -> Cohort:
    samples: list[Sample] = []
    left_out: list[tuple[str, InputError]] = []
    numbers: list[int] = []
    seen: dict[object, int] = {}
    for done, entry in enumerate(entries):
        progress(done / len(entries))
        try:
            options = entry.options(Options())
            scan, mask = read_inputs(
                get_analysis("tendon"), entry.image, entry.labels, options, entry.details
            )
            assert mask is not None
            tendon = check_tendon(scan, mask, options.mask_length_mm)
        except InputError as error:
            left_out.append((entry.name, InputError(error.code, error.detail)))
            continue
        sample = _cut_down(entry, tendon)
        # A copy of a scan under another subject would otherwise sit on both sides of a fold.
        keys = [("file", scan.sha256), sample.subject.casefold() if sample.subject else done]
        known = {numbers[seen[key]] for key in keys if key in seen}
        number = min(known, default=done)
        numbers = (
            [number if other in known else other for other in numbers]
            if len(known) > 1
            else numbers
        )
        seen |= dict.fromkeys(keys, len(samples))
        samples.append(sample)
        numbers.append(number)
    if not samples:
        first = f" The first, {left_out[0][0]}: {left_out[0][1].detail}" if left_out else ""
        code = left_out[0][1].code if left_out else "dataset_empty"
        raise InputError(code, f"The dataset has no usable tendon scan.{first}")
    return Cohort(samples, np.array(numbers), left_out)


def _cut_down(entry: Entry, tendon: Tendon) -> Sample:
    x, y, width, height = cv2.boundingRect(tendon.tissue.view(np.uint8))
    box, details = np.s_[y : y + height, x : x + width], tendon.scan.details
    return Sample(
        name=entry.name,
        subject=details.subject,
        site=details.site,
        diagnosis=entry.diagnosis,
        pixels=tendon.scan.pixels[box].copy(),
        tissue=tendon.tissue[box].copy(),
        spacing_mm=tendon.spacing_mm,
        outline=replace(tendon.outline, cuts=tendon.outline.cuts - (x, y, 0, 0)),
    )
