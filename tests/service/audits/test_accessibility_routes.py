import numpy as np
import pytest

from tests.support.samples import as_csv, small_snapshot
from tests.support.service import LocalService

FRAMES = small_snapshot(dimensions=6)
VECTORS = FRAMES["item_embeddings"].set_index("item_id")
BEST_FIVE = (VECTORS @ np.ones(6)).nlargest(5).index.tolist()


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    service = LocalService(tmp_path_factory.mktemp("service"))
    options = {"items": 20, "rivals": "catalog", "levels": ["exact"], "margins": False, "sets": [BEST_FIVE]}
    return service, f"/v1/audits/{service.audit(as_csv(FRAMES), {'accessibility': options})['id']}"


def test_a_set_gets_the_same_witness_from_the_route_and_in_the_report(audited):
    service, path = audited
    witness = service.get(f"{path}/certificate", item=BEST_FIVE)["witness"]
    assert set((VECTORS @ witness).nlargest(5).index) == set(BEST_FIVE)
    assert service.get(f"{path}/report")["accessibility"]["sets"][0]["witness"] == pytest.approx(witness)


def test_pairs_can_be_filtered_when_some_levels_did_not_run(audited):
    service, path = audited
    rows = service.get(f"{path}/pairs", item="i3", exact=False)["data"]
    assert rows and all("i3" in (row["item_a"], row["item_b"]) for row in rows)
    assert {(row["margin"], row["fold_in"], row["observed_count"]) for row in rows} == {(None, None, None)}
    assert service.get(f"{path}/pairs", fold_in=False)["data"] == []


def test_items_show_their_blockers_in_json_and_csv(audited):
    service, path = audited
    worst = service.get(f"{path}/report")["accessibility"]["most_blocked_items"][0]
    (row,) = service.get(f"{path}/items", item=worst["id"])["data"]
    assert row["blockers"] == [blocker["id"] for blocker in worst["blockers"]] != []
    assert service.get(f"{path}/items", in_pool=False)["data"][0]["blockers"] is None
    table = service.http.get(f"{path}/items", params={"format": "csv"}).text
    assert f'[""{row["blockers"][0]}""' in table and "null" not in table


def test_a_certificate_takes_a_list_length_and_rivals(audited):
    service, path = audited
    inner = (VECTORS - VECTORS.mean()).pow(2).sum(axis=1).idxmin()

    def ask(**query):
        return service.get(f"{path}/certificate", item=inner, **query)

    assert ask()["blockers"] and (ask()["rivals"], ask(rivals="pool")["rivals"]) == ("catalog", "pool")
    deep = ask(within=2, rivals="catalog")
    assert (deep["accessible"], len(deep["refutations"]), deep["blockers"]) == (False, 2, None)
    assert ask(within=len(VECTORS) - 1)["accessible"]
    for query in ({"within": 1}, {"within": 1001}, {"rivals": "all"}):
        assert service.http.get(f"{path}/certificate", params={"item": BEST_FIVE, **query}).status_code == 422
