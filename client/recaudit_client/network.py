"""What every HTTP peer needs: a checked address, the environment's proxy, and `Retry-After`."""

import ipaddress
import socket
import time
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx

from recaudit_client.errors import ServiceError


def http_client(url: str, **settings: Any) -> httpx.Client:
    """Messages leave the address out, since it may hold a password."""
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise ServiceError(f"That is not an address: {error}", "invalid_url") from None
    if address.scheme not in ("http", "https") or not address.host:
        raise ServiceError("The address must begin with http:// or https://, and name a host.", "invalid_url")
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=None)
    # Given a transport, httpx uses no proxy from the environment, which would be sent the key.
    direct = httpx.HTTPTransport(limits=limits) if is_this_machine(address.host) else None
    try:
        return httpx.Client(transport=direct, limits=limits, **settings)
    except (ValueError, httpx.InvalidURL):
        raise ServiceError(
            "HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY cannot be used. "
            "A proxy's address begins with http://, https://, socks5:// or socks5h://.",
            "invalid_proxy",
        ) from None


def is_this_machine(host: str) -> bool:
    if f".{host.rstrip('.')}".endswith(".localhost"):
        return True
    try:
        # The system also reads short forms, such as 127.1.
        address = ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def retry_after(response: httpx.Response) -> float:
    """The seconds to wait, which the header gives as a number or as a date."""
    header = response.headers.get("Retry-After", "")
    if header.replace(".", "", 1).isdecimal():
        return float(header)
    date = parsedate_tz(header)
    return max(0, mktime_tz(date) - time.time()) if date else 0
