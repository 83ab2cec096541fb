"""Sends made-up users to a model, on the caller's side."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.data.probes import MOST_QUESTIONS
from recaudit.inputs.formats.sources import as_sources
from recaudit.pipeline.options import Options, parse_options
from recaudit.pipeline.probing import make_questions, read_questions
from recaudit.probes.questions import QUESTIONS
from recaudit_client.probes.asking import Model, ask
from recaudit_client.probes.table import Row, write_table

FEWEST_QUESTIONS = 100


def probe(
    model: Model | None = None,
    *,
    ratings: Any = None,
    items: Any = None,
    users: Any = None,
    item_ids: Any = None,
    user_ids: Any = None,
    questions: Any = None,
    options: Options | Mapping[str, Any] | None = None,
    max_questions: int = QUESTIONS,
    depth: int | None = None,
    output: str | os.PathLike[str] | None = None,
    concurrency: int | None = None,
    rate: float | None = None,
    retries: int = 3,
    restart: bool = False,
    on_progress: Callable[[str], None] = lambda message: None,
) -> pd.DataFrame:
    """A table of questions with the model's answers, which `audit` takes as `probes`.

    `model(history, attributes, k)` returns item ids, best first; it may be a `recaudit_client.Endpoint`. With
    no model the table comes unanswered, for a batch job. Interests come from `ratings` or the categories of
    `items`, and attributes from `users`; or `questions` is an earlier table, to ask again. Answers are saved
    to `output`, as JSON Lines, and an interrupted run goes on from there unless `restart` is set.
    """
    settings, path = parse_options(options), None if output is None else Path(output)
    inputs = {"ratings": ratings, "items": items, "users": users, "item_ids": item_ids, "user_ids": user_ids}
    sources = as_sources(inputs)
    _check_request(settings, max_questions, depth)
    if path:
        _check_output(path, is_asked=model is not None, restart=restart)
    if questions is None:
        made = make_questions(sources, settings, max_questions, depth)
    elif sources:
        raise InputError("conflicting_inputs", f"Send questions or {next(iter(sources))}, not both.")
    else:
        made = read_questions(as_sources({"probes": questions}), settings)
    rows: list[Row] = [question.row() for question in made]
    if model is not None:
        pace: dict[str, Any] = {"concurrency": concurrency, "rate": rate, "retries": retries}
        rows = ask(model, rows, path, **pace, restart=restart, on_progress=on_progress)
    elif path:
        write_table(rows, path)
    return pd.DataFrame(rows)


def _check_request(options: Options, max_questions: int, depth: int | None) -> None:
    if not FEWEST_QUESTIONS <= max_questions <= MOST_QUESTIONS:
        raise InputError(
            "invalid_request", f"max_questions is from {FEWEST_QUESTIONS} to {MOST_QUESTIONS:,}."
        )
    if options.k < 2 or (depth is not None and depth < options.k):
        raise InputError("invalid_request", "To hold two interests, options.k is from 2, and depth from k.")
    check_limit("max_k", depth or 0, "depth")
    if options.scope_keys:
        message = "Probes have no segments or arms. Probe each on its own, with options.where."
        raise InputError("invalid_options", message)


def _check_output(path: Path, is_asked: bool, restart: bool) -> None:
    if path.suffix.lower() not in (".jsonl", ".ndjson", ".json"):
        raise InputError("invalid_output", f"The output is JSON Lines, so {path} must end in .jsonl.")
    if not path.parent.is_dir():
        raise InputError("invalid_output", f"There is no folder {path.parent} to write {path.name} in.")
    if path.exists() and not (is_asked or restart):
        raise InputError("invalid_output", f"{path} exists. Choose another output, or restart to replace it.")
