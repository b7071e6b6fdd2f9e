"""Reading masks."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sonomap.imaging.errors import InputError
from sonomap.imaging.formats.sources import Source, decoding, read_bytes
from sonomap.imaging.scan import Mask, Scan


def read_mask(source: Source, scan: Scan, label: str | None = None) -> Mask:
    mask = read_label_map(source, scan) > 0
    if not mask.any():
        raise InputError("mask_empty", "The mask is empty.")
    return mask


def read_label_map(source: Source, scan: Scan) -> NDArray[np.uint8]:
    """Bone as 1 and skin as 2. A binary mask is all bone, and it may be empty."""
    if not isinstance(source, np.ndarray):
        with decoding("mask_unreadable", "mask", "Save it again."):
            source = np.asarray(Image.open(io.BytesIO(read_bytes(source))).convert("L"))
    if source.shape != scan.pixels.shape:
        raise InputError("mask_mismatch", "The mask is not the size of the scan.")
    return np.asarray(source > source.max() / 2, dtype=np.uint8)
