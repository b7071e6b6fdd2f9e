"""Hospital sign-on: OpenID Connect tokens, with the provider's groups mapped to roles."""

from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import httpx
import jwt

from sonomap.app.access.callers import Caller
from sonomap.app.http.problems import RequestError
from sonomap.models.errors import SetupError
from sonomap.models.settings import Settings
from sonomap.models.vocabulary import ROLES

# Never a shared secret: the provider's public key could then sign.
_ALGORITHMS = [
    "RS256",
    "RS384",
    "RS512",
    "PS256",
    "PS384",
    "PS512",
    "ES256",
    "ES384",
    "ES512",
    "EdDSA",
]
_TIMEOUT_SECONDS = 5
_CLOCK_SKEW_SECONDS = 10


class SignOn:
    def __init__(self, settings: Settings) -> None:
        if not (settings.oidc_audience and settings.oidc_roles):
            raise SetupError(
                "setting_invalid",
                "With SONOMAP_OIDC_ISSUER, also set SONOMAP_OIDC_AUDIENCE, and SONOMAP_OIDC_ROLES "
                'to groups and their roles, as in {"radiology": "operator"}.',
            )
        self._settings = settings

    def caller(self, token: str) -> Caller:
        claims = self._claims(token)
        groups: Any = claims.get(self._settings.oidc_groups_claim, claims)
        if groups is claims:
            # Some providers nest them, as in realm_access.roles.
            for step in self._settings.oidc_groups_claim.split("."):
                groups = groups.get(step) if isinstance(groups, dict) else None
        groups = groups if isinstance(groups, list) else [groups]
        roles = [role for group, role in self._settings.oidc_roles.items() if group in groups]
        if not roles:
            raise RequestError(
                403, "role_insufficient", "None of your groups has a role in sonomap. Ask an admin."
            )
        name = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
        expires_at = datetime.fromtimestamp(min(float(claims["exp"]), 2**33), UTC)
        return Caller(
            f"oidc:{claims['sub']}", name[:200], max(roles, key=ROLES.index), None, expires_at
        )

    def _claims(self, token: str) -> dict[str, Any]:
        try:
            return jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token),
                _ALGORITHMS,
                {"require": ["exp", "sub"]},
                audience=self._settings.oidc_audience,
                issuer=self._settings.oidc_issuer,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except jwt.PyJWKClientConnectionError as error:
            raise _unavailable() from error
        except jwt.PyJWTError as error:
            detail = f"The token was refused ({type(error).__name__}). Sign in again."
            raise RequestError(401, "token_invalid", detail) from error

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        """Found at first use, so that keys go on working while the provider is down."""
        address = f"{str(self._settings.oidc_issuer).rstrip('/')}/.well-known/openid-configuration"
        try:
            found = httpx.get(address, timeout=_TIMEOUT_SECONDS).raise_for_status().json()
            return jwt.PyJWKClient(found["jwks_uri"], timeout=_TIMEOUT_SECONDS)
        except (httpx.HTTPError, KeyError, ValueError) as error:
            raise _unavailable() from error


def _unavailable() -> RequestError:
    detail = "The sign-on provider does not answer. Try again, or check SONOMAP_OIDC_ISSUER."
    return RequestError(503, "sign_on_unavailable", detail)
