"""Which HTTP requests and websockets the dashboard accepts."""

import os
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from bokeh.server.util import check_allowlist
from bokeh.settings import settings

PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "x-original-forwarded-")


def is_request_allowed(request: Any) -> bool:
    """Check a session's request, because `panel serve` listens on every interface."""
    headers = _normalize_headers(getattr(request, "headers", {}))
    if "origin" in headers and not is_origin_allowed(headers["origin"], headers):
        return False
    return os.environ.get("EXPLORER_PUBLIC") == "1" or _is_local_request(request, headers)


def is_origin_allowed(origin: str, headers: Mapping[str, Any]) -> bool:
    """Return whether `origin` is the host that the request names, or in BOKEH_ALLOW_WS_ORIGIN.

    A page cannot set the `headers` of a websocket. The entry "*" is ignored.
    """
    headers = _normalize_headers(headers)
    scheme, _, host = origin.lower().partition("://")
    if not host:  # such as "null", from a sandboxed frame or a file
        return False
    default_port = ":443" if scheme == "https" else ":80"
    own_hosts = (headers.get(name, "").lower() for name in ("host", "x-forwarded-host"))
    if host.removesuffix(default_port) in (own.removesuffix(default_port) for own in own_hosts):
        return True
    patterns = [entry.strip().lower() for entry in settings.allowed_ws_origin()]
    return bool(check_allowlist(host, [pattern for pattern in patterns if pattern != "*"]))


def _is_local_request(request: Any, headers: Mapping[str, str]) -> bool:
    """Return whether a client on this machine sent `request` directly, to a loopback name."""
    if any(name.startswith(PROXY_HEADERS) for name in headers):
        return False
    addresses = [getattr(request, "remote_ip", "")]
    # With --use-xheaders, Tornado takes remote_ip from a header. This is the socket's peer.
    context = getattr(getattr(request, "connection", None), "context", None)
    if isinstance(peer := getattr(context, "address", None), tuple):
        addresses.append(peer[0])
    try:
        hostname = urlsplit(f"//{headers.get('host', 'localhost')}").hostname or ""
        if hostname not in ("localhost", "0.0.0.0", "::") and not hostname.endswith(".localhost"):
            addresses.append(hostname)
        return all(ip_address(address).is_loopback for address in addresses)
    except ValueError:
        return False


def _normalize_headers(headers: Mapping[str, Any]) -> dict[str, str]:
    return {name.lower(): str(value) for name, value in headers.items()}
