"""One side of a comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from pydantic import ValidationError

from recaudit.accessibility.options import AccessibilityOptions
from recaudit.core.errors import InputError
from recaudit.inputs.options import InputOptions
from recaudit.metrics.metric import LIKE_OPTIONS, LIST_OPTIONS
from recaudit.metrics.options import MetricOptions
from recaudit.report import outputs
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


def defining_options(options: Mapping[str, Any]) -> list[Any]:
    """The values of the options that say what the metrics of lists mean."""
    return [_option(options, name) for name in (*LIST_OPTIONS, *LIKE_OPTIONS, "gini_variant", "sample_users")]


def _option(given: Mapping[str, Any], path: str) -> Any:
    default: Any = _DEFAULTS
    *parents, name = path.split(".")
    for parent in parents:
        given, default = given.get(parent, {}), default[parent]
    return given.get(name, default.get(name))


@dataclass(frozen=True)
class Audited:
    report: Report
    open: Callable[[str], BinaryIO | None]
    """Opens a file named in `recaudit.report.outputs`. None if it was never written or has been removed."""
    id: str | None = None
    version: str | None = None
    is_scheduled: bool = False
    """Whether a monitor made it, which may audit one version many times."""
    remembered: dict[object, Any] = field(default_factory=dict, repr=False, compare=False)
    """What `user_table` has read and matched, since a comparison, a search and a cause all need it."""

    @classmethod
    def in_folder(cls, report: Report, folder: Path) -> "Audited":
        return cls(report, partial(_open_in, folder))

    @classmethod
    def saved(cls, folder: Path) -> "Audited":
        """An audit's `output_dir`."""
        try:
            return cls.in_folder(Report.model_validate_json((folder / outputs.REPORT).read_bytes()), folder)
        except (OSError, ValidationError):
            message = f"{folder} is not an audit's output folder: it has no valid {outputs.REPORT}."
            raise InputError("invalid_baseline", message) from None

    def option(self, path: str) -> Any:
        """An option by its dotted name. One that is newer than the report had its default."""
        return _option(self.report.provenance.get("options", {}), path)

    @property
    def bins(self) -> dict[str, list[float]]:
        """The edges of each column that `group_by` bins."""
        entries = [entry if isinstance(entry, list) else [entry] for entry in self.option("group_by")]
        return {part["column"]: part["bins"] for entry in entries for part in entry if isinstance(part, dict)}

    def table(self, name: str, wanted: Callable[[str], bool] | Sequence[str]) -> pd.DataFrame | None:
        table = self.arrow(name, wanted)
        return None if table is None else table.to_pandas(ignore_metadata=True)

    def digests(self, role: str) -> list[str]:
        return sorted(part["sha256"] for part in self.report.provenance.get("inputs", {}).get(role, []))

    def arrow(self, name: str, wanted: Callable[[str], bool] | Sequence[str]) -> pa.Table | None:
        """Those of the wanted columns that the table has."""
        if (file := self.open(name)) is None:
            return None
        with file:
            source = parquet.ParquetFile(file)
            keep = wanted if callable(wanted) else wanted.__contains__
            return source.read(list(filter(keep, source.schema_arrow.names)))


def _open_in(folder: Path, name: str) -> BinaryIO | None:
    return (folder / name).open("rb") if (folder / name).exists() else None
