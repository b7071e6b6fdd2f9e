"""`serve --demo`: a data folder of its own, with synthetic scans already analysed."""

from sonomap.app.service import Service
from sonomap.models.settings import Settings


def demo_settings(settings: Settings) -> Settings:
    return settings.model_copy(update={"data_dir": settings.data_dir / "demo"})


def start_demo(service: Service, url: str) -> None:
    """Called before the server starts. It must not block."""
