"""`sonomap worker`: Celery's processes for scans, and one beside them for a study."""

import logging
import os
import socket
import time

from sonomap.models import roster
from sonomap.models.schema import open_database
from sonomap.models.settings import Settings
from sonomap.models.storage import Storage
from sonomap.worker.broker import celery_app
from sonomap.worker.pool import Pool

log = logging.getLogger(__name__)


def run_workers(settings: Settings, count: int) -> int:
    """Returns the exit status."""
    app = celery_app(settings)
    storage = Storage(settings, open_database(settings))
    if not storage.sees_files():
        log.info("Waiting for the first start of `sonomap serve`, which begins the file store.")
        while not storage.sees_files():
            time.sleep(0.5)
    log.info("Starting %d workers. The first start compiles kernels, for up to a minute.", count)
    # Celery refuses some set-ups as root for fear of pickle, which is not accepted here.
    os.environ.setdefault("C_FORCE_ROOT", "1")
    studies = Pool(storage, size=0)
    studies.start()
    try:
        worker = app.Worker(
            concurrency=count,
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        worker.start()
    finally:
        studies.stop()
    return worker.exitcode or 0


def has_warm_worker(settings: Settings) -> bool:
    workers = roster.alive(Storage(settings, open_database(settings)))
    return any((row.host, row.lane) == (socket.gethostname(), "scans") for row in workers)
