"""The first rows of each role, as they were understood."""

from typing import Any

import numpy as np
import pandas as pd

from recaudit.data.probes import Probes
from recaudit.data.snapshot import WordVectors
from recaudit.inputs.columns.ids import Ids, positions, union
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.embeddings import Rows
from recaudit.inputs.roles.impressions import LogBatch, Stretches
from recaudit.inputs.roles.interactions import Interactions
from recaudit.inputs.roles.labels import Labels, settle
from recaudit.inputs.roles.lists import Lists
from recaudit.inputs.window import time_at, written

SHOWN_ROWS = 3
SHOWN_DIMENSIONS = 4
Preview = list[dict[str, Any]]


def preview_of(read: object, reading: Reading) -> Preview:
    columns, id_name = dict[str, list[Any]](), f"{reading.side}_id"
    match read:
        case Interactions():
            values = {} if read.kind == "none" else {read.kind: read.values[:SHOWN_ROWS].tolist()}
            columns = {"user_id": _first(read.users), "item_id": _first(read.items), **values}
        case Lists():
            order = read.order[:SHOWN_ROWS] * (-1 if read.kind == "score" else 1) + (read.kind == "position")
            columns = {
                "user_id": _first(read.users),
                "item_id": _first(read.items),
                read.kind: order.tolist(),
            }
        case LogBatch(rows=Stretches() as rows):
            columns = _of_log(rows)
        case Ids():
            columns = {id_name: _first(read)}
        case Rows():
            columns = _of_rows(read, id_name)
        case Probes():
            return [question.row() for question in read.questions[:SHOWN_ROWS]]
        case WordVectors():
            columns = _of_rows(Rows("", read.values), "word") | {"word": list(read.words[:SHOWN_ROWS])}
        case Labels() if reading.side == "user":
            settled = Labels(read.tables, dict(read.statements))
            settle(settled, sorted(read.statements), (), reading.aside())
            columns = _of_labels(settled, id_name)
        case Labels():
            columns = _of_labels(read, id_name)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _first(ids: Ids) -> list[str | None]:
    return list(Ids(ids.codes[:SHOWN_ROWS], ids.names).values().to_pylist())


def _of_log(log: Stretches) -> dict[str, list[Any]]:
    rows = np.arange(min(SHOWN_ROWS, len(log.items)))
    heads = np.searchsorted(log.starts, rows, "right") - 1
    columns: dict[str, list[Any]] = (
        {"user_id": _first(log.users.take(heads))} if log.users is not None else {}
    )
    columns["item_id"] = _first(log.items)
    if log.places is not None:
        columns["position"] = log.places[rows].tolist()
    if log.times.any():
        columns["timestamp"] = [written(time_at(time)) for time in log.times[heads]]
    return columns | ({} if log.clicks is None else {"clicked": log.clicks.is_clicked[rows].tolist()})


def _of_rows(rows: Rows, id_name: str) -> dict[str, list[Any]]:
    values = np.asarray(rows.values[:SHOWN_ROWS], np.float64)
    shown = {"bias": values} if values.ndim == 1 else {"vector": values[..., :SHOWN_DIMENSIONS]}
    return ({} if rows.ids is None else {id_name: _first(rows.ids)}) | {
        name: values.tolist() for name, values in shown.items()
    }


def _of_labels(labels: Labels, id_name: str) -> dict[str, list[Any]]:
    everyone = union([labels.ids(), *(chunk for offers in labels.offers for chunk in offers["id"].chunks)])
    ids = labels.offers[0]["id"][:SHOWN_ROWS].combine_chunks() if labels.offers else everyone[:SHOWN_ROWS]
    columns = {id_name: ids.to_pylist()}
    for name, values in labels.frame(ids).items():
        columns[name] = [None if pd.isna(value) else value for value in values]
    for name in labels.statements:
        if sets := labels.members(name, everyone):
            rows = positions(ids, everyone)
            columns[name] = [[sets.names[n] for n in sets.members[[row]].indices] for row in rows]
    return columns
