"""Sends DICOM objects by STOW-RS."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

import httpx

from sonomap.worker.deliveries.destinations import Destination
from sonomap.worker.deliveries.errors import DeliveryError, check_status, over_http

_FAILED_SOP_SEQUENCE = "00081198"


@contextmanager
def connect(to: Destination) -> Iterator[Callable[[Mapping[str, bytes]], None]]:
    url = httpx.URL(str(to.url))
    url = url.copy_with(path=url.path.rstrip("/").removesuffix("/studies") + "/studies")
    headers = {"Accept": "application/dicom+json"}
    if to.token:
        headers["Authorization"] = f"Bearer {to.token.get_secret_value()}"
    with httpx.Client(
        headers=headers,
        auth=(to.username, to.password.get_secret_value()) if to.username else None,
        verify=to.tls_context() if url.scheme == "https" else False,
        timeout=httpx.Timeout(60, connect=10),
        trust_env=False,
    ) as client:
        yield lambda objects: _store(client, url, objects)


def _store(client: httpx.Client, url: httpx.URL, objects: Mapping[str, bytes]) -> None:
    boundary = uuid.uuid4().hex
    opening = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
    parts = [piece for content in objects.values() for piece in (opening, content, b"\r\n")]
    kind = f'multipart/related; type="application/dicom"; boundary={boundary}'
    with over_http():
        reply = client.post(
            url,
            content=b"".join([*parts, f"--{boundary}--\r\n".encode()]),
            headers={"Content-Type": kind},
        )
    check_status(reply.status_code)
    if "html" in reply.headers.get("content-type", ""):
        raise DeliveryError("The answer is a web page. Check that the url is DICOMweb's.")
    # 202 means warnings or failures, and only the answer's body tells which.
    failed = reply.status_code == 202
    with suppress(ValueError, AttributeError):
        failed = bool(reply.json().get(_FAILED_SOP_SEQUENCE, {}).get("Value"))
    if failed:
        raise DeliveryError("The destination refused some of the objects. See its log.")
