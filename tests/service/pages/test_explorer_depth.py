def test_a_pair_that_is_never_a_top_2_can_be_in_a_longer_list(audited, visitor):
    pair = audited.get(f"/v1/audits/{audited.audit_id}/pairs", exact=False)["data"][0]

    def explore(**question):
        path = f"/audits/{audited.audit_id}/explore"
        return visitor.read(path, a=pair["item_a"], b=pair["item_b"], **question)

    assert "They cannot appear together as a top 2" in explore(within=2)
    assert "gets these in a top 100, against the whole catalogue" in explore(within=100, rivals="catalog")
