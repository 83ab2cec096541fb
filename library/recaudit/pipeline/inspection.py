"""Looks into inputs without auditing them."""

from typing import Any

import numpy as np
import pandas as pd

from recaudit.core.options import options_of
from recaudit.inputs.alignment.assemble import assemble
from recaudit.inputs.columns.ids import Ids
from recaudit.inputs.formats.sources import Sources
from recaudit.inputs.options import InputOptions
from recaudit.inputs.roles.embeddings import Rows
from recaudit.inputs.roles.impressions import Stretches
from recaudit.inputs.roles.labels import Labels
from recaudit.inputs.roles.read import Inputs, read_inputs
from recaudit.inputs.window import time_at, written
from recaudit.pipeline.options import Options
from recaudit.pipeline.reading import group_columns, with_fit_checked

SHOWN_ROWS = 3
SHOWN_DIMENSIONS = 4
Preview = list[dict[str, Any]]


def inspect_inputs(sources: Sources, options: Options) -> dict[str, Any]:
    """What a report would say of how these inputs were read, with their first rows. Any roles will do."""
    reading = options_of(InputOptions, options)
    with read_inputs(sources, reading, group_columns(options)) as read:
        previews = _previews(read)
        snapshot = with_fit_checked(assemble(read, reading, options.k), options)
    return {
        "reading": snapshot.reading,
        "id_matches": snapshot.id_matches,
        "feedback": None if snapshot.ratings is None else "explicit" if snapshot.explicit else "implicit",
        "warnings": [warning.model_dump() for warning in snapshot.warnings],
        "first_rows": previews,
    }


def _previews(read: Inputs) -> dict[str, Preview]:
    columns: dict[str, dict[str, list[Any]]] = {}
    for role, rows in (("ratings", read.ratings), ("holdout", read.holdout)):
        if rows:
            values = {} if rows.kind == "none" else {rows.kind: rows.values[:SHOWN_ROWS].tolist()}
            columns[role] = {"user_id": _first(rows.users), "item_id": _first(rows.items), **values}
    if lists := read.recommendations:
        order = lists.order[:SHOWN_ROWS] * (-1 if lists.kind == "score" else 1) + (lists.kind == "position")
        columns["recommendations"] = {
            "user_id": _first(lists.users),
            "item_id": _first(lists.items),
            lists.kind: order.tolist(),
        }
    if read.impressions and read.impressions.first:
        columns["impressions"] = _of_log(read.impressions.first)
    for side, ids in read.row_ids.given.items():
        columns[f"{side}_ids"] = {f"{side}_id": _first(ids)}
    for role in ("item_embeddings", "user_embeddings", "item_biases"):
        if vectors := getattr(read, role):
            columns[role] = _of_rows(vectors, f"{role[:4]}_id")
    if words := read.word_vectors:
        columns["word_vectors"] = _of_rows(Rows("", words.values), "word") | {
            "word": list(words.words[:SHOWN_ROWS])
        }
    for side, labels in (("item", read.items), ("user", read.users)):
        if labels:
            columns[f"{side}s"] = _of_labels(labels, f"{side}_id")
    return {
        role: [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
        for role, table in columns.items()
    }


def _first(ids: Ids) -> list[str | None]:
    return list(Ids(ids.codes[:SHOWN_ROWS], ids.names).values().to_pylist())


def _of_log(log: Stretches) -> dict[str, list[Any]]:
    rows = np.arange(min(SHOWN_ROWS, len(log.items)))
    heads = np.searchsorted(log.starts, rows, "right") - 1
    columns: dict[str, list[Any]] = {"user_id": _first(log.users.take(heads))} if log.users else {}
    columns["item_id"] = _first(log.items)
    if log.places is not None:
        columns["position"] = log.places[rows].tolist()
    if log.times.any():
        columns["timestamp"] = [written(time_at(time)) for time in log.times[heads]]
    return columns | {"clicked": log.clicks[rows].tolist()}


def _of_rows(rows: Rows, id_name: str) -> dict[str, list[Any]]:
    values = np.asarray(rows.values[:SHOWN_ROWS], np.float64)
    shown = {"bias": values} if values.ndim == 1 else {"vector": values[..., :SHOWN_DIMENSIONS]}
    return ({} if rows.ids is None else {id_name: _first(rows.ids)}) | {
        name: values.tolist() for name, values in shown.items()
    }


def _of_labels(labels: Labels, id_name: str) -> dict[str, list[Any]]:
    ids = labels.ids()[:SHOWN_ROWS]
    columns = {id_name: ids.to_pylist()}
    for name, values in labels.frame(ids).items():
        columns[name] = [None if pd.isna(value) else value for value in values]
    for name in labels.statements:
        if sets := labels.members(name, labels.ids()):
            columns[name] = [[sets.names[n] for n in sets.members[[row]].indices] for row in range(len(ids))]
    return columns
