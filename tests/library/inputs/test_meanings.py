"""What changes the meaning of a file is used or named, and the advice that comes with it works."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from recaudit import InputError
from recaudit.inputs.formats.sources import as_sources
from recaudit.inputs.options import InputOptions
from recaudit.inputs.roles.read import user_ids_in
from recaudit.report import outputs
from recaudit_service.cli import main
from tests.support.reading import cells_of, lists_of, npy, saved, warnings_of, zipped

AB = "user,items\nu,a|b\n"


def advised(read, **inputs):
    """The options that the refusal, or else the warnings, spell out."""
    try:
        said = " ".join(warning.message for warning in read(**inputs).warnings)
    except InputError as error:
        said = error.message
    advice = re.search(r'set options\.([\w.]+) to (?=["{])', said)
    assert advice, said
    options = json.JSONDecoder().raw_decode(said, advice.end())[0]
    for key in reversed(advice[1].split(".")):
        options = {key: options}
    return options


@pytest.mark.parametrize(
    ("lists", "right"),
    [
        ("user_id,item_id,rating,model_out\nu,a,5,2.9\nu,b,1,4.1\n", "ba"),
        ("user_id,item_id,score,rerank_score\nu,a,0.9,0.1\nu,b,0.1,0.9\n", "ba"),
        ("user_id,item_id,rank,new_rank\nu,a,1,2\nu,b,2,1\n", "ba"),
        ("user_id,item_id,rank,score\nu,a,1,0.1\nu,b,2,0.9\n", "ba"),
        ("user_id,item_id,rank,algorithm\nu,a,1,als\nu,b,2,als\nu,c,1,bpr\nu,d,2,bpr\n", "cd"),
        ("user_id,item_id,score,algorithm\nu,a,0.5,als\nu,c,0.4,bpr\n", "c"),
        ("user_id,item_id,rank,Verfahren\nu,a,1,x\nu,c,1,y\n", "c"),
        ("user_id,item_id,score,date\nu,a,0.5,2024-01-01\nu,a,0.1,2024-01-02\nu,b,0.4,2024-01-02\n", "ba"),
        ("user_id,items,k\nu,a|b,1\nu,c|d,2\n", "cd"),
        (zipped({f"m={m}/p.csv": f"user,item,rank\nu,{item},1\n" for m, item in ("1a", "2b")}), "b"),
        ("user_id,item_id,rating,timestamp\nu,a,1,964982703\nu,b,5,964982703\n", "ba"),
        ("user_id,0,1,2\nu,0,1,0\n", "102"),
        ("u a b c\n", "abc"),
    ],
    ids=lambda value: str(value)[:45],
)
def test_the_advice_on_lists_works(read, lists, right):
    assert lists_of(read(advised(read, recommendations=lists), recommendations=lists)) == {"u": list(right)}


@pytest.mark.parametrize("role", ["ratings", "holdout"])
@pytest.mark.parametrize(
    "text",
    [
        "feedback_type,user_id,item_id\nlike,u,a\ndislike,u,b\nlike,v,a\n",
        "user_id,item_id,interaction\nu,a,like\nu,b,dislike\nv,a,like\n",
        "user_id,item_id,gekauft\nu,a,1\nu,b,0\nv,a,1\n",
        "u a a a a\nv a a a a\n",
    ],
)
def test_the_advice_on_interactions_works(read, role, text):
    inputs = {"recommendations": "user,item\nu,a\n", role: text}
    assert set(cells_of(read(advised(read, **inputs), **inputs), role)) == {("u", "a"), ("v", "a")}


def test_the_advice_on_false_categories_works(read):
    inputs = {"recommendations": AB, "items": "id,fragile,heavy\na,1,0\nb,0,1\n"}
    assert read(advised(read, **inputs), **inputs).categories is None


def test_event_types_are_listed_and_never_offered_as_a_rating(read):
    error = read.refusal(ratings="feedback_type,user_id,item_id\nlike,u,a\ndislike,u,b\nlike,v,a\n")
    assert "'dislike', 'like'" in error.message and "columns" not in error.message


def test_a_column_that_describes_users_or_items_is_no_key(read):
    lists = "user,item,rank,shop,email\nu,a,1,x,ann\nu,b,2,y,ann\nv,a,1,x,bob\n"
    assert not read(recommendations=lists).warnings
    assert "ann" not in str(read(ratings="user,item,nick\nu,a,ann\nu,b,ann\nv,a,bob\n").warnings)


def test_an_ignored_column_is_not_checked(read):
    lists, how = "user,item,score,model\nu,a,0.5,x\nu,b,0.4,y\n", {"recommendations": {"ignore": ["model"]}}
    assert "options.read.recommendations.ignore" in read.refusal(recommendations=lists).message
    assert lists_of(read({"read": how}, recommendations=lists)) == {"u": ["a", "b"]}


@pytest.mark.parametrize("weak", ["rating", "relevance"])
def test_a_prediction_outranks_the_truth(read, weak):
    lists = f"user_id,item_id,{weak},y_pred\nu,a,5,2.9\nu,b,1,4.1\n"
    assert lists_of(read(recommendations=lists)) == {"u": ["b", "a"]}


@pytest.mark.parametrize("label", ["relevance", "y_true", "is_relevant", "score", "rating,label"])
def test_a_held_out_row_labelled_zero_is_not_relevant(read, label):
    rating = "3," * label.count(",")
    holdout = f"user_id,item_id,{label}\nu,a,{rating}0\nu,b,{rating}1\n"
    assert read.audit({"k": 2}, recommendations=AB, holdout=holdout).metric("precision").value == 0.5


def test_where_keeps_rows_of_any_table_and_counts_the_rest(read):
    where = {"ratings": {"Rating": [4, 5]}, "items": {"live": True}, "item_embeddings": {"v": 2}}
    snapshot = read(
        {"where": where},
        ratings=("user,item,rating\nu,a,4.0\nu,b,1\n", "user,item,rating\nv,b,2\n"),
        items=("id,tag\na,x\nb,y\n", pd.DataFrame({"id": ["a", "b"], "live": [True, False]})),
        item_embeddings="id,v,f0,f1\na,1,9,9\na,2,1,2\n",
    )
    assert cells_of(snapshot) == {("u", "a"): 4} and list(snapshot.item_ids) == ["a"]
    assert snapshot.item_vectors.values.tolist() == [[1, 2]]
    assert snapshot.reading["ratings"]["rows_dropped"] == {"where": 2}


@pytest.mark.parametrize(
    ("where", "said"),
    [
        ({"kind": "buy"}, "'kind' holds 'like', 'view'"),
        ({"sort": "x"}, "no column 'sort'"),
        ({"kind": "view"}, "line 3"),
    ],
)
def test_a_where_that_cannot_work_is_refused(read, where, said):
    ratings = "user,item,kind\nu,a,like\nu,,view\n"
    assert said in read.refusal({"where": {"ratings": where}}, ratings=ratings).message


def test_where_is_never_passed_over(read):
    assert (
        read.refusal({"where": {"item_embeddings": {"v": 1}}}, item_embeddings=np.eye(2)).code
        == "invalid_options"
    )


def test_erasure_finds_users_whatever_the_doubts(read):
    sources = as_sources(
        read.inputs({"recommendations": "user,item,rank,model\nu,a,1,x\nu,a,1,y\nv,a,1,y\n"})
    )
    options = InputOptions(where={"recommendations": {"model": "x"}})
    assert sorted(user_ids_in(sources, "recommendations", options)) == ["u", "v"]


@pytest.mark.parametrize("listed", ["0101", "item_101"])
def test_lists_and_holdout_are_cross_checked_with_no_catalogue(read, listed):
    assert (
        read.refusal(recommendations=f"user,item\nu,{listed}\n", holdout="user,item\nu,101\n").code
        == "id_mismatch"
    )


def test_lists_may_miss_every_held_out_item(read):
    report = read.audit(recommendations="user,item\nu,102\n", holdout="user,item\nu,101\n")
    assert report.metric("precision").value == 0 and "no_shared_items" in warnings_of(report)


@pytest.mark.parametrize("how", ["refuse", "intersect"])
def test_no_id_in_common_is_always_refused(read, how):
    error = read.refusal({"on_id_mismatch": how}, ratings="user,item\nu,x\n", recommendations=AB)
    assert error.code == "id_mismatch" and "intersect" not in error.message


def computed(read, folder, options=None, **inputs):
    report = read.audit(options, folder, **inputs)
    return report, list(map(list, pd.read_parquet(folder / outputs.USERS)["items"]))


def test_a_special_token_is_no_item_and_no_user(read, tmp_path):
    report, lists = computed(
        read,
        tmp_path,
        item_embeddings=npy([[9], [3], [2], [1]]),
        item_biases=npy([0, 0, 0, 5]),
        item_ids="[PAD]\na\nb\nc\n",
        user_embeddings=npy([[0], [1]]),
        user_ids="<pad>\nu\n",
        items="item_id\n[PAD]\na\nb\nc\n",
    )
    assert lists == [["c", "a", "b"]] and "special_tokens" in warnings_of(report)
    assert report.metric("coverage").value == 1


@pytest.mark.parametrize(
    ("column", "mask"), [("score", "-inf"), ("score", "-3.4028235e38"), ("score", "-1e9"), ("rank", "-1")]
)
def test_a_masked_item_is_not_listed(read, column, mask):
    report = read.audit(recommendations=f"user,item,{column}\nu,c,4\nu,b,{mask}\n", items="id\na\nb\nc\nd\n")
    assert report.metric("coverage").value == 0.25 and "masked_items" in warnings_of(report)


def test_a_rating_that_may_mean_not_rated_is_refused(read):
    ratings = "user,item,rating\nu,a,-1\nu,b,8\n"
    assert read.refusal(ratings=ratings).code == "ambiguous_null"
    assert cells_of(read({"where": {"ratings": {"rating": [*range(1, 11)]}}}, ratings=ratings)) == {
        ("u", "b"): 8
    }


def test_a_printed_object_is_no_id(read):
    assert "printed object" in read.refusal(ratings='user,item,rating\nu,"Row(id=1)",4\nu,2,3\n').message
    assert "printed object" in read.refusal(recommendations='user,items\nu,"[Row(id=1 2)]"\n').message


VECTORS = "item_id,f0,f1\na,0.1,0.2\nb,0.3,0.4\n"


@pytest.mark.parametrize(
    ("role", "content", "like"),
    [
        ("items", VECTORS, "item_embeddings"),
        ("items", pd.DataFrame({"id": ["a", "b"], "features": [[0.1, 0.2]] * 2}), "item_embeddings"),
        ("items", npy([[0.1, 0.2], [0.3, 0.4]]), "item_embeddings"),
        ("users", "user_id,0,1\nu,0.1,0.2\n", "user_embeddings"),
        ("recommendations", "user_id,f0,f1\nu,0.1,0.2\n", "user_embeddings"),
        ("ratings", "movieId,title,genres\n1,Heat,Action\n", "items"),
        ("ratings", "1::Heat::Action\n", "items"),
        ("holdout", "user_id,age,gender\nu,30,F\n", "users"),
        ("item_embeddings", "user,item,rating\n1,a,4\n2,a,3\n", "ratings"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_in_the_wrong_role_is_called_that(read, role, content, like):
    message = read.refusal(**{"ratings": "user,item\nu,a\n", role: content}).message
    assert f"This looks like {like}" in message and "options.read" not in message


def test_the_file_of_vectors_may_be_the_catalogue_too(read):
    assert read(item_embeddings=VECTORS, items=VECTORS).catalog.all()


@pytest.mark.parametrize("with_users", [True, False])
def test_a_saved_models_bias_column_needs_no_user_vectors(read, with_users):
    random = np.random.default_rng(0)
    users, items = np.c_[random.normal(size=(5, 2)), np.ones(5)], random.normal(size=(30, 3))
    both = saved(np.savez, user_factors=users, item_factors=items, factors=2)
    alone = read.audit(item_embeddings=both if with_users else saved(np.savez, item_factors=items, factors=2))
    right = read.audit(item_embeddings=both, user_embeddings=both).metric("item_accessibility").value
    assert alone.metric("item_accessibility").value == right and "bias_column" in warnings_of(alone)
    assert read.audit(item_embeddings=items).metric("item_accessibility").value != right


def test_a_constant_user_column_is_no_bias_under_cosine(read, tmp_path):
    random = np.random.default_rng(0)
    users, items = np.c_[random.normal(size=(9, 3)), np.ones(9)], random.normal(size=(30, 4))
    _, lists = computed(
        read, tmp_path, {"similarity": "cosine"}, item_embeddings=items, user_embeddings=users
    )
    assert (
        lists == np.argsort(-users @ (items.T / np.linalg.norm(items, axis=1)))[:, :10].astype(str).tolist()
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inputs", "limit"),
    [
        ({"ratings": f"user,item\n{'x' * 1025},a\n"}, "ID"),
        ({"ratings": f"user,item\nu,a\nu,{'x' * 9_000_000}\nv,a\n"}, "ID"),
        ({"recommendations": {"u": ["x" * 1025]}}, "ID"),
        ({"item_embeddings": np.eye(1), "item_ids": ["x" * 1025]}, "ID"),
        ({"recommendations": AB, "users": f"user,g\nu,{'x' * 1025}\n"}, "LABEL"),
        ({"recommendations": AB, "items": f"id,genres\na,{'x' * 1025}\n"}, "LABEL"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_long_ids_and_labels_are_refused_by_the_limits_name(read, inputs, limit):
    message = read.refusal({"group_by": ["g"]}, **inputs).message
    assert f"RECAUDIT_MAX_{limit}_LENGTH" in message and len(message) < 400


def test_inspect_shows_the_layout_and_the_unused_columns(read):
    path = read.source("recommendations", "user_id,book_1,book_2,note\nu,a,b,hi\n").data
    shown = CliRunner().invoke(main, ["inspect", str(path), "--role", "recommendations"]).stdout
    assert 'layout "lists"' in shown and 'unused: "note"' in shown and '"item_id": "b"' in shown


def test_numbered_features_of_several_types_are_no_vectors(read):
    items = "item_id,item_feature_0,item_feature_1\na,0.5,red\nb,-0.2,blue\n"
    assert read(ratings="user,item\nu,a\n", items=items).catalog.all()


def test_a_stray_cell_does_not_hide_a_label(read):
    holdout = "user,item,relevance\nu,a,0\nu,b,1\nu,c,see note\n"
    assert "line 4, column 'relevance'" in read.refusal(recommendations=AB, holdout=holdout).message
