"""Scans that arrive by DICOM."""
