"""Builds an audit's per-item and per-user tables."""

from base64 import b64encode
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from recaudit.core.arrays import Ints, row_sizes
from recaudit.data.lists import flattened
from recaudit.metrics.audience import Audience
from recaudit.report import outputs
from recaudit.report.outputs import COLUMN_PREFIX, GROUP_PREFIX

ROW_GROUP = 65_536
# Programs may read a CSV by position, so these keep their order whatever the registry's.
LEADING_COLUMNS = ("gap_profile", "gap_recommended", "long_tail_share", "novelty", "liked_mix", "list_mix")
TRAILING_COLUMNS = (
    "served_share",
    "seen_share",
    "served_interests",
    "interests",
    "served_interest_pairs",
    "interest_pairs",
)


def write_items(folder: Path, audience: Audience, exposure: pd.DataFrame, pool: pd.DataFrame) -> None:
    """A row for each catalogue item."""
    snapshot, profiles = audience.snapshot, audience.profiles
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
    parquet.write_table(columns, folder / outputs.ITEMS, row_group_size=ROW_GROUP)


def users_table(audience: Audience, lists: Ints | None, values: pd.DataFrame) -> pa.Table:
    """A row for each of the audience's users, who may be any part of an audit's.

    It holds their list, values, a `group:KEY` column for each group key, and a `column:NAME` for each column
    of the `users` input.
    """
    snapshot = audience.snapshot
    frame = pd.DataFrame({"user_id": snapshot.user_ids})
    if audience.profiles:
        frame["profile_size"] = row_sizes(audience.profiles.rated)
    leading = [column for column in LEADING_COLUMNS if column in values]
    trailing = [column for column in TRAILING_COLUMNS if column in values]
    frame = frame.join(values[[*leading, *values.columns.drop(leading + trailing)]]).join(
        audience.groups.labels.add_prefix(GROUP_PREFIX)
    )
    if audience.groups.sample_order is not None:
        frame["sample_order"] = audience.groups.sample_order
    table = pa.Table.from_pandas(frame.join(values[trailing]), preserve_index=False)
    for name, column in snapshot.users.items():
        table = table.append_column(f"{COLUMN_PREFIX}{name}", pa.array(column).cast(pa.large_string()))
    if lists is not None:
        table = table.add_column(1, "items", _coded(lists, snapshot.item_ids))
    return table


def _coded(lists: Ints, item_ids: pd.Index) -> pa.Array:
    """Parquet stores ids by a dictionary too, so it is spared making one."""
    starts, items = flattened(lists)
    is_listed = np.zeros(len(item_ids), bool)
    is_listed[items] = True
    codes = (np.cumsum(is_listed, dtype=np.int32) - 1).take(items)
    names = pa.chunked_array(pa.array(item_ids[is_listed], pa.large_string())).combine_chunks()
    return pa.LargeListArray.from_arrays(starts, pa.DictionaryArray.from_arrays(codes, names, safe=False))


def write_user_parts(path: Path, tables: Iterable[pa.Table | None]) -> None:
    parts = (table for table in tables if table is not None)
    if (first := next(parts, None)) is None:
        return
    # Dictionaries and statistics of fractions take most of the time of writing, and save no room.
    repeating = [
        "items.list.element" if field.name == "items" else field.name
        for field in first.schema
        if field.name != "user_id" and not pa.types.is_floating(field.type)
    ]
    schema = first.schema
    with parquet.ParquetWriter(
        path, schema, use_dictionary=repeating, write_statistics=["user_id"], store_schema=False
    ) as writer:
        for table in chain([first], parts):
            writer.write_table(table, ROW_GROUP)
        # Readers get the ids as text, however they came to the writer.
        if (place := schema.get_field_index("items")) >= 0:
            schema = schema.set(place, pa.field("items", pa.large_list(pa.large_string())))
        writer.add_key_value_metadata(
            {"ARROW:schema": b64encode(schema.serialize())} | (schema.metadata or {})
        )
