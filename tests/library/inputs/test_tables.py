"""Tables in every form read as the clean one does, or are refused with the place and the cause."""

import gzip
import json
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from recaudit.inputs.formats.decoding import SAMPLE_BYTES
from tests.support.reading import cells_of, labels_of, lists_of, saved, warnings_of, workbook, zipped

CLEAN = "user_id,item_id,rating\n1,é1,4.5\n1,b2,3\n2,é1,1\n"
CELLS = {("1", "é1"): 4.5, ("1", "b2"): 3, ("2", "é1"): 1}
FRAME = pd.DataFrame(
    [(int(user), item, value) for (user, item), value in CELLS.items()], columns=CLEAN.split()[0].split(",")
)
GRID = [list(FRAME.columns), *FRAME.to_numpy().tolist()]
BODY = CLEAN.partition("\n")[2]


def parquet(frame):
    return saved(frame.to_parquet)


SAME = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("4.5", '"4,5"'),
    **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in ("\t", "|", " ", "   ", "::", ", ")},
    **{f"line end {end!r}": CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", "\n \n,,\n")},
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "quoted with spaces": FRAME.to_csv(index=False, quoting=2, sep=" "),
    "space before quotes": FRAME.to_csv(index=False, quoting=1).replace(",", ", "),
    "pandas index": FRAME.to_csv(),
    "other names": "Customer ID,movieId,Stars\n" + BODY,
    "RecBole": "user_id:token\titem_id:token\trating:float\n" + BODY.replace(",", "\t"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "Parquet": parquet(FRAME),
    "Parquet with categories and an index": parquet(
        FRAME.astype({"item_id": "category"}).set_index("user_id")
    ),
    "gzipped Parquet": gzip.compress(parquet(FRAME)),
    **{f"JSON {how}": FRAME.to_json(orient=how) for how in ("records", "columns", "split", "index", "table")},
    "JSON columns of lists": json.dumps(FRAME.to_dict("list"), indent=2),
    "JSON Lines": FRAME.to_json(orient="records", lines=True),
    "JSON Lines in UTF-16": FRAME.to_json(orient="records", lines=True, force_ascii=False).encode("utf-16"),
    "xlsx": workbook(Sheet1=GRID),
    "xlsx with notes": workbook(Notes=[["Made on Monday"]], Data=[[], *([None, *row] for row in GRID)]),
    "gzipped xlsx": gzip.compress(workbook(items=[["item_id"], ["x"]], ratings=GRID)),
    "Spark parts": zipped(
        {
            "out/_SUCCESS": "",
            "out/.part-0.csv.gz.crc": b"crc\0\1\2",
            "out/part-0.csv.gz": gzip.compress(FRAME[:1].to_csv(index=False).encode()),
            "out/part-1.csv": FRAME[:0].to_csv(index=False),
            "out/part-2.csv": "",
            "out/part-3.parquet": parquet(FRAME[1:]),
            "__MACOSX/out/._part-1.csv": b"\0\5\x16\7",
        }
    ),
    "partition folders": zipped(
        {f"user_id={user}/part-0": parquet(rows.iloc[:, 1:]) for user, rows in FRAME.groupby("user_id")}
    ),
    "a data set's zip": zipped(
        {"ml/README.txt": "Hello", "ml/movies.csv": "movieId\n1\n", "ml/ratings.csv": CLEAN}
    ),
    "parts with their own column orders": (
        FRAME[:2].to_csv(index=False),
        FRAME.iloc[2:, ::-1].to_csv(index=False),
    ),
    "DataFrame": FRAME.set_index(["user_id", "item_id"]),
    "Arrow": pa.Table.from_pandas(FRAME),
    "dicts": FRAME.to_dict("records"),
}
SAME_WITH_WARNING = {
    "title_rows": ("Ratings by user and item\nUser,alice\n\n" + CLEAN, workbook(S=[["Ratings"], [], *GRID])),
    "assumed_columns": (
        BODY,
        BODY.replace(",", "::").encode("latin-1"),
        BODY.replace(",", " "),
        BODY.replace(",", ";").replace(".", ","),
    ),
    "total_rows": (CLEAN + "Total,,8.5\n,,\n",),
    "repeated_headers": (CLEAN.replace("\n2,", "\n\ufeffuser_id,item_id,rating\n2,"),),
    "comment_lines": (CLEAN + "(3 rows)\n",),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", SAME)
def test_every_form_of_a_table_reads_as_the_clean_one(read, form):
    snapshot = read(ratings=SAME[form])
    assert cells_of(snapshot) == CELLS and snapshot.explicit
    assert not snapshot.warnings


@pytest.mark.parametrize("code", SAME_WITH_WARNING)
def test_what_is_skipped_or_assumed_is_a_warning(read, code):
    for content in SAME_WITH_WARNING[code]:
        snapshot = read(ratings=content)
        assert cells_of(snapshot) == CELLS
        assert list(warnings_of(snapshot)) == [code]


@pytest.mark.parametrize(
    ("content", "how"),
    [
        ("4.5,é1,1\n3,b2,1\n1,é1,2\n", {"names": ["rating", "item_id", "user_id"]}),
        ("who,what,Note\n" + BODY, {"columns": {"user_id": "who", "item_id": "what", "rating": "note"}}),
        ("a,b,c\n" + BODY, {"names": ["user_id", "item_id", "rating"]}),
        (CLEAN, {"names": ["item_id", "user_id", "rating"]}),
        (CLEAN.replace(",", "~|~"), {"separator": "~|~"}),
        (CLEAN.encode("mac-roman"), {"encoding": "mac-roman"}),
        (workbook(old=[GRID[0], [9, "x", 1]], new=GRID), {"select": "new"}),
        (zipped({"train.csv": CLEAN, "test.csv": "user,item,rating\n9,x,1\n"}), {"select": "train.csv"}),
    ],
    ids=["names", "columns", "unknown header", "known header", "separator", "encoding", "sheet", "member"],
)
def test_options_settle_the_rest(read, content, how):
    assert cells_of(read({"read": {"ratings": how}}, ratings=content)) == CELLS


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN + "\n3,b2\n", ["line 6", "2 fields"]),
        (CLEAN.replace("4.5", "4,5"), ["line 2", "4 fields"]),
        ("user,item,rating\n1,2,4,5\n1,3,2,5\n", ["line 2", "4 fields"]),
        ("Title\n\n" + CLEAN + ",,\n\n3,b2,good\n", ["line 9", "'rating'", "'good'"]),
        (CLEAN + "3,b2,\n", ["line 5", "blank"]),
        (CLEAN + "3,b2,NaN\n", ["line 5", "NaN"]),
        (CLEAN + ",b2,4\n", ["line 5", "'user_id'", "blank"]),
        ('user,item,review\n1,a,"Fine\n2,b,Bad\n3,c,Good\n', ["line 2", "quote"]),
        ('user,item,rating,review\n1,a,1,"Two\nlines"\n2,b,x,\n', ["line 4", "'x'"]),
        ('user,item,plays\n1,a,"1,234"\n2,b,5\n', ["line 2", "options.read.ratings.decimal"]),
        ("user;item;plays\n1;a;1.234\n2;b;5\n", ["line 2", "options.read.ratings.decimal"]),
        ("who,what,note\n" + BODY, ["'who'", "options.read.ratings.columns"]),
        ("user,movie_id,book_id\n1,2,3\n", ["'movie_id', 'book_id'", "options.read.ratings.columns"]),
        ("1,2,964982703\n1,3,964982704\n", ["timestamps", "options.read.ratings.names"]),
        ("1,2,3,4,5\n", ["options.read.ratings.names"]),
        ('{"user": 1, "item": 2}\n{"user": 1, "item": 3,}\n', ["line 2", "JSON"]),
        (workbook(old=GRID, new=GRID), ["'old', 'new'", "options.read.ratings.select"]),
        (workbook(S=[*GRID, [], [3, "b2", "x"]]), ["line 6", "'x'"]),
        (workbook(S=[GRID[0], [1, 9007199254740993, 1]]), ["lost digits"]),
        (CLEAN.encode("utf-16-be"), ["options.read.ratings.encoding"]),
        ((CLEAN, "user,item\n1,x\n"), ["parts"]),
        ("user,item,rating\n", ["no rows"]),
        ("\n\n", ["no rows"]),
        ("[]", ["no rows"]),
        ("user\x01item\n1\x012\n", ["options.read.ratings.separator"]),
        ("<!DOCTYPE html>\n<p>Access denied\n", ["HTML"]),
        ("", ["empty"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_refusal_names_the_file_the_place_and_the_cause(read, content, said):
    message = read.refusal(ratings=content).message
    assert all(part in message for part in ["my-ratings", *said]), message


@pytest.mark.parametrize(
    ("number", "decimal"),
    [('"1,234"', "."), ("1.234", ","), ("1\u00a0234", None), ('"1.234,0"', None), ("1.234E3", None)],
)
def test_thousands_marks_are_read(read, number, decimal):
    snapshot = read({"read": {"ratings": {"decimal": decimal}}}, ratings=f"user,item,plays\nu,a,{number}\n")
    assert cells_of(snapshot) == {("u", "a"): 1234}


@pytest.mark.parametrize(
    "name", ["−0.5", "a—b", "€", "€5", "São Paulo", "ß", "½ ☂ №", "ЖЩЯ", "嫉砾", "👩‍🎨", "ÀÉÎÕÜàéîõü"]
)
def test_text_is_decoded_as_it_was_saved(read, name):
    for encoding in ("utf-8", "utf-16", "cp1252"):
        content = f"user,item\nu,{name}\n".encode(encoding, "replace")
        assert list(read(ratings=content).item_ids) == [content.decode(encoding).split(",")[-1].strip()]


def test_a_character_at_the_end_of_the_sample_is_not_cut(read):
    start = '[{"id": "a", "text": "'
    text = "x" * (SAMPLE_BYTES - len(start) - 1) + "é"
    assert read(ratings="user,item\nu,a\n", items=f'{start}{text}"}}]').items["text"][0].endswith("xé")


def test_an_encoding_that_shows_only_megabytes_in_is_refused_by_line(read):
    rows = SAMPLE_BYTES // 100
    text = ("user,item\n" + f"u,{'x' * 98}\n" * rows + "u,café\n").encode("cp1252")
    message = read.refusal(ratings=text).message
    assert f"line {rows + 2}" in message and "options.read.ratings.encoding" in message


def test_a_stray_quote_in_a_tab_separated_dump_swallows_no_rows(read):
    snapshot = read(
        recommendations="user,item\nu,a\n", items='id\ttitle\na\t"Open\nb\tShut\nc\tSo "it" goes\n'
    )
    assert list(snapshot.items["title"]) == ['"Open', "Shut", 'So "it" goes']


@pytest.mark.parametrize(
    ("header", "feedback", "explicit"),
    [
        ("rating", None, True),
        ("count", None, False),
        ("weight", "explicit", True),
        ("rating", "implicit", False),
    ],
)
def test_the_columns_name_decides_the_feedback_unless_an_option_does(read, header, feedback, explicit):
    snapshot = read({"feedback": feedback}, ratings=f"user,item,{header}\nu,a,3\n")
    assert (snapshot.explicit, cells_of(snapshot)) == (explicit, {("u", "a"): 3})


def test_an_unknown_column_that_may_be_the_rating_is_a_warning(read):
    snapshot = read(ratings="user,item,Bewertung,timestamp\nu,a,3,1\n")
    assert not snapshot.explicit and "'Bewertung'" in snapshot.warnings[0].message


@pytest.mark.parametrize("role", ["ratings", "holdout"])
def test_a_count_of_zero_is_no_interaction(read, role):
    snapshot = read(**{"recommendations": "user,items\nu,a|b\n", role: "user,item,clicked\nu,a,1\nu,b,0\n"})
    assert cells_of(snapshot, role) == {("u", "a"): 1} and warnings_of(snapshot)["zero_weights"] == 1


def test_typed_uuids_are_the_ids_that_text_gives(read):
    user = uuid.UUID(int=5)
    assert list(
        read(ratings=pa.table({"user": pa.array([user.bytes], pa.uuid()), "item": [1]})).user_ids
    ) == [str(user)]


def test_a_rating_of_zero_is_a_rating(read):
    assert cells_of(read(ratings="user,item,rating\nu,a,0\n")) == {("u", "a"): 0}


def test_a_float32_rating_keeps_its_decimal_value(read):
    assert cells_of(read(ratings=pd.DataFrame({"user": [1], "item": [2], "rating": np.float32(3.7)}))) == {
        ("1", "2"): 3.7
    }


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_ratings_come_as_a_sparse_matrix(read, kind):
    matrix = kind(np.array([[4.5, 3, 0], [1, 0, 0]]))
    ids = {"user_ids": "1\n2\n", "item_ids": "é1\nb2\nunrated\n"}
    for ratings in (matrix, saved(sparse.save_npz, matrix)):
        assert cells_of(read({"feedback": "explicit"}, ratings=ratings, **ids)) == CELLS
    assert "Transpose" in read.refusal(ratings=matrix.T, **ids).message
    assert read.refusal(ratings=matrix, items="item_id\n1\n2\n").code == "missing_ids"
    assert read.refusal(ratings=matrix, item_embeddings=np.ones((4, 2))).code == "id_count"
    assert cells_of(read(ratings=matrix, item_embeddings=np.ones((3, 2))))["0", "1"] == 3


def test_a_folder_of_parts_is_read_where_it_lies(read, tmp_path):
    FRAME.to_parquet(tmp_path, partition_cols=["user_id"])
    (tmp_path / "_SUCCESS").touch()
    assert cells_of(read(ratings=tmp_path)) == CELLS


SPARK_LISTS = [{"user": "u", "recommendations": [{"item": 30, "rating": 2.0}, {"item": 4, "rating": 1.0}]}]


@pytest.mark.parametrize(
    "lists",
    [
        "user,item,rank\nu,4,10\nu,30,9\n",
        "user,item,rank\nu,4,1\nu,30,0\nu,,\n",
        "user,item,score\nu,4,-10\nu,30,-9\nu,-1,-inf\n",
        "user,item,rating\nu,4,1\nu,30,2\n",
        "user,item,score,rank\nu,4,9,2\nu,30,1,1\n",
        *(
            f'user,items\nu,"{text}"\n'
            for text in ("30|4", "30,4", "30 4", "[30, 4]", "[30  4]", "{30,4}", "['30', '4']", "['30' '4']")
        ),
        'user,item_id\nu,"[np.int64(30), np.int64(4)]"\n',
        "customer_id,prediction\nu,30 4\n",
        "user,item_10,item_9,item_11\nu,4,30,\n",
        "u\t30,4\n",
        '{"u": [30, "4"]}',
        '{"u": {"4": 0.5, "30": 0.9}}',
        '{"u": [{"item": 4, "rank": 2}, {"item": "30", "rank": 1}]}',
        {"u": np.array([30, 4])},
        parquet(pd.DataFrame({"user_id": ["u"], "item_id": [[30, 4]], "score": [[2.0, 1.0]]})),
        parquet(pd.DataFrame(SPARK_LISTS)),
        json.dumps(SPARK_LISTS[0]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_lists_come_as_ranked_rows_or_a_row_a_user(read, lists):
    assert lists_of(read(recommendations=lists)) == {"u": ["30", "4"]}


@pytest.mark.parametrize(
    ("lists", "said"),
    [
        ("user,item\nu,a\nu,b\n", "no rank or score"),
        ("u,a,1\nu,b,2\n", "names"),
        (np.array([[1, 2], [3, 4]]), "names"),
        ("user,items\nu,a|b\nu,c\n", "several lists"),
        ("user,items\nu,[1 2 3 ... 8 9]\n", "in full"),
        ('user,items\nu,"[(1, 0.5, 7), (2, 0.4, 8)]"\n', "pairs"),
        ("user,film_ref,score\nu,a,0.5\n", "item_id"),
        ("user,item,score\nu,a,nan\n", "line 2"),
    ],
)
def test_lists_whose_order_or_content_is_unclear_are_refused(read, lists, said):
    assert said in read.refusal(recommendations=lists).message


def test_a_user_with_an_empty_list_is_counted(read):
    assert lists_of(read(recommendations='{"u": ["a"], "v": []}')) == {"u": ["a"], "v": []}


LISTED = "user,items\nu,1|2\n"


@pytest.mark.parametrize(
    "items",
    [
        "movieId,genres\n1,Film Noir|Drama\n2,(no genres listed)\n",
        'id,categories\n1,"Film Noir, Drama"\n2,\n',
        "id,categories\n1,\"['Drama', 'Film Noir']\"\n2,[]\n",
        "id,category\n1,Drama\n2,\n1,Film Noir\n",
        '[{"id": 1, "genres": ["Drama", "Film Noir"]}, {"id": 2}]',
        '[{"id": 1, "genres": [{"id": 9, "name": "Drama"}, {"id": 8, "name": "Film Noir"}]}, {"id": 2}]',
        '1::Misérables, Les (1995)::Drama|Film Noir\n2::"Two::\n'.encode("latin-1"),
        ("id,title\n2,Two\n1,One\n", "genres,item_id\nDrama|Film Noir,1\n"),
        ("id,genres\n2,\n", "id,genres\n1,Drama|Film Noir\n"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_categories_come_as_lists_as_text_or_a_row_each(read, items):
    snapshot = read(recommendations=LISTED, items=items)
    assert labels_of(snapshot, snapshot.categories) == {"1": ["Drama", "Film Noir"], "2": []}
    assert snapshot.catalog.all()


@pytest.mark.parametrize(
    ("items", "how"),
    [
        ('id,genres\n1,"Mind, Body|Art"\n2,"Mind, Body"\n', {}),
        ('id,genres\n1,"Mind, Body"\n1,Art\n2,"Mind, Body"\n', {}),
        ('id,genres\n1,"Mind, Body > Art"\n2,"Mind, Body"\n', {"list_separator": ">"}),
    ],
)
def test_a_comma_may_be_part_of_a_category(read, items, how):
    assert read({"read": {"items": how}}, recommendations=LISTED, items=items).categories.names == [
        "Art",
        "Mind, Body",
    ]


def test_recbole_items_and_users_are_read(read):
    snapshot = read(
        {"group_by": ["gender"]},
        recommendations=LISTED,
        items="item_id:token\tmovie_title:token_seq\tclass:token_seq\n"
        "1\tToy Story\tAnimation Children's\n2\tHeat\tAction\n",
        users="user_id:token\tgender:token\nu\tF\n",
    )
    assert snapshot.categories.names == ["Action", "Animation", "Children's"]
    assert (snapshot.items["title"][0], snapshot.users["gender"][0]) == ("Toy Story", "F")


def test_movielens_users_have_their_known_columns(read):
    users = read(recommendations="user,item\n1,a\n", users="1::F::25::10::04806\n").users
    assert users.to_dict("records") == [{"gender": "F", "age": "25", "occupation": "10", "zip": "04806"}]


def test_a_known_name_among_the_values_is_no_header(read):
    options = {"read": {"users": {"names": ["user_id", "age", "job"]}}}
    snapshot = read(
        options, recommendations="user,item\n1,a\n2,a\n", users="1|24|artist\n2|53|customer\n3|1|user\n"
    )
    assert list(snapshot.users["job"]) == ["artist", "customer"]


def test_labels_are_spelled_alike_in_every_format(read):
    users = pd.DataFrame(
        {"user_id": ["u", "v"], "age": [25, None], "paid": [True, False], "country": ["NA", "DE"]}
    )
    for content in (
        users,
        users.to_csv(index=False),
        users.to_json(orient="records"),
        saved(users.to_excel, index=False),
    ):
        first = read(recommendations="user,item\nu,a\nv,a\n", users=content).users.iloc[0]
        assert first.to_dict() == {"age": "25", "paid": "true", "country": "NA"}


def test_conflicting_labels_are_refused_when_a_group_depends_on_them(read):
    inputs = {"recommendations": LISTED, "users": "user_id,gender\nu,F\nu,M\n"}
    assert "'F' and 'M'" in read.refusal({"group_by": ["Gender"]}, **inputs).message
    assert warnings_of(read(**inputs)) == {"conflicting_values": 1}


def test_an_id_column_outranks_the_id_of_something_else(read):
    snapshot = read(recommendations=LISTED, items="artist_id,id,title\n2,1,One\n1,2,Two\n")
    assert list(snapshot.items["title"]) == ["One", "Two"]


def test_joined_tables_may_name_their_ids_differently(read):
    options = {"read": {"items": {"columns": {"item_id": "code"}}}}
    snapshot = read(
        options, recommendations=LISTED, items=("code,title\n1,A\n2,B\n", 'item_id,genres\n1,x|y\n2,"y,z"\n')
    )
    assert labels_of(snapshot, snapshot.categories) == {"1": ["x", "y"], "2": ["y", "z"]}


def test_labels_typed_in_different_ways_take_the_commonest_spelling(read):
    snapshot = read(
        {"group_by": ["gender"]},
        recommendations="user,item\nu,1\nv,2\nw,3\n",
        users="user,gender\nu,FEMALE\nv,female\nw,female\n",
        items="id,genres\n1,Film noir\n2,Film noir|FILM\u00a0NOIR.\n3,Drama\n",
    )
    assert set(snapshot.users["gender"]) == {"female"} and snapshot.categories.names == ["Drama", "Film noir"]
    assert [warning.code for warning in snapshot.warnings] == ["merged_labels"] * 2


def test_a_column_to_be_binned_is_read_as_numbers(read):
    options = {"group_by": [{"column": "age", "bins": [0, 30, 99]}]}
    assert read(options, recommendations=LISTED, users="user;Age\nu;28,5\n").users["age"][0] == "28.5"
    assert "line 2" in read.refusal(options, recommendations=LISTED, users="user,age\nu,old\n").message


def test_a_known_word_in_a_title_or_a_note_is_no_header(read):
    snapshot = read(
        recommendations=LISTED,
        items="1::The Book Thief::Drama\n2::Love, Movie, The::Drama\n",
        users="User,alice,\nuser_id,gender,age\nu,F,30\n",
    )
    assert list(snapshot.items["title"]) == ["The Book Thief", "Love, Movie, The"]
    assert list(snapshot.users["gender"]) == ["F"]


def test_ids_that_name_no_array_are_a_warning(read):
    assert warnings_of(read(recommendations=LISTED, item_ids="1\n2\n3\n")) == {"unused_ids": 1}


def test_ineligible_items_leave_the_catalogue(read):
    snapshot = read(recommendations=LISTED, items="id,eligible\n1,TRUE\n2,0.0\n3,\n4,no\n")
    assert list(snapshot.item_ids[snapshot.catalog]) == ["1", "3"]
    assert "'maybe'" in read.refusal(recommendations=LISTED, items="id,eligible\n1,maybe\n").message


def test_tags_text_and_attributes_reach_the_snapshot(read):
    snapshot = read(
        {"item_attributes": ["language"], "read": {"items": {"columns": {"text": "blurb"}}}},
        recommendations=LISTED,
        items=(
            'id,authors,language,blurb\n1,"A, B",en,Long\n2,B,de,\n',
            'userId,movieId,tag\n7,1,Fun\n8,1,fun\n8,1,"so, so"\n',
        ),
    )
    assert {kind: labels_of(snapshot, sets) for kind, sets in snapshot.attributes.items()} == {
        "authors": {"1": ["A", "B"], "2": ["B"]},
        "language": {"1": ["en"], "2": ["de"]},
        "tags": {"1": ["fun", "so, so"], "2": []},
    }
    assert snapshot.items["text"][0] == "Long"


@pytest.mark.parametrize(
    ("name", "tables", "sizes", "attribute"),
    [
        ("ml-latest-small", ["movies.csv", "tags.csv"], (610, 9742, 100_836), "tags"),
        ("goodbooks", ["books.csv", "genres.csv"], (2672, 10_000, 298_176), "authors"),
    ],
)
def test_real_data_sets_read_as_they_are(read, real_data, name, tables, sizes, attribute):
    snapshot = read(
        ratings=real_data / name / "ratings.csv", items=[real_data / name / table for table in tables]
    )
    assert (len(snapshot.user_ids), snapshot.catalog.sum(), snapshot.ratings.nnz) == sizes
    assert list(snapshot.attributes) == [attribute] and snapshot.categories
    assert set(warnings_of(snapshot)) <= {"merged_labels"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_control_characters_between_fields_do_not_hide_the_encoding(read, encoding):
    content = "user\x01item\nu\x01São Paulo\n".encode(encoding)
    assert list(read({"read": {"ratings": {"separator": "\x01"}}}, ratings=content).item_ids) == ["São Paulo"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_byte_order_mark_is_dropped_when_the_options_name_the_encoding(read, encoding):
    content = '\ufeff[{"user": "u", "item": "é"}]'.encode(encoding)
    assert list(read({"read": {"ratings": {"encoding": encoding}}}, ratings=content).item_ids) == ["é"]
