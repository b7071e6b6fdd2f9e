"""Contrast and energy of the grey-level co-occurrence matrix (GLCM) around every pixel.

No matrix is ever built. Each pixel pair becomes a small code; contrast is then a box sum of
squared differences, and energy the sum of the squared counts of the codes in the box.
"""

from operator import index
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sonomap.imaging.compiled import kernel
from sonomap.imaging.errors import InputError
from sonomap.imaging.scan import Mask
from sonomap.imaging.tendon.lanes import LANES, no_counts, slide, sum_of_squares

Map = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
# How far a box goes from its pixel: rows above, rows from it down, columns left, from it right.
Reach = tuple[int, int, int, int]
_MOST_PAIRS_IN_LANES = 2**15 - 1


def glcm_features(
    levels: ArrayLike,
    window: tuple[int, int] = (10, 20),
    offset: tuple[int, int] = (1, 0),
    mask: Mask | None = None,
) -> tuple[Map, Map]:
    """The contrast and energy maps of a quantised picture.

    The window at (r, c) starts at row r - window[0] // 2 and column c - window[1] // 2, and is
    clipped at the border. A pair is a pixel and the one `offset` (rows, columns) from it; it
    counts if both lie in the window, and in `mask`. Energy is scikit-image's ASM. A window
    without a pair gives 0 for both.
    """
    grey = np.asarray(levels)
    quantised = grey.dtype == np.uint8 or (
        grey.dtype.kind in "iub" and grey.size and grey.min() >= 0 and grey.max() <= 255
    )
    if grey.ndim != 2 or not grey.size or not quantised:
        raise InputError(
            "levels_invalid", "Give a 2-D array of whole grey levels from 0 to 255, not empty."
        )
    if mask is not None and np.shape(mask) != grey.shape:
        raise InputError("mask_mismatch", "The mask has another shape. Give one like the picture.")
    check_geometry(window, offset)
    inside = np.ones(grey.shape, np.bool_) if mask is None else np.ascontiguousarray(mask, np.bool_)
    contrast, energy = maps = np.empty((2, *grey.shape))
    fill_features(np.require(grey, np.uint8, "CW"), inside, window, offset, maps)
    return contrast, energy


def check_geometry(window: tuple[int, int], offset: tuple[int, int]) -> None:
    if (
        len(window) != 2
        or len(offset) != 2
        or any(abs(step) >= side for step, side in zip(offset, window, strict=True))
    ):
        raise InputError(
            "params_invalid",
            "No pair of pixels fits in the window. Give window and offset as rows and columns, "
            "with each side of the window longer than the offset.",
        )


def fill_features(
    levels: NDArray[np.uint8],
    inside: Mask,
    window: tuple[int, int],
    offset: tuple[int, int],
    maps: Map,
) -> None:
    """Write contrast to maps[0] and energy to maps[1], for checked, contiguous input."""
    down, right = map(index, offset)
    rows, columns = levels.shape
    # A pair is filed under the top left corner of its two pixels, so the corners that count
    # for a pixel are a box: the window less the offset. Past the picture, more adds nothing.
    above, left = index(window[0]) // 2, index(window[1]) // 2
    below, beyond = window[0] - above - abs(down), window[1] - left - abs(right)
    box = (min(above, rows), min(below, rows), min(left, columns), min(beyond, columns))
    height, width = box[0] + box[1], box[2] + box[3]
    if abs(down) >= rows or abs(right) >= columns or height <= 0 or width <= 0:
        maps[:] = 0
        return
    bits = int(levels.max()).bit_length()
    codes = _code_pairs(levels, inside, down, right, bits)
    places, kinds = _number_codes(codes, bits)
    # Lanes cost the same for any window but grow with the kinds of pair; a walk, the reverse.
    if height * width <= _MOST_PAIRS_IN_LANES and kinds <= LANES * max(4, height):
        _square_counts_in_lanes(codes, places, kinds, box, maps[1])
    else:
        _square_counts_walking(codes, places.size, box, maps[1])
    _divide_by_pairs(codes, bits, box, maps)


@kernel
def _code_pairs(
    levels: NDArray[np.uint8], inside: Mask, down: int, right: int, bits: int
) -> Integers:
    """1 + the two levels side by side in binary, or 0 where there is no pair."""
    rows, columns = levels.shape
    codes = np.zeros((rows, columns), np.uint32)
    for row in range(rows - abs(down)):
        start, end = row + max(-down, 0), row + max(down, 0)
        firsts, first_in = levels[start, max(-right, 0) :], inside[start, max(-right, 0) :]
        seconds, second_in = levels[end, max(right, 0) :], inside[end, max(right, 0) :]
        line = codes[row]
        for column in range(columns - abs(right)):
            code = (firsts[column] << bits | seconds[column]) + 1
            line[column] = code if first_in[column] & second_in[column] else 0
    return codes


@kernel
def _number_codes(codes: Integers, bits: int) -> tuple[Integers, int]:
    """Number the codes that occur from 0: a smoothed scan has 20 to 30 of its 64."""
    places = np.zeros(1 + (1 << 2 * bits), np.uint32)
    flat = codes.reshape(-1)
    for at in range(flat.size):
        places[flat[at]] = 1
    kinds = 0
    for code in range(1, places.size):
        occurs = places[code]
        places[code] = kinds
        kinds += occurs
    return places, kinds


@kernel
def _square_counts_in_lanes(
    codes: Integers, places: Integers, kinds: int, box: Reach, squares: Map
) -> None:
    """Keep a histogram per column as the rows go by, and slide their sum along each row."""
    above, below, left, beyond = box
    rows, columns = codes.shape
    width, blocks = left + beyond, (kinds + LANES - 1) // LANES
    # Empty columns on both sides stand in for clipping, and a last block swallows code 0.
    block_size = (columns + 2 * (left + abs(beyond)) + 1) * LANES
    table = np.zeros((blocks + 1) * block_size, np.int16)
    slots = np.empty(places.size, np.uint64)
    slots[0] = blocks * block_size
    for code in range(1, places.size):
        slots[code] = places[code] // LANES * block_size + places[code] % LANES
    histograms = table[(left + 1) * LANES :]
    sums = np.empty(columns, np.int32)
    for row in range(min(1 - below, 0), rows):
        for changed, step in ((row + below - 1, 1), (row - above - 1, -1)):
            if 0 <= changed < rows:
                line = codes[changed]
                for column in range(columns):
                    histograms[slots[line[column]] + np.uint64(column * LANES)] += step
        if row < 0:
            continue
        sums[:] = 0
        for block in range(blocks):
            start = block * block_size
            counts = no_counts()
            for column in range(left + 1, width):
                counts = slide(counts, table, start + column * LANES, start)
            for column in range(columns):
                leaving = start + column * LANES
                counts = slide(counts, table, leaving + width * LANES, leaving)
                sums[column] += sum_of_squares(counts)
        out = squares[row]
        for column in range(columns):
            out[column] = sums[column]


@kernel
def _square_counts_walking(codes: Integers, code_count: int, box: Reach, squares: Map) -> None:
    """One histogram, updated pair by pair as the window walks along each row."""
    above, below, left, beyond = box
    rows, columns = codes.shape
    counts = np.zeros(code_count, np.int64)
    for row in range(rows):
        band = codes[max(row - above, 0) : max(row + below, 0)]
        total = 0
        # Walking off the far end leaves the histogram empty for the next row.
        for column in range(min(1 - beyond, 0), columns + left + 1):
            for changed, step in ((column + beyond - 1, 1), (column - left - 1, -1)):
                if 0 <= changed < columns:
                    for at in range(band.shape[0]):
                        code = band[at, changed]
                        total += 2 * step * counts[code] + 1
                        counts[code] += step
            if 0 <= column < columns:
                squares[row, column] = total - counts[0] ** 2


@kernel
def _divide_by_pairs(codes: Integers, bits: int, box: Reach, maps: Map) -> None:
    """Box-sum the pairs and their squared differences, and turn sums into the two means."""
    above, below, left, beyond = box
    rows, columns = codes.shape
    width, low_bits = left + beyond, (1 << bits) - 1
    padded = columns + 2 * (left + abs(beyond)) + 1
    column_pairs, column_gaps = np.zeros(padded, np.int64), np.zeros(padded, np.int64)
    pairs_before, gaps_before = np.zeros(padded, np.int64), np.zeros(padded, np.int64)
    pairs_at, gaps_at = column_pairs[left + 1 :], column_gaps[left + 1 :]
    pairs_through, gaps_through = pairs_before[width:], gaps_before[width:]
    for row in range(min(1 - below, 0), rows):
        for changed, step in ((row + below - 1, 1), (row - above - 1, -1)):
            if 0 <= changed < rows:
                line = codes[changed]
                for column in range(columns):
                    pair = np.int32(line[column] - 1)
                    gap = np.int32((pair >> bits) - (pair & low_bits))
                    pairs_at[column] += step if pair >= 0 else 0
                    gaps_at[column] += np.int32(step * gap * gap) if pair >= 0 else 0
        if row < 0:
            continue
        pairs = gaps = 0
        for column in range(columns + width):
            pairs += column_pairs[column]
            gaps += column_gaps[column]
            pairs_before[column], gaps_before[column] = pairs, gaps
        contrast, energy = maps[0, row], maps[1, row]
        for column in range(columns):
            count = max(pairs_through[column] - pairs_before[column], 1)
            share = 1.0 / count
            contrast[column] = (gaps_through[column] - gaps_before[column]) * share
            energy[column] = min(energy[column] * share * share, 1.0)
