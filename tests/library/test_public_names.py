import subprocess
import sys

import pytest

import recaudit


@pytest.mark.parametrize("name", recaudit.__all__)
def test_each_public_name_loads(name):
    assert getattr(recaudit, name).__name__ == name and name in dir(recaudit)


@pytest.mark.slow
def test_the_client_does_not_load_the_compiler():
    code = "import sys; from recaudit import Client; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
