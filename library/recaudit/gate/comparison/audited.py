"""One side of a comparison."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
from pyarrow import parquet

from recaudit.accessibility.options import AccessibilityOptions
from recaudit.inputs.options import InputOptions
from recaudit.metrics.options import MetricOptions
from recaudit.report.rows import Group
from recaudit.report.schema import Report
from recaudit.scoring.options import ScoringOptions

RowKey = tuple[str, frozenset[tuple[str, str | None]]]
_DEFAULTS = {
    **InputOptions().model_dump(mode="json"),
    **ScoringOptions().model_dump(mode="json"),
    **MetricOptions().model_dump(mode="json"),
    "accessibility": AccessibilityOptions().model_dump(mode="json"),
}


def row_key(name: str, group: Group) -> RowKey:
    return name, frozenset(group.items())


@dataclass(frozen=True)
class Audited:
    report: Report
    open: Callable[[str], BinaryIO | None]
    """Opens a file named in `recaudit.report.outputs`. None if it was never written or has been removed."""

    @classmethod
    def in_folder(cls, report: Report, folder: Path) -> "Audited":
        return cls(report, partial(_open_in, folder))

    def option(self, path: str) -> Any:
        """An option by its dotted name. One that is newer than the report had its default."""
        given, default = self.report.provenance.get("options", {}), _DEFAULTS
        *parents, name = path.split(".")
        for parent in parents:
            given, default = given.get(parent, {}), default[parent]
        return given.get(name, default.get(name))

    def table(self, name: str, wanted: Callable[[str], bool] | Sequence[str]) -> pd.DataFrame | None:
        """Those of the wanted columns that the table has."""
        if (file := self.open(name)) is None:
            return None
        with file:
            source = parquet.ParquetFile(file)
            keep = wanted if callable(wanted) else wanted.__contains__
            return source.read(list(filter(keep, source.schema_arrow.names))).to_pandas(ignore_metadata=True)


def _open_in(folder: Path, name: str) -> BinaryIO | None:
    return (folder / name).open("rb") if (folder / name).exists() else None
