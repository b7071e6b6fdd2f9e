"""Finding the ultrasound picture on a screen."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from sonomap.imaging.results import Box
from sonomap.imaging.screen.beam import beam_outline
from sonomap.imaging.screen.edges import BOTTOM, LEFT, RIGHT, TOP, Edge, find_edge
from sonomap.imaging.screen.survey import DARK, LEGIBLE, Grey, Survey, above, survey

# Smaller pictures have no room for a screen around them.
_LEAST_SIDE = 64


@dataclass(frozen=True, eq=False)
class View:
    """One picture on the screen. With an outline, it fills only that part of its box."""

    box: Box
    outline: NDArray[np.int32] | None = None

    def moved(self, x: int, y: int) -> "View":
        x0, y0, x1, y1 = self.box
        outline = None if self.outline is None else self.outline + np.array([x, y], np.int32)
        return View((x0 + x, y0 + y, x1 + x, y1 + y), outline)


def find_views(grey: Grey, cropped: bool = False) -> list[View]:
    """`cropped` says that the picture is known to reach the borders wherever it fades out."""
    whole = (0, 0, grey.shape[1], grey.shape[0])
    if min(grey.shape) < _LEAST_SIDE:
        return [View(whole)]
    seen = survey(grey)
    patches = _patches(seen.echoes)
    if not patches or not seen.flat.any():
        return [View(whole)]

    found: list[tuple[View, list[Edge]]] = []
    for echoes in patches:
        patch = _body(echoes)
        edges = [find_edge(grey, seen, patch, side) for side in (LEFT, TOP, RIGHT, BOTTOM)]
        box = _box([edge.position for edge in edges])
        outline = beam_outline(echoes, seen.step, box)
        if found and outline is None and _split_by_shadow(*found[-1], edges):
            before, before_edges = found.pop()
            box = enclosing([before.box, box])
            edges[LEFT] = before_edges[LEFT]
        found.append((View(box, outline), edges))

    views = [view for view, _ in found]
    area = enclosing([view.box for view in views])
    edges = [found[0][1][LEFT], *found[-1][1][TOP:]]
    steps = [edge.kind == "step" for edge in edges]
    if edges[LEFT].kind == edges[RIGHT].kind == "border" and not (steps[TOP] or steps[BOTTOM]):
        return [View(whole)] if views[0].outline is None else views
    if _has_furniture(seen, area):
        if cropped and not steps[BOTTOM]:
            return [replace(view, box=(*view.box[:3], whole[BOTTOM])) for view in views]
        return views
    # With nothing else on the screen, only straight steps to black are not the picture.
    if not (steps[LEFT] or steps[RIGHT] or any(view.outline is not None for view in views)):
        return [View(whole)]
    lit = above(cv2.LUT(grey, seen.distance), 20)
    if any(view.outline is not None for view in views):
        if cv2.countNonZero(lit & ~paint(views, grey.shape)) < 0.001 * cv2.countNonZero(lit):
            return views
        return [View(whole)]
    x, y, width, height = cv2.boundingRect(lit)
    box = _box([area[side] if steps[side] else whole[side] for side in range(4)])
    return [View(enclosing([box, (x, y, x + width, y + height)]) if width else box)]


def paint(views: list[View], shape: tuple[int, ...]) -> Grey:
    """255 inside the views, and 0 elsewhere."""
    inside = np.zeros(shape, np.uint8)
    for view in views:
        x0, y0, x1, y1 = view.box
        if view.outline is None:
            inside[y0:y1, x0:x1] = 255
        else:
            cv2.fillPoly(inside[y0:y1, x0:x1], [view.outline], 255, offset=(-x0, -y0))
    return inside


def enclosing(boxes: list[Box]) -> Box:
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    return min(x0), min(y0), max(x1), max(y1)


def _box(sides: list[int]) -> Box:
    return sides[0], sides[1], sides[2], sides[3]


def _patches(echoes: Grey) -> list[Grey]:
    """The echoes of each view, left to right. Fluid may cut a view into layers."""
    contours, _ = cv2.findContours(echoes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    sized = sorted(((cv2.contourArea(c), index) for index, c in enumerate(contours)), reverse=True)
    groups: list[list[Grey]] = []
    for size, index in sized:
        if size < 0.04 * sized[0][0]:
            break
        x, y, width, height = cv2.boundingRect(contours[index])
        for group in groups:
            left, _, span, _ = cv2.boundingRect(np.concatenate(group))
            if min(x + width, left + span) - max(x, left) > 0.7 * width:
                group.append(contours[index])
                break
        else:
            _, top, _, depth = cv2.boundingRect(contours[sized[0][1]])
            level = min(y + height, top + depth) - max(y, top) > 0.5 * min(height, depth)
            if level and size >= 0.2 * sized[0][0]:
                groups.append([contours[index]])
    groups.sort(key=lambda group: cv2.boundingRect(group[0])[0])
    return [cv2.drawContours(np.zeros_like(echoes), group, -1, 255, cv2.FILLED) for group in groups]


def _body(echoes: Grey) -> Box:
    """The box around the echoes, without labels and bars that happen to touch them."""
    spans = []
    for axis in (0, 1):
        counts = cv2.reduce(echoes, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
        spans.append(np.flatnonzero(counts >= 0.15 * counts.max()))
    columns, rows = spans
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def _split_by_shadow(before: View, before_edges: list[Edge], edges: list[Edge]) -> bool:
    return before.outline is None and {before_edges[RIGHT].kind, edges[LEFT].kind} != {"step"}


def _has_furniture(seen: Survey, area: Box) -> bool:
    """Whether anything is printed apart from the picture, or the background is not black."""
    if not seen.distance[DARK + 1 :].all():
        return True
    x0, y0, x1, y1 = (value // seen.step for value in area)
    outside = seen.printed.copy()
    outside[max(y0 - 4, 0) : y1 + 5, max(x0 - 4, 0) : x1 + 5] = 0
    if not outside.any():
        return False
    attached = np.maximum(seen.echoes, above(cv2.LUT(seen.samples, seen.distance), 2))
    y, x = np.unravel_index(seen.echoes[y0:y1, x0:x1].argmax(), (y1 - y0, x1 - x0))
    cv2.floodFill(attached, None, (int(x + x0), int(y + y0)), 0, flags=8)
    legible = above(cv2.LUT(seen.samples, seen.distance), LEGIBLE)
    return cv2.countNonZero(outside & attached & legible) >= 8
