"""Logging for the server and its workers. Log ids and codes, never what users sent."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from pythonjsonlogger.json import JsonFormatter

from sonomap.models.settings import read_settings

_job_id: ContextVar[str | None] = ContextVar("job_id", default=None)
# Parsers quote the values that they dislike, and those may name a patient.
_SILENCED = ("py.warnings", "pydicom", "tifffile", "python_multipart", "nibabel", "libav")


@contextmanager
def about_job(id: str) -> Iterator[None]:
    """Lines logged within carry the job's id."""
    token = _job_id.set(id)
    try:
        yield
    finally:
        _job_id.reset(token)


class _Discreet(logging.Formatter):
    """Tracebacks without the exceptions' messages, which often quote a value."""

    def formatException(self, ei: Any) -> str:  # noqa: N802
        lines, error, seen = [], ei[1], set()
        while error and id(error) not in seen:
            seen.add(id(error))
            lines += [
                f"Traceback of {type(error).__name__}:\n",
                *traceback.format_tb(error.__traceback__),
            ]
            error = error.__cause__ or error.__context__
        return "".join(lines).rstrip()


class _Text(_Discreet):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        job_id = getattr(record, "job_id", None)
        return super().formatMessage(record) + (f" job={job_id}" if job_id else "")


class _Json(JsonFormatter, _Discreet):
    formatException = _Discreet.formatException  # noqa: N815


def _add_job_id(record: logging.LogRecord) -> bool:
    if job_id := _job_id.get():
        record.job_id = job_id
    return True


def set_up_logging() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_add_job_id)
    if read_settings().log_format == "json":
        handler.setFormatter(_Json(["levelname", "process", "name", "message"], timestamp=True))
    else:
        handler.setFormatter(_Text("%(asctime)s %(levelname)s [%(process)d] %(message)s"))
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("sonomap").setLevel(logging.INFO)
    logging.captureWarnings(True)
    for name in _SILENCED:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
