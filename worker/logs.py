"""Logging for the server and its workers. Log ids and codes, never what users sent."""

import logging


def set_up_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s [%(process)d] %(message)s", force=True)
    logging.getLogger("sonomap").setLevel(logging.INFO)
    # Parsers quote the values that they dislike, and those may name a patient.
    logging.captureWarnings(True)
    for name in ("py.warnings", "pydicom", "tifffile", "python_multipart", "nibabel", "libav"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
