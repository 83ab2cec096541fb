"""Reads inputs given as bytes, text or objects, and shows the snapshot as plain values."""

import io
import zipfile
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import recaudit
from recaudit.inputs.formats.sources import Source, as_sources
from recaudit.inputs.role_table import check_roles
from recaudit.pipeline.options import parse_options
from recaudit.pipeline.reading import read_whole


@dataclass
class Reader:
    """Text and bytes become files with no extension, as stored uploads are. A tuple is several parts."""

    folder: Path

    def __post_init__(self):
        self.numbers = count()

    def source(self, role, content):
        if isinstance(content, tuple):
            return [self.source(f"{role}-{n}", part) for n, part in enumerate(content, 1)]
        if not isinstance(content, str | bytes):
            return content
        path = self.folder / str(next(self.numbers))
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Source(f"my-{role}", path)

    def inputs(self, inputs):
        return {role: self.source(role, content) for role, content in inputs.items()}

    def __call__(self, options=None, **inputs):
        check_roles(set(inputs))
        dataset, partition = read_whole(as_sources(self.inputs(inputs)), parse_options(options))
        account = dataset.provenance
        return SimpleNamespace(
            **vars(dataset.snapshot_of(partition)),
            lists=partition.lists.items,
            warnings=dataset.warnings,
            provenance=account["inputs"],
            reading=account["reading"],
            id_matches=account["id_matches"],
        )

    def audit(self, options=None, output_dir=None, **inputs):
        return recaudit.audit(**self.inputs(inputs), options=options, output_dir=output_dir)

    def refusal(self, options=None, **inputs):
        with pytest.raises(recaudit.InputError) as raised:
            self(options, **inputs)
        return raised.value


def warnings_of(result):
    return {warning.code: warning.count for warning in result.warnings}


def cells_of(snapshot, role="ratings"):
    cells = getattr(snapshot, role).tocoo()
    pairs = zip(snapshot.user_ids[cells.row], snapshot.item_ids[cells.col], strict=True)
    return dict(zip(pairs, cells.data.tolist(), strict=True))


def lists_of(snapshot):
    rows = zip(snapshot.user_ids, snapshot.lists, strict=True)
    return {user: list(snapshot.item_ids[row[row >= 0]]) for user, row in rows}


def vectors_of(snapshot, side="item"):
    ids, vectors = getattr(snapshot, f"{side}_ids"), getattr(snapshot, f"{side}_vectors")
    return dict(zip(ids[vectors.rows], vectors.values.tolist(), strict=True))


def labels_of(snapshot, sets):
    rows = zip(snapshot.item_ids, sets.members.toarray(), strict=True)
    return {item: [sets.names[n] for n in np.flatnonzero(row)] for item, row in rows}


def saved(save, *arguments, **named):
    """The bytes that `save(file, …)` writes."""
    buffer = io.BytesIO()
    save(buffer, *arguments, **named)
    return buffer.getvalue()


def npy(values, dtype=None):
    return saved(np.save, np.asarray(values, dtype))


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def workbook(**sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)
