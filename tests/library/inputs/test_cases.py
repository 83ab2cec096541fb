"""Awkward inputs, each of a kind that other tools have got wrong, with the right result."""

import numpy as np
import pandas as pd
import pytest

from recaudit.report import outputs
from tests.support.reading import cells_of, lists_of, npy, warnings_of
from tests.support.samples import interactions, profiles, vectors

FOUR_ITEMS = "item_id\na\nb\nc\nd\n"


def computed_lists(read, folder, options, **inputs):
    report = read.audit(options, folder, **inputs)
    users = pd.read_parquet(folder / outputs.USERS)
    return report, dict(zip(users["user_id"], map(list, users["items"]), strict=True))


def test_an_unknown_item_never_lifts_coverage_above_one(read):
    report = read.audit(items="item_id\na\nb\n", recommendations=interactions(["ab", "c"]))
    assert report.metric("coverage").value == 1.0
    assert warnings_of(report)["unknown_items"] == 1


@pytest.mark.parametrize(("k", "coverage"), [(1, 0.25), (2, 0.75)])
def test_coverage_counts_only_the_top_k(read, k, coverage):
    report = read.audit({"k": k}, items=FOUR_ITEMS, recommendations=interactions(["ab", "ac"]))
    assert report.metric("coverage").value == coverage


def test_list_popularity_counts_only_the_top_k(read):
    ratings = profiles(["ab"] * 4 + ["a"] * 4 + ["c", "d"])
    report = read.audit({"k": 2}, ratings=ratings, recommendations=interactions(["abcd"]))
    assert report.metric("gap_recommended").value == pytest.approx(0.6)


@pytest.mark.parametrize(("lists", "gini"), [("dddd", 1.0), ("abcd", 0.0)])
def test_gini_counts_the_items_never_listed(read, lists, gini):
    report = read.audit(items=FOUR_ITEMS, recommendations=interactions(lists))
    assert report.metric("gini").value == pytest.approx(gini)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("user,item,rating,timestamp\nu,a,5,20\nu,a,2,100\n", 2),
        ("user,item,rating,timestamp\nu,a,5,7\nu,a,2,7\nu,a,1,3\n", 3.5),
        ("user,item,rating,timestamp\nu,a,5,\nu,a,2,7\n", 2),
        ("user,item,rating,date\nu,a,5,2024-01-01T12:00+05:00\nu,a,2,2024-01-01T09:00Z\n", 2),
        ("user,item,rating,date\nu,a,5,02/01/2024\nu,a,2,01/02/2024\nu,b,1,31/01/2024\n", 2),
        ("user,item,rating,date\nu,a,5,02/01/2024\nu,a,2,01/02/2024\nu,b,1,01/31/2024\n", 5),
        ("user,item,rating\nu,a,5\nu,a,2\n", 3.5),
        ("user,item,plays\nu,a,5\nu,a,2\n", 7),
        ("user,item\nu,a\nu,a\n", 2),
    ],
)
def test_a_repeated_user_and_item_is_one_interaction(read, text, value):
    snapshot = read(ratings=text)
    assert cells_of(snapshot)["u", "a"] == value
    assert warnings_of(snapshot)["duplicate_ratings"] == text.count("u,a") - 1


def test_the_latest_rating_may_be_in_another_part(read):
    parts = ("user,item,rating,ts\nv,b,1,5\nu,a,5,1700000009\n", "item,user,rating,ts\na,u,2,1700000001000\n")
    assert cells_of(read(ratings=parts))["u", "a"] == 5


def test_dates_that_could_start_with_day_or_month_are_refused_where_it_matters(read):
    text = "user,item,rating,date\nu,a,5,02/01/2024\nu,a,2,01/02/2024\n"
    assert "row 1, column 'date': '02/01/2024' could" in read.refusal(ratings=text).message
    without_times = {"read": {"ratings": {"columns": {"timestamp": None}}}}
    assert cells_of(read(without_times, ratings=text)) == {("u", "a"): 3.5}


def test_a_repeated_holdout_row_is_one_hit(read):
    report = read.audit({"k": 2}, recommendations=interactions(["ab"]), holdout=profiles(["aa"]))
    assert (report.metric("precision").value, report.metric("recall").value) == (0.5, 1.0)
    assert warnings_of(report)["duplicate_holdout"] == 1


@pytest.mark.parametrize("lists", [interactions(["aab"]), "user,items\nu0,a|a|b\n"])
def test_an_item_twice_in_a_list_counts_once(read, lists):
    snapshot = read(recommendations=lists)
    assert lists_of(snapshot) == {"u0": ["a", "b"]}
    assert warnings_of(snapshot) == {"duplicate_list_items": 1}


def test_a_list_sent_twice_keeps_its_length(read):
    lists = interactions(["abc", "cab"])
    snapshot = read({"k": 2}, recommendations=pd.concat([lists, lists]))
    assert lists_of(snapshot) == {"u0": ["a", "b"], "u1": ["c", "a"]}


@pytest.mark.parametrize("catalog", [{}, {"items": "item_id\n1\n2\n"}])
def test_minus_one_is_padding(read, catalog):
    snapshot = read(recommendations=interactions([[2, -1, -1]]), **catalog)
    assert lists_of(snapshot) == {"u0": ["2"]}
    assert "-1" not in snapshot.item_ids and not snapshot.warnings


def test_minus_one_is_an_item_when_the_catalogue_has_it(read):
    snapshot = read(recommendations=interactions([[2, -1]]), items="item_id\n-1\n2\n")
    assert lists_of(snapshot) == {"u0": ["2", "-1"]}


def test_seen_items_never_fill_a_short_list(read, tmp_path):
    report, lists = computed_lists(
        read,
        tmp_path,
        {"k": 2},
        ratings=profiles(["abc", "abcd"]),
        item_embeddings=vectors("item", "abcd", [[4], [3], [2], [1]]),
        user_embeddings=vectors("user", ["u0", "u1"], [[2], [3]]),
    )
    assert lists == {"u0": ["d"], "u1": []}
    assert warnings_of(report).items() >= {"short_lists": 1, "users_without_list": 1}.items()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("role", ["item_embeddings", "user_embeddings", "item_biases"])
def test_nan_or_infinity_is_refused_with_its_ids(read, role, bad):
    inputs = {
        "item_embeddings": np.ones((2, 1)),
        "user_embeddings": np.ones((2, 1)),
        "item_biases": np.ones(2),
    }
    inputs[role][1] = bad
    message = read.refusal(**inputs, item_ids=["good", "broken"], user_ids=["good", "broken"]).message
    assert "'broken'" in message and "'good'" not in message


def test_a_blank_in_a_table_of_vectors_is_refused_with_its_id(read):
    assert "'b'" in read.refusal(item_embeddings="id,x,y\na,1,2\nb,,3\n").message


THREE_BY_FIVE = pd.DataFrame({"user_id": [0, 1, 2, 0, 1], "item_id": range(5)})
FIVE, THREE = np.arange(10.0).reshape(5, 2), np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize(
    ("options", "inputs"),
    [
        ({}, {"user_ids": list("uvw"), "item_ids": list("abcde")}),
        ({}, {"ratings": THREE_BY_FIVE}),
        ({"row_number_ids": True}, {"ratings": THREE_BY_FIVE}),
        (
            {},
            {
                "user_embeddings": vectors("item", range(5), FIVE),
                "item_embeddings": vectors("user", range(3), THREE),
            },
        ),
        (
            {},
            {
                "ratings": THREE_BY_FIVE,
                "user_embeddings": pd.DataFrame({"id": range(5), "features": list(FIVE)}),
                "item_embeddings": pd.DataFrame({"id": range(3), "features": list(THREE)}),
            },
        ),
    ],
)
def test_swapped_embeddings_are_refused(read, options, inputs):
    swapped = {"user_embeddings": npy(FIVE), "item_embeddings": npy(THREE)}
    assert "swapped" in read.refusal(options, **swapped | inputs).message


@pytest.mark.parametrize(("where", "kept"), [("first", [1, 2, 3]), ("last", [0, 1, 2])])
def test_one_row_too_many_is_refused_until_it_is_called_padding(read, where, kept):
    rows = np.arange(4.0)
    inputs = {"item_embeddings": npy(rows[:, None]), "item_biases": npy(rows), "item_ids": "a\nb\nc\n"}
    assert "options.read.item_embeddings.padding_row" in read.refusal(**inputs).message
    snapshot = read({"read": {"item_embeddings": {"padding_row": where}}}, **inputs)
    assert snapshot.item_vectors.values.ravel().tolist() == snapshot.item_biases.tolist() == kept


@pytest.mark.parametrize(
    "inputs",
    [
        {"item_embeddings": "id,x\na,2\nb,1\n", "item_biases": "item_id,bias\nb,3\na,0\n"},
        {"item_embeddings": npy([[1], [2]]), "item_biases": npy([3, 0]), "item_ids": "b\na\n"},
        {"item_embeddings": "id,bias,x\nb,3,1\na,0,2\n"},
    ],
)
def test_a_bias_can_lift_an_item_above_another(read, tmp_path, inputs):
    _, lists = computed_lists(read, tmp_path, {"k": 2}, user_embeddings="id,x\nu,1\n", **inputs)
    assert lists == {"u": ["b", "a"]}


@pytest.mark.parametrize("seven", [7, 7.0, "7", "7.0", " 7 ", np.float32(7), "7.000000000000000000e+00"])
def test_an_id_is_the_same_whatever_its_type(read, seven):
    snapshot = read(
        ratings=pd.DataFrame({"user": [seven], "item": [seven]}), items="id\n7\n", users="id\n7\n"
    )
    assert list(snapshot.item_ids) == list(snapshot.user_ids) == ["7"]


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "NA", "null"],
        ["1", "4294967297", "9007199254740993", "9007199254740992"],
        ["7", "+7", "0x7", "-7", "0", "-0", "00"],
        ["1e5", "100000", "nan", "None", "true", "2020-01-01", "18446744073709551616"],
    ],
)
def test_ids_that_look_alike_stay_different_in_every_role(read, ids):
    def rows(header, form):
        return header + "".join(f"\n{form.format(name)}" for name in ids)

    snapshot = read(
        {"read": {role: {"null_values": []} for role in ("ratings", "holdout", "recommendations")}},
        ratings=rows("user,item", "{0},{0}"),
        holdout=rows("", '{{"user": "{0}", "item": "{0}"}}'),
        recommendations=rows("user,item,rank", "{0},{0},1"),
        item_embeddings=npy(np.eye(len(ids))),
        item_ids="\n".join(ids),
        user_embeddings=rows("id,vector", "{0}," + " 1" * len(ids)),
        items=rows("item_id,title", "{0},x"),
        users=rows("user_id,group", "{0},x"),
    )
    assert list(snapshot.user_ids) == list(snapshot.item_ids) == sorted(ids)
    assert all(match["matched"] == len(ids) for match in snapshot.id_matches)


def test_large_integers_in_json_keep_their_digits_beside_floats(read):
    text = '[{"user": 1.0, "item": 9007199254740993}, {"user": 9007199254740993, "item": 9007199254740992}]'
    assert set(cells_of(read(ratings=text))) == {
        ("1", "9007199254740993"),
        ("9007199254740993", "9007199254740992"),
    }


@pytest.mark.parametrize("rounded", [2.0**53, np.float32(2**24), "9.78044E+12"])
def test_an_id_that_has_lost_digits_is_refused(read, rounded):
    assert "lost digits" in read.refusal(ratings=pd.DataFrame({"user": [1], "item": [rounded]})).message


def test_mostly_different_ids_are_refused_unless_the_intersection_is_asked_for(read):
    inputs = {"ratings": profiles(["abcd"]), "item_embeddings": vectors("item", "axyz", np.eye(4))}
    message = read.refusal(**inputs).message
    assert all(part in message for part in ("25%", "'b'", "'x'", "on_id_mismatch"))
    assert warnings_of(read({"on_id_mismatch": "intersect"}, **inputs))["items_without_vectors"] == 3


def test_a_small_mismatch_of_ids_warns(read):
    snapshot = read(ratings=profiles(["abcd"]), item_embeddings=vectors("item", "abyz", np.eye(4)))
    assert warnings_of(snapshot) == {"items_without_vectors": 2}
    assert snapshot.id_matches == [
        {"side": "item", "inputs": ["ratings", "item_embeddings"], "ids": [4, 4], "matched": 2}
    ]


@pytest.mark.parametrize(
    "other",
    [
        {"recommendations": "user,items\nu0,x|y\n"},
        {"recommendations": "user,items\nx,a|b\n"},
        {"holdout": "user,item\nx,a\n"},
        {"holdout": "user,item\nu0,x\n"},
        {"items": "item_id\nx\n"},
        {"items": ("item_id,title\na,A\nb,B\n", "item_id,genres\nx,Drama\n")},
        {"users": "user_id\nx\n"},
    ],
)
def test_every_role_must_share_its_ids_with_the_others(read, other):
    assert read.refusal(ratings=profiles(["ab"]), **other).code == "id_mismatch"


def test_row_numbers_are_ids_only_on_request_or_when_nothing_has_ids(read):
    inputs = {"ratings": THREE_BY_FIVE, "item_embeddings": npy(FIVE)}
    assert "item_ids" in read.refusal(**inputs).message
    assert list(read({"row_number_ids": True}, **inputs).item_ids) == list("01234")
    assert list(read(item_embeddings=npy(FIVE), user_embeddings=npy(THREE)).user_ids) == list("012")


@pytest.mark.parametrize("shuffled", [None, "user_ids", "item_ids"])
def test_ids_in_the_wrong_order_warn_even_when_popular_items_score_high_for_all(read, shuffled):
    random = np.random.default_rng(0)
    users, items = random.normal(size=(200, 6)), random.normal(size=(80, 6))
    users[:, 0] = 2
    ids = {"user_ids": np.arange(200), "item_ids": np.arange(80)}
    if shuffled:
        random.shuffle(ids[shuffled])
    liked = np.nonzero(users @ items.T + 2 * random.normal(size=(200, 80)) > 4)
    ratings = pd.DataFrame({"user": liked[0], "item": liked[1]})
    snapshot = read(ratings=ratings, user_embeddings=users, item_embeddings=items, **ids)
    assert ("scores_at_chance" in warnings_of(snapshot)) == bool(shuffled)


def test_users_with_no_list_or_no_profile_are_left_out_only_where_they_must_be(read):
    lists = "user,items\nu1,c\nu2,d\n"
    report = read.audit({"k": 1}, ratings=profiles(["ab", "ac"]), recommendations=lists, items=FOUR_ITEMS)
    assert report.data["users"] == 3
    assert warnings_of(report).items() >= {"users_without_list": 1, "users_without_profile": 1}.items()
    assert (report.metric("delta_gap").n, report.metric("coverage").value) == (1, 0.5)


def test_a_title_stays_the_text_that_it_was(read):
    titles = ["<script>alert(1)</script>", "=1+1"]
    items = pd.DataFrame({"item_id": ["a", "b"], "title": titles}).to_csv(index=False)
    assert list(read(recommendations=interactions(["ab"]), items=items).items["title"]) == titles


def test_a_blank_label_is_a_group(read):
    users = "user_id,gender\nu0,F\nu1,F\nu2,M\nu3,\n"
    report = read.audit({"group_by": ["gender"]}, recommendations=interactions("aaab"), users=users)
    assert {size.group["gender"]: size.size for size in report.groups} == {"F": 2, "M": 1, None: 1}


@pytest.mark.parametrize(
    ("values", "alone"), [([[1, 0], [1, 0], [0, 1], [-1, -1]], 0.5), (np.zeros((4, 2)), 0.0)]
)
def test_items_with_the_same_vector_are_not_accessible_alone(read, values, alone):
    report = read.audit(item_embeddings=npy(values))
    assert report.metric("item_accessibility").value == alone
    assert "tied_items" in warnings_of(report)
