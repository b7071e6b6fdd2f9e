"""Puts right what a crash left: lapsed leases, lost wake-ups and files without a user."""

import logging
from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import select

from sonomap.models import deletion, events, lifecycle, roster
from sonomap.models.storage import Storage
from sonomap.models.tables import DatasetRow, JobRow

log = logging.getLogger(__name__)


def sweep(storage: Storage, wake: Callable[[int], None]) -> None:
    """Cheap enough for every second."""
    database = storage.database
    lapsed = JobRow.lease_until < database.now()
    with database.read() as session:
        any_lapsed = session.scalar(select(JobRow.id).where(JobRow.status == "running", lapsed))
    if any_lapsed:
        with database.write() as transaction:
            log.warning("Queued %d jobs of lost workers.", lifecycle.recover(transaction, lapsed))
    if lifecycle.has_queued(database, "scans"):
        wake(1)
    storage.collect()


def tidy(storage: Storage) -> None:
    """Reads the whole file store's listing, so once an hour is enough."""
    while True:
        with storage.database.write() as transaction:
            if not events.prune(transaction):
                roster.prune(transaction)
                begun_long_ago = DatasetRow.created_at < transaction.now - timedelta(days=1)
                broken_off = select(DatasetRow.id).where(DatasetRow.uploading, begun_long_ago)
                datasets = transaction.scalars(broken_off).all()
                break
    for id in datasets:
        deletion.delete_dataset(storage, id)
    storage.remove_strays()
