import json

import numpy as np
import pytest
from click.testing import CliRunner

from recaudit.studies.reproduction.accessibility import second_setting
from recaudit.studies.reproduction.figures import over_seeds
from recaudit_service.cli import main
from tests.support.tastes import taste_inputs


def reproduce(*arguments):
    result = CliRunner().invoke(main, ["reproduce", "--json=-", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout), result.stderr


@pytest.mark.slow
@pytest.mark.soak
def test_several_vectors_learnt_from_ratings_give_minority_users_both_their_interests():
    # Seeds 0 to 2 chose multi_vector's defaults. At this scale a seed moves a share by several points.
    runs = [second_setting(seed, scale=0.15) for seed in range(101, 106)]
    ours = {figure.name: np.array(figure.values) for figure in over_seeds(runs)}
    assert 0.35 <= ours["Minority items, multi_vector"].mean() <= 0.6
    assert ours["Mixed pairs, multi_vector"].mean() >= 0.2
    assert (ours["Held-out RMSE, multi_vector"] <= ours["Held-out RMSE, explicit_als"]).all()
    assert ours["Minority items, paper's ALS"].mean() > 0.9
    assert ours["Mixed pairs, paper's ALS"].mean() < 0.1 < ours["Mixed pairs, oracle"].min()


@pytest.mark.slow
def test_the_command_reruns_both_papers(tmp_path):
    for role, frame in taste_inputs().items():
        frame.to_csv(tmp_path / f"{role}.csv", index=False)
    files = ["--ratings", tmp_path / "ratings.csv", "--items", tmp_path / "items.csv"]
    document, text = reproduce("--scale", 0.005, *files)
    uniform = {figure["name"]: figure["values"] for figure in document["figures"]["uniform"]}
    assert 0 < uniform["Pairs in some top 2, trained"][0] <= 349 / 79_800
    assert len(document["figures"]["minority"][0]["values"]) == 3
    assert (document["leaderboard"]["split"], len(document["leaderboard"]["entries"])) == (None, 13)
    assert all(word in text for word in ("53.5%", "Least coverage: ", "personalized_pagerank"))
    assert "NDCG" not in text


def test_paper_2_asks_for_ratings():
    result = CliRunner().invoke(main, ["reproduce", "--only", "popularity"])
    assert (result.exit_code, "--ratings" in result.output) == (2, True)
