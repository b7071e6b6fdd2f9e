"""The artifacts that every segmenting analysis has."""

from sonomap.imaging.pictures.label_map import LABELS
from sonomap.imaging.pictures.overlay import OVERLAY

COMMON = {"labels.png": LABELS, "overlay.png": OVERLAY}
