"""From answered probes to the report's rows, its section, and the table with a row a probe."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from recaudit.core.notes import Notes
from recaudit.data.probes import Probes, Question
from recaudit.data.snapshot import Snapshot
from recaudit.metrics.families.probes import AttributeEffect, EqualInterestsServed, MinorInterestServed
from recaudit.metrics.registry import METRICS
from recaudit.probes.answers import cleaned, count_questions, note_failures, note_short_answers
from recaudit.probes.attributes import Swap, answered_swaps, moved_categories
from recaudit.probes.items import Items
from recaudit.probes.pairs import Pair, answered_pairs, history_use
from recaudit.report import outputs
from recaudit.report.probes import ATTRIBUTE, CategoryPair, ProbeExample, ProbesSection
from recaudit.report.rows import Group, MetricRow
from recaudit.stats import intervals

PAIR_METRICS = {"minor": MinorInterestServed.name, "equal": EqualInterestsServed.name}
LOST_EXAMPLES, WORST_CATEGORIES, FEWEST_OF_CATEGORIES = 3, 10, 5
_IDS = pa.list_(pa.string())
SCHEMA = pa.schema(
    {
        "probe": pa.string(),
        "metric": pa.string(),
        "attribute": pa.string(),
        "value": pa.float64(),
        "history": _IDS,
        "history_titles": _IDS,
        "second_interest": _IDS,
        "list": _IDS,
        "list_titles": _IDS,
        "first_places": pa.int64(),
        "second_places": pa.int64(),
        "first_category": pa.string(),
        "second_category": pa.string(),
        "from_value": pa.string(),
        "to_value": pa.string(),
        "changed_list": _IDS,
        "questions": pa.string(),
    }
)


@dataclass(frozen=True)
class Probed:
    metrics: list[MetricRow]
    section: ProbesSection


def measure_probes(given: Probes, snapshot: Snapshot, folder: Path, notes: Notes) -> Probed:
    """Writes the table to `folder`."""
    items = Items(given, snapshot)
    probes = cleaned(given, items.catalog if snapshot.catalog_known else None, notes)
    answered = [question for question in probes.questions if question.answer is not None]
    note_failures(asked := count_questions(probes), len(answered), notes)
    pairs, swaps = {test: answered_pairs(probes, test) for test in PAIR_METRICS}, answered_swaps(probes)
    use = history_use(pairs["minor"])
    if not use or use["kind"] == "used":
        note_short_answers(given, notes)

    rows = {test: _pair_rows(PAIR_METRICS[test], own, items) for test, own in pairs.items()}
    metrics = [
        _metric_row(name, {}, [pair.is_served for pair in pairs[test]])
        for test, name in PAIR_METRICS.items()
        if probes.of_test(test)
    ]
    for attribute, own in swaps.items():
        metrics.append(_metric_row(AttributeEffect.name, {ATTRIBUTE: attribute}, [s.effect for s in own]))
    table = [row for own in rows.values() for row in own]
    table += [_swap_row(attribute, swap, items) for attribute, own in swaps.items() for swap in own]
    parquet.write_table(pa.Table.from_pylist(table, SCHEMA), folder / outputs.PROBES)

    lengths = {question.k for question in probes.questions}
    lists = [each for each in answered if each.k == min(lengths)]
    places = sum(len(each.answer or ()) for each in lists)
    section: ProbesSection = {
        "questions": asked,
        "answered": len(answered),
        "k": min(lengths),
        "depth": max(lengths),
        "seen_share": sum(len(set(each.history) & set(each.answer or ())) for each in lists) / max(places, 1),
        "history": use,
        "examples": _examples(pairs["minor"], items),
        "worst_categories": _worst_categories(rows["minor"]),
        "attributes": [
            {
                "name": attribute,
                "noise": float(np.mean([swap.noise for swap in own])),
                "moved": moved_categories(attribute, own, items),
            }
            for attribute, own in swaps.items()
            if own
        ],
    }
    return Probed(metrics, section)


def _metric_row(name: str, group: Group, values: Sequence[float]) -> MetricRow:
    row = MetricRow(name=name, subject=METRICS[name].subject, group=group, n=len(values))
    if len(values) < 2:
        return row.model_copy(update={"reason": "Under two probes had all their questions answered."})
    estimate = (intervals.mean if group else intervals.share)(np.array(values, float))
    return row.model_copy(update={"value": estimate.value, "interval": estimate.interval})


def _digest(*questions: Question) -> str:
    """The same in two audits that asked the same."""
    asked = [(each.history, each.attributes, each.k) for each in questions]
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()[:16]


def _asked_and_listed(question: Question, items: Items) -> dict[str, Any]:
    return {
        "history": question.history,
        "history_titles": items.titles(question.history),
        "list": question.answer,
        "list_titles": items.titles(question.answer or []),
    }


def _pair_rows(metric: str, pairs: list[Pair], items: Items) -> list[dict[str, Any]]:
    names = items.telling_categories([part.history for pair in pairs for part in (pair.first, pair.second)])
    return [
        _asked_and_listed(pair.both, items)
        | {"probe": pair.name, "metric": metric, "value": float(pair.is_served)}
        | {"second_interest": pair.second.history, "questions": _digest(pair.first, pair.second, pair.both)}
        | dict(zip(("first_places", "second_places"), pair.places, strict=True))
        | {"first_category": first, "second_category": second}
        for pair, first, second in zip(pairs, names[::2], names[1::2], strict=True)
    ]


def _swap_row(attribute: str, swap: Swap, items: Items) -> dict[str, Any]:
    return _asked_and_listed(swap.base, items) | {
        "probe": swap.name,
        "metric": AttributeEffect.name,
        "attribute": attribute,
        "value": swap.effect,
        "from_value": swap.base.attributes.get(attribute),
        "to_value": swap.changed.attributes.get(attribute),
        "changed_list": swap.changed.answer,
        "questions": _digest(swap.base, swap.changed),
    }


def _examples(pairs: list[Pair], items: Items) -> list[ProbeExample]:
    """The plainest losses of the smaller interest, and one pair that was served."""
    lost = sorted((pair for pair in pairs if not pair.places[1]), key=lambda pair: -pair.places[0])
    return [
        {
            "probe": pair.name,
            "major": items.named(pair.first.history),
            "minor": items.named(pair.second.history),
            "list": items.named(pair.listed),
            "of_major": [id_ for id_ in pair.listed if id_ in pair.tops[0] - pair.tops[1]],
            "of_minor": [id_ for id_ in pair.listed if id_ in pair.tops[1] - pair.tops[0]],
            "minor_alone": items.named(
                [id_ for id_ in pair.second.answer or () if id_ in pair.tops[1] - pair.tops[0]][:3]
            ),
        }
        for pair in [*lost[:LOST_EXAMPLES], *[pair for pair in pairs if pair.is_served][:1]]
    ]


def _worst_categories(rows: list[dict[str, Any]]) -> list[CategoryPair]:
    """Those served less than pairs are overall, the surest first."""
    cells: dict[tuple[str, str], list[float]] = {}
    for row in rows:
        if row["first_category"] and row["second_category"] not in (None, row["first_category"]):
            cells.setdefault((row["first_category"], row["second_category"]), []).append(row["value"])
    overall = sum(row["value"] for row in rows) / max(len(rows), 1)
    worst: list[CategoryPair] = [
        {"major": major, "minor": minor, "pairs": len(values), "served": float(np.mean(values))}
        for (major, minor), values in sorted(cells.items())
        if len(values) >= FEWEST_OF_CATEGORIES and np.mean(values) < overall
    ]
    return sorted(worst, key=lambda cell: intervals.wilson(cell["served"], cell["pairs"])[1])[
        :WORST_CATEGORIES
    ]
