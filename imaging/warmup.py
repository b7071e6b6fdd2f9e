"""Compiles or loads every kernel by running it on a phantom, so that no job waits for that."""

from importlib import import_module

import numpy as np

from sonomap.imaging.boneskin.paper.filters import filter_scan
from sonomap.imaging.boneskin.paper.forest import CLASSES, ForestDetector
from sonomap.imaging.boneskin.recipes import PaperRecipe
from sonomap.imaging.options import Options
from sonomap.imaging.phantom import tendon_phantom
from sonomap.imaging.pipeline import analyze, prepare, render
from sonomap.imaging.registry import ANALYSIS_NAMES


def warm_up() -> None:
    """For a process that runs jobs or renders their pictures."""
    phantom = tendon_phantom(damaged=True, spacing_mm=0.14)
    for analysis in ANALYSIS_NAMES:
        for image in (phantom.png(), phantom.pixels.astype(np.uint16) * 16):
            options = Options(analysis=analysis, spacing_mm=(phantom.spacing_mm,) * 2)
            finding = analyze(image, phantom.mask_png(), options)
        render(finding, "overlay.png")
    # The paper's forest has a kernel of its own, and DICOM a reader that is slow to import.
    one_leaf: dict[str, np.ndarray] = {
        "roots": np.zeros(1, np.int32),
        "children": np.full((1, 2), -1, np.int32),
        "features": np.zeros(1, np.int32),
        "cuts": np.zeros(1),
        "votes": np.zeros((1, CLASSES), np.float32),
    }
    recipe = PaperRecipe(trees=1)
    ForestDetector(recipe, one_leaf).shares(filter_scan(finding.case.scan, recipe))
    import_module("sonomap.imaging.formats.dicom.pixels")
    # A large window and many grey levels each take another GLCM kernel.
    for params in ({"window": 30}, {"levels": 256}):
        analyze(phantom.pixels, None, Options(analysis="features", params=params))


def warm_up_checks() -> None:
    """For a process that only checks input."""
    phantom = tendon_phantom(spacing_mm=0.14)
    for analysis in ANALYSIS_NAMES:
        prepare(phantom.png(), phantom.mask_png(), Options(analysis=analysis, mask_length_mm=40))
