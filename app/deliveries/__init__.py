"""Webhooks, and the deliveries to them and to DICOM destinations."""
