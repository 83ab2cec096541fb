"""Sets aside what the gate needs to judge each remedy's lists as it would a new version's."""

from collections.abc import Callable, Hashable
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from recaudit.core.arrays import Ints
from recaudit.core.progress import no_tick
from recaudit.data.lists import flattened
from recaudit.metrics.tallies import Measures
from recaudit.pipeline.measure import Measured
from recaudit.pipeline.partitions import Partitions
from recaudit.pipeline.tables import ROW_GROUP
from recaudit.remedies.trials import TrialValues
from recaudit.report import outputs
from recaudit.report.remedies import TradeOff, trial_file
from recaudit.report.schema import Report

Changes = dict[Hashable, tuple[pd.DataFrame, Ints]]


def write_trials(
    folder: Path,
    remedies: TradeOff,
    measures_of: Callable[[Hashable], Measures],
    partitions: Partitions,
    item_ids: pd.Index,
) -> None:
    """A report and a users table for each result. They are working files, and no part of the outputs."""
    keys = [(result["remedy"], result["strength"]) for result in remedies.get("results", [])]
    if not keys:
        return
    for number, key in enumerate(keys):
        (path := folder / trial_file(number, outputs.REPORT)).parent.mkdir(parents=True, exist_ok=True)
        measures = measures_of(key)
        report = Report(data={}, metrics=measures.metrics, stereotyping=measures.stereotyping)
        path.write_text(report.model_dump_json(), encoding="utf-8")
    names = pa.array(item_ids.to_numpy(object), pa.large_string())
    writers: list[parquet.ParquetWriter] = []
    with ExitStack() as stack:
        for table, changes in partitions.answers(_changes_of, no_tick):
            for number, key in enumerate(keys if table is not None else []):
                changed = _changed(table, *changes[key], names)
                if len(writers) == number:
                    path = folder / trial_file(number, outputs.USERS)
                    writer = parquet.ParquetWriter(path, changed.schema, use_dictionary=False)
                    writers.append(stack.enter_context(writer))
                writers[number].write_table(changed, ROW_GROUP)


def _changes_of(partition: Measured) -> tuple[pa.Table | None, Changes]:
    found = partition.values.items()
    return partition.table, {
        key: (one.columns, one.lists) for key, one in found if isinstance(one, TrialValues)
    }


def _changed(table: pa.Table, values: pd.DataFrame, lists: Ints, names: pa.Array) -> pa.Table:
    starts, items = flattened(lists)
    columns = {name: pa.array(column) for name, column in values.items()}
    columns["items"] = pa.LargeListArray.from_arrays(starts, names.take(items))
    return pa.table({name: columns.get(name, table[name]) for name in table.schema.names})
