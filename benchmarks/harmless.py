"""Changes to a scan that should not move its shares, and a lesion that should."""

import io

import cv2
import numpy as np
from PIL import Image

from sonomap.imaging.phantom import darken


def _jpeg(pixels):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=75)
    return np.asarray(Image.open(buffer))


def _doubled(picture, method):
    return np.asarray(Image.fromarray(picture).resize(np.multiply(picture.shape[::-1], 2), method))


def _deep_inside(mask, position):
    """The middle of the mask, at a share of the way from its left end to its right."""
    columns = np.flatnonzero(mask.any(axis=0))
    column = columns[round(position * (columns.size - 1))]
    return round(np.flatnonzero(mask[:, column]).mean()), column


def harmless_changes(pixels, mask, spacing):
    """Each change's name, with its pixels, mask and spacing."""
    marked = pixels.copy()
    row, column = _deep_inside(mask, 0.5)
    marked[row, column - 5 : column + 6] = marked[row - 5 : row + 6, column] = 255
    twice = _doubled(mask, Image.Resampling.NEAREST), spacing / 2
    return {
        "gain x0.75": (np.rint(pixels * 0.75).astype(np.uint8), mask, spacing),
        "JPEG quality 75": (_jpeg(pixels), mask, spacing),
        "twice the size, cubic": (_doubled(pixels, Image.Resampling.BICUBIC), *twice),
        "twice the size, Lanczos": (_doubled(pixels, Image.Resampling.LANCZOS), *twice),
        "twice the size, linear": (_doubled(pixels, Image.Resampling.BILINEAR), *twice),
        "twice the size, nearest": (_doubled(pixels, Image.Resampling.NEAREST), *twice),
        "mirrored": (pixels[:, ::-1].copy(), mask[:, ::-1].copy(), spacing),
        "black outside the mask": (pixels * mask, mask, spacing),
        "caliper cross": (marked, mask, spacing),
    }


def plant_lesion(pixels, mask, spacing, position=0.5):
    """The scan with an 8 by 3 mm lesion, the lesion, and what lies within 2 mm of it."""
    row, column = _deep_inside(mask, position)
    y, x = np.indices(mask.shape)
    lesion = mask & (np.hypot((x - column) * spacing / 4, (y - row) * spacing / 1.5) <= 1)
    distance = cv2.distanceTransform((~lesion).astype(np.uint8), cv2.DIST_L2, 5) * spacing
    return darken(pixels, lesion, spacing), lesion, distance <= 2


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())
