"""A pipeline that has pinned a release's client, against today's service as real processes."""

import json
import subprocess
import sys

import pytest

from tests.support.gates import BY_GENDER, GOOD, POLICY, WORSE
from tests.support.service import Served

pytestmark = pytest.mark.server
PIPELINE = """
import json, sys
from pathlib import Path

library, url, key, folder, settings = sys.argv[1:]
sys.path.insert(0, library)
import recaudit

assert recaudit.__file__.startswith(library)
with recaudit.Client(url, key) as client:
    for version in ("good", "worse"):
        files = {path.stem: path for path in Path(folder, version).iterdir()}
        report = client.wait(client.submit(version=version, **json.loads(settings), **files))
        print(report.verdict, report.comparison is not None, len(report.metrics) > 0)
"""


@pytest.mark.parametrize("policy", [{"policy": POLICY}, {}], ids=["its own policy", "today's starter"])
def test_it_submits_waits_and_reads_the_verdict(release, tmp_path, policy):
    for version, files in (("good", GOOD), ("worse", WORSE)):
        (tmp_path / version).mkdir()
        for role, content in files.items():
            (tmp_path / version / f"{role}.csv").write_bytes(content)
    with Served(tmp_path / "data") as service:
        service.http.put("/v1/models/default/policy", content="starter").raise_for_status()
        settings = json.dumps({"options": BY_GENDER} | policy)
        arguments = [release / "library.zip", service.url, service.key, tmp_path, settings]
        printed = subprocess.check_output([sys.executable, "-c", PIPELINE, *arguments], text=True)
    assert printed.splitlines() == ["pass False True", "fail True True"]


def test_a_missing_file_is_refused_in_the_words_that_it_looks_for(service):
    answer = service.http.post("/v1/audits", json={"inputs": {"ratings": {"file": "fil_gone"}}}).json()
    assert answer["code"] == "not_found" and answer["detail"].startswith("There is no file")
