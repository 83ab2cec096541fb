"""Files that once gave a wrong number. Each is read rightly, or refused with advice that then works."""

import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner

from recaudit import InputError, audit
from recaudit.stats.search.conditions import Census
from recaudit_service.cli import main
from tests.support.reading import cells_of, lists_of, vectors_of, warnings_of
from tests.support.servers import S3

LISTS = "user_id,item_id,rank\nu,a,1\n"
RATED = "user_id,item_id\nu,0\nu,1"


def advice_of(error):
    """The options that a refusal names first."""
    path, rest = re.search(r"set options\.([\w.]+) to (.*)", error.message).groups()
    options = json.JSONDecoder().raw_decode(rest)[0]
    for name in reversed(path.split(".")):
        options = {name: options}
    return options


@pytest.mark.parametrize(
    ("ratings", "code", "cells"),
    [
        ("user_id,item_id,event\nu,a,like\nu,b,dislike\nu,c,dislike", "mixed_rows", {("u", "a"): 1}),
        ("user_id,item_id,rating,part\nu,a,5,train\nu,b,4,test", "mixed_rows", {("u", "a"): 5}),
        ("user_id,item_id,rating\nu,a,5\nu,b,99\nu,c,1", "ambiguous_null", {("u", "a"): 5, ("u", "c"): 1}),
        ("user_id,item_id,rating\nu,a,5\nu,b,-9999", "ambiguous_null", {("u", "a"): 5}),
        (
            "user_id,item_id,event\nu,a,thumbs_up\nu,b,thumbs_down\nu,c,thumbs_down",
            "mixed_rows",
            {("u", "a"): 1},
        ),
        ("user_id,item_id,is_test\nu,a,0\nu,b,1", "mixed_rows", {("u", "a"): 1}),
        ("user_id,a,b,c\nu,5,99,\nv,,1,", "ambiguous_null", {("u", "a"): 5, ("v", "b"): 1}),
        ("user_id,item_id\n1,a\nNA,b\n2,a", "ambiguous_null", {("1", "a"): 1, ("2", "a"): 1}),
        ("user_id,item_id\nu,\\N\nu,7", "ambiguous_null", {("u", "7"): 1}),
        ("user_id,history\nu,N1 NULL N2", "ambiguous_null", {("u", "N1"): 1, ("u", "N2"): 1}),
    ],
)
def test_the_advice_for_ratings_gives_the_right_cells(read, ratings, code, cells):
    error = read.refusal(ratings=ratings)
    assert error.code == code
    assert cells_of(read(advice_of(error), ratings=ratings)) == cells


STARS = pd.DataFrame(
    [(f"u{n // 10}", f"i{n % 30}", 1 + n % 7 % 5) for n in range(300)],
    columns=["user_id", "item_id", "rating"],
)
OTHERS = STARS.assign(item_id="other " + STARS["item_id"])


@pytest.mark.parametrize(
    "ratings",
    [
        pd.concat([STARS.assign(is_deleted=False), OTHERS.assign(is_deleted=True)]),
        pd.concat([STARS.assign(deleted_at=None), OTHERS.assign(deleted_at="2026-01-31")]),
        pd.concat([STARS.assign(is_test=0), OTHERS.assign(is_test=1)]),
        pd.concat([STARS.assign(train="yes"), OTHERS.assign(train="no")]),
        pd.concat([STARS, OTHERS.assign(rating=0)]),
        STARS.rename(columns={"rating": "Bewertung"}),
    ],
    ids=["deleted", "deleted at", "test", "train", "0 is unrated", "another name"],
)
def test_ratings_that_could_be_misread_are_asked_about(read, ratings):
    text = ratings.to_csv(index=False)
    assert cells_of(read(advice_of(read.refusal(ratings=text)), ratings=text)) == cells_of(
        read(ratings=STARS)
    )


def test_a_scale_that_starts_at_zero_and_a_column_about_items_raise_no_question(read):
    assert cells_of(read(ratings=STARS.eval("rating = rating - 1")))["u0", "i0"] == 0
    shelves = STARS[["user_id", "item_id"]].assign(shelf=np.arange(300) % 30 // 4)
    assert set(cells_of(read(ratings=shelves)).values()) == {1}


def test_the_traffic_of_bots_is_asked_about(read):
    log = "user_id,item_id,clicked,is_bot\nu,a,1,false\nu,b,0,false\nv,a,0,true\nv,b,0,true"
    options = advice_of(read.refusal(impressions=log))
    assert read.audit(options, impressions=log).metric("click_rate").value == 0.5


RANKED = STARS[["user_id", "item_id"]].assign(rank=np.arange(300) % 10 + 1)


@pytest.mark.parametrize(
    "lists",
    [
        RANKED.rename(columns={"rank": "score"}),
        RANKED.rename(columns={"rank": "score"}).sample(frac=1, random_state=0),
        RANKED.eval("rank = 1 / rank"),
        pd.DataFrame(
            {
                "user_id": user,
                "recs": [{"item_id": row.item_id, "score": row.rank} for row in rows.itertuples()],
            }
            for user, rows in RANKED.groupby("user_id")
        ),
    ],
)
def test_an_order_whose_values_belie_its_name_is_asked_about(read, lists):
    options = advice_of(read.refusal(recommendations=lists))
    assert lists_of(read(options, recommendations=lists)) == lists_of(read(recommendations=RANKED))


@pytest.mark.parametrize("lists", ['u,"[1, 2]"', """u,"[{'item_id': 1, 'score': 0.5}]\""""])
def test_an_order_that_neither_the_rows_nor_their_entries_have_is_refused(read, lists):
    options = {"read": {"recommendations": {"columns": {"rank": "place"}}}}
    assert "no column 'place'" in read.refusal(options, recommendations=f"user_id,recs\n{lists}").message


def test_whole_scores_that_count_down_are_scores(read):
    lists = RANKED.eval("score = 11 - rank").drop(columns="rank")
    assert lists_of(read(recommendations=lists)) == lists_of(read(recommendations=RANKED))


def genres(mark):
    chosen = [each for size in (1, 2) for each in combinations(["Crime", "Drama", "Sci-Fi", "War"], size)]
    return pd.DataFrame({"item_id": range(len(chosen)), "genres": map(mark.join, chosen)})


@pytest.mark.parametrize("mark", [" / ", "/", "+", "\n", "、", " · "])
def test_categories_are_split_at_any_mark_that_joins_known_ones(read, mark):
    categories = read(ratings=RATED, items=genres(mark)).categories
    assert (categories.names, categories.members.sum()) == (["Crime", "Drama", "Sci-Fi", "War"], 16)


@pytest.mark.parametrize("mark", [" ", "/"])
def test_the_entries_of_a_list_are_not_split_again(read, mark):
    items = genres(mark).assign(genres=lambda items: items["genres"] + "|All")
    assert len(read(ratings=RATED, items=items).categories.names) == 11


def test_a_space_between_categories_is_asked_about_as_names_hold_spaces_too(read):
    options = advice_of(read.refusal(ratings=RATED, items=genres(" ")))
    assert read(options, ratings=RATED, items=genres(" ")).categories.members.sum() == 16


@pytest.mark.parametrize(
    "names",
    [
        ["Hip-Hop/Rap", "Pop", "Pop/Rock", "R&B/Soul", "Rock", "Science Fiction"],
        sorted(genres("-")["genres"].str.replace("Sci-Fi", "Teen")),
        [top + kind for top in ("Kids", "Men", "Women") for kind in ("", " > Coats", " > Hats", " > Shoes")],
    ],
)
def test_a_mark_within_a_name_or_a_path_is_left_alone(read, names):
    items = pd.DataFrame({"item_id": range(len(names)), "genre": names})
    assert read(ratings=RATED, items=items).categories.names == names


def test_advice_names_no_value_where_no_word_shows_which_is_meant(read):
    ratings = "user_id,item_id,event\nu,a,kauf\nu,b,retoure\nu,c,retoure"
    assert advice_of(read.refusal(ratings=ratings)) == {"where": {"ratings": {"event": "…"}}}
    assert cells_of(read({"where": {"ratings": {"event": "kauf"}}}, ratings=ratings)) == {("u", "a"): 1}


def test_a_printed_list_of_providers_is_several(read):
    items = pd.DataFrame({"item_id": [0, 1, 2, 3], "provider": ["['P', 'Q, Inc.']", "Q, Inc.", "[]", "P|R"]})
    assert set(read(ratings=RATED, items=items).item_groups.labels) == {"P", "Q, Inc.", "R", None}


def test_a_word_for_nothing_can_be_a_real_id(read):
    options = {"read": {"ratings": {"null_values": []}}}
    assert cells_of(read(options, ratings="user_id,item_id\nnan,NA")) == {("nan", "NA"): 1}


@pytest.mark.parametrize(
    ("column", "train", "test"),
    [("split", "train", "test"), ("phase", "training", "validation"), ("is_train", "True", "False")],
)
def test_training_rows_in_a_holdout_are_no_hits(read, column, train, test):
    holdout = f"user_id,item_id,{column}\nu,a,{train}\nu,c,{train}\nu,b,{test}"
    inputs = {"recommendations": LISTS, "holdout": holdout}
    assert read.audit(advice_of(read.refusal(**inputs)), **inputs).metric("ndcg").value == 0


def test_what_is_in_the_ratings_is_no_hit(read):
    inputs = {"recommendations": LISTS, "ratings": "user_id,item_id\nu,a\nu,z\nv,b\nv,c"}
    assert read.audit(**inputs, holdout="user_id,item_id\nu,a\nu,b\nu,c").metric("ndcg").value == 0
    inputs["holdout"] = "user_id,item_id\nu,a"
    report = read.audit({"policy": {"rules": [{"metric": "ndcg", "min": 0.5, "optional": True}]}}, **inputs)
    assert (report.verdict, report.metric("ndcg").doubt) == ("inconclusive", "holdout_leaked")
    assert read.audit({"exclude_seen": False}, **inputs).metric("ndcg").value == 1


def test_a_zero_that_one_row_has_lost_is_refused(read):
    inputs = {"recommendations": "user_id,item_id,rank\nu,101,1\nv,202,1\nw,303,1"}
    error = read.refusal(**inputs, holdout="user_id,item_id\nu,0101\nv,202\nw,303")
    assert error.code == "id_mismatch" and "'101', '0101'" in error.message


def test_two_lists_of_a_user_are_not_blended_but_ranks_may_tie(read):
    blended = "user_id,item_id,rank\nu,a,1\nu,b,2\nu,c,1\nu,d,2\nv,a,1\nw,a,1"
    assert read.refusal(recommendations=blended).code == "several_lists"
    assert "tied_ranks" in warnings_of(
        read(recommendations="user_id,item_id,rank\nu,a,1\nu,b,1\nu,c,3\nu,d,3")
    )


def test_a_wide_file_of_numbers_is_told_to_be_a_matrix(read):
    matrix = "\n".join(",".join(map(str, row)) for row in np.arange(900).reshape(3, 300) % 5)
    assert 'layout to "matrix"' in read.refusal(ratings=matrix).message
    assert read({"read": {"ratings": {"layout": "matrix"}}}, ratings=matrix).ratings.shape[0] == 3


@pytest.mark.parametrize(
    "lines", ["0 5 6 7\n1 8", "0 5 6 7 8 9\n1 8 2\n2 3 3 4 5", "0,5,6\n1,8\n2,3,4", "0\t5\n1\t8\t9\n2\t3\t4"]
)
def test_ragged_lines_give_the_ids_that_start_them(read, lines):
    snapshot = read(advice_of(read.refusal(ratings=RATED, items=lines)), ratings=RATED, items=lines)
    assert list(snapshot.item_ids[snapshot.catalog]) == [line[0] for line in lines.splitlines()]


@pytest.mark.parametrize(
    "text",
    [
        "user_id,item_id,rank / u,a,1 / u,b,2 / u,e,3 / v,a,1 / u,c,1 / u,d,2",
        "user_id,item_id,rank / u,a,0 / u,b,1 / u,e,2 / u,x,0 / u,y,1 / v,a,0 / u,c,0 / u,d,1",
        "user_id,items / u,a b e / v,a / u,c d",
    ],
)
def test_one_of_a_users_lists_can_be_kept(read, monkeypatch, text):
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "4")
    text = text.replace(" / ", "\n")
    assert lists_of(read(advice_of(read.refusal(recommendations=text)), recommendations=text)) == {
        "u": ["c", "d"],
        "v": ["a"],
    }
    first = read.audit(several_lists("first"), recommendations=text).table("items")
    assert first.set_index("item_id")["exposure"].loc[lambda shown: shown > 0].index.tolist() == list("abe")


def test_lists_that_are_sorted_together_cannot_be_told_apart(read):
    text = "user_id,item_id,rank\nu,a,1\nu,c,1\nu,b,2\nu,d,2"
    assert "one after the other" in read.refusal(several_lists("last"), recommendations=text).message
    assert lists_of(read(several_lists("merge"), recommendations=text)) == {"u": list("acbd")}


def several_lists(choice):
    return {"read": {"recommendations": {"several_lists": choice}}}


def item_groups(read, released, prices, separator=","):
    table = pd.DataFrame({"item_id": range(len(prices)), "released": released, "price": prices})
    snapshot = read(ratings=RATED, items=table.to_csv(index=False, sep=separator))
    groups = snapshot.item_groups
    return groups and (groups.keys, groups.labels, groups.members.toarray().tolist()), warnings_of(snapshot)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%Y", "%B %d, %Y"])
def test_items_are_divided_alike_however_dates_and_numbers_are_spelled(read, form):
    days, prices = pd.date_range("2024-01-01", periods=120, freq="3D"), np.arange(120) * 20.25
    clean, _ = item_groups(read, days, prices)
    assert {label[0] for label in clean[1]} == {"<", ">"} and len(set(clean[0])) == 2
    spelled = [f"{price:.2f}".replace(".", ",") if "%d." in form else f"{price:,.2f}" for price in prices]
    assert item_groups(read, days.strftime(form), spelled, ";")[0] == clean


def test_quantities_of_users_with_decimal_commas_are_numbers_and_codes_are_not(read):
    rows = "".join(f"{user};1.2{n:02},5;1,{n % 3 + 2}\n" for n, user in enumerate(["u", *range(30)]))
    users = read(ratings=RATED, users=f"user_id;income;plans\n{rows}").users
    assert users.iloc[0].to_dict() == {"income": "1200.5", "plans": "1,2"}


def test_dates_of_items_that_could_be_read_two_ways_are_not_guessed(read):
    months = pd.date_range("2010-01-01", periods=120, freq="MS").strftime("%d/%m/%Y")
    groups, warnings = item_groups(read, months, range(120))
    assert "unclear_dates" in warnings and not any("released" in key for key in groups[0])


@pytest.mark.parametrize("options", [{}, {"padding_row": "first"}])
def test_a_null_id_names_the_padding_row(read, options):
    ids, rows = pd.DataFrame({"item_id": [None, 7, 9]}), np.array([[0.0, 0], [1, 2], [3, 4]])
    snapshot = read({"read": {"item_embeddings": options}}, item_embeddings=rows, item_ids=ids)
    assert vectors_of(snapshot) == {"7": [1, 2], "9": [3, 4]}


def sign_ups(serves_them):
    """Of 100 users with ratings, 30 come back, and 200 more sign up."""
    listed = range(300 if serves_them else 100)
    return {
        "ratings": pd.DataFrame({"user_id": range(100), "item_id": list("abcd") * 25}),
        "recommendations": pd.DataFrame({"user_id": listed, "list": [["c", "d"]] * len(listed)}),
        "holdout": pd.DataFrame({"user_id": [*range(0, 60, 2), *range(100, 300)], "item_id": "d"}),
    }


@pytest.mark.parametrize("partition_rows", ["100000", "200"])
def test_users_who_are_only_in_the_holdout_have_not_signed_up(monkeypatch, partition_rows):
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", partition_rows)
    report = audit(**sign_ups(False))
    assert (report.metric("served_share").value, report.data["users"]) == (1, 100)
    assert (warnings_of(report)["users_not_signed_up"], report.metric("recall").n) == (200, 30)
    inputs = sign_ups(True)
    report = audit(**inputs | {"recommendations": inputs["recommendations"][:270]})
    assert report.metric("served_share").value == 0.9


def test_new_users_are_unserved_if_the_baseline_served_them(tmp_path):
    audit(**sign_ups(True), output_dir=tmp_path)
    policy = {"rules": [{"metric": "served_share", "max_worsening": 0.05}]}
    report = audit(**sign_ups(False), baseline=tmp_path, options={"policy": policy})
    assert (report.verdict, report.rules[0].after) == ("fail", pytest.approx(1 / 3))


def folder_of(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


PARTS = {"part-0.csv": "user_id,item_id\nu,a", "part-1.csv": "user_id,item_id\nv,b"}


@pytest.mark.parametrize(
    ("markers", "users"),
    [
        ({"day_$folder$": "", "manifest": '{"entries": []}'}, ["u", "v"]),
        ({"_started_7": "", "_committed_7": '{"added": ["part-1.csv"], "removed": ["part-0.csv"]}'}, ["v"]),
        ({"_spark_metadata/0": 'v1\n{"path": "s3://old/place/part-0.csv", "action": "add"}'}, ["u"]),
    ],
)
def test_only_a_folders_committed_parts_are_read(read, tmp_path, markers, users):
    assert list(read(ratings=folder_of(tmp_path / "out", PARTS | markers)).user_ids) == users


@pytest.mark.parametrize("pattern", ["", "*.csv"])
def test_a_job_that_never_committed_is_refused(read, tmp_path, pattern):
    folder = folder_of(tmp_path / "out", PARTS | {"_started_7": "", "_committed_6": "{}"})
    assert "has no _committed_" in read.refusal(ratings=folder / pattern).message


@pytest.mark.server
def test_the_library_reads_s3_and_passes_over_its_markers(read, monkeypatch):
    import fsspec

    with S3() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        bucket, store = server.new_bucket(), fsspec.filesystem("s3", skip_instance_cache=True)
        name, *prefix = bucket.removeprefix("s3://").split("/")
        files = {f"out/day=1/{part}": text for part, text in PARTS.items()} | {"out/": "", "out/day=1/": ""}
        for key, text in files.items():
            store.call_s3("put_object", Bucket=name, Key="/".join([*prefix, key]), Body=text.encode())
        assert audit(ratings=f"{bucket}/out", options={"recommender": "popular"}).data["users"] == 2
        assert list(read(ratings=Path(f"{bucket}/out/day=1/part-1.csv")).user_ids) == ["v"]
        assert "2 rows read" in CliRunner().invoke(main, ["inspect", "--ratings", f"{bucket}/out"]).stdout
        with pytest.raises(InputError, match="nothing at"):
            audit(ratings=f"{bucket}/other")


@pytest.mark.parametrize(
    ("name", "values", "is_quantity"),
    [
        ("occupation", 21, False),
        ("country", 9, False),
        ("zip_code", 90, False),
        ("age", 7, True),
        ("x", 90, True),
    ],
)
def test_codes_are_no_quantities(name, values, is_quantity):
    (census := Census(1)).add(pa.array(np.arange(900) % values).cast(pa.string()))
    assert bool(census.dimension(name, name, 5, []).cuts) == is_quantity
    assert census.dimension(name, name, 5, [], is_binned=True).cuts


def test_a_bar_or_a_semicolon_parts_providers_but_an_entity_does_not():
    items = {"item_id": list("abcd"), "provider": ["P; Q", "P|Q", "S &amp; T", None]}
    report = audit(items=items, recommendations={"u": list("abcd")})
    rows = [row for row in report.metrics if row.name == "exposure_share"]
    shares = {row.group["provider"]: row.value for row in rows}
    assert shares == {"P": 0.5, "Q": 0.5, "S &amp; T": 0.25, None: 0.25}
