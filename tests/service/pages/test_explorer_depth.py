import numpy as np
import pandas as pd
import pytest

from tests.support.samples import as_csv


@pytest.mark.slow
def test_a_crowd_is_not_called_separate_groups(audited, visitor):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(150, 12)) * random.lognormal(0, 0.7, (150, 1))
    vectors[:2] *= 0.25 / np.linalg.norm(vectors[:2], axis=1, keepdims=True)
    table = pd.DataFrame(vectors).add_prefix("f").rename("i{}".format).rename_axis("item_id").reset_index()
    audit, question = audited.audit(as_csv({"item_embeddings": table})), {"within": 12, "rivals": "catalog"}
    crowd = audited.get(f"/v1/audits/{audit['id']}/certificate", item=["i0", "i1"], **question)["blockers"]
    page = visitor.read(f"/audits/{audit['id']}/explore", a="i0", b="i1", **question)
    assert f"at least 11 of {len(crowd)} surrounding items" in page and "separate groups" not in page


def test_a_pair_that_is_never_a_top_2_can_be_in_a_longer_list(audited, visitor):
    pair = audited.get(f"/v1/audits/{audited.audit_id}/pairs", exact=False)["data"][0]

    def explore(**question):
        path = f"/audits/{audited.audit_id}/explore"
        return visitor.read(path, a=pair["item_a"], b=pair["item_b"], **question)

    assert "They cannot appear together as a top 2" in explore(within=2)
    assert "gets these in a top 100, against the whole catalogue" in explore(within=100, rivals="catalog")
