"""Every request passes here: who is calling, how much they may send, and what is logged.

It is middleware so that nobody without a key gets an upload read, and no new route is open by
oversight.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sonomap.app.http.problems import RequestError, problem_for
from sonomap.imaging.formats.limits import MIB, check_bytes
from sonomap.models import keys
from sonomap.models.database import Database
from sonomap.models.vocabulary import Role

log = logging.getLogger(__name__)

OPEN_PATHS = frozenset({"/", "/healthz", "/readyz", "/docs", "/openapi.json"})
_OPEN_FOLDERS = ("/static-offline-docs/", "/static/")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


@dataclass(frozen=True)
class Caller:
    id: str
    name: str
    role: Role


class Gate:
    def __init__(
        self, app: ASGIApp, database: Database, observe: Callable[[str, str, int, float], None]
    ) -> None:
        self._app = app
        self._database = database
        self._observe = observe
        self._trusted: dict[str, tuple[Caller, float]] = {}
        self._renewing = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status, received = time.perf_counter(), 0, 0
        request = HTTPConnection(scope)
        # A route that takes files raises this, once the caller's role is known to allow it.
        request.state.body_limit = MIB
        request.state.identify = lambda: self._identify(request)

        async def receive_within_limit() -> Message:
            nonlocal received
            _check_body(int(request.headers.get("content-length", 0)), request.state.body_limit)
            message = await receive()
            received += len(message.get("body", b""))
            _check_body(received, request.state.body_limit)
            return message

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = message["headers"] = list(message.get("headers", ()))
                headers.append((b"x-content-type-options", b"nosniff"))
                if not any(name == b"cache-control" for name, _ in headers):
                    headers.append((b"cache-control", b"private, no-cache"))
            await send(message)

        try:
            path = scope["path"]
            if path not in OPEN_PATHS and not path.startswith(_OPEN_FOLDERS):
                request.state.caller = await self._identify(request)
            if "\0" in path or b"%00" in scope["query_string"]:
                raise RequestError(400, "request_invalid", "The address holds a NUL. Remove it.")
            await self._app(scope, receive_within_limit, send_marked)
        except Exception as error:
            problem = problem_for(error)
            if not status:
                await problem(scope, receive, send_marked)
        finally:
            self._note(scope, status, time.perf_counter() - began)
        return None

    async def _identify(self, request: HTTPConnection) -> Caller:
        """The one place that turns credentials into a caller."""
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (key := key.strip()):
            raise RequestError(401, "key_missing", "Send a key, as `Authorization: Bearer KEY`.")
        if key not in self._trusted:
            return await self._look_up(key)
        if not (caller := self._still_trusted(key)):
            # One request looks the key up again for all that are waiting on it.
            async with self._renewing:
                caller = self._still_trusted(key) or await self._look_up(key)
        return caller

    def _still_trusted(self, key: str) -> Caller | None:
        caller, until = self._trusted.get(key, (None, 0))
        return caller if time.monotonic() < until else None

    async def _look_up(self, key: str) -> Caller:
        now = time.monotonic()
        row = await run_in_threadpool(keys.look_up, self._database, key)
        if row is None:
            self._trusted.pop(key, None)
            raise RequestError(
                401, "key_invalid", "The key is unknown or revoked. Ask an admin for a new one."
            )
        caller = Caller(row.id, row.name, row.role)
        self._trusted[key] = caller, now + keys.TRUSTED_SECONDS
        return caller

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        # The template only: a path or a query may name a patient.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in _METHODS else "OTHER"
        self._observe(method, route, status, seconds)
        if (method != "GET" or status >= 400) and route not in OPEN_PATHS:
            log.info("%s %s %d in %.0f ms.", method, route, status, seconds * 1e3)


def _check_body(size: int, limit: int) -> None:
    check_bytes(size, limit, "The request", "Send a smaller file, or less at once.")
