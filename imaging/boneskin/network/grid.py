"""Between pictures and the network's maps, whose cells each hold a patch of pixels."""

import cv2
import numpy as np

from sonomap.imaging.boneskin.network.layers import Floats, blank_map
from sonomap.imaging.boneskin.network.unet import INPUTS, LEVELS, OUTPUTS
from sonomap.imaging.boneskin.tissue import Picture, levelled

# Ultrasound resolves depth better than width, and depth is what is measured.
PATCH_ROWS, PATCH_COLUMNS = 4, 2
_PATCH = PATCH_ROWS * PATCH_COLUMNS
# A square scan area has this many cells a side, whatever its size in pixels or millimetres.
_SIDE = 64
_BLOCK = 2 ** (LEVELS - 1)
_LONGEST = 512


def grid_shape(rows: float, columns: float) -> tuple[int, int]:
    """In pixels, the nearest grid that the network can take to one of so many cells."""
    blocks = np.clip(np.rint(np.array([rows, columns]) / _BLOCK), 4, None).astype(int).tolist()
    return blocks[0] * _BLOCK * PATCH_ROWS, blocks[1] * _BLOCK * PATCH_COLUMNS


def cells_of(aspect: float) -> tuple[float, float]:
    """Rows and columns of cells for a scan area of this height over width."""
    # Past these shapes a picture is a strip of ordinary ones, and keeps their scale.
    shape = float(np.clip(aspect, 0.4, 2.0))
    rows, columns = _SIDE * shape**0.5, _SIDE / shape**0.5
    rows, columns = rows * max(aspect / shape, 1), columns * max(shape / aspect, 1)
    return min(rows, _LONGEST), min(columns, _LONGEST)


def encode(grey: Picture, inside: Picture) -> Floats:
    """Each cell's pixels, then what lies above and below it: bone is known by its shadow."""
    level = levelled(grey, inside)
    rows, columns = level.shape[0] // PATCH_ROWS, level.shape[1] // PATCH_COLUMNS
    mean = cv2.resize(level, (columns, rows), interpolation=cv2.INTER_AREA)
    seen = cv2.resize(inside, (columns, rows), interpolation=cv2.INTER_AREA)
    root = np.sqrt(mean)
    context = [
        root,
        np.log(mean + 0.02) / 4 + 1,
        1.35 - seen,
        np.cumsum(seen, axis=0) / _SIDE,
        np.cumsum(root, axis=0) / (np.cumsum(seen, axis=0) + 1),
        (np.cumsum(root[::-1], axis=0) / (np.cumsum(seen[::-1], axis=0) + 1))[::-1],
        np.maximum.accumulate(mean, axis=0),
        np.maximum.accumulate(mean[::-1], axis=0)[::-1],
    ]
    patches = _to_cells(level[None])
    # As departures from the cell's mean, which would otherwise drown them.
    patches = 6 * (patches - 0.8 * mean[..., None])
    encoded = blank_map(rows, columns, INPUTS)
    encoded[1:-1, 1:-1, :_PATCH] = patches
    encoded[1:-1, 1:-1, _PATCH:] = np.stack(context, axis=2) * 3 - 1
    return encoded


def mirrored(encoded: Floats) -> Floats:
    """What `encode` gives for the mirror image."""
    channels = np.arange(INPUTS)
    channels[:_PATCH] = channels[:_PATCH].reshape(PATCH_ROWS, PATCH_COLUMNS)[:, ::-1].ravel()
    return np.take(encoded[:, ::-1], channels, axis=2)


def to_pictures(cells: Floats) -> Floats:
    """The network's map as one picture for each structure."""
    inner = cells[1:-1, 1:-1]
    rows, columns = inner.shape[:2]
    patches = inner.reshape(rows, columns, -1, PATCH_ROWS, PATCH_COLUMNS)
    return patches.transpose(2, 0, 3, 1, 4).reshape(-1, rows * PATCH_ROWS, columns * PATCH_COLUMNS)


def to_map(pictures: Floats) -> Floats:
    """The inverse of `to_pictures`."""
    cells = _to_cells(pictures)
    bordered = blank_map(cells.shape[0], cells.shape[1], OUTPUTS)
    bordered[1:-1, 1:-1] = cells
    return bordered


def _to_cells(pictures: Floats) -> Floats:
    rows, columns = pictures.shape[1] // PATCH_ROWS, pictures.shape[2] // PATCH_COLUMNS
    patches = pictures.reshape(-1, rows, PATCH_ROWS, columns, PATCH_COLUMNS)
    return patches.transpose(1, 3, 0, 2, 4).reshape(rows, columns, -1)


def sigmoid(logits: Floats) -> Floats:
    half = np.float32(0.5)
    return np.tanh(logits * half) * half + half
