"""A model behind HTTP."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any

import httpx

from recaudit_client.errors import InputError
from recaudit_client.network import http_client, retry_after

MOST_ANSWER_BYTES = 2**24
PASSING = (408, 429, 500, 502, 503, 504)
ABOUT_THE_QUESTION = (400, 413, 422)


class CallFailed(Exception):
    """Its message goes into the table, so it quotes neither the request nor the answer."""

    def __init__(
        self, message: str, *, is_passing: bool = False, status: int | None = None, retry_after: float = 0
    ) -> None:
        super().__init__(message)
        self.is_passing, self.status, self.retry_after = is_passing, status, retry_after


class Endpoint:
    """Posts `{"history", "attributes", "k"}` to `url` and reads `{"items"}`. It follows no redirect."""

    def __init__(self, url: str, headers: Mapping[str, str] | None = None, timeout: float = 30) -> None:
        for name, value in (headers or {}).items():
            # The HTTP library's own refusal would quote the value.
            if not (re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) and re.fullmatch("[ -~]*", value)):
                raise InputError(
                    "invalid_header", "A header's name or value has a character that HTTP forbids."
                )
        tidy = {name: value.strip() for name, value in (headers or {}).items()}
        self._url, self._timeout = url, timeout
        self._http = http_client(url, headers=tidy, timeout=timeout)

    def __call__(self, history: list[str], attributes: dict[str, Any], k: int) -> Any:
        try:
            body = self._post({"history": history, "attributes": attributes, "k": k})
        except httpx.TimeoutException:
            raise CallFailed(f"no answer within {self._timeout:g} seconds", is_passing=True) from None
        except httpx.ConnectError as error:
            raise CallFailed(f"cannot connect: {error}", is_passing=True) from None
        except httpx.RequestError as error:
            raise CallFailed(f"the connection failed ({type(error).__name__})", is_passing=True) from None
        try:
            return json.loads(body)["items"]
        except (ValueError, KeyError, TypeError, RecursionError):
            raise CallFailed('the answer is not JSON with "items"') from None

    def _post(self, question: dict[str, Any]) -> bytearray:
        deadline, body = time.monotonic() + self._timeout, bytearray()
        with self._http.stream("POST", self._url, json=question) as response:
            if not response.is_success:
                status = response.status_code
                raise CallFailed(
                    f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip(),
                    is_passing=status in PASSING,
                    status=status,
                    retry_after=retry_after(response),
                )
            for chunk in response.iter_bytes():
                body += chunk
                # The library's timeout is for each read, so an answer that trickles would never meet it.
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
                if len(body) > MOST_ANSWER_BYTES:
                    raise CallFailed(f"the answer is over {MOST_ANSWER_BYTES:,} bytes")
        return body

    def __enter__(self) -> "Endpoint":
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()
