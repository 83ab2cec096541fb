"""Puts the questions to the model, no faster than it can take them, and keeps the answers as they come."""

import os
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Set
from pathlib import Path
from typing import Any

from recaudit_client.errors import InputError
from recaudit_client.probes.endpoint import ABOUT_THE_QUESTION, CallFailed, Endpoint
from recaudit_client.probes.table import NOT_ASKED, Row, is_id, question_of, resumed, unanswered, write_table
from recaudit_client.values import plain

Model = Callable[[list[str], dict[str, Any], int], Any]
ENDPOINT_CONCURRENCY = 4
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 300
MOST_FAILURES_IN_A_ROW = 20
SAVE_SECONDS = 1.0


def ask(
    model: Model,
    questions: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    output: str | os.PathLike[str] | None = None,
    *,
    concurrency: int | None = None,
    rate: float | None = None,
    retries: int = 3,
    restart: bool = False,
    on_progress: Callable[[str], None] = lambda message: None,
) -> list[Row]:
    """The table's rows in their order, each with the model's `list`, or with None and an `error`.

    `model` is an `Endpoint`, which is asked 4 questions at a time, or a function of `history`, `attributes`
    and `k`, which is asked one at a time. `rate` bounds the calls a second. If `output` is unfinished, only
    its unanswered questions are asked, unless `restart` is set.
    """
    if concurrency is None:
        concurrency = ENDPOINT_CONCURRENCY if isinstance(model, Endpoint) else 1
    if not callable(model):
        raise InputError("invalid_request", "model is a function, or recaudit_client.Endpoint(url).")
    if concurrency < 1 or retries < 0 or not (rate is None or rate > 0):
        raise InputError("invalid_request", "concurrency and rate must be above 0, and retries at least 0.")
    rows, path = unanswered(questions), None if output is None else Path(output).resolve()
    if path and path.exists():
        if not path.is_file():
            raise InputError("invalid_request", f"{output} is not a plain file, so it cannot be the output.")
        if not restart and path.stat().st_size:
            rows = resumed(rows, path)
            on_progress(f"Going on from {output}")
    return _Run(model, rows, path, _Pacer(rate), retries, on_progress).finish(concurrency)


class _Pacer:
    """Spaces the calls of all threads."""

    def __init__(self, rate: float | None) -> None:
        self.stopped = threading.Event()
        self._gap, self._next_call, self._lock = 1 / rate if rate else 0, 0.0, threading.Lock()

    def wait_for_turn(self) -> bool:
        """False once the run has stopped."""
        while not self.stopped.is_set():
            with self._lock:
                if (wait := self._next_call - time.monotonic()) <= 0:
                    self._next_call = time.monotonic() + self._gap
                    return True
            self.stopped.wait(wait)
        return False

    def hold(self, seconds: float) -> None:
        with self._lock:
            self._next_call = max(self._next_call, time.monotonic() + seconds)


class _Run:
    def __init__(
        self,
        model: Model,
        rows: list[Row],
        output: Path | None,
        pacer: _Pacer,
        retries: int,
        tell: Callable[[str], None],
    ) -> None:
        self._model, self._rows, self._output, self._pacer = model, rows, output, pacer
        self._retries, self._tell = retries, tell
        # Those that failed before come last, so that they cannot stop a run before it reaches the others.
        open_rows = [row for row in rows if row["list"] is None]
        self._waiting = deque(sorted(open_rows, key=lambda row: row["error"] != NOT_ASKED))
        self._answered, self._failed, self._failures_in_a_row = len(rows) - len(open_rows), 0, 0
        self._lock, self._next_save, self._is_over = threading.Lock(), 0.0, False
        self._crash: BaseException | None = None

    def finish(self, concurrency: int) -> list[Row]:
        """The caller's thread is one of the workers, so a function that is tied to its thread works."""
        self._save()
        others = [
            threading.Thread(target=self._work, daemon=True)
            for _ in range(min(concurrency, len(self._waiting)) - 1)
        ]
        try:
            for thread in others:
                thread.start()
            self._work()
            # An interrupted run does not wait for the calls that are under way.
            for thread in others:
                if not self._crash:
                    thread.join()
        finally:
            self._pacer.stopped.set()
            with self._lock:
                self._is_over = True
                self._save()
        if self._crash:
            raise self._crash
        return self._rows

    def _work(self) -> None:
        try:
            while row := self._next_row():
                self._ask(row)
        except BaseException as error:
            self._crash = error
            self._pacer.stopped.set()

    def _next_row(self) -> Row | None:
        with self._lock:
            return self._waiting.popleft() if self._waiting and not self._pacer.stopped.is_set() else None

    def _ask(self, row: Row) -> None:
        retried, answered_before = 0, self._answered
        while self._pacer.wait_for_turn():
            try:
                items = _items(self._model(*question_of(row)), int(row["k"]))
            except CallFailed as failure:
                if failure.retry_after > LONGEST_PAUSE_SECONDS:
                    self._stop(f"the endpoint asks for a pause of {failure.retry_after:,.0f} seconds")
                    return self._record(row, None, str(failure))
                self._pacer.hold(failure.retry_after)
                # Losing a turn to other questions under a rate limit is no fault of this one.
                if failure.status == 429 and self._answered > answered_before:
                    retried, answered_before = 0, self._answered
                if not failure.is_passing or retried >= self._retries:
                    return self._record(row, None, str(failure), failure.status not in ABOUT_THE_QUESTION)
                self._pacer.stopped.wait(min(FIRST_PAUSE_SECONDS * 2**retried, 10) * random.uniform(1, 1.5))
                retried += 1
            except Exception as error:
                return self._record(row, None, f"{type(error).__name__}: {error}"[:300])
            else:
                return self._record(row, items, None)
        return None

    def _record(self, row: Row, items: list[str] | None, error: str | None, is_outage: bool = False) -> None:
        with self._lock:
            if self._is_over:
                return
            row.update(list=items, error=error)
            self._answered += error is None
            self._failed += error is not None
            self._failures_in_a_row = self._failures_in_a_row + 1 if is_outage else 0
            if self._failures_in_a_row == MOST_FAILURES_IN_A_ROW:
                self._stop(f"{MOST_FAILURES_IN_A_ROW} questions in a row failed, the last with: {error}")
            if time.monotonic() >= self._next_save:
                self._save()

    def _stop(self, reason: str) -> None:
        self._pacer.stopped.set()
        self._tell(f"Stopping: {reason}")

    def _save(self) -> None:
        started = time.monotonic()
        if self._output:
            write_table(self._rows, self._output)
        # A long table is saved less often, so that saving takes at most a tenth of the time.
        self._next_save = started + max(SAVE_SECONDS, 10 * (time.monotonic() - started))
        failed = f", {self._failed:,} failed" if self._failed else ""
        self._tell(f"Answered {self._answered:,} of {len(self._rows):,}{failed}")


def _items(answer: Any, k: int) -> list[str]:
    """A set or a mapping has no order to rank by."""
    items = None if isinstance(answer, Set) else plain(answer)
    if not (isinstance(items, list) and all(map(is_id, items))):
        raise ValueError("the answer is not a list of item ids")
    return [str(item) for item in items[:k]]
