"""Alembic migrations, the only source of tables."""
