import json
import random
import threading
import time

import pandas as pd
import pytest
from click.testing import CliRunner

import recaudit
from benchmarks._probed_models import Books
from recaudit.inputs.formats.sources import as_sources
from recaudit.pipeline.options import parse_options
from recaudit.recommenders.parameters import ExplicitAls, MultiVector
from recaudit.render.leaderboard import leaderboard_table
from recaudit.studies.demo_models import DemoModel
from recaudit.studies.leaderboard import ALL_RECOMMENDERS, run_leaderboard
from recaudit.studies.synthetic import demo_inputs
from recaudit_client.probes import asking
from recaudit_service.cli import main
from tests.support.probed import ITEMS, answers, in_turns, ratings
from tests.support.proxies import HttpServer

pytestmark = pytest.mark.slow
MINOR = "minor_interest_served"
SECRET = "Bearer s3cret-token"


class TroubledServer(HttpServer):
    """It is slow, fails one call in twenty, stalls now and then, and takes three calls at a time."""

    def __init__(self, model):
        super().__init__()
        self.model, self.room, self.random, self.statuses = (
            model,
            threading.Semaphore(3),
            random.Random(0),
            set(),
        )

    def answer(self, method, path, headers, body):
        status, chance = 429, self.random.random()
        if self.room.acquire(blocking=False):
            time.sleep(0.005)
            self.room.release()
            time.sleep(1.5 * (chance > 0.995))
            status = 401 if SECRET not in str(headers) else 503 if chance < 0.05 else 200
        self.statuses.add(status)
        return (
            status,
            [],
            json.dumps({"items": self.model(**json.loads(body))} if status == 200 else {}).encode(),
        )


def served(model, **inputs):
    return recaudit.audit(probes=recaudit.probe(model, **inputs)).metric(MINOR).value


@pytest.mark.server
def test_a_troubled_server_gives_the_answers_of_its_model(tmp_path, monkeypatch):
    monkeypatch.setattr(asking, "FIRST_PAUSE_SECONDS", 0.01)
    ITEMS.to_csv(items := tmp_path / "items.csv", index=False)
    with TroubledServer(in_turns) as server:
        flags = f"--max-questions 600 --timeout 1 --retries 8 --concurrency 6 --output {tmp_path}/out.jsonl"
        result = CliRunner(env={"RECAUDIT_PROBE_HEADERS": f"Authorization: {SECRET}"}).invoke(
            main, f"probe --items {items} --endpoint http://127.0.0.1:{server.port}/top {flags}"
        )
    assert result.exit_code == 0 and server.statuses == {200, 429, 503}, result.output
    assert "s3cret" not in result.output + (tmp_path / "out.jsonl").read_text()
    assert list(pd.read_json(tmp_path / "out.jsonl", lines=True)["list"]) == list(answers(in_turns)["list"])


@pytest.mark.soak
def test_a_model_of_goodbooks_has_the_same_report_through_a_troubled_server(real_data, tmp_path):
    books, output = Books(), tmp_path / "out.jsonl"
    model = books.model(books.als())
    books.likes.to_csv(likes := tmp_path / "likes.csv", index=False)
    with TroubledServer(model) as server:
        flags = f"--timeout 1 --retries 8 --concurrency 6 --output {output}"
        result = CliRunner(env={"RECAUDIT_PROBE_HEADERS": f"Authorization: {SECRET}"}).invoke(
            main, f"probe --ratings {likes} --endpoint http://127.0.0.1:{server.port}/top {flags}"
        )
    assert result.exit_code == 0 and server.statuses == {200, 429, 503}, result.output
    posted, called = (recaudit.audit(probes=each) for each in (output, recaudit.probe(model, ratings=likes)))
    assert posted.metrics == called.metrics and 0.4 < posted.metric(MINOR).value < 0.6
    pd.testing.assert_frame_equal(posted.table("probes"), called.table("probes"))


def test_models_of_goodbooks_come_in_the_known_order(real_data):
    books = Books()
    asked = recaudit.probe(ratings=books.likes, max_questions=1200)
    several, als, sequence, mean = (
        served(books.model(score), questions=asked)
        for score in (books.best_cosine(), books.als(), books.sequence(), books.mean_vector())
    )
    assert (several, als, mean) == pytest.approx((0.75, 0.5, 0.04), abs=0.12) and mean < sequence < several


def test_the_cure_of_the_demo_serves_what_its_model_loses():
    inputs = demo_inputs(users=2500)
    model, asked = DemoModel(inputs["item_embeddings"]), {"ratings": inputs["ratings"], "max_questions": 300}
    assert served(model.as_trained, **asked) + 0.4 < served(model.cured, **asked)


def test_the_leaderboard_probes_each_stand_in_that_can_score_a_history():
    own = answers(in_turns, max_questions=300)
    sources = as_sources({"ratings": ratings(), "items": ITEMS, "probes": own})
    few = [
        each
        for each in ALL_RECOMMENDERS
        if each.name not in ("word2vec", "doc2vec", "funk_svd", "multi_vector", "explicit_als")
    ]
    board = run_leaderboard(sources, few, parse_options({}))
    values = {entry.name: entry.value(MINOR) for entry in board.entries}
    assert board.status() == "succeeded" and "Smaller interest served" in leaderboard_table(board)[0]
    assert {name for name, value in values.items() if value is None} == {"bpr", "user_knn"}
    assert values["own_model"] == 1 and values["pagerank"] == 0


def test_several_vectors_serve_the_smaller_interest_that_one_loses():
    pair = [
        ExplicitAls(name="explicit_als", regularization=3),
        MultiVector(name="multi_vector", regularization=3),
    ]
    sources = as_sources({"ratings": demo_inputs(users=2500)["ratings"]})
    one, several = (entry.value(MINOR) for entry in run_leaderboard(sources, pair, parse_options({})).entries)
    assert one + 0.2 < several
