"""Tells which role a table looks like, so that a file in the wrong place is called that."""

import re

from recaudit.core.errors import InputError
from recaudit.inputs.formats.spellings import numbered_series, plain, spellings_of
from recaudit.inputs.formats.table import Table
from recaudit.inputs.meaning.samples import sample_of
from recaudit.inputs.reading import quoted

DIMENSION = re.compile(
    r"[fdevxz]|(item|user)?(dim(ension)?|emb(edding)?|(latent)?factor|latent|vec(tor)?|feat(ure)?)"
)
TRAITS = {"age", "gender", "sex", "occupation", "country", "zip", "zipcode", "location"}
# The refusals that a file in the wrong role runs into.
SYMPTOMS = {"missing_column", "missing_header", "ambiguous_column", "invalid_number", "duplicate_ids"}


def dimension_columns(table: Table) -> list[int]:
    """Columns that are named as the dimensions of vectors, and hold fractions."""
    for stem, columns in numbered_series(table.names, table.others()).items():
        if DIMENSION.fullmatch(stem) and len(columns) > 1 and _has_fractions(table, columns):
            return columns
    return []


def looks_like(table: Table) -> str | None:
    """The role that the table's columns and first rows point to, if they are clear."""
    names = {plain(table.names[column]): column for column in table.others()} if table.has_names else {}

    def first(*ours: str) -> int | None:
        return next(
            (names[name] for one in ours for name in sorted(spellings_of(one)) if name in names), None
        )

    user, item = first("user_id"), first("item_id")
    if user is not None and item is not None:
        if first("rank") is not None:
            return "recommendations"
        return "ratings" if first("rating", "weight") is not None else None
    if _holds_vectors(table, first("vector")):
        return (
            f"{'user' if user is not None else 'item' if item is not None else table.reading.side}_embeddings"
        )
    key = next((column for column in (user, item, first("id")) if column is not None), None)
    if not table.has_names:
        is_movielens = table.facts.get("separator") == "::" and len(table.names) == 3
        return "items" if is_movielens and not sample_of(table, 2).is_numeric else None
    if key is None or not sample_of(table, key).is_unique:
        return None
    if user is None and first("title", "categories") is not None and first("rating") is None:
        return "items"
    return "users" if item is None and names.keys() & TRAITS and first("rating", "list") is None else None


def wrong_role(table: Table, role: str, cause: str = "") -> InputError:
    return InputError(
        "wrong_role",
        f"{table.name} came as {table.reading.role}{cause}. This looks like {role}: its columns are "
        f"{quoted(table.names, 8)}. Send it as {role}.",
    )


def explained(error: InputError, table: Table | None) -> InputError:
    """A refusal that says which role the file looks like, in place of advice that would not help."""
    if table is None or error.code not in SYMPTOMS or not error.message.startswith(table.name):
        return error
    role = looks_like(table)
    if role is None or role == table.reading.role or _are_akin(role, table):
        return error
    lacks = re.match(r" has no \w+ column", error.message.removeprefix(table.name))
    return InputError(error.code, wrong_role(table, role, f" but{lacks[0]}" if lacks else "").message)


def check_labels(table: Table, is_used: bool) -> None:
    """Any table with ids passes for `items` or `users`, and an audit would go on without the model in it."""
    reading, role = table.reading, looks_like(table)
    if role is None or role in ("items", "users", *reading.roles) or len(table.reading.options.columns):
        return
    if not is_used and reading.roles.isdisjoint({"recommendations", "impressions"}):
        reading.refuse(wrong_role(table, role))
    elif role.endswith("_embeddings"):
        message = f"The vectors in {reading.role} were not used. This looks like {role}: send it as that too."
        reading.warn("unused_vectors", 1, message)


def _are_akin(role: str, table: Table) -> bool:
    """Whether the likeness says nothing against the role that the file came in."""
    kind = table.reading.spec.kind
    if role.endswith("_embeddings"):
        return kind in ("vectors", "words") or (table.is_array and kind != "labels")
    if role == "recommendations":
        return kind not in ("vectors", "labels", "ids", "biases")
    return role == "ratings" and kind not in ("vectors", "labels", "ids", "biases", "words", "log")


def _holds_vectors(table: Table, named: int | None) -> bool:
    if named is not None:
        first = table.peek(named)[:1].to_pylist()
        return len(re.findall(r"\d\.\d", str(first)[:200])) > 1
    if dimension_columns(table):
        return True
    # With no names or only numbers for them, it takes fractions throughout.
    columns = numbered_series(table.names, table.others()).get("" if table.has_names else "column", [])[-8:]
    columns = columns if table.is_array or table.has_names else columns[1:]
    is_bare = table.reading.spec.kind == "labels" and len(columns) > 1
    return is_bare and _has_fractions(table, columns)


def _has_fractions(table: Table, columns: list[int]) -> bool:
    samples = [sample_of(table, column) for column in columns[:8]]
    return all(sample.is_numeric for sample in samples) and any(sample.has_fractions for sample in samples)
