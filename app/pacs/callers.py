"""Who may connect to the DICOM port."""

import socket
from contextlib import suppress
from ipaddress import ip_address, ip_network

from pydantic import TypeAdapter, ValidationError

from sonomap.models.errors import SetupError
from sonomap.models.settings import AeTitle


class Callers:
    def __init__(self, setting: str) -> None:
        self.allowed = [_caller(entry.strip()) for entry in setting.split(",") if entry.strip()]

    def admit(self, title: str, address: str) -> bool:
        return any(
            title == allowed and (place is None or _is_at(address, place))
            for allowed, place in self.allowed
        )


def _caller(entry: str) -> tuple[str, str | None]:
    title, at, place = entry.partition("@")
    with suppress(ValidationError):
        if place.strip() or not at:
            return TypeAdapter(AeTitle).validate_python(title), place.strip() or None
    raise SetupError(
        "setting_invalid",
        f"SONOMAP_DICOM_CALLERS: {entry!r} is not AE or AE@ADDRESS. An AE title has 1 to 16 "
        "ASCII characters, and callers are separated by commas.",
    )


def _is_at(address: str, place: str) -> bool:
    """`place` is an address, a network, or a name, which is looked up each time."""
    peer = ip_address(address)
    peer = getattr(peer, "ipv4_mapped", None) or peer
    with suppress(ValueError):
        return peer in ip_network(place, strict=False)
    with suppress(OSError, ValueError):
        return any(ip_address(found[4][0]) == peer for found in socket.getaddrinfo(place, None))
    return False
