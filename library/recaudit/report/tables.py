"""An audit's tables, for a report that was made in this process."""

import shutil
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self

import pandas as pd
from pyarrow import parquet

from recaudit.core.errors import InputError
from recaudit.report import outputs
from recaudit.report.accessibility import Certificate
from recaudit_client.values import id_list

TableName = Literal["pairs", "items", "users", "probes"]
FILES = {"pairs": outputs.PAIRS, "items": outputs.ITEMS, "users": outputs.USERS, "probes": outputs.PROBES}
WHY_ABSENT = {
    outputs.PAIRS: "no pairs table: its report's `skipped` says what accessibility needs",
    outputs.USERS: "no users table: that needs users, and options.store_user_rows",
    outputs.PROBES: "no probes table: that needs the input probes",
    outputs.PROVER: "no certificates: they need item_embeddings and the exact level",
}
Certify = Callable[..., Certificate]


def file_of(name: str) -> str:
    if name not in FILES:
        raise InputError("unknown_table", f"{name!r} is not a table. The tables: {', '.join(FILES)}.")
    return FILES[name]


def read_table(source: Path | BinaryIO) -> pd.DataFrame:
    return parquet.read_table(source).to_pandas(ignore_metadata=True)


class Tables:
    """The files beside a report. They are no part of its value, and a pickle of it leaves them behind.

    `certify` is handed in, because proofs are made in a layer above this one.
    """

    def __init__(self, folder: Path | None = None, certify: Certify | None = None) -> None:
        self.folder, self._certify, self._stamp = folder, certify, self._stamp_of(folder)

    def removed_when_unused(self) -> Self:
        assert self.folder
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        return self

    def check_still_there(self) -> None:
        if self._stamp_of(self.folder) != self._stamp:
            raise InputError("tables_replaced", f"{self.folder} no longer holds this report's tables.")

    def open(self, name: str) -> BinaryIO | None:
        self.check_still_there()
        return (self.folder / name).open("rb") if self.folder and (self.folder / name).exists() else None

    def table(self, name: TableName) -> pd.DataFrame:
        with self._required(file_of(name)) as file:
            return read_table(file)

    def certificate(self, items: Iterable[Any], **question: Any) -> Certificate:
        with self._required(outputs.PROVER) as file:
            assert self._certify
            return self._certify(file, id_list(items), **question)

    def _required(self, name: str) -> BinaryIO:
        if self.folder is None:
            raise InputError(
                "no_tables",
                "Only the report that recaudit.audit returns has its tables. For an audit on a service, use "
                "Client.table and Client.certificate.",
            )
        if (file := self.open(name)) is None:
            raise InputError("no_tables", f"This audit has {WHY_ABSENT.get(name, f'no {name}')}.")
        return file

    @staticmethod
    def _stamp_of(folder: Path | None) -> tuple[int, int] | None:
        """A later audit may be saved in the same folder."""
        if folder is None or not (path := folder / outputs.ITEMS).exists():
            return None
        status = path.stat()
        return status.st_ino, status.st_mtime_ns

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tables)

    def __hash__(self) -> int:
        return 0

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Tables, ()
