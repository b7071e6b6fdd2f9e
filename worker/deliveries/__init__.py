"""Carrying results to DICOM destinations, and news to webhooks."""
