import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import recaudit

PAGE = (Path(__file__).parents[1] / "docs/tutorial.md").read_text(encoding="utf-8")


def test_its_commands_run_and_give_what_it_shows(real_data, tmp_path):
    (tmp_path / "ml-latest-small").symlink_to(real_data / "ml-latest-small")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL):
        if language == "sh":
            printed = subprocess.check_output(["sh", "-ec", block], cwd=tmp_path, env=environment, text=True)
        else:
            assert set(block.splitlines()) <= set(printed.splitlines())

    report = recaudit.Report.model_validate_json((tmp_path / "v1/report.json").read_bytes())
    shown = dict(re.findall(r"^\| `(\w+)` \| ([-\d.]+) \|", PAGE, re.MULTILINE))
    assert len(shown) == 6
    for name, value in shown.items():
        assert report.metric(name).value == pytest.approx(float(value), abs=0.02)
    assert "What changed" in (tmp_path / "v2.html").read_text(encoding="utf-8")
