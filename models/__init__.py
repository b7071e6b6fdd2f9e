"""What is stored: tables, the job lifecycle, files and settings."""
