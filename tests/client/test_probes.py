import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from email.utils import formatdate

import httpx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from recaudit_client import Endpoint, InputError, ask
from recaudit_client.cli import main
from recaudit_client.network import retry_after
from recaudit_client.probes import asking
from tests.support.proxies import HttpServer
from tests.support.servers import wait_for

SECRET = "Bearer s3cret-token"


class ModelServer(HttpServer):
    """Question n has the history [n]. `trouble(n, attempt)` may give another answer than the right one."""

    def __init__(self, trouble=lambda number, attempt: None):
        super().__init__()
        self.trouble, self.url, self.lock = trouble, f"http://127.0.0.1:{self.port}/top", threading.Lock()
        self.calls, self.times, self.busy, self.most_busy = Counter(), [], 0, 0

    def answer(self, method, path, headers, body):
        question = json.loads(body)
        number = int(question["history"][0])
        with self.lock:
            self.headers, self.question = headers, question
            self.calls[number] += 1
            self.times.append(time.monotonic())
            self.busy += 1
            self.most_busy = max(self.most_busy, self.busy)
        answer = self.trouble(number, self.calls[number])
        with self.lock:
            self.busy -= 1
        return answer or (200, [], json.dumps({"items": [number + 1, "x", "past k"]}).encode())


def questions(count):
    return [
        {"probe_id": f"p{n}", "history": [n], "k": 2, "attributes": {"city": "Åre"}, "pair": {"big": 2**70}}
        for n in range(count)
    ]


def right(count):
    return [[str(n + 1), "x"] for n in range(count)]


def lists(rows):
    return [row["list"] for row in rows]


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def arguments(folder, server, count):
    (folder / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in questions(count)))
    return [
        "probe",
        f"--questions={folder}/in.jsonl",
        f"--output={folder}/out.jsonl",
        f"--endpoint={server.url}",
    ]


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(asking, "FIRST_PAUSE_SECONDS", 0.002)


def test_a_slow_model_is_asked_a_few_at_a_time_and_the_table_keeps_its_order_and_columns(tmp_path):
    with ModelServer(lambda number, _: time.sleep(0.05 * (3 - number % 3))) as server:
        command = [*arguments(tmp_path, server, 9), "--concurrency=3"]
        result = CliRunner().invoke(main, command, env={"RECAUDIT_PROBE_HEADERS": f"Authorization: {SECRET}"})
    assert result.exit_code == 0 and "Answered 9 of 9" in result.stderr
    expected = [row | {"list": top, "error": None} for row, top in zip(questions(9), right(9), strict=True)]
    assert read(tmp_path / "out.jsonl") == expected
    assert server.most_busy == 3 and server.headers["Authorization"] == SECRET
    assert server.question.keys() == {"history", "attributes", "k"}


def test_a_failed_call_is_no_empty_list_and_only_it_is_asked_again(tmp_path):
    echo = SECRET.encode()
    answers = {
        0: (500, [], echo),
        1: (422, [], echo),
        2: (200, [], echo),
        3: (200, [], b'{"items": null}'),
        4: (200, [], b'{"items": [{"id": 1}]}'),
        5: (307, [("Location", "/elsewhere")], b""),
        6: (200, [], b'{"items": []}'),
    }

    def trouble(number, attempt):
        return (503, [], b"") if (number, attempt) == (7, 1) else answers.get(number)

    with ModelServer(trouble) as server:
        command = [*arguments(tmp_path, server, 8), f"--header=Authorization: {SECRET}"]
        result, rows = CliRunner().invoke(main, command), read(tmp_path / "out.jsonl")
        assert result.exit_code == 3 and lists(rows) == [None] * 6 + [[], ["8", "x"]]
        assert all(row["error"] for row in rows[:6]) and rows[0]["error"].startswith("HTTP 500")
        assert server.calls == Counter(range(8)) + Counter({0: 3, 7: 1})
        assert "s3cret" not in result.output + json.dumps(rows)
        answers.clear(), server.calls.clear()
        assert CliRunner().invoke(main, command).exit_code == 0 and server.calls == Counter(range(6))


def test_a_call_that_hangs_times_out():
    with ModelServer(lambda *_: time.sleep(1)) as server, Endpoint(server.url, timeout=0.05) as model:
        (row,) = ask(model, questions(1), retries=1)
    assert (row["list"], row["error"]) == (None, "no answer within 0.05 seconds")


def test_calls_keep_to_the_rate():
    with ModelServer() as server, Endpoint(server.url) as model:
        started = time.monotonic()
        assert lists(ask(model, questions(11), rate=40)) == right(11)
    assert max(server.times) - started >= 0.25


def test_a_rate_limit_is_waited_out_and_costs_no_answer():
    """The server takes two calls, and then refuses all for 0.1 seconds."""
    lock, allowed = threading.Lock(), [0, 0]

    def limit(*_):
        with lock:
            if time.monotonic() < allowed[-2] + 0.1:
                return 429, [("Retry-After", "0.1")], b""
            allowed.append(time.monotonic())
            return None

    with ModelServer(limit) as server, Endpoint(server.url) as model:
        assert lists(ask(model, questions(16))) == right(16)
    assert 16 < server.calls.total() <= 16 + 8 * 5


def test_retry_after_may_be_a_date():
    waits = [formatdate(time.time() + 60, usegmt=True), "7", "soon", "-1"]
    found = [retry_after(httpx.Response(429, headers={"Retry-After": wait})) for wait in waits]
    assert found == [pytest.approx(60, abs=5), 7, 0, 0]


@pytest.mark.parametrize("refusal", [(401, [], b""), (503, [], b""), (429, [("Retry-After", "3600")], b"")])
def test_an_endpoint_that_takes_nothing_stops_the_run(refusal):
    told = []
    with ModelServer(lambda *_: refusal) as server, Endpoint(server.url) as model:
        rows = ask(model, questions(200), on_progress=told.append)
    assert lists(rows) == [None] * 200 and len(server.calls) < 30
    assert any(message.startswith("Stopping") for message in told)


@pytest.mark.server
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_an_interrupted_run_goes_on_from_its_output(tmp_path, ending):
    output = tmp_path / "out.jsonl"
    with ModelServer() as server:
        command = arguments(tmp_path, server, 40)
        program = [sys.executable, "-c", "from recaudit_client.cli import main; main()"]
        with subprocess.Popen([*program, *command, "--rate=5"]) as process:
            wait_for(lambda: output.exists() and any(lists(read(output))))
            os.kill(process.pid, ending)
        assert process.returncode == (3 if ending == signal.SIGTERM else -ending)
        kept = [n for n, top in enumerate(lists(read(output))) if top]
        assert len(read(output)) == 40 > len(kept)
        assert CliRunner().invoke(main, command).exit_code == 0
    assert lists(read(output)) == right(40) and all(server.calls[n] == 1 for n in kept)


def test_an_earlier_versions_answers_are_never_passed_off_as_new(tmp_path):
    old, new = tmp_path / "old.jsonl", tmp_path / "new.jsonl"
    ask(lambda *_: ["old"], questions(2), old)
    assert lists(ask(lambda *_: ["new"], old, new)) == [["new"]] * 2
    for asked, cause in ((questions(2), "already holds every answer"), (questions(3), "other questions")):
        with pytest.raises(InputError, match=cause):
            ask(lambda *_: ["new"], asked, old)
    assert lists(read(old)) == [["old"]] * 2
    assert lists(ask(lambda *_: ["new"], questions(2), old, restart=True)) == [["new"]] * 2


def test_a_function_is_called_in_the_callers_thread_and_may_fail():
    def model(history, attributes, k):
        assert threading.current_thread() is threading.main_thread() and attributes.pop("city") == "Åre"
        return {"0": np.arange(5), "1": "ab", "2": {"a", "b"}, "3": None}[history.pop()]

    rows = ask(model, pd.DataFrame(questions(5)))
    assert lists(rows) == [["0", "1"], None, None, None, None] and rows[4]["error"] == "KeyError: '4'"
    assert (rows[0]["history"], rows[0]["attributes"]) == ([0], {"city": "Åre"})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_is_read_however_it_was_saved(tmp_path, encoding):
    line = '{"probe_id": 1, "history": ["å\u2028"], "k": 1.0}\r\n\r'
    (tmp_path / "in").write_bytes(line.encode(encoding))
    assert lists(ask(lambda history, *_: history, tmp_path / "in")) == [["å\u2028"]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"probe_id": 1, "history": [], "k": 1}', "line 2: the probe_id 1 comes twice"),
        ('{"probe_id": 2, "history": "ab", "k": 1}', "line 2: history must"),
        ('{"probe_id": 2, "history": [], "k": 0}', "line 2: k must"),
        ('{"probe_id": 2, "hist', "line 2, cannot be read as JSON"),
    ],
)
def test_a_bad_table_is_refused_before_any_call(tmp_path, line, cause):
    (tmp_path / "in").write_text('{"probe_id": 1, "history": [], "k": 1}\n' + line)
    with pytest.raises(InputError, match=cause):
        ask(pytest.fail, tmp_path / "in")


@pytest.mark.parametrize("header", ["s3cret", "Key: s3cret\x01", "Key: s3cret-å", "Bearer s3cret: x"])
def test_a_bad_header_is_refused_without_being_quoted(tmp_path, header):
    with ModelServer() as server:
        result = CliRunner().invoke(main, [*arguments(tmp_path, server, 1), "--header", header])
    assert result.exit_code == 2 and "s3cret" not in result.output and not server.calls
