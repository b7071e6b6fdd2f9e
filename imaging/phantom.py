"""Synthetic scans with known contents, for trying sonomap out and for tests. No patient data."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sonomap.imaging.scan import Mask

WIDTH_MM = 48.0
DEPTH_MM = 28.0


@dataclass(frozen=True, eq=False)
class Phantom:
    pixels: NDArray[np.uint8]
    # The tendon, or the bone surface.
    mask: Mask
    spacing_mm: float

    def png(self) -> bytes:
        return _png(self.pixels)

    def mask_png(self) -> bytes:
        return _png(self.mask.astype(np.uint8) * 255)


def tendon_phantom(
    seed: int = 0,
    damaged: bool = False,
    spacing_mm: float = 0.08,
    length_mm: float = 40.0,
    thickness_mm: float = 7.0,
    tilt_degrees: float = 3.0,
) -> Phantom:
    """A fibrous band under fat. A damaged one has a dark, smooth patch at its centre."""
    random = np.random.default_rng(seed)
    depth, lateral = _millimetres(spacing_mm)
    tilt = np.radians(tilt_degrees)
    down, right = depth - DEPTH_MM / 2, lateral - WIDTH_MM / 2
    along = right * np.cos(tilt) - down * np.sin(tilt)
    across = right * np.sin(tilt) + down * np.cos(tilt)
    band = np.abs(across) < thickness_mm / 2

    straight = _noise(random, depth.shape, 0.17 / spacing_mm, 1.6 / spacing_mm)
    rows = ((across + DEPTH_MM / 2) / spacing_mm).astype(np.float32)
    columns = (lateral / spacing_mm).astype(np.float32)
    fibres = cv2.remap(straight, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    echo = np.where(band, 105 + 24 * fibres, _soft_tissue(random, depth, spacing_mm))
    echo += 90 * np.exp(-(((np.abs(across) - thickness_mm / 2 - 0.4) / 0.22) ** 2))
    pixels = _speckled(random, echo, spacing_mm)
    if damaged:
        patch = (along / 7) ** 2 + (across / (0.36 * thickness_mm)) ** 2 < 1
        pixels = darken(pixels, patch, spacing_mm)
    return Phantom(pixels, band & (np.abs(along) < length_mm / 2), spacing_mm)


def bone_phantom(seed: int = 0, spacing_mm: float = 0.08) -> Phantom:
    """Skin, soft tissue, and a bright arch that casts a shadow."""
    random = np.random.default_rng(seed)
    depth, lateral = _millimetres(spacing_mm)
    right = lateral - WIDTH_MM / 2 - random.uniform(-3, 3)
    below = depth - random.uniform(11, 15) - random.uniform(0.008, 0.02) * right**2
    extent = 1 / (1 + np.exp(np.minimum((np.abs(right) - 15) / 0.5, 30)))
    shadow = extent * np.clip(below / 1.2, 0, 1)
    echo = _soft_tissue(random, depth, spacing_mm) * (1 - 0.93 * shadow)
    echo += 165 * extent * np.exp(-((below / 0.45) ** 2))
    surface = (np.abs(below) < 0.25) & (extent > 0.5)
    return Phantom(_speckled(random, echo, spacing_mm), surface, spacing_mm)


def sample_files() -> Iterator[tuple[str, bytes]]:
    """One scan for each analysis, as a dataset."""
    tendon, bone = tendon_phantom(damaged=True), bone_phantom()
    yield from (("tendon.png", tendon.png()), ("tendon_mask.png", tendon.mask_png()))
    yield "bone.png", bone.png()
    rows = f"file,spacing_mm\ntendon.png,{tendon.spacing_mm}\nbone.png,{bone.spacing_mm}\n"
    yield "scans.csv", rows.encode()


def study_files(subjects: int, first_seed: int = 0) -> Iterator[tuple[str, bytes]]:
    """A dataset with a healthy and a damaged tendon for each subject."""
    rows = ["file,subject,site,diagnosis,spacing_mm"]
    for seed in range(first_seed, first_seed + 2 * subjects):
        subject, diagnosis = f"phantom{seed // 2:02d}", ("healthy", "tendinopathic")[seed % 2]
        thickness_mm, tilt = np.random.default_rng(seed).uniform((6, -8), (8, 8))
        scan = tendon_phantom(seed, seed % 2 == 1, thickness_mm=thickness_mm, tilt_degrees=tilt)
        name = f"{subject}_{diagnosis}"
        yield from ((f"{name}.png", scan.png()), (f"{name}_mask.png", scan.mask_png()))
        rows.append(f"{name}.png,{subject},phantom,{diagnosis},{scan.spacing_mm}")
    yield "scans.csv", "\n".join(rows).encode()


def darken(pixels: NDArray[np.uint8], patch: Mask, spacing_mm: float) -> NDArray[np.uint8]:
    """Plant a lesion: inside `patch`, 0.3 times the scan blurred by 0.2 mm."""
    grey = pixels.astype(np.float32)
    lesion = 0.3 * cv2.GaussianBlur(grey, (0, 0), 0.2 / spacing_mm)
    blend = cv2.GaussianBlur(patch.astype(np.float32), (0, 0), 0.15 / spacing_mm)
    return np.rint(grey + blend * (lesion - grey)).astype(np.uint8)


def _millimetres(spacing_mm: float) -> NDArray[np.float64]:
    shape = round(DEPTH_MM / spacing_mm), round(WIDTH_MM / spacing_mm)
    return (np.indices(shape) + 0.5) * spacing_mm


def _noise(
    random: np.random.Generator, shape: tuple[int, ...], rows: float, columns: float
) -> NDArray[np.float32]:
    """Smooth noise of unit variance, with grains of the given size in pixels."""
    white = random.standard_normal(shape, dtype=np.float32)
    smooth = cv2.GaussianBlur(white, (0, 0), sigmaX=columns, sigmaY=rows)
    return np.asarray(smooth / smooth.std(), dtype=np.float32)


def _soft_tissue(
    random: np.random.Generator, depth: NDArray[np.float64], spacing_mm: float
) -> NDArray[np.float64]:
    layers = _noise(random, depth.shape, 0.3 / spacing_mm, 2.5 / spacing_mm)
    skin = 110 * np.exp(-(((depth - 0.6) / 0.7) ** 2))
    return 62 * np.exp(0.3 * layers - depth / 70) + skin


def _speckled(
    random: np.random.Generator, echo: NDArray[np.floating], spacing_mm: float
) -> NDArray[np.uint8]:
    speckle = _noise(random, echo.shape, 0.07 / spacing_mm, 0.2 / spacing_mm)
    return np.clip(echo * np.exp(0.11 * speckle), 1, 250).astype(np.uint8)


def _png(pixels: NDArray[np.uint8]) -> bytes:
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()
