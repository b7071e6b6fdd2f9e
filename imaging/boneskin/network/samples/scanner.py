"""A sample as another scanner, or other settings, would show it."""

import cv2
import numpy as np

from sonomap.imaging.boneskin.network.samples.sample import Sample
from sonomap.imaging.boneskin.network.samples.shapes import Random, factor, field, ramp, speckle


def rescan(sample: Sample, random: Random) -> None:
    grey, shape = np.maximum(sample.grey, 0), sample.grey.shape
    down = ramp(shape[0])[:, None]
    blurred = cv2.GaussianBlur(
        grey, (0, 0), random.uniform(0.5, 1.3), None, random.uniform(0.5, 1.3)
    )
    sharpened = np.maximum(grey + random.uniform(-0.9, 0.9) * (grey - blurred), 0)
    gain = np.exp(0.15 * field(random, shape, (4, 3)) + random.normal(0, 0.2) * down)
    grey = sharpened * gain
    if random.random() < 0.5:
        grey *= 0.4 + 0.6 * speckle(random, shape)
    grey = (grey + 1e-4) ** factor(random, 0.6, 1.65)
    if random.random() < 0.4:
        noise_floor = random.uniform(0, 0.12) * (1 + random.random() * (down - 1) / 2)
        grey += noise_floor * speckle(random, shape)
    if random.random() < 0.25:
        grey = np.minimum(grey, random.uniform(0.55, 1) * grey.max())
    sample.grey = grey * sample.inside
    if random.random() < 0.15:
        _add_margins(sample, random)


def _add_margins(sample: Sample, random: Random) -> None:
    width = int(random.integers(2, sample.grey.shape[1] // 6))
    for side in (np.s_[..., :width], np.s_[..., -width:]):
        if random.random() < 0.7:
            sample.grey[side] = sample.heat[side] = 0
