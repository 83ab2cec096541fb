"""A folder gives the whole of one role's data or a refusal, on disk, in a zip and behind a uri."""

import shutil

import duckdb
import pandas as pd
import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake
from pyarrow import dataset

from recaudit import InputError
from recaudit.inputs.formats.folders import choose_files
from tests.support.reading import cells_of
from tests.support.service import LocalService

RATINGS = "user,item,rating\nu,a,5\nv,b,3\n"
FRAME = pd.DataFrame({"user": ["u", "v"], "item": ["a", "b"], "rating": [5, 3]})
CELLS = {("u", "a"): 5, ("v", "b"): 3}


def folder_of(root, files):
    for name, text in files.items():
        (root / "export" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "export" / name).write_text(text)
    return root / "export"


def forms_of(folder):
    return [folder, folder.parent / shutil.make_archive(folder.parent / "packed", "zip", folder)]


@pytest.mark.parametrize(
    ("files", "roles", "said"),
    [
        ({"ratings.csv": RATINGS}, ["ratings", "recommendations"], "no file for recommendations"),
        ({"ratings.csv": RATINGS}, ["ratings", "holdout"], "no file for holdout"),
        (
            {"ratings.csv": RATINGS, "recommendations.csv": ""},
            ["recommendations"],
            "recommendations.csv is empty",
        ),
        (
            {"ratings/part-0": RATINGS, "recommendations/_SUCCESS": ""},
            ["recommendations"],
            "for recommendations",
        ),
        (
            {"m/itemFactors/part-0": "id,x\na,1\n"},
            ["item_embeddings", "user_embeddings"],
            "for user_embeddings",
        ),
        (
            {"itemFactors/p": "id,x\na,1\n", "itemFactors/_temporary/0/p": "x"},
            ["item_embeddings"],
            "being written",
        ),
        ({"day=1/part-0": RATINGS, "day=2/_temporary/p": "x"}, ["ratings"], "being written"),
        ({"part-0.csv": RATINGS, "part-1.csv": ""}, ["ratings"], "part-1.csv is empty"),
        ({"part-0.csv": RATINGS, ".hoodie/hoodie.properties": "x"}, ["ratings"], "Hudi"),
        ({"data/0.csv": RATINGS, "metadata/v1.metadata.json": "{}"}, ["ratings"], "Iceberg"),
    ],
)
def test_a_folder_that_is_not_all_there_is_refused(read, tmp_path, files, roles, said):
    for form in forms_of(folder_of(tmp_path, files)):
        assert said in read.refusal(**dict.fromkeys(roles, form)).message


def test_a_test_folders_ratings_may_be_the_holdout(read, tmp_path):
    snapshot = read(ratings="user,item\nu,b\nv,a\n", holdout=folder_of(tmp_path, {"ratings.csv": RATINGS}))
    assert set(cells_of(snapshot, "holdout")) == set(CELLS)


def test_a_pulled_folder_may_have_no_empty_part():
    sizes = {"_SUCCESS": 0, "part-0.csv": 9, "part-1.csv": 0}
    assert choose_files("out", sizes, "ratings", open) == ["part-0.csv"]
    with pytest.raises(InputError, match=r"part-1\.csv is empty"):
        choose_files("out", sizes, "ratings", open, pulled=True)


@pytest.mark.parametrize("partition_by", [None, ["shop"]])
def test_a_delta_table_gives_its_current_rows(read, tmp_path, partition_by):
    folder = tmp_path / "table"
    rows = pd.concat([FRAME, FRAME.assign(user="gone")], ignore_index=True).assign(shop="São Paulo 5%")
    write_deltalake(folder, rows, partition_by=partition_by)
    DeltaTable(folder).delete("\"user\" = 'gone'")
    for form in forms_of(folder):
        assert cells_of(read(ratings=form)) == CELLS
    assert "Delta" in read.refusal(ratings=folder / "**" / "*.parquet").message
    for path in folder.rglob("*.parquet"):
        path.unlink()
    assert "lacks its files" in read.refusal(ratings=folder).message


def test_a_uri_gives_current_rows_and_never_another_roles_file(tmp_path):
    write_deltalake(table := tmp_path / "export" / "ratings", FRAME)
    DeltaTable(table).delete("item = 'b'")
    service, source = (
        LocalService(tmp_path / "data", uri_prefixes=[str(table.parent)]),
        {"uri": str(table.parent)},
    )

    def post(*roles):
        return service.http.post(
            "/v1/snapshots", json={"model": "m", "version": "1", "inputs": dict.fromkeys(roles, source)}
        )

    assert "no file for recommendations" in post("ratings", "recommendations").text
    assert post("ratings").text.count(".parquet") == 1


def test_lazy_tables_and_globs(read, tmp_path):
    for number in range(2):
        FRAME[number : number + 1].to_parquet(tmp_path / f"day-{number}.parquet", index=False)
    pattern = tmp_path / "day-*.parquet"
    queries = [pl.scan_parquet(pattern), duckdb.read_parquet(str(pattern)), dataset.dataset(tmp_path)]
    for ratings in (
        *queries,
        pattern,
        pl.from_pandas(FRAME),
        dataset.dataset(tmp_path).scanner().to_reader(),
    ):
        assert cells_of(read(ratings=ratings)) == CELLS
    assert read.refusal(ratings=tmp_path / "night-*").code == "missing_file"
