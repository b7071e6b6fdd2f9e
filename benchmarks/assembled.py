"""The tendon method assembled from OpenCV and NumPy, as fast as we could make it."""

import cv2
import numpy as np


def glcm_by_box_filters(levels, window=(10, 20), inside=None, skip_absent=True):
    """Contrast and energy for an offset of one row: a box filter for each grey-level pair."""
    codes = np.full(levels.shape, 255, np.uint8)
    codes[:-1] = levels[:-1] * 8 + levels[1:]
    gaps = np.zeros(levels.shape, np.uint8)
    gaps[:-1] = cv2.absdiff(levels[:-1], levels[1:]) ** 2
    if inside is not None:
        broken = ~(inside[:-1] & inside[1:])
        codes[:-1][broken], gaps[:-1][broken] = 255, 0
    box = {
        "ksize": (window[1], window[0] - 1),
        "anchor": (window[1] // 2, window[0] // 2),
        "normalize": False,
        "borderType": cv2.BORDER_CONSTANT,
    }
    # OpenCV's 8-bit box filter is its quickest, and serves while a count fits in a byte.
    depth = cv2.CV_8U if (window[0] - 1) * window[1] < 256 else cv2.CV_32F
    squares = np.zeros(levels.shape, np.float32)
    wanted = cv2.calcHist([codes], [0], None, [64], [0, 64]) if skip_absent else np.ones(64)
    for code in np.flatnonzero(wanted):
        counts = cv2.boxFilter((codes == np.uint8(code)).view(np.uint8), depth, **box)
        cv2.accumulateSquare(counts, squares)
    pairs = np.maximum(cv2.boxFilter((codes != 255).view(np.uint8), cv2.CV_32F, **box), 1)
    return cv2.boxFilter(gaps, cv2.CV_32F, **box) / pairs, squares / (pairs * pairs)


def _first_best(scores):
    """argmax over the first axis, which NumPy's own does slowly."""
    best = scores.max(axis=0)
    labels = np.full(best.shape, len(scores) - 1, np.uint8)
    for k in range(len(scores) - 2, -1, -1):
        labels -= (scores[k] == best).view(np.uint8) * (labels - np.uint8(k))
    return labels, best


def tendon_by_libraries(pixels, mask, spacing, centroids, side, beta, iterations=10):
    """Arrays to label map, on the pixels of the mask alone."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    crop = slice(y, y + height), slice(x, x + width)
    size = round(width * spacing / 0.0508), round(height * spacing / 0.0508)
    weight = mask[crop].astype(np.float32)
    grey, weight = (
        cv2.GaussianBlur(cv2.resize(part, size, interpolation=cv2.INTER_CUBIC), (5, 5), 1)
        for part in (pixels[crop] * weight, weight)
    )
    inside = weight > 0.5
    grey /= np.maximum(weight, 0.5)
    black, white = np.percentile(grey[inside], [1, 99]).tolist()
    levels = np.clip((grey - black) * (8 / (white - black)), 0, 7).astype(np.uint8)
    contrast, energy = (part[inside] for part in glcm_by_box_filters(levels, inside=inside))

    terms = np.stack(
        [np.ones_like(energy), contrast, energy, contrast**2, contrast * energy, energy**2]
    )
    nearness = np.column_stack([-0.5 * (centroids**2).sum(axis=1), centroids])
    labels, _ = _first_best(nearness.astype(np.float32) @ terms[:3])
    classes = np.arange(len(centroids), dtype=np.uint8)[:, None]
    posteriors = (labels == classes).astype(np.float32)
    field = np.full(inside.shape, 255, np.uint8)
    for _ in range(iterations):
        moments = (posteriors @ terms.T).astype(float) + 1e-6
        _, mx, my, xx, xy, yy = (moments / moments[:, :1]).T
        xx, xy, yy = xx - mx * mx + 1e-4, xy - mx * my, yy - my * my + 1e-4
        det = xx * yy - xy * xy
        a, b, c = -0.5 * yy / det, xy / det, -0.5 * xx / det
        constant = a * mx * mx + b * mx * my + c * my * my - 0.5 * np.log(det)
        weights = [constant, -2 * a * mx - b * my, -2 * c * my - b * mx, a, b, c]
        scores = np.array(weights, np.float32).T @ terms
        field[inside] = labels
        for k in range(len(centroids)):
            member = (field == k).view(np.uint8)
            near = cv2.boxFilter(
                member, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT
            )
            scores[k] += (near - member)[inside] * np.float32(beta)
        labels, best = _first_best(scores)
        scores -= best
        posteriors = np.exp(np.maximum(scores, -24, out=scores), out=scores)
        posteriors /= posteriors.sum(axis=0)
    field[inside] = labels
    whole = np.zeros(mask.shape, np.uint8)
    whole[crop] = cv2.resize(field + 1, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return whole * mask
