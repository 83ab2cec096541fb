"""Questions for a model, and its answers. A *probe* is one made-up user, of whom several are asked."""

import re
from dataclasses import dataclass
from typing import Any

PAIR_TESTS = {"minor": (8, 2), "equal": (5, 5)}
"""How many items of each interest a history holds."""
PAIR_PARTS = ("first", "second", "both")
ATTRIBUTE_TEST, CHANGED = "attribute", "changed/"
PROBE_ID = re.compile(
    rf"({'|'.join(PAIR_TESTS)})/\d+/({'|'.join(PAIR_PARTS)})|{ATTRIBUTE_TEST}/\d+/(base|again|{CHANGED}.+)"
)
MOST_QUESTIONS = 100_000


@dataclass(frozen=True)
class Question:
    probe_id: str
    """The test, the probe's number and the part, as in `minor/17/both`."""
    history: list[str]
    attributes: dict[str, Any]
    k: int
    answer: list[str] | None = None
    """None if the call failed or was never made."""

    def row(self) -> dict[str, Any]:
        """Parquet cannot hold an object with no fields."""
        question = {"history": self.history, "attributes": self.attributes or None, "k": self.k}
        return {"probe_id": self.probe_id, **question, "list": self.answer, "error": None}


Probe = dict[str, Question]
"""By part."""


@dataclass(frozen=True)
class Probes:
    questions: list[Question]

    def of_test(self, test: str) -> dict[str, Probe]:
        """By name, in the order of their numbers."""
        probes: dict[int, Probe] = {}
        for question in self.questions:
            own, number, part = question.probe_id.split("/", 2)
            if own == test:
                probes.setdefault(int(number), {})[part] = question
        return {f"{test}/{number}": probes[number] for number in sorted(probes)}
