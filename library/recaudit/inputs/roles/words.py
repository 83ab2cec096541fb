"""Reads pre-trained word vectors: word2vec's text or binary form, GloVe's text, or a table."""

import re

import numpy as np
import pandas as pd

from recaudit.core.arrays import Floats
from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.data.snapshot import WordVectors
from recaudit.inputs.columns.vector_tables import read_vectors
from recaudit.inputs.formats.files import File
from recaudit.inputs.formats.parts import Part, as_table, parts_of, require_rows
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.text import as_text
from recaudit.inputs.reading import Reading, parsing, quoted

BINARY_START = re.compile(rb"(\d+) (\d+)\n\S+ .{0,4000}?[\x00-\x08\x0e-\x1f]", re.DOTALL)


def read_word_vectors(sources: list[Source], reading: Reading) -> WordVectors:
    parts = [_of_binary(part, reading) or _of_table(part, reading) for part in parts_of(sources, reading)]
    require_rows(reading)
    parts = [(words, values) for words, values in parts if len(words)]
    name = reading.files[0]["name"]
    if len({values.shape[1:] for _, values in parts}) > 1 or parts[0][1].ndim != 2:
        raise InputError("invalid_shape", f"{name}: every word needs one vector, all of one length.")
    words = pd.Index(pd.concat([words for words, _ in parts]), dtype=str)
    with np.errstate(over="ignore"):
        values = np.concatenate([values for _, values in parts], dtype=np.float32)
    if (bad := ~np.isfinite(values).all(axis=1)).any():
        raise InputError("invalid_vector", f"{name} has NaN or infinity for the words {quoted(words[bad])}.")
    keep = ~(words.duplicated() | words.isna())
    reading.drop(
        "duplicate_words",
        (~keep).sum(),
        "Blank words, and all but the first vector of a word, were left out.",
    )
    return WordVectors(words[keep], values if keep.all() else values[keep])


def _of_table(part: Part, reading: Reading) -> tuple[pd.Series, Floats]:
    table = as_table(part, reading)
    word = table.find("word", "id")
    word = table.use("word", 0) if word is None else word
    values = read_vectors(table, word).values
    table.facts["shape"] = list(values.shape)
    return as_text(table.data[word]).to_pandas(), values


def _of_binary(part: Part, reading: Reading) -> tuple[pd.Series, Floats] | None:
    if not isinstance(part, File) or part.format != "text":
        return None
    with part.path.open("rb") as file:
        start = BINARY_START.match(file.read(8192))
    if not start:
        return None
    count, dimensions = int(start[1]), int(start[2])
    check_limit("max_dimensions", dimensions, f"The number of dimensions in {part.name}")
    try:
        from gensim.models import KeyedVectors
    except ImportError:
        raise InputError(
            "missing_extra", f"{part.name} is in word2vec's binary form, which needs recaudit's text extra."
        ) from None
    with parsing(part.name, "binary word2vec"):
        if count * (4 * dimensions + 2) > part.path.stat().st_size:
            raise ValueError(f"it is too small for the {count:,} vectors that its first line promises")
        # Given a descriptor, gensim cannot mistake the name for a URL or an archive.
        with part.path.open("rb") as file:
            loaded = KeyedVectors.load_word2vec_format(file.fileno(), binary=True, unicode_errors="replace")
    reading.files.append(
        {"name": part.name, "format": "word2vec binary", "rows": count, "shape": [count, dimensions]}
    )
    return pd.Series(loaded.index_to_key, dtype=str), loaded.vectors
