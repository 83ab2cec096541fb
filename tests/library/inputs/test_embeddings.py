"""Embeddings, their ids and biases, and word vectors in every form."""

import gzip
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save as safetensors_bytes
from scipy import sparse

from tests.support.reading import npy, saved, vectors_of, warnings_of, zipped

VALUES = np.array([[0.5, -1.25, 2], [3, 0.25, -0.5]])
IDS = ["20", "3"]
VECTORS = dict(zip(IDS, VALUES.tolist(), strict=True))
WIDE = pd.DataFrame(VALUES, pd.Index(IDS, name="item_id"), ["f1", "f2", "f10"])
NESTED = pd.DataFrame({"id": [20, 3], "features": list(VALUES.astype(np.float32))})


def bfloat16(values):
    data = (values.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
    header = json.dumps({"w": {"dtype": "BF16", "shape": values.shape, "data_offsets": [0, len(data)]}})
    return len(header).to_bytes(8, "little") + header.encode() + data


WITH_IDS = {
    "a column a dimension": WIDE.to_csv(),
    "columns in another order, beside a title": WIDE[["f10", "f2", "f1"]].assign(title="Up").to_csv(),
    "decimal commas": WIDE.to_csv(sep=";", decimal=","),
    "no header": WIDE.to_csv(header=False),
    "no header, spaces": WIDE.to_csv(header=False, sep=" "),
    "an unnamed index": pd.DataFrame(VALUES, IDS).to_csv(),
    "an unnamed index in memory": pd.DataFrame(VALUES, IDS),
    "an unnamed index in Parquet": saved(WIDE.rename_axis(None).to_parquet),
    "an evenly spaced index in Parquet": saved(
        WIDE.set_index(pd.RangeIndex(20, 0, -17, name="id")).to_parquet
    ),
    "no header, ids saved as floats": saved(np.savetxt, np.column_stack([[20, 3], VALUES])),
    "Spark": saved(NESTED.to_parquet),
    "Spark's ML vectors": saved(
        NESTED.assign(features=[{"type": 1, "values": row} for row in VALUES]).to_parquet
    ),
    "arrays printed into CSV": NESTED.to_csv(index=False),
    "lists printed into CSV": NESTED.assign(features=VALUES.tolist()).to_csv(),
    "JSON Lines": NESTED.to_json(orient="records", lines=True),
    "JSON by id": json.dumps(VECTORS),
    "RecBole": "iid:token\titem_emb:float_seq\n20\t0.5 -1.25 2\n3\t3 0.25 -0.5\n",
    "word2vec": "2 3\n20 0.5 -1.25 2 \n3 3 0.25 -0.5 \n",
    "npz with ids": saved(np.savez, ids=IDS, embeddings=VALUES),
    "parts": (WIDE[:1].to_csv(), saved(NESTED[1:].to_parquet)),
}
WITHOUT_IDS = {
    **{name: npy(VALUES, name) for name in ("float16", "float32", "float64", ">f4")},
    "Fortran order": npy(np.asfortranarray(VALUES)),
    "gzip": gzip.compress(npy(VALUES)),
    "npz": saved(np.savez_compressed, VALUES),
    "safetensors": safetensors_bytes({"item_tower.weight": VALUES, "user_tower.weight": -VALUES}),
    "bfloat16": bfloat16(VALUES),
    "savetxt": saved(np.savetxt, VALUES),
    "pandas": pd.DataFrame(VALUES).to_csv(index=False),
    "pandas with row numbers": pd.DataFrame(VALUES).to_csv(),
    "JSON": json.dumps(VALUES.tolist()),
    "nested lists": VALUES.tolist(),
    "numbered parts": zipped({"v/part-10.npy": npy(VALUES[1:]), "v/part-9.npy": npy(VALUES[:1])}),
}


@pytest.mark.parametrize("form", WITH_IDS)
def test_tables_of_vectors_read_alike(read, form):
    snapshot = read(item_embeddings=WITH_IDS[form])
    assert vectors_of(snapshot) == VECTORS
    assert list(warnings_of(snapshot)) == (["assumed_columns"] if "no header" in form else [])


@pytest.mark.parametrize("form", WITHOUT_IDS)
def test_arrays_take_their_ids_from_a_second_file(read, form):
    assert vectors_of(read(item_embeddings=WITHOUT_IDS[form], item_ids="20\n3\n")) == VECTORS
    assert read.refusal(item_embeddings=WITHOUT_IDS[form], items="id\n0\n1\n").code == "missing_ids"


@pytest.mark.parametrize(
    "ids",
    [
        "\ufeff20 \r\n3\r\n\r\n",
        "item_id\n20\n3",
        "index,movieId\n1,3\n0,20\n",
        ",item_id\n0,20\n1,3\n",
        "[20, 3]",
        '{"3": 1, "20": 0}',
        '{"1": 3, "0": 20}',
        npy([20, 3]),
        npy(IDS),
        npy([20.0, 3.0]),
        ("20\n", "3\n"),
        [20, "3"],
        {3: 1, 20: 0},
        pd.Series([20, 3], [7, 5]),
        pd.Index(IDS),
    ],
    ids=lambda value: str(value)[:30],
)
def test_ids_come_as_lines_a_table_a_mapping_or_an_array(read, ids):
    assert vectors_of(read(item_embeddings=VALUES, item_ids=ids)) == VECTORS


def test_an_id_on_its_own_line_may_hold_separators(read):
    assert list(read(item_embeddings=VALUES, item_ids="Fly, The\nThing, The\n").item_ids) == [
        "Fly, The",
        "Thing, The",
    ]


def test_a_saved_implicit_model_serves_both_roles(read):
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    model = BayesianPersonalizedRanking(factors=2, iterations=1, num_threads=1, random_state=0)
    model.fit(sparse.csr_matrix(np.eye(2, 3, dtype=np.float32)), show_progress=False)
    content = saved(model.save)
    snapshot = read(item_embeddings=content, user_embeddings=content)
    assert np.array_equal(snapshot.item_vectors.values, model.item_factors)
    assert np.array_equal(snapshot.user_vectors.values[:, 0], model.user_factors)


def test_a_zipped_spark_model_serves_both_roles(read):
    users = NESTED.assign(id=[7, 8])
    content = zipped(
        {
            "als/metadata/part-00000": '{"class": "ALSModel", "rank": 3}',
            "als/itemFactors/_SUCCESS": "",
            "als/itemFactors/part-00000.snappy.parquet": saved(NESTED[:1].to_parquet),
            "als/itemFactors/part-00001.snappy.parquet": saved(NESTED[1:].to_parquet),
            "als/userFactors/part-00000.snappy.parquet": saved(users.to_parquet),
        }
    )
    snapshot = read(item_embeddings=content, user_embeddings=content)
    assert vectors_of(snapshot) == VECTORS and list(snapshot.user_ids) == ["7", "8"]


def test_biases_stored_with_the_vectors_are_used_and_a_users_are_not(read):
    arrays = {
        "item_embeddings": VALUES,
        "item_biases": [1.0, 2],
        "user_embeddings": VALUES,
        "user_biases": [5.0, 6],
    }
    content = saved(np.savez, **arrays, item_ids=["b", "a"], user_ids=IDS)
    snapshot = read(item_embeddings=content, user_embeddings=content)
    assert snapshot.item_biases.tolist() == [2, 1] and warnings_of(snapshot) == {"stored_biases": 2}


@pytest.mark.parametrize(
    "biases",
    [
        "1.5\n-2\n",
        "bias\n1.5\n-2\n",
        "3,-2\n20,1.5\n",
        '{"3": -2, "20": 1.5}',
        npy([[1.5], [-2]]),
        [1.5, -2],
        pd.Series({3: -2, 20: 1.5}),
    ],
)
def test_biases_follow_their_ids_or_the_order_of_the_vectors(read, biases):
    assert read(item_embeddings=WIDE, item_biases=biases).item_biases.tolist() == [1.5, -2]


def test_a_matrix_of_whole_numbers_keeps_its_first_column(read):
    no_ids = {"read": {"item_embeddings": {"columns": {"item_id": None}}}}
    for options, content in (({}, "[[1, 0], [0, 1]]"), (no_ids, "1,0\n0,1\n")):
        assert vectors_of(read(options, item_embeddings=content)) == {"0": [1, 0], "1": [0, 1]}


def test_dimensions_with_only_names_are_matched_by_name(read):
    snapshot = read(item_embeddings="id,warm,old\na,1,2\n", user_embeddings="id,old,warm\nu,20,10\n")
    assert vectors_of(snapshot, "user") == {"u": [[10, 20]]}


def test_a_stray_numeric_column_is_never_taken_for_a_dimension(read):
    table = WIDE.assign(year=[1995, 2001])
    assert '{"vector": "f*"}' in read.refusal(item_embeddings=table).message
    chosen = {"read": {"item_embeddings": {"columns": {"vector": "f*"}}}}
    assert vectors_of(read(chosen, item_embeddings=table)) == VECTORS


def test_users_may_have_several_vectors(read):
    rows = "id,x,y\nv,5,6\nu,3,4\nu,1,2\n"
    expected = {"u": [[1, 2], [3, 4]], "v": [[5, 6], [5, 6]]}
    assert "multi_vector" in read.refusal(item_embeddings="id,x,y\na,1,1\n", user_embeddings=rows).message
    for options, inputs in (
        ({"multi_vector": True}, {"user_embeddings": rows}),
        ({}, {"user_embeddings": npy(list(expected.values())), "user_ids": "u\nv\n"}),
        ({}, {"user_embeddings": json.dumps(expected)}),
    ):
        assert vectors_of(read(options, item_embeddings="id,x,y\na,1,1\n", **inputs), "user") == expected


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"item_embeddings": npy([1.0, 2])}, "shape (2,)"),
        ({"item_embeddings": npy(np.ones((2, 2, 2)))}, "shape (2, 2, 2)"),
        ({"item_embeddings": "key,x,y\n10,0.5,1.5\n"}, "no item_id column"),
        ({"item_embeddings": "key,vector\nk,0.5 1\n"}, "no item_id column"),
        ({"item_embeddings": npy([["a"]])}, "not rows of numbers"),
        ({"item_embeddings": npy(VALUES.T), "item_ids": IDS + list("xy")}, "3 rows but item_ids has 4"),
        ({"item_embeddings": VALUES, "user_embeddings": VALUES[:, :2]}, "2 dimensions"),
        ({"item_embeddings": "id,vector\na,1 2\nb,1 2\nc,1\n"}, "line 4"),
        ({"item_embeddings": "id,x,y\na,1,2\nb,1,2\nc,1,two\n"}, "'two'"),
        ({"item_embeddings": "id,x\na,1\na,2\n"}, "different vectors for the ids 'a'"),
        ({"item_embeddings": "3 2\na 1 2\nb 3 4\n"}, "promises 3 vectors"),
        ({"item_embeddings": WIDE, "item_ids": "x\ny\n"}, "ids of its own"),
        ({"item_embeddings": WIDE, "item_biases": "item_id,bias\n20,1\n"}, "no bias for 1"),
        ({"item_embeddings": WIDE, "item_biases": [1.0, 2, 3]}, "3 biases"),
        ({"item_embeddings": saved(np.savez, a=VALUES, b=VALUES)}, "options.read.item_embeddings.select"),
        ({"item_embeddings": saved(np.savez, user_factors=VALUES)}, "'user_factors'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_vectors_are_refused_with_the_cause(read, inputs, said):
    assert said in read.refusal(**inputs).message


PICKLES = {
    **{f"protocol {n}": pickle.dumps(VALUES, n) for n in range(6)},
    "a dict in protocol 0": pickle.dumps({"a": 1}, 0),
    "gzip": gzip.compress(pickle.dumps(VALUES)),
    "zip": zipped({"model.bin": pickle.dumps(VALUES)}),
    "PyTorch": zipped({"model/data.pkl": pickle.dumps({}), "model/data/0": b"\0" * 8}),
    "npy": npy([{"a": 1}], object),
    "npz": saved(np.savez, np.array([{"a": 1}])),
}


@pytest.mark.parametrize("role", ["item_embeddings", "item_ids", "ratings"])
@pytest.mark.parametrize("wrapper", PICKLES)
def test_a_pickle_is_refused_in_any_wrapper_with_what_to_export(read, wrapper, role):
    refusal = read.refusal(**{"item_embeddings": VALUES, role: PICKLES[wrapper]})
    assert refusal.code == "pickle_refused" and "numpy.save" in refusal.message


WORDS = {"user": [0.5, 1.0], '"': [2.0, 0.25], ",": [1.0, -1.0], "7.0": [0.0, 3.5], "Über": [1.5, 1.5]}
GLOVE = "".join(f"{word} {x} {y}\n" for word, (x, y) in WORDS.items())
BINARY = b"5 2\n" + b"".join(f"{word} ".encode() + np.float32(row).tobytes() for word, row in WORDS.items())


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        "5 2\n" + GLOVE,
        gzip.compress(BINARY),
        pd.DataFrame({"word": list(WORDS), "vector": list(WORDS.values())}),
    ],
    ids=["GloVe", "word2vec", "binary", "table"],
)
def test_word_vectors_keep_their_words_as_written(read, content):
    if isinstance(content, bytes):
        pytest.importorskip("gensim")
    words = read(item_embeddings=VALUES, word_vectors=content).word_vectors
    assert dict(zip(words.words, words.values.tolist(), strict=True)) == WORDS
