"""Keys, workers, health and metrics."""
