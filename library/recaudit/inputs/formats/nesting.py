"""Makes a column, with a dotted name, of each field of a column of objects."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from recaudit.inputs.formats.spellings import plain, spellings_of
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import Values

# An object with more fields is keyed by id.
MOST_FIELDS = 50


def with_fields(table: Table, types: Sequence[pa.DataType]) -> Table:
    pending = list(enumerate(types)) if table.has_names else []
    for column, kind in pending:
        # Spark stores a vector as an object with `values`.
        if (
            not pa.types.is_struct(kind)
            or kind.num_fields > MOST_FIELDS
            or kind.get_field_index("values") >= 0
        ):
            continue
        table.hidden.add(column)
        for position, field in enumerate(kind):
            if len(table.names) > len(types) + 4 * MOST_FIELDS:
                return table
            table.short_names[len(table.names)] = _short_name(
                table, table.short_name(column), plain(field.name)
            )
            pending.append((len(table.names), field.type))
            table.add_column(f"{table.names[column]}.{field.name}", partial(_field, position), column)
    return table


def _field(position: int, objects: Values, _start: int) -> Values:
    return pc.struct_field(objects, [position])


def _short_name(table: Table, parent: str, field: str) -> str:
    """As it is known: `input.userId` is a user id, `brand.name` a brand, `item.rating` no rating."""
    if field in ("name", "id"):
        return parent if field == "name" and parent not in spellings_of("item_id") else parent + field
    describes_one_side = parent in spellings_of("user_id", "item_id") and table.reading.spec.kind != "labels"
    return parent + field if describes_one_side and not field.endswith("id") else field
