"""The report depends on what the files say, not on how. Damaged files give named errors."""

import gzip
import json
import random as plain_random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import csv as arrow_csv
from safetensors.numpy import save as safetensors_bytes
from scipy import sparse

from recaudit import InputError
from recaudit.inputs.columns.blocks import ROWS_AT_ONCE
from tests.support.reading import cells_of, npy, saved, workbook, zipped
from tests.support.samples import interactions, small_snapshot

OPTIONS = {"k": 3, "group_by": ["gender"], "min_group_size": 2, "accessibility": {"items": 8}}


def in_parts(frame):
    half = len(frame) // 2
    return zipped(
        {"_SUCCESS": "", "part-0": saved(frame[:half].to_parquet), "part-1": FORMATS["csv"](frame[half:])}
    )


FORMATS = {
    "csv": lambda frame: frame.to_csv(index=False).encode(),
    "european csv": lambda frame: frame.to_csv(
        index=False, sep=";", decimal=",", lineterminator="\r\n"
    ).encode("cp1252"),
    "unicode text": lambda frame: frame.to_csv(index=False, sep="\t").encode("utf-16"),
    "gzip": lambda frame: gzip.compress(FORMATS["csv"](frame), mtime=0),
    "parquet": lambda frame: saved(frame.to_parquet, index=False),
    "json": lambda frame: json.dumps(frame.to_dict("records")).encode(),
    "jsonl": lambda frame: "\n".join(map(json.dumps, frame.to_dict("records"))).encode(),
    "xlsx": lambda frame: workbook(Sheet=[list(frame), *frame.to_numpy(object).tolist()]),
    "zip": in_parts,
    "memory": lambda frame: frame,
}


@pytest.fixture(scope="module")
def frames():
    """Every role, with repeated ratings and tied scores, which is where the order of rows could matter."""
    random = np.random.default_rng(0)
    frames = {role: frame.round(6) for role, frame in small_snapshot(users=24, items=12).items()}
    ratings = pd.concat([frames["ratings"], *(frames["ratings"][:20].assign(rating=r) for r in (0.1, 0.7))])
    frames["ratings"] = ratings.assign(timestamp=random.integers(2, size=len(ratings)))
    frames["items"]["title"] += " é"
    frames["item_biases"] = frames["items"][["item_id"]].assign(bias=random.normal(size=12).round(3))
    lists = interactions([random.choice(frames["items"]["item_id"], 5) for _ in range(24)])
    frames["recommendations"] = lists.drop(columns="rank").assign(
        score=random.integers(4, size=len(lists)) / 2
    )
    frames["holdout"] = lists.sample(30, random_state=0).drop(columns="rank")
    return frames


def findings_of(report):
    return report.model_dump(exclude={"provenance"})


@pytest.fixture(scope="module", params=["uploaded lists", "computed lists"])
def clean(request, read, frames):
    inputs = {
        role: frame for role, frame in frames.items() if role != "recommendations" or "up" in request.param
    }
    return inputs, findings_of(read.audit(OPTIONS, **inputs))


@pytest.mark.slow
@settings(max_examples=10)
@given(seed=st.integers(0, 2**32 - 1))
def test_row_order_column_order_and_format_leave_the_report_unchanged(read, clean, seed):
    inputs, expected = clean
    random = np.random.default_rng(seed)
    changed = {
        role: FORMATS[random.choice(list(FORMATS))](
            frame.sample(frac=1, random_state=random)[random.permutation(frame.columns)]
        )
        for role, frame in inputs.items()
    }
    assert findings_of(read.audit(OPTIONS, **changed)) == expected


IDS = st.sampled_from(["0", "1", "7", "07", "10", "a", "NB", "é", "a b", 'x"y', "p,q", "4294967297"])


@given(
    rows=st.lists(st.tuples(IDS, IDS, st.integers(0, 10), st.integers(0, 3)), min_size=1, max_size=40),
    form=st.sampled_from(sorted(set(FORMATS) - {"zip"})),
)
def test_ratings_equal_a_plain_merge_of_their_rows(read, rows, form):
    frame = pd.DataFrame(rows, columns=["user", "item", "rating", "timestamp"])
    latest = frame[frame["timestamp"] == frame.groupby(["user", "item"])["timestamp"].transform("max")]
    expected = latest.groupby(["user", "item"])["rating"].mean().to_dict()
    snapshot = read(ratings=FORMATS[form](frame))
    assert cells_of(snapshot) == pytest.approx(expected)
    assert snapshot.reading["ratings"]["rows_kept"] == len(expected)


@pytest.mark.slow
def test_a_file_of_several_blocks_equals_a_plain_merge_of_its_rows(read):
    columns = np.random.default_rng(0).integers([3000, 1000, 6, 4], size=(2 * ROWS_AT_ONCE + 5, 4))
    frame = pd.DataFrame(columns, columns=["user", "item", "rating", "timestamp"])
    text = saved(lambda file: arrow_csv.write_csv(pa.table(frame), file))
    snapshot = read(ratings=text + b",,,\n007,1,5,0\n")
    latest = frame[frame["timestamp"] == frame.groupby(["user", "item"])["timestamp"].transform("max")]
    expected = latest.groupby(["user", "item"])["rating"].mean()
    cells = snapshot.ratings.tocoo()
    users = snapshot.user_ids.where(snapshot.user_ids != "007", "3000").astype(int)
    found = pd.Series(cells.data, [users[cells.row], snapshot.item_ids.astype(int)[cells.col]]).sort_index()
    assert found.index[:-1].equals(expected.index) and np.array_equal(found, [*expected, 5])


def damaged(content, random):
    place = random.randrange(len(content))
    match random.randrange(4):
        case 0:
            return content[:place]
        case 1:
            return content[:place] + content[place + random.randint(1, 40) :]
        case 2:
            return content[:place] + random.randbytes(random.randint(1, 8)) + content[place:]
    changed = bytearray(content)
    for _ in range(random.randint(1, 4)):
        changed[random.randrange(len(content))] ^= 1 << random.randrange(8)
    return bytes(changed)


def samples(frames):
    """Each role's file in each format, with the least that it needs beside it."""
    vectors = frames["item_embeddings"].iloc[:, 1:].to_numpy().copy()
    beside = {"item_embeddings": frames["item_embeddings"]}
    for role, frame in frames.items():
        for form in sorted(set(FORMATS) - {"memory"}):
            yield role, FORMATS[form](frame[:12]), beside
    for content in (
        npy(vectors),
        saved(np.savez, item_factors=vectors),
        safetensors_bytes({"items": vectors}),
        saved(pd.DataFrame({"id": range(12), "features": list(vectors)}).to_parquet),
        b"2 2\na 0.5 1\nb 2 0.25\n",
    ):
        yield "item_embeddings", content, {}
    yield "ratings", saved(sparse.save_npz, sparse.csr_array(vectors), compressed=False), {}
    yield "recommendations", b'{"u": ["a", "b"], "v": ["c"]}', {}
    yield "item_ids", b"a\nb\n", {"item_embeddings": np.eye(2)}
    yield "word_vectors", b"2 2\na 0.5 1\nb 2 0.25\n", beside


@pytest.mark.slow
def test_a_truncated_or_corrupted_file_is_read_or_refused_by_name(read, frames):
    random, refusals = plain_random.Random(0), set()
    for role, content, beside in samples(frames):
        for _ in range(5):
            try:
                read(**beside | {role: damaged(content, random)})
            except InputError as error:
                assert role in error.message
                refusals.add(error.code)
    assert {"unreadable_file", "ragged_row", "malformed_json"} <= refusals


@pytest.mark.parametrize("form", ["gzip", "parquet", "json", "xlsx", "zip"])
def test_a_file_cut_short_is_never_read_in_part(read, frames, form):
    content = FORMATS[form](frames["ratings"])
    for share in (0.1, 0.5, 0.99):
        assert "my-ratings" in read.refusal(ratings=content[: int(len(content) * share)]).message
