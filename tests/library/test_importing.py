import subprocess
import sys

import pytest

STATE = "(gc.isenabled(), gc.get_freeze_count() > 5000)"


def printed(program):
    return subprocess.check_output([sys.executable, "-c", f"import gc, recaudit\n{program}"], text=True)


def test_loading_the_library_walks_no_old_objects():
    program = """
walks = []
gc.callbacks.append(lambda phase, info: walks.append(info["generation"]))
recaudit.Options
print(any(walks))
"""
    assert printed(program).strip() == "False"


@pytest.mark.parametrize("before", ["", "gc.disable()", "kept = [[] for _ in range(9000)]; gc.freeze()"])
def test_the_collector_is_left_as_the_program_set_it(before):
    was, now = printed(f"{before}\nprint({STATE})\nrecaudit.InputError\nprint({STATE})").splitlines()
    assert now == was
