"""Each layout that people have in hand gives the rows that a clean table would."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import io, sparse

from tests.support.reading import cells_of, labels_of, lists_of, npy, saved, vectors_of, warnings_of, workbook


def as_parquet(**columns):
    return saved(lambda file: parquet.write_table(pa.table(columns), file))


def in_formats(text):
    frame = pd.read_csv(pa.BufferReader(text.encode()))
    return [
        text,
        frame,
        saved(frame.to_parquet),
        frame.to_json(orient="records"),
        saved(frame.to_excel, index=False),
    ]


IDS = {"user_ids": "u\nv\n", "item_ids": "a\nb\nc\n"}
NESTED = [
    {"input": {"userId": user}, "output": {"recommendedItems": items, "scores": [0.9, 0.8]}, "error": None}
    for user, items in (("u", ["1", "2"]), ("v", ["3", "4"]))
]


def two_lists(form):
    return "user_id,recommendations\n" + f'u,"{form.format(1, 2)}"\nv,"{form.format(3, 4)}"\n'


@pytest.mark.parametrize(
    "lists",
    [
        "user_id,recommendation\nu,1 2\nv,3 4\n",
        "user_id,item_id\nu,1 2\nv,3 4\n",
        "u\t1 2\nv\t3 4\n",
        "user_id,book_1,book_2\nu,1,2\nv,3,4\n",
        "user_id,sku 1,score 1,sku 2,score 2\nu,1,0.9,2,0.8\nv,3,0.9,4,0.8\n",
        "user_id,0,1\nu,1,2\nv,3,4\n",
        "user_id,recommendation,rank\nu,2,2\nu,1,1\nv,3,1\nv,4,2\n",
        'user_id,items,scores\nu,"[2, 1]","[0.1, 0.9]"\nv,"[3, 4]","[0.9, 0.1]"\n',
        "u 1 2 -1\nv 3 4\n",
        "u Q0 1 1 0.9 bm25\nu Q0 2 2 0.8 bm25\nv Q0 3 1 0.9 bm25\nv Q0 4 2 0.8 bm25\n",
        *map(
            two_lists,
            [
                "[({}, 0.9), ({}, 0.8)]",
                "[(0.9, '{}'), (0.8, '{}')]",
                "[(np.int64({}), np.float32(0.9)), (np.int64({}), np.float32(0.8))]",
                "[Row(movieId={}, rating=4.5), Row(movieId={}, rating=4.0)]",
                "[{{'item': {}, 'score': 0.9}}, {{'item': {}, 'score': 0.8}}]",
                "[{{{}, 4.5}}, {{{}, 4.0}}]",
                "{{{1}: 0.8, {0}: 0.9}}",
                "{}:0.9 {}:0.8",
                "tensor([{}, {}])",
                "[tensor({}), tensor({})]",
                "array([{}, {}], dtype=int32)",
                "({}, {})",
                "{}|{}|[PAD]",
            ],
        ),
        '{"u": [[1, 0.9], [2, 0.8], [7, -1e9]], "v": [["3", 0.9], ["4", 0.8]]}',
        {"u": [("1", 0.9), ("2", 0.8)], "v": [("3", 0.9), ("4", 0.8)]},
        "\n".join(map(json.dumps, NESTED)),
        saved(pd.DataFrame(NESTED).to_parquet),
        pd.DataFrame([[1, 2], [3, 4]], ["u", "v"]),
    ],
    ids=lambda value: str(value)[:60],
)
def test_every_layout_of_lists(read, lists):
    assert lists_of(read(recommendations=lists)) == {"u": ["1", "2"], "v": ["3", "4"]}


def test_one_nested_record_and_dotted_names(read):
    assert lists_of(read(recommendations=json.dumps(NESTED[0]))) == {"u": ["1", "2"]}
    how = {"read": {"recommendations": {"columns": {"user_id": "q.who", "list": "a.b.what"}}}}
    assert lists_of(read(how, recommendations='{"q": {"who": "u"}, "a": {"b": {"what": [1]}}}')) == {
        "u": ["1"]
    }
    rows = [{"user": {"id": "u"}, "item": {"id": "a", "rating": 1}, "review": {"stars": 4}}]
    assert cells_of(read(ratings=json.dumps(rows))) == {("u", "a"): 4}


@pytest.mark.parametrize("header", ["0,1,2", "x,y,z", "item_0,item_1,item_2"])
def test_a_matrix_of_scores_is_not_a_list(read, header):
    for lists in in_formats(f"user_id,{header}\nu,0.1,0.9,0.5\n"):
        assert lists_of(read(recommendations=lists)) == {"u": [header.split(",")[n] for n in (1, 2, 0)]}


@pytest.mark.parametrize("form", [npy, np.array, list, json.dumps])
def test_a_top_k_array(read, form):
    lists = form([[1, -1], [2, -1]])
    assert lists_of(read(recommendations=lists, **IDS)) == {"u": ["b"], "v": ["c"]}
    assert lists_of(read({"row_number_ids": True}, recommendations=lists)) == {"0": ["1"], "1": ["2"]}


def test_other_arrays_as_lists(read):
    scores = np.array([[0.1, 0.9, 0.5], [0.7, -np.inf, 0.2]])
    assert lists_of(read(recommendations=scores, **IDS)) == {"u": ["b", "c", "a"], "v": ["a", "c"]}
    assert "lists row 3" in read.refusal(recommendations=np.array([[1, 3], [2, 0]]), **IDS).message
    triples = np.array([[0, 7, 1], [1, 8, 1]])
    assert "names" in read.refusal({"row_number_ids": True}, recommendations=triples).message


@pytest.mark.parametrize("role", ["ratings", "holdout"])
@pytest.mark.parametrize(
    "text",
    [
        "0 1 2 3\n1 2 4\n2 1 3\n",
        "0,1,2,3\r\n1,2,4\r\n\r\n2,1,3\r\n",
        "0\t1 2 3\n1\t2 4\n2\t1 3\n",
        "user_id,history\n0,1 2 3\n1,2 4\n2,1 3\n",
        "user_id,item_id\n0,1 2 3\n1,2 4\n2,1 3\n",
        "user_id,item_ids\n0,1|2|3\n1,2|4\n2,1|3\n",
        '{"0": [1, 2, 3], "1": [2, 4, -1], "2": [1, 3, "[PAD]"]}',
    ],
)
def test_a_line_a_user(read, role, text):
    snapshot = read(**{"recommendations": "user,item\n0,1\n", role: text})
    assert sorted(map("".join, cells_of(snapshot, role))) == ["01", "02", "03", "12", "14", "21", "23"]


def test_ids_with_spaces_and_a_cut_table_are_not_lists(read):
    assert list(read(ratings="user,item\nu,Toy Story\nv,Heat 2\n").item_ids) == ["Heat 2", "Toy Story"]
    assert list(read(ratings="user,item\nu,1|2\nu,1|3\n").item_ids) == ["1|2", "1|3"]
    assert read.refusal(ratings="1 2 5\n2 3 4\n3 1\n").code == "ragged_row"


RATED = {("u", "a"): 5, ("u", "c"): 3, ("v", "b"): 4}
DENSE = np.array([[5.0, 0, 3], [0, 4, 0]])


def test_a_matrix_of_ratings(read):
    for ratings in [*in_formats("user_id,a,b,c\nu,5,,3\nv,,4,\n"), "user_id,a,b,c\nu,5,NA,3\nv,NA,4,NA\n"]:
        snapshot = read(ratings=ratings)
        assert cells_of(snapshot) == RATED and snapshot.explicit
    assert cells_of(read(ratings="user_id,a,b,c\nu,0,,3\nv,,4,\n"))["u", "a"] == 0
    for snapshot in (read(ratings=npy(DENSE), **IDS), read(ratings="user_id,a,b,c\nu,5,0,3\nv,0,4,0\n")):
        assert cells_of(snapshot) == RATED and warnings_of(snapshot)["zeros_not_rated"] == 3
    assert cells_of(read(ratings=np.where(DENSE, DENSE, np.nan), **IDS)) == RATED
    assert read.refusal(ratings="user_id,offer,note\nu,12,4\nv,13,0\n").code == "missing_column"


@pytest.mark.parametrize("matrix", [DENSE, sparse.coo_array(DENSE)])
def test_matrix_market(read, matrix):
    assert cells_of(read(ratings=saved(io.mmwrite, matrix), **IDS)) == RATED


def test_pairs_and_objects_carry_ratings(read):
    assert cells_of(read(ratings='{"u": [["a", 5], ["c", 3]], "v": [["b", 4]]}')) == RATED
    assert cells_of(read(ratings="user,items,ratings\nu,a|c,5|3\nv,b,4\n")) == RATED


def test_trec_judgements(read):
    snapshot = read(recommendations="user,items\nu,a|b\n", holdout="u 0 a 1\nu 0 b 0\n")
    assert cells_of(snapshot, "holdout") == {("u", "a"): 1}
    assert cells_of(read(ratings="u 0 5 964982703\nv 0 3 964982704\n")) == {("u", "0"): 5, ("v", "0"): 3}
    assert "never changes" in read.refusal(ratings="u,0,17\nu,0,18\n").message


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("7:\n11,3,2005-09-06\n", "Netflix"),
        ("7:\n11,3\n8:\n12,4\n", "Netflix"),
        ("1\n2,a,4,9\n2,b,3,9\n", "like data"),
    ],
)
def test_a_line_of_data_is_never_skipped_as_a_title(read, text, said):
    assert said in read.refusal(ratings=text).message


@pytest.mark.parametrize(
    "ids",
    ["org_id remap_id\n502 1\n501 0\n", "501 0\n502 1\n", "0\t501\n1\t502\n", "alt,neu\n501,0\n502,1\n"],
)
def test_a_table_of_ids_is_not_one_column(read, ids):
    assert vectors_of(read(item_embeddings=npy([[1], [2]]), item_ids=ids)) == {"501": [1], "502": [2]}


def test_ids_that_hold_a_number_stay_whole(read):
    assert list(read(item_embeddings=npy([[1], [2]]), item_ids="Item 0\nItem 1\n").item_ids) == [
        "Item 0",
        "Item 1",
    ]


LISTED = "user,items\nu,1|2\n"


@pytest.mark.parametrize("prefix", ["", "genre_"])
def test_one_hot_genres(read, prefix):
    for items in in_formats(f"movie_id,title,{prefix}Action,{prefix}Comedy,is_new\n1,A,1,1,0\n2,B,0,1,1\n"):
        snapshot = read(recommendations=LISTED, items=items)
        assert labels_of(snapshot, snapshot.categories) == {"1": ["Action", "Comedy"], "2": ["Comedy"]}


@pytest.mark.parametrize(
    ("genres", "names"),
    [
        (["X;Y", "X;Z", "Z, old"], ["X", "Y", "Z", "Z, old"]),
        (["X; Y", "X; Z", "Z, old"], ["X", "Y", "Z", "Z, old"]),
        (["X,Y", "X,Z", "R;B"], ["R;B", "X", "Y", "Z"]),
        (["[{'id': 1, 'name': 'X'}]", "[]", "[{'id': 2, 'name': 'Y, Z'}]"], ["X", "Y, Z"]),
    ],
)
def test_the_values_choose_the_separator(read, genres, names):
    items = pd.DataFrame({"id": [1, 2, 3], "genres": genres}).to_csv(index=False)
    assert read(recommendations=LISTED, items=items).categories.names == names


def test_csv_as_spark_writes_it(read):
    items = 'id,title\n1,"Say \\"Hi\\", 12\\""\n2,AC\\DC\n3,"a, \\\\"\n'
    assert list(read(recommendations=LISTED, items=items).items["title"]) == [
        'Say "Hi", 12"',
        "AC\\DC",
        "a, \\",
    ]
    assert read(recommendations=LISTED, items='id,title\n1,"C:\\"\n2,x\n').items["title"][0] == "C:\\"


def test_whole_decimals(read):
    ids = pa.array([Decimal(0), Decimal(10)], pa.decimal128(38, 9))
    ratings = as_parquet(user=ids, item=ids, rating=pa.array([Decimal("3.7")] * 2, pa.decimal128(38, 9)))
    assert cells_of(read(ratings=ratings)) == {("0", "0"): 3.7, ("10", "10"): 3.7}
    assert list(read(ratings="user,item\n0E-9,1.000000000\n").user_ids) == ["0"]


@pytest.mark.parametrize("name", ["vector", "tower"])
def test_vectors_as_arrow_tensors(read, name):
    items, users = (
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones(shape)) for shape in ((1, 2), (1, 3, 2))
    )
    snapshot = read(
        item_embeddings=as_parquet(id=["a"], **{name: items}),
        user_embeddings=pa.table({"id": ["u"], name: users}),
    )
    assert vectors_of(snapshot) == {"a": [1, 1]} and vectors_of(snapshot, "user") == {"u": [[1, 1]] * 3}


USERS = "user,item\nu,a\nv,a\nw,a\n"


def test_error_cells_are_the_null_group(read):
    rows = [["user_id", "gender"], ["u", "F"], ["v", "#N/A"], ["w", "#REF!"]]
    for users in (workbook(S=rows), "\n".join(map(",".join, rows))):
        snapshot = read({"group_by": ["gender"]}, recommendations=USERS, users=users)
        assert list(snapshot.users["gender"].isna()) == [False, True, True]
        assert warnings_of(snapshot) == {"error_cells": 2}


def test_formulas_with_no_result_are_refused_where_they_are_used(read):
    users = workbook(S=[["user_id", "age", "band"], *([user, 30, "=B2>20"] for user in "uvw")])
    message = read.refusal({"group_by": ["band"]}, recommendations=USERS, users=users).message
    assert "formula with no stored result" in message and "line 2, column 'band'" in message
    assert list(read({"group_by": ["age"]}, recommendations=USERS, users=users).users["age"]) == ["30"] * 3
    assert (
        "formula"
        in read.refusal(ratings=workbook(S=[["user", "item", "rating"], ["u", "a", "=1+1"]])).message
    )


def test_na_in_a_column_with_bins_is_the_null_group(read):
    options = {"group_by": [{"column": "age", "bins": [0, 30, 99]}]}
    report = read.audit(options, recommendations=USERS, users="user,age\nu,20\nv,NA\nw,NULL\n")
    assert {size.group["age"]: size.size for size in report.groups}[None] == 2
