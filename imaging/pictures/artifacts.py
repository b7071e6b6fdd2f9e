"""The artifacts that analyses share."""

from sonomap.imaging.export.artifacts import DICOM
from sonomap.imaging.pictures.label_map import LABELS
from sonomap.imaging.pictures.overlay import OVERLAY
from sonomap.imaging.pictures.report import REPORT

PICTURES = {"labels.png": LABELS, "overlay.png": OVERLAY}
# Of every analysis that sorts tissue into classes.
COMMON = PICTURES | {"report.pdf": REPORT} | DICOM
