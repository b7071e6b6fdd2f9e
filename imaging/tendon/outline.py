"""The shape of a mask: a gently curved centre line, and the cuts across it.

Lengths here are in pixel widths, so that a known length can set the scale afterwards.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from sonomap.imaging.compiled import inlined, kernel
from sonomap.imaging.scan import Mask
from sonomap.imaging.tendon.mixture import Doubles

_MOST_CUTS = 800
_POINTS_FITTED = 4000


@dataclass(frozen=True, eq=False)
class Outline:
    # Degrees from the rows, positive when the right end is the shallower.
    tilt: float
    # Length over thickness, from second moments.
    elongation: float
    area: int
    # The distance between cuts, and between the places along one.
    step: float
    # Each cut, left to right: x and y of its first place, then of the step to the next.
    cuts: Doubles
    # Each cut's first and last place inside the mask, and the count of places inside.
    crossings: NDArray[np.intp]
    # The cuts between the two ends of the centre line.
    body: slice

    @property
    def length(self) -> float:
        return (self.body.stop - self.body.start) * self.step

    @property
    def thicknesses(self) -> Doubles:
        """Of the cuts in the body, 0 across a gap in the mask."""
        return self.crossings[self.body, 2] * self.step


def trace_outline(mask: Mask, aspect: float) -> Outline:
    """`aspect` is pixel height over pixel width."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    region = mask[top : top + height, left : left + width]
    moments = cv2.moments(region.view(np.uint8), binaryImage=True)
    area = moments["m00"]
    centre = complex(moments["m10"], moments["m01"] * aspect) / area
    # A twelfth is the variance of a pixel's own width.
    xx, yy = moments["mu20"] / area + 1 / 12, (moments["mu02"] / area + 1 / 12) * aspect**2
    xy = moments["mu11"] / area * aspect
    angle, stretch = math.atan2(2 * xy, xx - yy) / 2, math.hypot(xx - yy, 2 * xy)
    axis = complex(math.cos(angle), math.sin(angle))

    # Points are complex numbers: real along the main axis, imaginary across it.
    stride = max(1, int(math.sqrt(area / _POINTS_FITTED)))
    rows, columns = np.nonzero(region[::stride, ::stride])
    if not rows.size:
        stride, (rows, columns) = 1, np.nonzero(region)
    points = (stride * (columns + 1j * aspect * rows) - centre) / axis
    powers = np.vander(points.real / max(width, height), 3)
    bend = np.linalg.lstsq(powers.T @ powers, powers.T @ points.imag)[0]
    slack = 2 * stride * max(aspect, 1) + 2
    extent = np.ptp(points.real)
    along = np.linspace(points.real.min() - slack, points.real.max() + slack, 65)
    curve = along + 1j * np.polyval(bend, along / max(width, height))
    tangents = np.diff(curve)
    arc = np.concatenate([[0], np.cumsum(np.abs(tangents))])

    step = max(min(aspect, 1.0), extent / _MOST_CUTS)
    # A third of a step keeps the places off pixel edges when the mask is square to the rows.
    stations = np.arange(step / 3, arc[-1], step)
    normals = 1j * axis * np.interp(stations, (arc[1:] + arc[:-1]) / 2, tangents / np.abs(tangents))
    reach = math.ceil((np.abs(points.imag - powers @ bend).max() + slack) / step)
    starts = centre + axis * np.interp(stations, arc, curve) - (reach - 1 / 3) * step * normals
    cuts = np.column_stack(
        [
            starts.real + left,
            starts.imag / aspect + top,
            step * normals.real,
            step * normals.imag / aspect,
        ]
    )
    crossings = _cross(mask, cuts, 2 * reach + 1)
    on_line = (
        (crossings[:, 0] <= reach + 1) & (crossings[:, 1] >= reach - 1) & (crossings[:, 2] > 0)
    )
    ends = np.flatnonzero(on_line if on_line.any() else crossings[:, 2] >= 0)
    return Outline(
        tilt=-math.degrees(angle),
        elongation=math.sqrt((xx + yy + stretch) / (xx + yy - stretch)),
        area=round(area),
        step=float(step),
        cuts=cuts,
        crossings=crossings,
        body=slice(int(ends[0]), int(ends[-1]) + 1),
    )


@inlined
def pixel_at(cuts: Doubles, cut: int, place: int) -> tuple[int, int]:
    """Row and column."""
    return (
        math.floor(cuts[cut, 1] + place * cuts[cut, 3] + 0.5),
        math.floor(cuts[cut, 0] + place * cuts[cut, 2] + 0.5),
    )


@kernel
def _cross(mask: Mask, cuts: Doubles, places: int) -> NDArray[np.intp]:
    crossings = np.empty((len(cuts), 3), np.intp)
    for cut in range(len(cuts)):
        first, last, count = places, -1, 0
        for place in range(places):
            row, column = pixel_at(cuts, cut, place)
            if 0 <= row < mask.shape[0] and 0 <= column < mask.shape[1] and mask[row, column]:
                first, last, count = min(first, place), place, count + 1
        crossings[cut, 0], crossings[cut, 1], crossings[cut, 2] = first, last, count
    return crossings
