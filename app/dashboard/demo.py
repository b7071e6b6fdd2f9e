"""`serve --demo`: a data folder of its own, with synthetic scans already analysed."""

import logging
import sys
import threading
import time
from urllib.parse import quote

from sonomap.app.service import Service
from sonomap.models import lifecycle
from sonomap.models.settings import Settings
from sonomap.models.vocabulary import ENDED

log = logging.getLogger(__name__)

# Who may come in, and how. None of these names anything to connect to.
_KEPT = ("api_key", "cors_", "log_", "dicom_ae_title", "dicom_callers", "dicom_tls_")


def demo_settings(settings: Settings) -> Settings:
    """Everything else is left at its default, so that nothing of a real installation is reached."""
    kept = {name: value for name, value in settings if name.startswith(_KEPT)}
    return Settings.model_construct(data_dir=settings.demo_dir, **kept)


def start_demo(service: Service, url: str) -> None:
    """Called before the server starts. It must not block."""
    threading.Thread(target=_open, args=(service, url), name="demo", daemon=True).start()


def _open(service: Service, url: str) -> None:
    from sonomap.app.dashboard.samples import add_samples

    settings = service.storage.settings
    service.warm.wait()
    jobs = []
    # Marked first: whatever happens next, the samples are never added twice.
    if not (marker := settings.data_dir / "seeded").exists():
        marker.touch()
        log.info("Adding synthetic scans to the demo.")
        jobs = add_samples(service)
    while service.pool and not service.pool.warm:
        time.sleep(0.1)
    while (
        service.pool and jobs and lifecycle.read(service.database, jobs[-1].id).status not in ENDED
    ):
        time.sleep(0.1)
    # After the server's own last line, so that the link is what the user sees.
    time.sleep(0.3)
    # A key from the environment may open a real installation too, so no log gets it.
    if settings.api_key and not sys.stdout.isatty():
        link = f"{url}/ and sign in with SONOMAP_API_KEY"
    else:
        link = f"{url}/#key={quote(service.first_key, safe='')}"
    print(f"\nThe demo is ready. Open {link}\n", flush=True)
