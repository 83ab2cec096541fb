"""Where a webhook may be sent. Nothing here resolves a name or opens a connection."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from recaudit.core.errors import InputError

NAT64 = ip_network("64:ff9b::/96")
# Internal ranges that `is_global` takes for public: protocol assignments, and Azure's host agent.
INTERNAL = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(inner))
        if address.is_site_local:
            return False
    special = address.is_multicast or address.is_reserved or any(address in network for network in INTERNAL)
    return address.is_global and not special


def check_addresses(addresses: Iterable[str], allow_private: bool) -> None:
    if not allow_private and not all(map(is_public, addresses)):
        message = "The host has a private address. The operator can set RECAUDIT_ALLOW_PRIVATE_WEBHOOKS."
        raise InputError("private_address", message)


def check_url(text: str, allow_private: bool) -> None:
    """What can be refused on sight. A name's addresses are checked each time that it is sent to."""
    try:
        url = httpx.URL(text)
        usable = url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable or url.userinfo:
        raise InputError(
            "invalid_url", "url must be an http or https address, with no user name or password."
        )
    check_addresses(_spelled_out(url.host.rstrip(".")), allow_private)


def _spelled_out(host: str) -> list[str]:
    if host == "localhost" or host.endswith(".localhost"):
        return ["127.0.0.1"]
    with suppress(ValueError):
        return [str(ip_address(host))]
    with suppress(OSError, ValueError):
        # Resolvers also take forms such as 127.1 and 0x7f000001.
        return [socket.inet_ntoa(socket.inet_aton(host))]
    return []
