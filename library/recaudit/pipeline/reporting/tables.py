"""Writes an audit's per-item and per-user tables."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from recaudit.data.profiles import Profiles
from recaudit.data.snapshot import Snapshot, Vectors
from recaudit.report import outputs

ROW_GROUP = 65_536


def write_items(
    folder: Path, snapshot: Snapshot, profiles: Profiles | None, exposure: pd.DataFrame, pool: pd.DataFrame
) -> None:
    """A row for each catalogue item."""
    table = pd.DataFrame({"item_id": snapshot.item_ids})
    table["title"] = snapshot.items.get("title", pd.Series(dtype=str))
    if profiles:
        table["popularity"], table["head"] = profiles.popularity, profiles.head
    table = table.join(exposure).join(pool.drop(columns="in_pool", errors="ignore").convert_dtypes())
    table["in_pool"] = table.index.isin(pool.index[pool["in_pool"]] if "in_pool" in pool else pool.index)
    if "blockers" in table:
        # Typed here, since lists that are all empty do not show what they hold.
        blockers = pa.array(table["blockers"], pa.list_(pa.string()), from_pandas=True)
        table["blockers"] = pd.arrays.ArrowExtensionArray(blockers)
    columns = pa.Table.from_pandas(table[snapshot.catalog], preserve_index=False).replace_schema_metadata()
    if snapshot.categories:
        members = snapshot.categories.members[np.flatnonzero(snapshot.catalog)]
        names = pa.array(snapshot.categories.names, pa.string()).take(members.indices)
        columns = columns.append_column("categories", pa.ListArray.from_arrays(members.indptr, names))
    if groups := snapshot.item_groups:
        for key, numbers in groups.by_key().items():
            if key != "category" or not snapshot.categories:
                members = groups.members[np.flatnonzero(snapshot.catalog)][:, numbers[0] : numbers[-1] + 1]
                names = pa.array(groups.labels[numbers[0] : numbers[-1] + 1], pa.string()).take(
                    members.indices
                )
                labels = pa.ListArray.from_arrays(members.indptr, names)
                columns = columns.append_column(outputs.GROUP_PREFIX + key, labels)
    parquet.write_table(columns, folder / outputs.ITEMS, row_group_size=ROW_GROUP)


def write_item_vectors(folder: Path, snapshot: Snapshot, vectors: Vectors) -> None:
    """Without categories, interests come from these, so a later comparison needs them."""
    if not (snapshot.categories or (folder / outputs.PROVER).exists()):
        ids = snapshot.item_ids[vectors.rows].to_numpy(str)
        np.savez(folder / outputs.ITEM_VECTORS, ids=ids, vectors=vectors.values)


@contextmanager
def users_writer(path: Path, schema: pa.Schema) -> Iterator[parquet.ParquetWriter]:
    # Dictionaries and statistics of fractions take most of the time of writing, and save no room.
    repeating = [
        f"{field.name}.list.element" if field.name in outputs.LIST_COLUMNS else field.name
        for field in schema
        if field.name not in ("user_id", outputs.PROFILE_KEY) and not pa.types.is_floating(field.type)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    with parquet.ParquetWriter(
        path, schema, use_dictionary=repeating, write_statistics=["user_id"], store_schema=False
    ) as writer:
        yield writer
        # Readers get the ids as text, however they came to the writer.
        for name in set(outputs.LIST_COLUMNS) & set(schema.names):
            schema = schema.set(
                schema.get_field_index(name), pa.field(name, pa.large_list(pa.large_string()))
            )
        writer.add_key_value_metadata({"ARROW:schema": b64encode(schema.serialize())})
