import re
from html import unescape

import pytest

from tests.support.pages import HOSTILE
from tests.support.samples import as_csv, small_snapshot

TOP_TWO = {"within": 2, "rivals": "pool"}


@pytest.fixture
def explore(audited, visitor):
    return lambda **search: visitor.read(f"/audits/{audited.audit_id}/explore", **TOP_TWO | search)


def first_pair(audited, **filters):
    pair = audited.get(f"/v1/audits/{audited.audit_id}/pairs", limit=1, **filters)["data"][0]
    return pair, {"a": pair["item_b"], "b": pair["item_a"]}


def test_a_blocked_pair_names_the_blockers_of_its_certificate(audited, explore):
    _, search = first_pair(audited, exact=False)
    proof = audited.get(f"/v1/audits/{audited.audit_id}/certificate", item=list(search.values()))
    blockers = audited.get(f"/v1/audits/{audited.audit_id}/items", item=list(proof["blockers"]))["data"]
    page = explore(**search)
    assert "They cannot appear together" in page and blockers
    for item in blockers:
        assert f"{item['title']} {proof['blockers'][item['item_id']]:.1%}" in page


def test_a_possible_pair_shows_its_margin_and_its_real_users(audited, explore):
    pair, search = first_pair(audited, observed=True)
    page = explore(**search)
    assert "hey can appear together" in page
    assert f"Margin {pair['margin']:.3f}" in page and f"Users' top two {pair['observed_count']} " in page


def test_a_pair_outside_the_pool_gets_a_proof_too(explore):
    page = explore(a="Film 28", b="Film 29")
    assert "appear together" in page and "measured only for pairs of the 25 examined items" in page


def test_titles_are_found_in_any_word_order_case_and_accents(explore):
    assert "Matrix, The (1999) with Amélie (2001)" in explore(a="the matrix 1999", b=" AMELIE ")


def test_a_search_with_several_matches_asks_which_is_meant(explore):
    page = explore(a="matrix", b="twin")
    assert "Which “matrix”?" in page and "Matrix Reloaded, The (2003)" in page
    assert "Twin id i4" in page and "Twin id i5" in page
    assert "Twin with Twin" in explore(a="Twin", a_id="i4", b="Twin", b_id="i5")


@pytest.mark.parametrize(
    ("search", "reply"),
    [
        ({"a": "zzz", "b": "Film 9"}, "Nothing matches “zzz”"),
        ({"a": "%[*", "b": "Film 9"}, "Nothing matches “%[*”"),
        ({"a": "Film 9", "b": "i9"}, "Choose two different ones"),
        ({}, "Can two items be recommended together?"),
    ],
)
def test_a_search_that_gives_no_pair_says_what_to_do(explore, search, reply):
    assert reply in explore(**search)


def test_a_title_holding_a_script_stays_text(audited, visitor):
    page = visitor.get(f"/audits/{audited.audit_id}/explore", params={"a": HOSTILE, "b": "Film 9"}).text
    assert HOSTILE not in page and "&lt;script&gt;alert(1)&lt;/script&gt; <span" in page


def test_items_with_no_titles_are_found_by_id(audited, visitor):
    audit = audited.audit(as_csv({"item_embeddings": small_snapshot()["item_embeddings"]}))
    assert "Item i1 with Item i2" in visitor.read(f"/audits/{audit['id']}/explore", a="i1", b="i2")


def test_an_audit_with_no_vectors_says_what_to_upload(audited, visitor):
    audit = audited.audit({"recommendations": b"user_id,item_id,rank\nu1,a,1\nu1,b,2\n"})
    assert "Upload them with the snapshot" in visitor.read(f"/audits/{audit['id']}/explore")


def test_an_audit_that_made_no_proofs_still_shows_fold_in(audited, visitor):
    audit = audited.audit(as_csv(small_snapshot()), {"accessibility": {"levels": ["fold_in"]}})
    page = visitor.read(f"/audits/{audit['id']}/explore", a="i1", b="i2")
    assert "This audit made no proofs" in page and "A user who likes just these two" in page


def test_the_usual_question_is_the_real_list_against_the_whole_catalogue(audited, visitor):
    page = visitor.read(f"/audits/{audited.audit_id}/explore", a="i1", b="i2")
    assert "in a top 10, against the whole catalogue" in page


def test_a_pair_with_almost_no_room_is_only_just_possible(audited, visitor):
    vectors = b"item_id,x0,x1\na,1,1.0001\nb,1,1\nc,2,0\nd,0,2\ne,-1,-1\nf,1.0001,1.0001\n"
    audit = audited.audit({"item_embeddings": vectors})
    page = visitor.read(f"/audits/{audit['id']}/explore", a="a", b="f", within=2)
    assert "Only just: they can appear together" in page and "0.000" not in page


def test_a_reports_impossible_pairs_and_blockers_open_the_explorer(audited, visitor):
    page = visitor.get(f"/audits/{audited.audit_id}").text
    pair, _, blocker, *_ = map(unescape, re.findall(r'href="([^"]+/explore\?[^"]+)"', page))
    assert (
        "They cannot appear together as a top 2" in visitor.read(pair)
        and 'id="answer"' in visitor.get(blocker).text
    )
    assert "/explore" not in visitor.get(f"/audits/{audited.audit_id}/download").text


def test_a_choice_between_two_of_one_title_is_kept_until_other_words_are_typed(audited, visitor):
    address, asked = f"/audits/{audited.audit_id}/explore", {"a": "Twin", "a_id": "i5", "b": "Amélie (2001)"}
    assert '<input type="hidden" name="a_id" value="i5">' in visitor.get(address, params=asked).text
    assert "Which “" not in visitor.read(address, **asked, within=5)
    assert 'name="a_id" value="i2"' in visitor.get(address, params=asked | {"a": "i2"}).text
