"""Completes a measured report from its tables."""

from pathlib import Path

from pyarrow import parquet

from recaudit.core.errors import InputError
from recaudit.gate.audited import Audited
from recaudit.gate.cells.equal_holdout import AtEqualHoldout
from recaudit.gate.cells.levels import dimensions_of, levels_of
from recaudit.gate.doubts import spoiled_metrics
from recaudit.gate.findings import find
from recaudit.gate.group_findings import CONCERNS, group_findings
from recaudit.gate.phrases import names_of
from recaudit.gate.user_table import UserTable
from recaudit.report import outputs
from recaudit.report.outputs import COLUMN_PREFIX
from recaudit.report.schema import Report
from recaudit.stats.search.cells import Cells

FINDINGS_DEPTH = 2


def finish(report: Report, folder: Path) -> Report:
    """Adds what needs the whole per-user table in `folder`, then removes it unless it is to be kept."""
    audit = Audited.in_folder(report, folder)
    with names_of(report):
        if (table := UserTable.of(audit)) is None:
            return report.model_copy(update={"findings": find(report)})
        report = _from_table(table, folder)
    if not audit.option("store_user_rows"):
        (folder / outputs.USERS).unlink()
    return report


def _from_table(table: UserTable, folder: Path) -> Report:
    audit, report = table.audit, table.audit.report
    wanted = _wanted_columns(table)
    unwanted = {name for name in table.columns if name.startswith(COLUMN_PREFIX)} - set(wanted)
    dimensions = dimensions_of(table.without(unwanted))
    useful = [name for name in wanted if any(each.column == name for each in dimensions)]
    # A column that gives no condition is likely to be names or addresses, which have no place in the outputs.
    if (dropped := unwanted | set(wanted) - set(useful)) or spoiled_metrics(report):
        _rewrite(table := table.without(dropped), folder)
    can_search = audit.option("store_user_rows") and audit.option("search_columns") != []
    report = report.model_copy(update={"searched_columns": _names(wanted) if can_search else None})
    names = CONCERNS.keys() - (
        () if report.accessibility.get("fold_in_stable") else ("blocked_interest_pairs",)
    )
    adjusted = AtEqualHoldout.of(table, "ndcg")
    levels = levels_of(table, names, Cells(dimensions, FINDINGS_DEPTH), [adjusted] if adjusted else [])
    findings = find(report, group_findings(levels, audit.option("min_group_size")), _names(useful))
    return report.model_copy(update={"findings": findings})


def _names(columns: list[str]) -> list[str]:
    return [name.removeprefix(COLUMN_PREFIX) for name in columns]


def _wanted_columns(table: UserTable) -> list[str]:
    columns = [name for name in table.columns if name.startswith(COLUMN_PREFIX)]
    if (asked := table.audit.option("search_columns")) is None:
        return columns
    known = _names(columns)
    for name in asked:
        if name.lower() not in map(str.lower, known):
            has = f"its columns are {known[:20]}" if known else "send one as users"
            raise InputError(
                "unknown_column", f"options.search_columns needs {name!r} in the users table; {has}."
            )
    return [
        column for column, name in zip(columns, known, strict=True) if name.lower() in map(str.lower, asked)
    ]


def _rewrite(table: UserTable, folder: Path) -> None:
    partial = folder / f"{outputs.USERS}.part"
    with parquet.ParquetWriter(partial, table.schema) as writer:
        for batch in table.batches(table.columns, labels_coded=False):
            writer.write_batch(batch)
    partial.replace(folder / outputs.USERS)
