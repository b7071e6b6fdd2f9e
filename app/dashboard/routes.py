"""The dashboard's page and files, which are built from web.src/ into static/."""

import gzip
import hashlib
from dataclasses import dataclass
from functools import cache
from importlib import resources

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from sonomap.app.http.downloads import unchanged

router = APIRouter(include_in_schema=False)

_PAGE = "index.html"
_ASSETS = {"app.js": "text/javascript", "app.css": "text/css", "icon.svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "font-src data:; connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'"
)


@dataclass(frozen=True)
class _File:
    plain: bytes
    gzipped: bytes
    version: str


@router.api_route("/", methods=["GET", "HEAD"])
def get_dashboard(request: Request) -> Response:
    return _send(request, _PAGE, "text/html")


@router.get("/static/{name}")
def get_asset(name: str, request: Request) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    return _send(request, name, _ASSETS[name])


@cache
def _file(name: str) -> _File:
    content = (resources.files("sonomap.app.dashboard") / "static" / name).read_bytes()
    if name == _PAGE:
        # An address that changes with the file can be cached for good.
        for asset in _ASSETS:
            address = f"/static/{asset}"
            content = content.replace(
                address.encode(), f"{address}?v={_file(asset).version}".encode()
            )
    return _File(content, gzip.compress(content), hashlib.sha256(content).hexdigest()[:16])


def _send(request: Request, name: str, media_type: str) -> Response:
    file = _file(name)
    for_good = request.query_params.get("v") == file.version
    headers = {
        "ETag": f'W/"{file.version}"',
        "Cache-Control": "public, max-age=31536000, immutable" if for_good else "no-cache",
        "Vary": "Accept-Encoding",
        "Content-Security-Policy": _POLICY,
        "Referrer-Policy": "no-referrer",
    }
    if unchanged(request, f'"{file.version}"'):
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(file.gzipped, 200, headers | {"Content-Encoding": "gzip"}, media_type)
    return Response(file.plain, 200, headers, media_type)
