"""DICOM in: the header, the calibration, the pixels and segmentations."""
