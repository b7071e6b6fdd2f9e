"""Outlines in JSON: LabelMe files, and bare polygons."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sonomap.imaging.errors import InputError
from sonomap.imaging.formats import limits
from sonomap.imaging.formats.sources import Source, read_bytes
from sonomap.imaging.scan import Scan


@dataclass(frozen=True, eq=False)
class Shape:
    label: str
    # LabelMe's shape type: polygon, rectangle, circle, line, linestrip, point or mask.
    kind: str
    points: NDArray[np.float64]


def is_labelme(content: bytes) -> bool:
    return b'"shapes"' in content and content.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"{")


def read_shapes(source: Source, scan: Scan) -> list[Shape]:
    document: Any = json.loads(read_bytes(source, limits.MAX_TEXT_BYTES))
    if "shapes" not in document:
        raise InputError("mask_unreadable", "This is not a LabelMe file.")
    return [
        Shape(shape["label"], shape["shape_type"], np.array(shape["points"], dtype=np.float64))
        for shape in document["shapes"]
    ]
