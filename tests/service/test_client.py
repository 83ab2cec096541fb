import json
import threading

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from werkzeug.serving import make_server

import recaudit
import recaudit_client
from recaudit import Client, ServiceError
from recaudit_service.cli import main
from tests.support.gates import BY_GENDER, GOOD, POLICY, WORSE, Receiver, version
from tests.support.samples import small_snapshot
from tests.support.service import LocalService


class Front:
    """The real app on a loopback port. An audit runs when it is first asked after."""

    def __init__(self, service):
        self.service, self.calls, self.lose, self.working = service, [], [], True
        self.server = make_server("127.0.0.1", 0, self)
        self.url = f"http://127.0.0.1:{self.server.port}"

    def __call__(self, environ, start_response):
        self.calls.append(call := (environ["REQUEST_METHOD"], environ["PATH_INFO"]))
        if self.working and call[1].startswith("/v1/audits/") and call[1].count("/") == 3:
            self.service.finish(call[1].rpartition("/")[2])
        if call not in self.lose:
            return self.service.app(environ, start_response)
        # The service acts, and a proxy then loses its answer.
        self.lose.remove(call)
        list(self.service.app(environ, lambda *_: None))
        start_response("502 Bad Gateway", [("Content-Type", "text/html")])
        return [b"<h1>Bad Gateway</h1>"]


@pytest.fixture(scope="module")
def front(tmp_path_factory):
    front = Front(LocalService(tmp_path_factory.mktemp("client")))
    threading.Thread(target=front.server.serve_forever, daemon=True).start()
    yield front
    front.server.shutdown()


@pytest.fixture
def client(front):
    front.calls.clear()
    front.working = True
    with Client(front.url, front.service.key) as client:
        yield client


def in_memory():
    frames = small_snapshot()
    items, users = (frames[f"{side}_embeddings"].set_index(f"{side}_id") for side in ("item", "user"))
    arrays = {
        "item_embeddings": items.to_numpy(),
        "item_ids": list(items.index),
        "user_embeddings": users.to_numpy().tolist(),
        "user_ids": users.index,
    }
    return {
        "frames": frames,
        "arrays": frames | arrays | {"item_biases": np.linspace(0, 1, len(items))},
        "indexed": frames
        | {
            "item_embeddings": items.rename_axis(None),
            "user_embeddings": dict(zip(users.index, users.to_numpy(), strict=True)),
            "item_biases": pd.Series(np.linspace(0, 1, len(items)), items.index),
        },
    }


@pytest.mark.slow
@pytest.mark.parametrize("form", in_memory())
def test_data_in_memory_gives_the_report_of_a_local_audit(client, form):
    inputs = in_memory()[form]
    assert client.wait(client.submit(model=form, **inputs)).metrics == recaudit.audit(**inputs).metrics


def test_an_implicit_model_is_audited_by_its_own_recommendations(client, front):
    ratings = sparse.csr_matrix(np.random.default_rng(0).random((40, 30)) < 0.3, dtype=np.float32)
    als = AlternatingLeastSquares(factors=4, iterations=3, random_state=0, num_threads=1)
    als.fit(ratings, show_progress=False)
    audit_id = client.submit(model="als", implicit_model=als, ratings=ratings, options={"k": 3})
    client.wait(audit_id)
    (user,) = front.service.get(f"/v1/audits/{audit_id}/users", user="7")["data"]
    assert user["items"] == [str(item) for item in als.recommend(7, ratings[7], N=3)[0]]


@pytest.mark.parametrize("policy", ["starter", POLICY, "rules: [{metric: gini, max: 1}]  # Åre"])
def test_the_light_client_leaves_checking_to_the_service_and_gives_plain_documents(client, front, policy):
    with recaudit_client.Client(front.url, front.service.key) as light:
        assert light.set_policy("light", policy) == client.set_policy("full", policy)
        report = light.wait(light.submit(model="light", options=BY_GENDER, policy=policy, **version()))
        assert report["verdict"] in ("pass", "inconclusive") and report["data"]["users"] == 120
        with pytest.raises(ServiceError, match="colour"):
            light.submit(options={"colour": "red"}, **version())


def test_only_changed_files_are_uploaded_again(client, front):
    client.submit(model="again", **version(5))
    front.calls.clear()
    client.submit(model="again", **version(6))
    assert front.calls.count(("POST", "/v1/files")) == 1


def test_lost_answers_are_retried_without_a_second_audit(client, front):
    front.lose += [("POST", "/v1/files"), ("POST", "/v1/audits")]
    audit_id = client.submit(model="retried", **version(7))
    assert [audit["id"] for audit in front.service.get("/v1/audits", model="retried")["data"]] == [audit_id]
    assert front.calls.count(("POST", "/v1/audits")) == 2 and not front.lose


def test_errors_say_what_went_wrong(client, front):
    with pytest.raises(ServiceError, match="needs 'planet'"):
        client.wait(client.submit(model="broken", options={"group_by": ["planet"]}, **version()))
    with pytest.raises(recaudit.InputError, match="'rating' is not an input role"):
        client.submit(rating=version()["ratings"])
    with pytest.raises(ServiceError, match="valid API key"):
        Client(front.url, "wrong").submit(**version())
    with Receiver() as down, pytest.raises(ServiceError, match="Cannot reach"):
        Client(down.url, "key", retry_seconds=0).wait("any")
    front.working = False
    with pytest.raises(ServiceError, match="still queued"):
        client.wait(client.submit(model="slow", **version()), timeout=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "policy", "code", "outcome"),
    [
        (GOOD, {"rules": [{"metric": "gini", "max": 1}]}, 0, "pass"),
        (WORSE, POLICY, 1, "fail"),
        (GOOD, POLICY, 3, "inconclusive"),
    ],
)
def test_submit_exits_by_the_verdict_and_writes_a_summary(
    client, front, tmp_path, files, policy, code, outcome
):
    arguments = [
        "--url",
        front.url,
        "--key",
        front.service.key,
        "--model",
        outcome,
        "--options",
        json.dumps(BY_GENDER),
    ]
    for name, content in (files | {"policy": json.dumps(policy).encode()}).items():
        (tmp_path / name).write_bytes(content)
        arguments += [f"--{name}", str(tmp_path / name)]
    result = CliRunner().invoke(
        main, ["submit", *arguments, "--wait", "--summary", str(tmp_path / "summary.md")]
    )
    assert result.exit_code == code and f"Verdict: {outcome}" in result.stdout, result.output
    assert (tmp_path / "summary.md").read_text("utf-8").splitlines()[0].endswith(outcome)
    assert CliRunner().invoke(main, ["submit", *arguments, "--key", "wrong"]).exit_code == 2
