"""Running jobs, in the embedded processes and under Celery alike."""
