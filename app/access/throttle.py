"""Limits on how fast a caller may ask, and on how many requests may be left waiting."""

from collections.abc import Iterator
from contextlib import contextmanager

from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from sonomap.models.errors import BusyError
from sonomap.models.settings import Settings

_FAILURES = RateLimitItemPerSecond(200)


class Throttle:
    """Each API process counts for itself."""

    def __init__(self, settings: Settings) -> None:
        self._rate = RateLimitItemPerSecond(settings.requests_per_second)
        self._most_open = settings.most_streams
        self._open = 0
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    def count_request(self, caller_id: str) -> None:
        if not self._limiter.hit(self._rate, caller_id):
            raise BusyError(
                "rate_limited",
                f"A caller may make {self._rate.amount} requests a second. Slow down, or follow "
                "jobs with `wait` or /v1/events.",
            )

    def count_failure(self, address: str) -> None:
        if not self._limiter.hit(_FAILURES, "failure", address):
            raise BusyError("rate_limited", "Too many requests without a valid key. Check the key.")

    @contextmanager
    def held_open(self) -> Iterator[None]:
        if self._open >= self._most_open:
            raise BusyError(
                "too_many_streams",
                f"{self._most_open} streams and long polls are open. Share one event stream.",
            )
        self._open += 1
        try:
            yield
        finally:
            self._open -= 1
