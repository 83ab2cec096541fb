"""The library's front door."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from recaudit.inputs.sources import as_sources
from recaudit.options import Options, parse_options
from recaudit.pipeline import run_audit
from recaudit.report.schema import Report


def audit(
    *,
    ratings: Any = None,
    item_embeddings: Any = None,
    user_embeddings: Any = None,
    item_ids: Any = None,
    user_ids: Any = None,
    item_biases: Any = None,
    recommendations: Any = None,
    items: Any = None,
    users: Any = None,
    holdout: Any = None,
    options: Options | Mapping[str, Any] | None = None,
    output_dir: str | os.PathLike[str] | None = None,
) -> Report:
    """Audits one model snapshot in this process.

    Each input is a path, a DataFrame, an array, or a list of paths or DataFrames. With `output_dir`, the
    per-pair, per-item and per-user tables are kept there as Parquet. Raises `InputError` for bad input.
    """
    settings = parse_options(options)
    sources = as_sources(
        {
            "ratings": ratings,
            "item_embeddings": item_embeddings,
            "user_embeddings": user_embeddings,
            "item_ids": item_ids,
            "user_ids": user_ids,
            "item_biases": item_biases,
            "recommendations": recommendations,
            "items": items,
            "users": users,
            "holdout": holdout,
        }
    )
    with TemporaryDirectory(prefix="recaudit-") as scratch:
        folder = Path(output_dir or scratch)
        folder.mkdir(parents=True, exist_ok=True)
        return run_audit(sources, settings, folder)
