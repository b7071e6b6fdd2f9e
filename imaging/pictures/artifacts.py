"""The artifacts that analyses share."""

from sonomap.imaging.pictures.label_map import LABELS
from sonomap.imaging.pictures.overlay import OVERLAY

PICTURES = {"labels.png": LABELS, "overlay.png": OVERLAY}
# Of every analysis that sorts tissue into classes.
COMMON = PICTURES
