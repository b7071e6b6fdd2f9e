"""Tendon texture segmentation, after Scott et al. 2024."""
