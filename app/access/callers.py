"""The one place that turns credentials into a caller: a key, a sign-on token or a session."""

import asyncio
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from sonomap.app.http.problems import RequestError
from sonomap.models import keys, sessions
from sonomap.models.storage import Storage
from sonomap.models.vocabulary import Role

if TYPE_CHECKING:
    from sonomap.app.access.sign_on import SignOn

_MOST_REMEMBERED = 10_000


@dataclass(frozen=True)
class Caller:
    id: str
    name: str
    role: Role
    # Of the key, where a key is behind it.
    key_sha256: str | None = None
    expires_at: datetime | None = None
    cookie: str | None = None


class Callers:
    def __init__(self, storage: Storage) -> None:
        # Cookies ignore ports, so two services on one host need names of their own.
        self.cookie_name = f"sonomap_{storage.installation[:8]}"
        self._database = storage.database
        self._trusted: dict[tuple[bool, str], tuple[Caller, float]] = {}
        self._renewing = asyncio.Lock()
        self._sign_on: SignOn | None = None
        if storage.settings.oidc_issuer:
            from sonomap.app.access import sign_on

            self._sign_on = sign_on.SignOn(storage.settings)

    async def identify(self, request: HTTPConnection) -> Caller:
        credential = self._credential(request)
        if credential not in self._trusted:
            return await self._look_up(credential)
        if not (caller := self._still_trusted(credential)):
            # One request looks it up again for all that are waiting on it.
            async with self._renewing:
                caller = self._still_trusted(credential) or await self._look_up(credential)
        return caller

    def _credential(self, request: HTTPConnection) -> tuple[bool, str]:
        """Whether it is a cookie, and its text."""
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and key.strip():
            return False, key.strip()
        if not (cookie := request.cookies.get(self.cookie_name)):
            raise RequestError(401, "key_missing", "Send a key, as `Authorization: Bearer KEY`.")
        # Another page cannot set this header without the service's consent.
        if (
            request.scope["method"] not in ("GET", "HEAD")
            and "x-requested-with" not in request.headers
        ):
            raise RequestError(
                403,
                "header_missing",
                "With a session, send `X-Requested-With: sonomap` on changes.",
            )
        return True, cookie

    def _still_trusted(self, credential: tuple[bool, str]) -> Caller | None:
        caller, until = self._trusted.get(credential, (None, 0))
        return caller if time.monotonic() < until else None

    async def _look_up(self, credential: tuple[bool, str]) -> Caller:
        is_cookie, text = credential
        until = time.monotonic() + keys.TRUSTED_SECONDS
        try:
            caller = await run_in_threadpool(
                self._of_session if is_cookie else self._of_bearer, text
            )
        except RequestError:
            self._trusted.pop(credential, None)
            raise
        if len(self._trusted) > _MOST_REMEMBERED:
            self._trusted.clear()
        self._trusted[credential] = caller, until
        return caller

    def _of_bearer(self, text: str) -> Caller:
        if row := keys.look_up(self._database, text):
            return Caller(row.id, row.name, row.role, row.sha256)
        if self._sign_on and text.count(".") == 2:
            return self._sign_on.caller(text)
        raise RequestError(
            401, "key_invalid", "The key is unknown or revoked. Ask an admin for a new one."
        )

    def _of_session(self, cookie: str) -> Caller:
        if row := sessions.look_up(self._database, cookie, datetime.now(UTC)):
            return Caller(row.caller_id, row.name, row.role, row.key_sha256, row.expires_at, cookie)
        raise RequestError(401, "session_ended", "The session has ended. Sign in again.")
