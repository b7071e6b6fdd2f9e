"""Compiles or loads every kernel by running it on a phantom, so that no job waits for that."""

import numpy as np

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
    # A large window and many grey levels each take another GLCM kernel.
    for params in ({"window": 30}, {"levels": 256}):
        analyze(phantom.pixels, None, Options(analysis="features", params=params))


def warm_up_checks() -> None:
    """For a process that only checks input."""
    phantom = tendon_phantom(spacing_mm=0.14)
    for analysis in ANALYSIS_NAMES:
        prepare(phantom.png(), phantom.mask_png(), Options(analysis=analysis, mask_length_mm=40))
