"""Requests that are repeated while the service is briefly away."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential, wait_random

from recaudit_client.errors import ServiceError
from recaudit_client.network import http_client, retry_after

BUSY = (429, 502, 503, 504)
# A service that has never answered is more likely mistyped than restarting.
FIRST_CONTACT_SECONDS = 5
CHUNK = 2**20
TIMEOUT = httpx.Timeout(600, connect=10)

log = logging.getLogger("recaudit")
_backoff = wait_exponential(multiplier=0.25, max=10) + wait_random(0, 0.25)


class Connection:
    def __init__(self, url: str, key: str, retry_seconds: float, tell: Callable[[str], None]) -> None:
        if not (key.isascii() and key.isprintable() and key):
            raise ServiceError("Give a valid API key, or set RECAUDIT_API_KEY.", "unauthorized")
        self.http = http_client(
            url, base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=TIMEOUT
        )
        self._retry_seconds, self._tell, self._answered = retry_seconds, tell, False

    def call(
        self, method: str, path: str, upload: Path | None = None, repeatable: bool = True, **request: Any
    ) -> Any:
        """A request that is not `repeatable` is sent again only if the service cannot have acted on it."""
        retrying = self._retrying(_is_passing if repeatable else _was_turned_away)
        return retrying(self._once, method, path, upload, request)

    def save(self, path: str, target: Path, params: dict[str, Any]) -> None:
        """The file appears only once it is whole."""
        with TemporaryDirectory(prefix=".recaudit-", dir=target.parent) as folder:
            self._retrying(_is_passing)(self._save_once, path, unfinished := Path(folder) / "part", params)
            unfinished.replace(target)

    def _save_once(self, path: str, target: Path, params: dict[str, Any]) -> None:
        with self._reaching(), self.http.stream("GET", path, params=params) as response:
            self._answered = True
            if not response.is_success or "html" in response.headers.get("Content-Type", ""):
                response.read()
                raise _refusal(response)
            with target.open("wb") as file:
                file.writelines(response.iter_bytes())

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            failure = ServiceError(f"Cannot reach {self.http.base_url}: {error}", "unreachable")
            failure.was_sent = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            raise failure from None

    def _retrying(self, when: Callable[[BaseException], bool]) -> Retrying:
        return Retrying(
            retry=retry_if_exception(when),
            wait=_pause,
            stop=self._out_of_time,
            before_sleep=lambda state: self._tell(f"Trying again: {_error(state)}"),
            reraise=True,
        )

    def _out_of_time(self, state: RetryCallState) -> bool:
        patience = self._retry_seconds if self._answered else min(self._retry_seconds, FIRST_CONTACT_SECONDS)
        # Only pauses count, so a long upload that breaks is still tried again.
        return state.idle_for + state.upcoming_sleep > patience

    def _once(self, method: str, path: str, upload: Path | None, request: dict[str, Any]) -> Any:
        if upload:
            request = request | {
                "content": self._chunks(upload),
                "headers": {"Content-Length": str(upload.stat().st_size)},
            }
        with self._reaching():
            response = self.http.request(method, path, **request)
        self._answered = True
        for doubt in response.headers.get_list("Recaudit-Warning"):
            log.warning("Warning: %s", unquote(doubt))
        if response.status_code == httpx.codes.NO_CONTENT:
            return None
        if response.is_success:
            with suppress(ValueError):
                return response.json()
        raise _refusal(response)

    def _chunks(self, path: Path) -> Iterator[bytes]:
        size, told = path.stat().st_size, 0
        with path.open("rb") as file:
            while chunk := file.read(CHUNK):
                yield chunk
                if size > 32 * CHUNK and (tenths := 10 * file.tell() // size) > told:
                    told = tenths
                    self._tell(f"Uploading {path.name}: {tenths}0%")


def _refusal(response: httpx.Response) -> ServiceError:
    """A proxy or a wrong address answers with something other than a problem document."""
    status = response.status_code
    message, code = (
        f"{response.url.copy_with(query=None)} answered {status}, and not as recaudit does.",
        "unexpected_answer",
    )
    with suppress(ValueError, KeyError, TypeError):
        document = response.json()
        message, code = document["detail"], document["code"]
    return ServiceError(message, code, status, retry_after(response))


def _is_passing(error: BaseException) -> bool:
    return isinstance(error, ServiceError) and (error.code == "unreachable" or error.status in BUSY)


def _was_turned_away(error: BaseException) -> bool:
    return isinstance(error, ServiceError) and (not error.was_sent or error.status == 429)


def _error(state: RetryCallState) -> ServiceError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, ServiceError)
    return error


def _pause(state: RetryCallState) -> float:
    return max(_backoff(state), _error(state).retry_after)
