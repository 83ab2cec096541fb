"""Writes a trained model's vectors, in a form that can be uploaded again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from recaudit.core.arrays import Floats
from recaudit.data.snapshot import Snapshot
from recaudit.report import outputs
from recaudit.scoring.vector_model import VectorModel, without_biases

ROW_GROUP = 16_384


def write_embeddings(folder: Path, snapshot: Snapshot, model: VectorModel, with_users: bool) -> None:
    """A user with several vectors has a row for each."""
    assert model.users is not None
    users, items = without_biases(model)
    _write(folder / outputs.ITEM_EMBEDDINGS, "item_id", snapshot.item_ids[model.items.rows], items)
    if with_users:
        ids = snapshot.user_ids[model.users.rows].repeat(users.shape[1])
        _write(folder / outputs.USER_EMBEDDINGS, "user_id", ids, users.reshape(len(ids), -1))


def _write(path: Path, id_column: str, ids: pd.Index, values: Floats) -> None:
    vectors = pa.LargeListArray.from_arrays(np.arange(len(ids) + 1) * values.shape[1], values.ravel())
    table = pa.table({id_column: pa.array(ids.to_numpy(object), pa.large_string()), "vector": vectors})
    parquet.write_table(table, path, row_group_size=ROW_GROUP, use_dictionary=False)
