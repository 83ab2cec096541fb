"""`recaudit audit` shows stages and partitions on standard error."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from tests.support.partitions import shop
from tests.support.service import RECAUDIT

pytestmark = pytest.mark.slow
SMALL_PARTITIONS = {"RECAUDIT_PARTITION_ROWS": "1000"}


@pytest.fixture
def command(tmp_path):
    inputs, flags = shop(0), []
    for role in ("ratings", "recommendations"):
        inputs[role].to_parquet(tmp_path / f"{role}.parquet")
        flags += [f"--{role}", tmp_path / f"{role}.parquet"]
    return [*RECAUDIT, "audit", *flags]


def test_a_terminal_gets_one_line_that_counts_every_partition_and_is_then_cleared(command):
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | SMALL_PARTITIONS
    ) as process:
        os.close(terminal)
        shown = b""
        # Linux ends a terminal's output with an error.
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as stream:
            while more := stream.read(4096):
                shown += more
    assert process.returncode == 0
    lines = shown.decode().split("\r\x1b[K")
    counts = [
        re.fullmatch(r"measuring: (\d+) of (\d+) partitions", line) for line in lines if "measuring" in line
    ]
    assert len(counts) > 4 and [int(count[1]) for count in counts] == list(range(int(counts[0][2]) + 1))
    assert lines[1] == "reading: 0%" and not lines[-1]


def test_a_log_gets_a_few_plain_lines_for_each_stage(command):
    log = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | SMALL_PARTITIONS, check=True
    ).stderr
    assert "\x1b" not in log
    for stage in ("aligning", "measuring"):
        counts = re.findall(rf"^{stage}: (\d+) of (\d+) partitions$", log, re.MULTILINE)
        assert len(counts) == 5 and counts[-1][0] == counts[-1][1]
