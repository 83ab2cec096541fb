"""A gunicorn worker in which a slow client holds up nobody else.

Each connection has a thread, but only `threads` requests work at a time. A request gives up its turn
while it waits for its client.
"""

import errno
import math
import os
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from typing import Any

from gunicorn import util
from gunicorn.http.body import ChunkedReader, LengthReader
from gunicorn.workers.gthread import ThreadWorker

from recaudit_service.platform.problems import MEDIA_TYPE, ApiError, problem
from recaudit_service.platform.settings import Settings
from recaudit_service.platform.turns import in_turn, out_of_turn

TURN_BYTES = 8 * 2**20
"""A fast transfer lets others go first each time that it has moved this much."""
NEEDS_NO_TURN = "/healthz"


class ClientSocket(socket.socket):
    """A connection whose waits are bounded, and spent out of turn."""

    def __init__(self, accepted: socket.socket, stall_seconds: float) -> None:
        super().__init__(fileno=accepted.detach())
        self.stall_seconds, self.head_deadline = stall_seconds, math.inf
        self.in_request, self._moved = False, 0

    def _becomes_ready(self, event: int, seconds: float) -> bool:
        poller = select.poll()
        poller.register(self, event)
        if self._moved < TURN_BYTES and poller.poll(0):
            return True
        self._moved = 0
        with out_of_turn():
            return bool(poller.poll(1000 * seconds))

    def setblocking(self, flag: bool, /) -> None:
        self.settimeout(self.stall_seconds if flag else 0)

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        seconds = min(self.gettimeout() or 0, self.head_deadline - time.monotonic())
        if seconds > 0 and self._becomes_ready(select.POLLIN, seconds):
            data = super().recv(size, flags)
            self._moved += len(data)
            return data
        if self.in_request:
            detail = f"Nothing of the body came for {self.stall_seconds:g} s (RECAUDIT_STALL_SECONDS)."
            raise ApiError(408, "request_timeout", detail)
        raise _hung_up()

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        """The plain method's timeout covers all the data, which would cut off a slow reader."""
        rest = memoryview(data)
        while rest:
            if not self._becomes_ready(select.POLLOUT, self.stall_seconds):
                raise _hung_up()
            sent = self.send(rest, flags)
            self._moved += sent
            rest = rest[sent:]

    def sendfile(self, *arguments: Any, **named: Any) -> int:
        with out_of_turn():
            try:
                return super().sendfile(*arguments, **named)
            except TimeoutError:
                raise _hung_up() from None


def _hung_up() -> OSError:
    """Gunicorn closes the connection on this, and logs nothing."""
    return BrokenPipeError(errno.EPIPE, "The client has stalled")


class HttpWorker(ThreadWorker):  # type: ignore[misc]
    def init_process(self) -> None:
        self._turns = threading.Semaphore(self.cfg.threads)
        self._stall_seconds = Settings().stall_seconds
        # Gunicorn has no setting for the pages with which it refuses a request.
        util.write_error = _write_problem
        super().init_process()

    def get_thread_pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.cfg.worker_connections)

    def handle(self, conn: Any) -> Any:
        if not isinstance(conn.sock, ClientSocket):
            conn.sock = ClientSocket(conn.sock, self._stall_seconds)
        conn.sock.head_deadline = time.monotonic() + self._stall_seconds
        stays_open = super().handle(conn)
        if not stays_open:
            _finish_talking(conn.sock)
        return stays_open

    def handle_request(self, req: Any, conn: Any) -> Any:
        conn.sock.head_deadline, conn.sock.in_request = math.inf, True
        asked_to_close = req.should_close
        # Gunicorn closes after a refused upload without saying so, and the client's next request is lost.
        req.should_close = lambda: asked_to_close() or _has_more(req.body.reader)
        try:
            with nullcontext() if req.path == NEEDS_NO_TURN else in_turn(self._turns):
                return super().handle_request(req, conn)
        finally:
            conn.sock.in_request = False


def _has_more(reader: Any) -> bool:
    if isinstance(reader, ChunkedReader):
        return reader.parser is not None
    return isinstance(reader, LengthReader) and reader.length > 0


def _finish_talking(client: ClientSocket) -> None:
    """Gunicorn would wait for the client to close in its main loop, where each silent one stops all for 2 s.

    Reading on for that long also lets a client whose upload was refused see the answer.
    """
    with suppress(OSError):
        util.close_graceful(socket.socket(fileno=os.dup(client.fileno())), max_drain=math.inf)
    # From here on no read waits.
    client.head_deadline = 0


def _write_problem(client: socket.socket, status: int, reason: str, message: str) -> None:
    code = {414: "uri_too_long", 431: "headers_too_large", 500: "internal_error"}.get(status, "bad_request")
    document = problem(status, code, message[:500] or "The request failed. The service's log has the cause.")
    body = document.model_dump_json().encode()
    head = (
        f"HTTP/1.1 {status} {document.title}\r\nConnection: close\r\n"
        f"Content-Type: {MEDIA_TYPE}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    client.sendall(head.encode() + body)
