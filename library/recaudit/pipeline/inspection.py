"""Looks into inputs without auditing them."""

from typing import Any

from recaudit.inputs.formats.sources import Sources
from recaudit.pipeline.options import Options
from recaudit.pipeline.reading import read_dataset
from recaudit.pipeline.splitting.previews import SHOWN_ROWS as SHOWN_ROWS


def inspect_inputs(sources: Sources, options: Options) -> dict[str, Any]:
    """What a report would say of how these inputs were read, with their first rows. Any roles will do."""
    with read_dataset(sources, options, with_previews=True) as (dataset, _):
        return {
            "reading": dataset.provenance["reading"],
            "id_matches": dataset.provenance["id_matches"],
            "feedback": dataset.feedback,
            "warnings": [warning.model_dump() for warning in dataset.warnings],
            "first_rows": {role: rows for role, rows in dataset.previews.items() if rows},
        }
