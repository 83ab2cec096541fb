"""Logs whose columns could be taken for something else."""

import pandas as pd
import pytest

from recaudit import InputError, audit

ROWS = "user_id,request_id,item_id"


@pytest.fixture
def audited(tmp_path):
    def run(text, **options):
        (path := tmp_path / "log.csv").write_text(text.replace(" / ", "\n"))
        return audit(impressions=path, options=options)

    return run


def test_a_history_is_not_what_was_served(audited):
    text = "impression_id,user_id,history,slate_ids / 1,u,a b,c d e / 2,v,a,c f"
    with pytest.raises(InputError, match="no item_id column"):
        audited(text)
    report = audited(text, read={"impressions": {"columns": {"list": "slate_ids"}}})
    assert (report.data["lists"], report.data["impressions"]) == (2, 5)


def test_vectors_are_no_log(audited):
    with pytest.raises(InputError, match="looks like item_embeddings"):
        audited("item_id,f0,f1 / a,0.1,0.2 / b,0.3,-0.1")


@pytest.mark.parametrize(
    ("text", "options", "code", "named"),
    [
        (f"{ROWS},score / u,1,a,4.1 / u,1,b,-inf", {}, "unused_order", "score"),
        (f"{ROWS},model / u,1,a,als / u,2,b,bpr", {}, "mixed_rows", "model"),
        (f"{ROWS},market / u,1,a,#N/A / v,2,b,SE", {"group_by": ["market"]}, "error_cells", "market"),
    ],
)
def test_a_column_that_could_change_the_meaning_is_named(audited, text, options, code, named):
    assert any(each.code == code and named in each.message for each in audited(text, **options).warnings)


def test_where_leaves_out_what_was_not_shown(audited):
    with pytest.raises(InputError, match='"shown": "1"'):
        audited(f"{ROWS},shown / u,1,a,1 / u,1,b,0")
    report = audited(f"{ROWS},shown / u,1,a,1 / u,1,b,0", where={"impressions": {"shown": 1}})
    assert report.data["impressions"] == 1
    assert "mixed_rows" not in {each.code for each in report.warnings}


@pytest.mark.parametrize(
    "text",
    [
        f"{ROWS} / u,1,a / u,1,[PAD] / v,2,b",
        f"{ROWS} / u,1,5 / u,1,-1 / v,2,6",
        'user_id,list / u,"[Row(movieId=1, rating=4.5), Row(movieId=2, rating=3.5)]"',
        'user_id,list / u,"[(1, 0.9), (2, 0.8)]"',
        f"{ROWS} / u,1,1 2",
    ],
)
def test_padding_and_printed_lists_give_their_items(audited, text):
    data = audited(text).data
    assert data["items"] == data["impressions"] == 2


def test_ids_keep_their_numbers_when_a_later_part_has_text(tmp_path):
    for name, rows in (("a", "1,1,9 / 1,1,3"), ("b", "2,2,3 / 2,2,1"), ("c", "x,3,9 / x,3,y / 1,4,9")):
        (tmp_path / f"{name}.csv").write_text(f"{ROWS} / {rows}".replace(" / ", "\n"))
    report = audit(impressions=sorted(tmp_path.glob("*.csv")), output_dir=tmp_path / "out")
    assert [report.data[count] for count in ("users", "items", "lists")] == [3, 4, 4]
    shown = pd.read_parquet(tmp_path / "out/items.parquet").set_index("item_id")["list_count"]
    assert shown.to_dict() == {"1": 1, "3": 2, "9": 3, "y": 1}
