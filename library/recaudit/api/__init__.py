"""The library's front door."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, BinaryIO

from pydantic import ValidationError

from recaudit.accessibility.certificates import Prover
from recaudit.core.errors import InputError
from recaudit.core.progress import Progress, no_progress
from recaudit.gate.comparison import Audited
from recaudit.gate.deciding import decide
from recaudit.inputs.formats.sources import Sources, as_sources
from recaudit.inputs.given import by_role
from recaudit.inputs.role_table import ROLES
from recaudit.pipeline.audit import run_audit
from recaudit.pipeline.engines.local import Engine
from recaudit.pipeline.engines.spark import engine_for
from recaudit.pipeline.options import Options, parse_options
from recaudit.report import outputs
from recaudit.report.accessibility import Certificate
from recaudit.report.schema import Report
from recaudit.report.tables import Tables

# What a comparison reads, so none may be left over from an earlier audit.
REPLACED = (
    outputs.REPORT,
    outputs.PAIRS,
    outputs.ITEMS,
    outputs.USERS,
    outputs.PROVER,
    outputs.ITEM_VECTORS,
    outputs.PROBES,
    outputs.DAYS,
    outputs.PLACES,
)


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
    word_vectors: Any = None,
    impressions: Any = None,
    probes: Any = None,
    implicit_model: Any = None,
    options: Options | Mapping[str, Any] | None = None,
    output_dir: str | os.PathLike[str] | None = None,
    baseline: Report | str | os.PathLike[str] | None = None,
    spark: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Audits one model snapshot, of any size.

    Each input is a path, a DataFrame, an array, or a list of paths or DataFrames. With `output_dir`, the
    report is kept there as JSON, and the per-pair, per-item and per-user tables as Parquet. Without it, the
    tables are kept in a temporary folder for as long as the report is in use. `baseline` is an earlier
    audit's report or `output_dir`, to compare with. `implicit_model` is a fitted model of `implicit`, in
    place of both embeddings. Raises `InputError` for bad input.

    If an input is a Spark DataFrame, or `spark` is the URL of a master or of Spark Connect, executors do the
    work on users.
    `progress` is told each stage's name and the fraction of it that is done.
    """
    arguments = locals()
    settings = parse_options(options)
    sources = as_sources(by_role({name: arguments[name] for name in (*ROLES, "implicit_model")}), settings)
    earlier = None if baseline is None else _earlier_audit(baseline)
    kept = None if output_dir is None else Path(output_dir).absolute()
    if kept:
        _check_apart(sources, kept)
        kept.mkdir(parents=True, exist_ok=True)
    # Working apart keeps an earlier audit's tables out of this one, even when that audit is the baseline.
    with TemporaryDirectory(prefix="recaudit-", dir=kept) as scratch:
        with engine_for(sources, spark, Engine()) as (sources, engine):
            report = run_audit(sources, settings, Path(scratch), progress or no_progress, engine=engine)
        report = decide(Audited.in_folder(report, Path(scratch)), settings.policy, earlier)
        folder = kept or Path(mkdtemp(prefix="recaudit-"))
        _keep(report, Path(scratch), folder)
    tables = Tables(folder, _certify)
    report._tables = tables if kept else tables.removed_when_unused()
    return report


def _certify(prover: BinaryIO, items: list[str], **question: Any) -> Certificate:
    return Prover.load(prover).certificate(items, **question)


def _earlier_audit(baseline: Report | str | os.PathLike[str]) -> Audited:
    if isinstance(baseline, Report):
        baseline._tables.check_still_there()
        return Audited(baseline, baseline._tables.open)
    folder = Path(baseline)
    try:
        return Audited.in_folder(Report.model_validate_json((folder / outputs.REPORT).read_bytes()), folder)
    except (OSError, ValidationError):
        message = (
            f"baseline must be an earlier audit's output folder, but {folder} has no valid {outputs.REPORT}."
        )
        raise InputError("invalid_baseline", message) from None


def _check_apart(sources: Sources, folder: Path) -> None:
    inputs = {
        part.data.resolve() for parts in sources.values() for part in parts if isinstance(part.data, Path)
    }
    for name in REPLACED:
        if (folder / name).resolve() in inputs:
            raise InputError(
                "invalid_output_dir",
                f"The audit would overwrite its input {name}. Choose another output folder.",
            )


def _keep(report: Report, scratch: Path, folder: Path) -> None:
    for name in REPLACED:
        (folder / name).unlink(missing_ok=True)
    for path in [path for path in scratch.iterdir() if path.is_file()]:
        path.replace(folder / path.name)
    (folder / outputs.REPORT).write_text(report.model_dump_json(indent=2) + "\n", encoding="utf-8")
