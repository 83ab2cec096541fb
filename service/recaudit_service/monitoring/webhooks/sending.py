"""One signed POST."""

import asyncio
import socket
from datetime import datetime, timedelta
from functools import cache

import httpx
from pydantic import BaseModel, Field
from werkzeug.http import parse_date

from recaudit.core.errors import InputError
from recaudit_service.monitoring.webhooks.addresses import check_addresses
from recaudit_service.monitoring.webhooks.formats import render
from recaudit_service.monitoring.webhooks.signing import signatures
from recaudit_service.monitoring.webhooks.tables import Delivery, Webhook
from recaudit_service.platform.database import now
from recaudit_service.platform.settings import Settings

TIMEOUT_SECONDS = 10
CONNECT_SECONDS = 4
LONGEST_HOLD = timedelta(hours=12)

_tls = cache(httpx.create_ssl_context)


class Attempt(BaseModel):
    at: datetime
    status_code: int | None = None
    error: str | None = Field(None, description="Null if the receiver accepted the message.")
    retry_after: datetime | None = Field(None, description="The receiver asked for nothing before this.")


async def send(webhook: Webhook, delivery: Delivery, settings: Settings) -> Attempt:
    started, body = now(), render(delivery.payload, webhook.format, settings.public_url)
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "recaudit",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(int(started.timestamp())),
        "webhook-signature": signatures(webhook, delivery.id, started, body),
    }
    try:
        # One deadline for it all, which a receiver cannot stretch by answering a byte at a time.
        async with asyncio.timeout(TIMEOUT_SECONDS):
            response = await _post(httpx.URL(webhook.url), headers, body, settings.allow_private_webhooks)
    except InputError as error:
        return Attempt(at=started, error=error.message)
    except TimeoutError:
        return Attempt(at=started, error=f"No answer in {TIMEOUT_SECONDS} seconds.")
    except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
        # A protocol error quotes the answer, which is not the caller's to read.
        cause = type(error).__name__ if isinstance(error, httpx.ProtocolError) else str(error)
        return Attempt(at=started, error=f"Could not send: {cause or type(error).__name__}")
    status = response.status_code
    if httpx.codes.is_success(status):
        return Attempt(at=started, status_code=status)
    hint = " Redirects are not followed." if httpx.codes.is_redirect(status) else ""
    if status == httpx.codes.GONE:
        hint = " The webhook is now off."
    return Attempt(
        at=started,
        status_code=status,
        error=f"The receiver answered {status}.{hint}",
        retry_after=_retry_after(response.headers.get("Retry-After", "")),
    )


def _retry_after(header: str) -> datetime | None:
    """The header holds seconds or a date."""
    if header.isascii() and header.isdigit():
        return now() + timedelta(seconds=min(float(header), LONGEST_HOLD.total_seconds()))
    date = parse_date(header)
    return date and min(date, now() + LONGEST_HOLD)


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def _post(url: httpx.URL, headers: dict[str, str], body: str, allow_private: bool) -> httpx.Response:
    """Connects to an address that was checked, so the name cannot be pointed elsewhere in between."""
    host = url.raw_host.decode()
    addresses = await resolve(host)
    check_addresses(addresses, allow_private)

    async def post_to(address: str) -> httpx.Response:
        request = httpx.Request(
            "POST",
            url.copy_with(host=address),
            headers=headers | {"Host": url.netloc.decode()},
            content=body,
            extensions={"sni_hostname": host, "timeout": {"connect": CONNECT_SECONDS}},
        )
        # A bare transport follows no redirect, uses no proxy and logs no URL.
        async with httpx.AsyncHTTPTransport(verify=_tls()) as transport:
            response = await transport.handle_async_request(request)
            await response.aclose()
            return response

    for address in addresses[:-1]:
        try:
            return await post_to(address)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            continue
    return await post_to(addresses[-1])
