"""Reading scans."""

import hashlib
import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from sonomap.imaging.errors import validated
from sonomap.imaging.formats.sources import Source, decoding, read_bytes
from sonomap.imaging.options import Options
from sonomap.imaging.scan import Scan
from sonomap.imaging.screen.layout import Screen


def read_scan(source: Source, spacing_mm: Any = None, frame: int = 0, *, area: Any = None) -> Scan:
    return next(read_frames(source, spacing_mm, area=area, start=frame))


def read_frames(
    source: Source, spacing_mm: Any = None, *, area: Any = None, start: int = 0
) -> Iterator[Scan]:
    given = validated(Options, {"spacing_mm": spacing_mm, "area": area}, "options_invalid")
    if isinstance(source, np.ndarray):
        pixels, content = source, source.tobytes()
    else:
        content = read_bytes(source)
        with decoding("scan_unreadable", "picture", "Export it again."):
            pixels = np.asarray(Image.open(io.BytesIO(content)).convert("L"))
    if start == 0:
        yield Scan(
            pixels,
            hashlib.sha256(content).hexdigest(),
            spacing_mm=given.spacing_mm,
            spacing_source="given" if given.spacing_mm else None,
            screen=Screen(pixels, given=given.area),
        )
