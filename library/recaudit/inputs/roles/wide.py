"""Reads the layouts with several columns of items, for every role that pairs users with items."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy
from scipy import sparse

from recaudit.core.errors import InputError
from recaudit.core.limits import check_unpacked
from recaudit.inputs.columns.id_columns import read_ids
from recaudit.inputs.columns.ids import Ids
from recaudit.inputs.columns.item_lists import Listed, of_cells, of_matrix
from recaudit.inputs.formats.parts import Part
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.tensors import Tensors
from recaudit.inputs.meaning.layouts import Plan, choose_layout
from recaudit.inputs.reading import Reading, parsing
from recaudit.inputs.roles.row_ids import RowIds


def plan_for(table: Table, row_ids: RowIds) -> Plan:
    users, items = (len(row_ids.given[side]) if side in row_ids.given else None for side in ("user", "item"))
    return choose_layout(table, (users, items), row_ids.by_number)


def read_wide(table: Table, plan: Plan, row_ids: RowIds) -> tuple[Ids, Listed]:
    """The user of each row of a loaded table, and its entries."""
    is_matrix = plan.layout == "matrix"
    zero_is_blank = table.reading.spec.kind != "lists"
    listed = of_matrix(table, plan.columns, zero_is_blank) if is_matrix else of_cells(table, plan.columns)
    if plan.user is not None:
        return read_ids(table, plan.user), listed
    row_ids.check_shape(table.name, (table.rows, len(plan.columns) if is_matrix else None))
    users = row_ids.axis(table.name, "user", table.rows, np.arange(table.rows))
    if is_matrix:
        return users, replace(
            listed, items=row_ids.axis(table.name, "item", len(plan.columns), listed.items.codes)
        )
    return users, replace(listed, items=row_ids.for_entries(table.name, listed.items))


def read_sparse(part: Part, reading: Reading, row_ids: RowIds) -> tuple[Ids, Ids, Any] | None:
    """The users, items and values of a sparse matrix's cells. None if the part is something else."""
    if isinstance(part, Source):
        form, matrix = "memory", part.data if sparse.issparse(part.data) else None
    elif part.format == "Matrix Market":
        with parsing(part.name, part.format), part.path.open("rb") as file:
            # The reader makes room for as many entries as the file claims.
            check_unpacked(part.name, part.path.stat().st_size, 16 * scipy.io.mminfo(file)[2])
        with parsing(part.name, part.format), part.path.open("rb") as file:
            form, matrix = part.format, sparse.coo_array(scipy.io.mmread(file, spmatrix=False))
    else:
        is_sparse = part.format == "npz" and Tensors(part, reading).is_sparse
        form, matrix = "sparse npz", Tensors(part, reading).load_sparse() if is_sparse else None
    if matrix is None:
        return None
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
        raise InputError("invalid_shape", f"{part.name} is not a matrix of numbers with a row for each user.")
    with parsing(part.name, "a SciPy sparse matrix"):
        cells = matrix.tocoo()
    users, items = row_ids.for_matrix(part.name, cells.shape, cells.row, cells.col)
    values = cells.data.astype(np.float64)
    reading.files.append({"name": part.name, "format": form, "shape": list(cells.shape), "rows": len(values)})
    if (bad := np.isnan(values) if reading.spec.kind == "lists" else ~np.isfinite(values)).any():
        user, item = (str(ids.names[ids.codes[bad.argmax()]]) for ids in (users, items))
        raise InputError(
            "invalid_number", f"{part.name} has NaN or infinity for user {user!r} and item {item!r}."
        )
    return users, items, values
