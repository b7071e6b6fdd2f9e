"""Scans, masks and datasets, as clinics save them."""

import logging
import warnings

# The parsers quote the values that they find odd, and those may be a patient's.
warnings.filterwarnings("ignore", module=r"(pydicom|PIL|tifffile|nibabel|nrrd|roifile)(\.|$)")
for _parser in ("pydicom", "PIL", "tifffile", "nibabel", "roifile", "imagecodecs"):
    logging.getLogger(_parser).addFilter(lambda record: False)
    logging.getLogger(_parser).addHandler(logging.NullHandler())
    logging.getLogger(_parser).propagate = False
