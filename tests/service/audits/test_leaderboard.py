import io
import json

import pandas as pd
import pytest
from click.testing import CliRunner

from recaudit_service.cli import main
from tests.support.samples import as_csv, small_snapshot
from tests.support.service import LocalService

pytestmark = pytest.mark.slow

FILES = as_csv(small_snapshot())
RATINGS = {"ratings": FILES["ratings"]}
OPTIONS = {"k": 3, "group_by": ["gender"], "accessibility": {"items": 4}}


def post(service, files, recommenders=None, options=None, headers=None, **fields):
    chosen = {"recommenders": recommenders, "options": options}
    data = fields | {name: json.dumps(value) for name, value in chosen.items() if value is not None}
    parts = {role: (f"{role}.csv", content) for role, content in files.items()}
    return service.http.post("/v1/benchmarks", files=parts, data=data, headers=headers)


def finish(service, response):
    assert response.status_code == 202, response.text
    for entry in response.json()["entries"]:
        service.finish(entry["audit"])
    return service.get(response.headers["Location"])


def run_command(tmp_path, files, *arguments):
    for role, content in files.items():
        (tmp_path / f"{role}.csv").write_bytes(content)
    flags = [f"--{role.replace('_', '-')}={tmp_path / role}.csv" for role in files]
    return CliRunner().invoke(main, ["benchmark", *flags, *arguments], catch_exceptions=False)


def test_the_api_and_the_command_give_one_leaderboard_with_the_own_model_in_it(any_service, tmp_path):
    response = post(any_service, FILES, ["popular", "bpr", {"name": "bpr", "factors": 4}], OPTIONS)
    assert response.json()["status"] == "queued"
    board = finish(any_service, response)
    assert board["status"] == "succeeded"
    assert board["split"] == {"source": "ratings", "holdout_share": 0.2, "seed": 0}
    assert [entry["name"] for entry in board["entries"]] == ["own_model", "popular", "bpr", "bpr factors=4"]
    assert [bool(entry["caveat"]) for entry in board["entries"]] == [True, False, False, False]
    assert len({json.dumps(entry["metrics"]) for entry in board["entries"]}) == 4
    reports = [any_service.get(f"/v1/audits/{entry['audit']}/report") for entry in board["entries"]]
    assert all((r["data"], r["groups"]) == (reports[0]["data"], reports[0]["groups"]) for r in reports)

    flags = ["--recommender=popular, bpr", '--recommender={"name": "bpr", "factors": 4}', "--json=-"]
    result = run_command(tmp_path, FILES, *flags, "--options", json.dumps(OPTIONS))
    assert result.exit_code == 0
    assert json.loads(result.stdout)["entries"] == [entry | {"audit": None} for entry in board["entries"]]
    assert all(word in result.stderr for word in ("Coverage", "niche", "gender = F", "NDCG", "own_model"))


def test_a_benchmark_leaves_the_models_history_alerts_and_snapshots_alone(service):
    own = service.audit(FILES, OPTIONS, model="feed")
    policy = {"rules": [{"metric": "coverage", "min": 1}]}
    assert service.http.put("/v1/models/feed/policy", json=policy).is_success
    routes = ["/v1/models", "/v1/alerts", "/v1/audits?model=feed", "/v1/snapshots?model=feed"]
    routes.append("/v1/models/feed/history?metric=coverage")
    before = [service.http.get(route).raise_for_status().json() for route in routes]
    stored = service.http.post(
        "/v1/benchmarks", json={"snapshot": own["snapshot"], "recommenders": ["pagerank"]}
    )
    for response in (stored, post(service, RATINGS, ["popular"], model="feed")):
        board = finish(service, response)
        assert (board["status"], board["model"]) == ("succeeded", "feed")
    assert [service.http.get(route).json() for route in routes] == before
    assert len(service.get("/v1/benchmarks", model="feed")["data"]) == 2
    assert "pagerank" in service.http.get(f"/v1/audits/{own['id']}/report.html").text


def test_an_uploaded_holdout_replaces_the_split(service):
    board = finish(service, post(service, FILES | {"holdout": b"user_id,item_id\nu1,i29\n"}, ["random"]))
    assert board["split"] == {"source": "holdout", "holdout_share": None, "seed": 0}
    own = board["entries"][0]
    assert own["caveat"] is None
    assert [row["n"] for row in own["metrics"] if row["name"] == "ndcg"] == [1]


def test_a_recommender_that_the_inputs_cannot_train_is_skipped_and_a_failure_fails_the_benchmark(
    service, tmp_path
):
    board = finish(service, post(service, RATINGS, ["random", "tfidf"]))
    assert [board["status"], *(entry["status"] for entry in board["entries"])] == [
        "succeeded",
        "succeeded",
        "skipped",
    ]
    assert "items table" in board["entries"][1]["reason"]
    diverging = {"name": "funk_svd", "learning_rate": 1}
    assert finish(service, post(service, RATINGS, ["random", diverging]))["status"] == "failed"
    result = run_command(tmp_path, RATINGS, "--recommender=random", f"--recommender={json.dumps(diverging)}")
    assert result.exit_code == 2
    assert "diverged" in result.stdout


def test_a_benchmark_is_made_once_for_a_key_and_can_be_cancelled_and_deleted(service):
    first, again = (post(service, RATINGS, headers={"Idempotency-Key": "a"}) for _ in range(2))
    assert first.json() == again.json()
    assert post(service, RATINGS, ["bpr"], headers={"Idempotency-Key": "a"}).status_code == 422
    address, entries = first.headers["Location"], first.json()["entries"]
    assert [entry["name"] for entry in entries] == [
        one["name"] for one in service.get("/v1/recommenders")["data"]
    ]
    service.finish(entries[0]["audit"])
    service.http.delete(f"/v1/audits/{entries[1]['audit']}")
    assert service.get(address)["status"] == "running"
    assert service.client(service.new_key("other")).get(address).status_code == 404
    cancelled = service.http.post(f"{address}/cancel").json()
    assert [entry["status"] for entry in cancelled["entries"]] == ["succeeded"] + ["cancelled"] * 15
    assert service.http.delete(address).status_code == 204
    assert service.get("/v1/audits")["data"] == service.get("/v1/snapshots")["data"] == []


@pytest.mark.parametrize(
    ("files", "recommenders", "options", "status", "message"),
    [
        ({"item_embeddings": FILES["item_embeddings"]}, None, None, 422, "needs ratings"),
        (RATINGS, ["als"], None, 422, "must be one of"),
        (RATINGS, None, {"recommender": "bpr"}, 422, "list of recommenders"),
        (RATINGS, ["bpr"], {"k": 10**6}, 422, "RECAUDIT_MAX_K"),
        (RATINGS, None, None, 429, "RECAUDIT_MAX_QUEUED_AUDITS"),
    ],
)
def test_a_refused_benchmark_queues_nothing(tmp_path, files, recommenders, options, status, message):
    service = LocalService(tmp_path, max_queued_audits=5)
    response = post(service, files, recommenders, options)
    assert (response.status_code, message in response.json()["detail"]) == (status, True)
    assert service.get("/v1/audits")["data"] == service.get("/v1/benchmarks")["data"] == []


def test_recommenders_are_listed_with_the_papers_defaults(service):
    listed = {one["name"]: one["parameters"] for one in service.get("/v1/recommenders")["data"]}
    wanted = [("item_knn", "neighbors"), ("biased_mf", "factors"), ("personalized_pagerank", "damping")]
    assert [listed[name][parameter]["default"] for name, parameter in wanted] == [100, 50, 0.85]


def test_trained_embeddings_can_be_downloaded_and_users_need_their_scope_and_their_rows(service):
    options = {"recommender": {"name": "implicit_als", "factors": 4}, "accessibility": {"items": 4}}
    address = f"/v1/audits/{service.audit(RATINGS, options)['id']}/embeddings"
    items = pd.read_parquet(io.BytesIO(service.http.get(f"{address}/items?format=parquet").content))
    assert (len(items), len(items.vector[0])) == (30, 4)
    assert [row["user_id"] for row in service.get(f"{address}/users", user="u7")["data"]] == ["u7"]
    reader = service.client(service.new_key(scopes=["read"]))
    assert [reader.get(f"{address}/{side}").status_code for side in ("items", "users")] == [200, 403]
    private = f"/v1/audits/{service.audit(RATINGS, options | {'store_user_rows': False})['id']}/embeddings"
    assert [service.http.get(f"{private}/{side}").status_code for side in ("items", "users")] == [200, 404]
