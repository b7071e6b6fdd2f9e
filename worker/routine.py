"""A background thread that repeats one step, and outlives the step's failures."""

import logging
import threading
from collections.abc import Callable

from sonomap.models.database import OUTAGES

log = logging.getLogger(__name__)


class Routine:
    def __init__(self, name: str, step: Callable[[], object], every: float) -> None:
        self.stopping = threading.Event()
        self._step = step
        self._every = every
        self._due = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def hasten(self) -> None:
        """Take the next step now, or as soon as the one in hand ends."""
        self._due.set()

    def stop(self) -> None:
        self.stopping.set()
        self._due.set()
        if self._thread.is_alive():
            self._thread.join(2)

    def _run(self) -> None:
        while not self.stopping.is_set():
            try:
                self._step()
            except OUTAGES as error:
                log.warning("The %s will try again: %s.", self._thread.name, type(error).__name__)
            except Exception:
                log.exception("The %s met a fault.", self._thread.name)
            self._due.wait(self._every)
            self._due.clear()
