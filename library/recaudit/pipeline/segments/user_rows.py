"""Joins the segments' per-user tables, and measures all users from the joined one."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from recaudit.core.sums import Sums, add, total
from recaudit.gate.user_table import UserTable
from recaudit.gate.watching import Watch
from recaudit.inputs.columns.log_values import Keys
from recaudit.metrics import summaries
from recaudit.metrics.families.stereotyping import count_mixes
from recaudit.pipeline.segments.inputs import Label
from recaudit.pipeline.segments.members import keys_of
from recaudit.report.outputs import COLUMN_PREFIX, GROUP_PREFIX
from recaudit.stats.groups import Groups

SEVERAL = "(several)"
"""In the per-user table, the label of a user whose lists have different ones."""


def labelled(table: UserTable, column: str, label: Label, watch: Watch | None) -> Iterator[pa.Table]:
    """A segment's rows with its label, and with whether each list holds the watched categories."""
    for batch in table.batches(table.columns, labels_coded=False):
        rows = dict(zip(batch.schema.names, batch.columns, strict=True))
        labels = pa.repeat(pa.scalar(label, pa.large_string()), len(batch))
        rows[GROUP_PREFIX + column] = labels
        if COLUMN_PREFIX + column in rows:
            rows[COLUMN_PREFIX + column] = labels
        if watch:
            rows |= zip((field.name for field in watch.fields), watch.shown(rows["items"]), strict=True)
        yield pa.table(rows)


def joined(parts: Iterable[pa.Table], schema: pa.Schema, repeated: Keys, column: str) -> Iterator[pa.Table]:
    """A row a user. Those in several segments, whose keys are `repeated`, are held until the end."""
    held = []
    for part in parts:
        part = pa.concat_tables([schema.empty_table(), part], promote_options="permissive")
        if len(repeated):
            is_repeated = np.isin(keys_of(pd.Index(part["user_id"].to_pandas())), repeated)
            held.append(part.filter(is_repeated))
            part = part.filter(~is_repeated)
        yield part
    if held:
        yield _averaged(pa.concat_tables(held), column)


def _averaged(rows: pa.Table, column: str) -> pa.Table:
    """As in a log, a user's value is the mean over their lists. The first segment gives the rest."""
    users = pd.factorize(rows["user_id"].to_pandas())[0]
    merged = rows.take(np.unique(users, return_index=True)[1])
    for place, field in enumerate(rows.schema):
        if pa.types.is_floating(field.type):
            means = rows[place].to_pandas().groupby(users).mean()
            merged = merged.set_column(place, field, pa.array(means, field.type))
        elif field.name in (GROUP_PREFIX + column, COLUMN_PREFIX + column):
            merged = merged.set_column(place, field, pa.repeat(pa.scalar(SEVERAL, field.type), len(merged)))
    return merged


def count_everyone(table: UserTable, groupings: list[tuple[str, ...]]) -> Sums:
    """The `sizes`, `columns` and `mixes` of all users, each with the values that their segment gave."""
    labels = {GROUP_PREFIX + key: key for keys in groupings for key in keys}
    values = [field.name for field in table.schema if pa.types.is_floating(field.type)]

    def parts() -> Iterator[tuple[pd.DataFrame, Groups]]:
        for batch in table.batches(["user_id", *labels, *values], labels_coded=False):
            frame: pd.DataFrame = batch.to_pandas(ignore_metadata=True)
            yield frame[values], Groups(frame[list(labels)].rename(columns=labels), groupings)

    def count(frame: pd.DataFrame, groups: Groups) -> Sums:
        sums: Sums = {"sizes": groups.sizes(), "columns": summaries.count_columns(frame, groups.members)}
        if "list_mix" in frame:
            sums["mixes"] = count_mixes(frame["liked_mix"].to_numpy(), frame["list_mix"].to_numpy())
        return sums

    sums = total(count(*part) for part in parts())
    wholes = summaries.wholes_of(sums["columns"])
    spreads = total(summaries.count_influences(frame, groups.members, wholes) for frame, groups in parts())
    return sums | {"columns": add(sums["columns"], spreads)}
