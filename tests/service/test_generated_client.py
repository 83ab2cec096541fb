"""What a team in another language does: generate a client from openapi.yaml, and audit through it."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

import recaudit
from tests.support.gates import BY_GENDER, POLICY, WORSE, version
from tests.support.servers import wait_for
from tests.support.service import Served

pytestmark = [pytest.mark.server, pytest.mark.slow]


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """OpenAPI Generator's Python target, since it checks every answer against the description's types."""
    folder, program = (
        tmp_path_factory.mktemp("generated"),
        Path(sys.executable).with_name("openapi-generator-cli"),
    )
    subprocess.run(
        [
            *(
                program,
                "generate",
                "-g",
                "python",
                "-i",
                Path(__file__).parents[2] / "openapi.yaml",
                "-o",
                folder,
            ),
            *("--package-name", "generated_recaudit"),
            *("--global-property", "apiDocs=false,modelDocs=false,apiTests=false,modelTests=false"),
        ],
        check=True,
        stdout=subprocess.DEVNULL,
        timeout=240,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield importlib.import_module("generated_recaudit")


@pytest.mark.soak
def test_an_audit_runs_through_a_generated_client(generated, tmp_path):
    with Served(tmp_path) as service:
        api = generated.ApiClient(generated.Configuration(host=service.url, access_token=service.key))
        files, audits = generated.FilesApi(api), generated.AuditsApi(api)
        inputs = {
            role: {"file": files.files_upload_file_files_post(name=f"{role}.csv", body=content).id}
            for role, content in WORSE.items()
        }
        request = {"model": "feed", "inputs": inputs, "options": BY_GENDER | {"policy": POLICY}}
        audit = audits.audits_create_audit_audits_post(generated.AuditRequest.from_dict(request))
        wait_for(lambda: audits.audits_get_audit_audits_audit_id_get(audit.id).finished_at)
        report = generated.ReportsApi(api).reports_get_report_audits_audit_id_report_get(audit.id)
        assert [each.verdict for each in audits.audits_list_audits_audits_get(model="feed").data] == ["fail"]
    local = recaudit.audit(**version(1, narrow=True), options=request["options"])
    assert report.verdict == "fail" and report.rules[0].group == {"gender": "F"}
    assert [row.value for row in report.metrics] == pytest.approx([row.value for row in local.metrics])
