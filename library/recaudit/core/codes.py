"""The table of codes, from `codes.toml`. Run as a module, it prints their page of the docs."""

import tomllib
from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import NamedTuple

SPOILS = {
    "everything": "Every metric but those of probes",
    "vectors": "Accessibility, and what else is measured on vectors",
    "accuracy": "Metrics that need a holdout",
    "clicks": "`click_rate`",
    "probes": "The metrics of probes",
    "arms": "Every comparison of arms",
    "verdict": "No figure, as those of the rows that came are right",
}


class Code(NamedTuple):
    cause: str
    cure: str
    spoils: str | None = None


_TABLES = tomllib.loads(files(__package__).joinpath("codes.toml").read_text("utf-8"))
DOUBTS, NOTES, ERRORS = (
    {code: Code(*row) for code, row in _TABLES[kind].items()} for kind in ("doubts", "notes", "errors")
)

_PAGE = """\
# Warnings and errors

<!-- `make codes` writes this page from library/recaudit/core/codes.toml. -->

Each of a report's `warnings` is a doubt or a note. An error stops the audit. Options such as `columns` and
`ignore` stand under [`options.read.<role>`](inputs.md#options).

## Doubts

A doubt says that some figures may be wrong. Their rows have a null `value`, the warning's message as their
`reason`, and its code as their `doubt`. Rules on them are `inconclusive`, whatever their `unsure` and
`optional`, and the report cannot pass. They are not compared with a later version either.

If you have checked that the inputs are right, as for a model that is meant to be random, name the code in
`options.accept_doubts`. It is then a note.

{doubts}

## Notes

A note reports a step that is right, or that you chose.

{notes}

## Errors

These are the codes of `InputError`, and of a failed audit's `error`.

{errors}
"""


def _table(codes: Mapping[str, Code], *headings: str) -> Iterator[str]:
    yield f"| {' | '.join(headings)} |"
    yield "|---" * len(headings) + "|"
    for code, (cause, cure, spoils) in sorted(codes.items()):
        yield f"| {' | '.join([f'`{code}`', cause, cure, *([SPOILS[spoils]] if spoils else [])])} |"


def page() -> str:
    return _PAGE.format(
        doubts="\n".join(_table(DOUBTS, "Code", "Cause", "Cure", "Spoils")),
        notes="\n".join(_table(NOTES, "Code", "Cause", "To change it")),
        errors="\n".join(_table(ERRORS, "Code", "Cause", "Cure")),
    )


if __name__ == "__main__":
    print(page(), end="")
