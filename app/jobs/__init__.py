"""Submitting, following and fetching jobs."""
