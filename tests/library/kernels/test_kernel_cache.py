import os
import subprocess
import sys
import threading

import pytest

from recaudit.core import cores
from recaudit.core.work import map_in_order

STEP = """
from recaudit.core.kernels.compiling import subkernel
from toy import constants
@subkernel
def step(number):
    return number {operator} constants.FACTOR
"""
START = "import numba, toy.answers; assert 'recaudit/' not in numba.config.CACHE_DIR"
MAIN = """
from toy.inlined import step
from recaudit.core.kernels.compiling import kernel
@kernel
def answer(number):
    return step(number)
print(answer(10), "loaded" if answer.stats.cache_hits else "compiled")
"""


def run_kernel(folder, cache, factor=2, operator="*"):
    (folder / "toy").mkdir(exist_ok=True)
    (folder / "toy/constants.py").write_text(f"FACTOR = {factor}")
    (folder / "toy/inlined.py").write_text(STEP.format(operator=operator))
    (folder / "toy/answers.py").write_text(MAIN)
    (folder / "main.py").write_text(START)
    nowhere = str(folder / "main.py" / "home")
    settings = {"NUMBA_CACHE_DIR": str(cache), "HOME": nowhere, "XDG_CACHE_HOME": nowhere}
    command = [sys.executable, "-B", str(folder / "main.py")]
    return subprocess.check_output(command, env=os.environ | settings, text=True, timeout=100).strip()


@pytest.mark.server
def test_a_kernel_is_compiled_again_only_when_what_it_inlines_changes(tmp_path):
    cache = tmp_path / "cache"
    assert run_kernel(tmp_path, cache) == "20 compiled"
    assert run_kernel(tmp_path, cache, operator="+") == "12 compiled"
    assert run_kernel(tmp_path, cache, factor=3) == "30 compiled"
    assert run_kernel(tmp_path, cache) == "20 loaded"


@pytest.mark.server
def test_kernels_run_when_no_cache_folder_is_writable(tmp_path):
    # Not even root can make a folder where a file is.
    assert run_kernel(tmp_path, tmp_path / "main.py" / "cache") == "20 compiled"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/pod/app", {"pod/cpu.max": "50000 100000", "pod/app/cpu.max": "400000 100000"}, 1),
        ("3:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        (None, {}, None),
    ],
)
def test_the_quota_is_the_tightest_of_the_control_groups(tmp_path, groups, files, expected):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cores.cpu_quota(tmp_path) == expected


def test_threads_keep_to_the_quota_unless_they_are_set(monkeypatch):
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cores, "cpu_quota", lambda: 3)
    monkeypatch.setattr(cores, "_allowed_cores", cores._allowed_cores.__wrapped__)
    monkeypatch.delenv("RECAUDIT_THREADS", raising=False)
    assert cores.thread_count() == 3
    monkeypatch.setenv("RECAUDIT_THREADS", "5")
    assert cores.thread_count() == 5


@pytest.mark.parametrize(("allowed", "is_alone"), [("1", True), ("2", False)])
def test_nothing_works_beside_an_audit_that_may_use_one_thread(allowed, is_alone, monkeypatch):
    monkeypatch.setenv("RECAUDIT_THREADS", allowed)
    workers = set(map_in_order(lambda _: threading.get_ident(), range(4), 1))
    assert (workers == {threading.get_ident()}) == is_alone
