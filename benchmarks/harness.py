"""What the benchmarks share: one core, turn-by-turn timing, and the real scans."""

import os
import statistics
import time
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from sonomap.imaging import read_dataset, read_mask, read_scan

DATA = Path(os.environ.get("SONOMAP_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def use_one_core():
    cv2.setNumThreads(1)
    threadpool_limits(1)


def race(*contenders, rounds=15):
    """Each contender's median milliseconds. They take turns, so that load hits all alike."""
    times = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for contender, laps in zip(contenders, times, strict=True):
            start = time.perf_counter()
            contender()
            laps.append((time.perf_counter() - start) * 1000)
    return [statistics.median(laps[1:]) for laps in times]


def real_tendons(data=DATA):
    """Each real tendon's pixels, mask and spacing, by file name."""
    tendons = {}
    for entry in read_dataset(data / "tendon"):
        scan = read_scan(entry.image)
        tendons[entry.name] = scan.pixels, read_mask(entry.labels, scan), entry.spacing_mm[0]
    return tendons
