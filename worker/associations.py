"""pynetdicom, set up alike for receiving and for sending."""

import logging
import socket
from functools import partial
from typing import Any

from pynetdicom import AE, _config
from pynetdicom.events import Event

from sonomap.imaging.formats.limits import MIB

PDU_BYTES = MIB
_LONGEST_PDU = 16 * MIB
_SILENT_SECONDS = 60


def application_entity(title: str) -> AE:
    # Its lines quote attributes.
    logging.getLogger("pynetdicom").setLevel(logging.CRITICAL + 1)
    _config.LOG_HANDLER_LEVEL = "none"
    entity = AE(title)
    entity.maximum_pdu_size = PDU_BYTES
    entity.connection_timeout = entity.acse_timeout = 10
    entity.dimse_timeout = _SILENT_SECONDS
    return entity


def tune(event: Event) -> None:
    """For EVT_CONN_OPEN. pynetdicom leaves Nagle on, reads 4 KiB at a time, and waits for ever."""
    link: Any = event.assoc.dul.socket
    link.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    link.socket.settimeout(_SILENT_SECONDS)
    link.recv = partial(_receive, link.socket)


def _receive(connection: socket.socket, count: int) -> bytearray:
    if count > _LONGEST_PDU:
        raise ConnectionAbortedError
    if hasattr(socket, "TCP_QUICKACK"):
        # A peer with Nagle on holds back its last bytes until the earlier ones are acknowledged.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    received, filled = bytearray(count), 0
    with memoryview(received) as room:
        while filled < count and (more := connection.recv_into(room[filled:])):
            filled += more
    del received[filled:]
    return received
