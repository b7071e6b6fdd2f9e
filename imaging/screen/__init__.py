"""Telling the scan from the screen around it and the marks drawn over it."""
