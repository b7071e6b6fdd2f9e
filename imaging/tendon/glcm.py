"""Contrast and energy of the grey-level co-occurrence matrix (GLCM) around every pixel.

No matrix is ever built. Each pixel pair becomes a small code; contrast is then a box sum of
squared differences, and energy the sum of the squared counts of the codes in the box.
"""

from operator import index
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sonomap.imaging import simd
from sonomap.imaging.compiled import inlined, kernel
from sonomap.imaging.errors import InputError
from sonomap.imaging.scan import Mask
from sonomap.imaging.simd import LANES

Map = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
# How far a box goes from its pixel: rows above, rows from it down, columns left, from it right.
Reach = tuple[int, int, int, int]
# Counts are 16-bit, so a block of them fills a double-width vector.
_BLOCK = 2 * LANES
_MOST_PAIRS_SLIDING = 2**15 - 1
_MOST_BITS_SLIDING = 5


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
    width_with_margin = simd.padded(columns + max(box[3], 0))
    # Sliding costs the same for any window but grows with the kinds of pair; walking, the reverse.
    if bits <= _MOST_BITS_SLIDING and height < 256 and height * width <= _MOST_PAIRS_SLIDING:
        # A last row without pairs stands in for the rows beyond the picture.
        codes = np.zeros((rows + 1, width_with_margin), np.uint16)
        _code_pairs(levels, inside, down, right, bits, codes)
        _slide_histograms(codes, bits, box, maps)
    else:
        wide_codes = np.zeros((rows, columns), np.uint32)
        _code_pairs(levels, inside, down, right, bits, wide_codes)
        _walk_histogram(wide_codes, bits, box, maps)


@kernel
def _code_pairs(
    levels: NDArray[np.uint8], inside: Mask, down: int, right: int, bits: int, codes: Integers
) -> None:
    """1 + the two levels side by side in binary, or 0 where there is no pair."""
    rows, columns = levels.shape
    for row in range(rows - abs(down)):
        start, end = row + max(-down, 0), row + max(down, 0)
        firsts, first_in = levels[start, max(-right, 0) :], inside[start, max(-right, 0) :]
        seconds, second_in = levels[end, max(right, 0) :], inside[end, max(right, 0) :]
        line = codes[row]
        for column in range(columns - abs(right)):
            code = firsts[column] * (1 << bits) + seconds[column] + 1
            line[column] = code if first_in[column] & second_in[column] else 0


@kernel
def _single_counts(codes: Integers, bits: int) -> Integers:
    """For each code, the histogram of that one pair, in blocks. Only codes that occur get a bin."""
    occurs, flat = np.zeros(1 + (1 << 2 * bits), np.bool_), codes.reshape(-1)
    for start in range(0, flat.size, LANES):
        if simd.anywhere(simd.load(flat, start) != 0):
            for lane in range(LANES):
                occurs[flat[np.uint64(start + lane)]] = True
    kinds = 0
    for code in range(1, occurs.size):
        kinds += occurs[code]
    singles = simd.aligned_zeros(((max(kinds, 1) - 1) // _BLOCK + 1, occurs.size, _BLOCK), np.uint8)
    for code in range(1, occurs.size):
        if occurs[code]:
            kinds -= 1
            singles[kinds // _BLOCK, code, kinds % _BLOCK] = 1
    return singles


@kernel
def _slide_histograms(codes: Integers, bits: int, box: Reach, maps: Map) -> None:
    """Keep a histogram per column as the rows go by, and slide their sum along each row.

    Row buffers are indexed by the window's last column, and begin with `margin` empty columns.
    """
    above, below, left, beyond = box
    rows, columns, stride = maps.shape[1], maps.shape[2], codes.shape[1]
    width, spans, singles = left + beyond, simd.spans(codes), _single_counts(codes, bits)
    margin = (width // LANES + 1) * LANES
    histograms = simd.aligned_zeros((len(singles), margin + stride, _BLOCK), np.uint8)
    column_sums = simd.aligned_zeros((2, stride), np.int32)
    running = simd.aligned_zeros((2, margin + stride), np.int32)
    squares = simd.aligned_zeros((1, stride), np.int32)
    found = simd.aligned_zeros((2, stride), maps.dtype)
    for row in range(min(1 - below, 0), rows):
        top, bottom = row - above - 1, row + below - 1
        entering = codes[bottom if 0 <= bottom < rows else rows]
        leaving = codes[top if top >= 0 else rows]
        first, end = stride, 0
        for other in range(max(top, 0), min(bottom + 1, rows)):
            if spans[other, 1]:
                first, end = min(first, spans[other, 0]), max(end, spans[other, 1] + margin)
        end = min(end, stride)
        for block in range(len(singles)):
            _add_squares(
                entering,
                leaving,
                singles[block],
                histograms[block, margin - width :],
                width,
                first,
                end,
                block == 0,
                squares,
            )
        running[:, first : first + margin] = 0
        pairs_so_far = gaps_so_far = simd.full(np.int32(0))
        for at in range(first, end, LANES):
            pairs_in, gaps_in = _pairs_and_gaps(entering, at, bits)
            pairs_out, gaps_out = _pairs_and_gaps(leaving, at, bits)
            pairs = simd.load(column_sums, at) + pairs_in - pairs_out
            gaps = simd.load(column_sums, stride + at) + gaps_in - gaps_out
            simd.store(column_sums, at, pairs)
            simd.store(column_sums, stride + at, gaps)
            pairs_so_far = simd.running_sum(pairs, pairs_so_far)
            gaps_so_far = simd.running_sum(gaps, gaps_so_far)
            simd.store(running, margin + at, pairs_so_far)
            simd.store(running, 2 * margin + stride + at, gaps_so_far)
        if row < 0:
            continue
        for at in range(first, end, LANES):
            pairs_at, gaps_at = margin + at, 2 * margin + stride + at
            pairs = simd.load(running, pairs_at) - simd.load(running, pairs_at - width)
            gaps = simd.load(running, gaps_at) - simd.load(running, gaps_at - width)
            share = 1 / simd.cast(simd.where(pairs > 0, pairs, 1), maps.dtype)
            energy = simd.cast(simd.load(squares, at), maps.dtype) * share * share
            simd.store(found, at, simd.cast(gaps, maps.dtype) * share)
            simd.store(found, stride + at, simd.where(energy < 1, energy, 1))
        start = min(max(first - beyond + 1, 0), columns)
        stop = max(min(end - beyond + 1, columns), start)
        for feature in range(2):
            out, values = maps[feature, row], found[feature, max(start + beyond - 1, 0) :]
            out[:start], out[stop:] = 0, 0
            middle = out[start:stop]
            for at in range(middle.size):
                middle[at] = values[at]


@inlined
def _pairs_and_gaps(codes: Integers, at: int, bits: int) -> tuple[Any, Any]:
    """For LANES codes: 1 where there is a pair, and the square of its difference in level."""
    pair = simd.cast(simd.load(codes, at), np.int32) - 1
    gap = (pair >> bits) - (pair & ((1 << bits) - 1))
    return simd.cast(pair > -1, np.int32), simd.where(pair > -1, gap * gap, 0)


@kernel
def _add_squares(
    entering: Integers,
    leaving: Integers,
    singles: Integers,
    histograms: Integers,
    width: int,
    first: int,
    end: int,
    afresh: bool,
    squares: Integers,
) -> None:
    """Move one block of the column histograms down a row, and square the window's counts."""
    row = (entering, leaving, singles, histograms, width)
    counts = simd.cast(simd.load_double_width(singles, 0), np.int16)
    for at in range(first, end, LANES):
        counts, a = _slide_four(counts, row, at)
        counts, b = _slide_four(counts, row, at + 4)
        counts, c = _slide_four(counts, row, at + 8)
        counts, d = _slide_four(counts, row, at + 12)
        sums = simd.add_neighbours(simd.add_neighbours(a, b), simd.add_neighbours(c, d))
        simd.store(squares, at, sums if afresh else sums + simd.load(squares, at))


@inlined
def _slide_four(counts: Any, row: Any, at: int) -> tuple[Any, Any]:
    """Four windows' squares are folded together, since summing one vector alone wastes lanes."""
    a = _slide(counts, row, at)
    b = _slide(a, row, at + 1)
    c = _slide(b, row, at + 2)
    d = _slide(c, row, at + 3)
    return d, simd.add_neighbours(
        simd.add_neighbours(simd.paired_squares(a), simd.paired_squares(b)),
        simd.add_neighbours(simd.paired_squares(c), simd.paired_squares(d)),
    )


@inlined
def _slide(counts: Any, row: Any, at: int) -> Any:
    entering, leaving, singles, histograms, width = row
    column = (
        simd.load_double_width(histograms, (at + width) * _BLOCK)
        + simd.load_double_width(singles, entering[np.uint64(at)] * _BLOCK)
        - simd.load_double_width(singles, leaving[np.uint64(at)] * _BLOCK)
    )
    simd.store(histograms, (at + width) * _BLOCK, column)
    passed = simd.load_double_width(histograms, at * _BLOCK)
    return counts + (simd.cast(column, np.int16) - simd.cast(passed, np.int16))


@kernel
def _walk_histogram(codes: Integers, bits: int, box: Reach, maps: Map) -> None:
    """One histogram, updated pair by pair as the window walks along each row."""
    above, below, left, beyond = box
    rows, columns = codes.shape
    counts = np.zeros(1 + (1 << 2 * bits), np.int64)
    for row in range(rows):
        band = codes[max(row - above, 0) : max(row + below, 0)]
        pairs, gaps, squares = 0, 0, 0
        # Walking off the far end leaves the histogram empty for the next row.
        for column in range(min(1 - beyond, 0), columns + left + 1):
            for changed, step in ((column + beyond - 1, 1), (column - left - 1, -1)):
                for at in range(len(band) if 0 <= changed < columns else 0):
                    code = np.int64(band[at, changed])
                    if code:
                        gap = ((code - 1) >> bits) - ((code - 1) & ((1 << bits) - 1))
                        pairs += step
                        gaps += step * gap * gap
                        squares += 2 * step * counts[code] + 1
                        counts[code] += step
            if 0 <= column < columns:
                maps[0, row, column] = gaps / max(pairs, 1)
                maps[1, row, column] = squares / max(pairs, 1) ** 2
