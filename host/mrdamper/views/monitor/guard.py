"""Keeps other web sites away from a page that can drive a coil.

Any site that the user visits can make the browser call a local port. It may do so under its own
origin, under its own name once that is made to resolve to this machine, or from within a frame.
"""

import ipaddress
from collections.abc import Collection
from typing import Any

from tornado.httputil import HTTPHeaders, HTTPServerRequest
from tornado.web import OutputTransform, RequestHandler

# Bokeh needs inline scripts and `eval`. Nothing may be fetched from elsewhere.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def is_ours(request: HTTPServerRequest, names: Collection[str]) -> bool:
    """Whether it names this machine, by address or one of `names`, and no other site sent it."""
    own_origin = f"http://{request.host}".lower()
    if request.headers.get("Origin", own_origin).lower() != own_origin:
        return False
    try:
        ipaddress.ip_address(request.host_name.strip("[]"))
    except ValueError:
        return request.host_name in names
    return True


class Refusal(RequestHandler):
    def prepare(self) -> None:
        self.set_status(403)
        self.set_header("Content-Type", "text/plain")
        self.finish("Refused. Open the address that mrdamper printed.")


class SafetyHeaders(OutputTransform):
    def transform_first_chunk(
        self, status_code: int, headers: HTTPHeaders, chunk: bytes, finishing: bool
    ) -> Any:
        headers["Content-Security-Policy"] = _POLICY
        return status_code, headers, chunk
