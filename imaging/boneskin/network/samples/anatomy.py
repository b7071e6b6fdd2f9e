"""Structures painted into a sample, so that the shadow decides what is bone, not the scanner."""

import cv2
import numpy as np

from sonomap.imaging.boneskin.network.layers import Floats
from sonomap.imaging.boneskin.network.samples.sample import BONE, RIDGE, SKIN, Sample
from sonomap.imaging.boneskin.network.samples.shapes import (
    Random,
    bell,
    depths,
    field,
    ramp,
    speckle,
    wave,
)


def add_bone(sample: Sample, random: Random) -> None:
    """A bright arch or shaft with a shadow, if there is living tissue for it to lie in."""
    grey = sample.grey
    surface, extent = _bone_outline(random, *grey.shape)
    span = np.flatnonzero(extent > 0.5)
    depth = depths(len(grey)) - surface
    hidden = (sample.heat[BONE] * (depth < 4))[:, span].max() > 0.5
    if hidden or surface[span].min() < 12 or (sample.heat[SKIN] * (depth > -10)).max() > 0.5:
        return
    ambient = float(grey[np.clip(surface[span] - 8, 0, len(grey) - 1).astype(int), span].mean())
    if ambient < 0.04:
        return
    grain = speckle(random, grey.shape)
    shade = cv2.blur(np.clip(depth / 2 + 0.5, 0, 1) * extent, (random.choice([1, 3, 5, 7]), 1))
    fading = random.uniform(0.2, 1) * np.exp(-depth.clip(0, 70) / random.uniform(4, 45))
    haze = (
        ambient * (fading + random.uniform(0, 0.25)) * (1 + 0.2 * field(random, grey.shape, (8, 8)))
    )
    black = np.quantile(grey[::4, ::4], 0.03)
    grey += shade * (np.maximum(haze * grain + random.uniform(0, 0.2) * grey, black) - grey)

    # Pixels are twice as wide as deep, and a surface echoes less the more it is turned away.
    facing = 1 / np.hypot(1, np.gradient(surface) / 2)
    distance = np.abs(depth) * facing
    thickness = random.uniform(0.9, 2.4)
    glow = random.uniform(0, 0.4) * np.exp(-np.minimum(distance / (3 * thickness), 18))
    strength = random.uniform(0.12, 0.6) * facing ** random.uniform(0.5, 2.5) * extent
    strength *= np.exp(0.25 * wave(random, len(surface), 12))
    grey += (bell(distance, thickness) + glow) * strength * grain

    sample.heat *= 1 - shade
    ridge = bell(distance, RIDGE) * np.clip(extent * 2 - 0.5, 0, 1)
    sample.heat[BONE] = np.maximum(sample.heat[BONE], ridge)
    sample.known[BONE] = np.maximum(sample.known[BONE], shade)


def _bone_outline(random: Random, rows: int, columns: int) -> tuple[Floats, Floats]:
    """For each column, the surface's row, and how much of the bone is there from 0 to 1."""
    arch = random.random() < 0.65
    reach = random.uniform(12, 42) if arch else random.uniform(30, 110)
    drop = random.uniform(0.5, 2.2) if arch else random.uniform(-0.15, 0.5)
    aside = (np.arange(columns, dtype=np.float32) - random.uniform(0.1, 0.9) * columns) / reach
    profile = (np.minimum(aside**2, 1.5) + 0.02) ** random.uniform(0.8, 1.5)
    surface = random.uniform(0.12, 0.75) * rows + random.uniform(0, 4) * wave(random, columns, 7)
    surface += reach * (drop * profile + random.normal(0, 0.35) * aside)
    return surface, np.clip((1 - np.abs(aside)) * reach / random.uniform(2, 8) + 0.5, 0, 1)


def add_fascia(sample: Sample, random: Random) -> None:
    """A bright line that casts no shadow."""
    rows, columns = sample.grey.shape
    course = random.uniform(0.1, 0.8) * rows + random.normal(0, 20) * ramp(columns)
    course += random.uniform(0, 14) * wave(random, columns, 4)
    line = bell(depths(rows) - course, random.uniform(0.8, 3))
    strength = random.uniform(0.5, 2) * np.clip(0.8 + 0.5 * wave(random, columns, 5), 0, 1.3)
    sample.grey *= 1 + line * strength * (np.cumsum(sample.heat[BONE], axis=0) < 0.1)


def add_haze(sample: Sample, random: Random) -> None:
    """Reverberation under bone, whose shadow many scanners do not show as black."""
    shape = sample.grey.shape
    under = cv2.blur(np.clip(np.cumsum(sample.heat[BONE], axis=0) / 4, 0, 1), (7, 5))
    fading = np.exp(-np.cumsum(under, axis=0) / random.uniform(15, 120))
    clouds = np.maximum(1 + 0.3 * field(random, shape, (10, 6)), 0)
    sample.grey += random.uniform(0.03, 0.25) * under * fading * clouds * speckle(random, shape)
