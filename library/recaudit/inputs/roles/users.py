"""Reads the `users` tables."""

from collections.abc import Collection

from recaudit.core.errors import InputError
from recaudit.inputs.columns.values import as_numbers_or_blanks, number_labels
from recaudit.inputs.formats.parts import require_rows
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.spellings import bare, plain
from recaudit.inputs.meaning.likeness import check_labels
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.label_tables import id_column, label_tables, load_ids, read_labels, spare_labels
from recaudit.inputs.roles.labels import Labels


def read_users(
    sources: list[Source], reading: Reading, grouped_by: Collection[str], binned: Collection[str]
) -> Labels:
    """What the files state, before any row is held against another."""
    labels = Labels()
    spelled = {plain(name): name for name in grouped_by}
    for table in label_tables(sources, reading):
        key, index = id_column(table, len(sources) > 1)
        columns: dict[str, int] = {}
        for column in table.others(key):
            theirs = bare(table.names[column])
            name = spelled.setdefault(plain(theirs) or theirs, theirs)
            if name in columns and name in grouped_by:
                raise InputError(
                    "ambiguous_column", f"{table.name} has two columns called {name!r}. Rename one."
                )
            if name in grouped_by:
                table.use(name, column)
            columns.setdefault(name, column)
        check_labels(table, any(name in grouped_by for name in columns))
        ids = load_ids(
            table, labels, key, index, columns, [n for name, n in columns.items() if name not in grouped_by]
        )
        for name, column in columns.items():
            values = read_labels(table, column) if name in grouped_by else spare_labels(table, column)
            if name in binned:
                values = number_labels(as_numbers_or_blanks(table.data[column], table, column))
            labels.state(name, ids, values)
    require_rows(reading)
    return labels
