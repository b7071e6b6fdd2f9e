"""A frame as a browser shows it: to draw on, under an overlay, or as a thumbnail."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from sonomap.imaging.analysis import Colour, Labels
from sonomap.imaging.pictures.overlay import eight_bit, paint_classes, shown_grey
from sonomap.imaging.scan import Mask, Scan

THUMBNAIL_SIDE = 192


def picture_png(scan: Scan) -> bytes:
    """Black outside the scan area."""
    return _png(shown_grey(scan))


def screen_png(scan: Scan, full_depth: bool = False) -> bytes:
    """The whole screen, with its ruler and any name that is burnt into it."""
    if scan.screen.colour is not None:
        return _png(cv2.cvtColor(scan.screen.colour, cv2.COLOR_RGB2BGR))
    return _png(scan.pixels if full_depth else eight_bit(scan.pixels))


def mask_png(mask: Mask) -> bytes:
    return _png(mask * np.uint8(255))


def thumbnail_jpeg(
    scan: Scan, labels: Labels | None = None, legend: Sequence[tuple[str, Colour]] = ()
) -> bytes:
    """The scan area alone, with any classes."""
    x0, y0, x1, y1 = scan.area
    inside = np.s_[y0:y1, x0:x1]
    grey = shown_grey(scan)[inside]
    shrink = THUMBNAIL_SIDE / max(grey.shape)
    width, height = (max(1, round(side * shrink)) for side in grey.shape[::-1])
    small = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    if labels is not None:
        classes = cv2.resize(labels[inside], (width, height), interpolation=cv2.INTER_NEAREST)
        small = cv2.cvtColor(paint_classes(small, classes, legend), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 60])[1].tobytes()


def _png(pixels: NDArray[np.generic]) -> bytes:
    return cv2.imencode(".png", pixels)[1].tobytes()  # type: ignore[arg-type]
