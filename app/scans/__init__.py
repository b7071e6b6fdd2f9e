"""Stored scans, and the subjects whose scans they are."""
