"""Cleans a model's answers as uploaded lists are, and counts what was wrong with them."""

from collections.abc import Set
from dataclasses import replace

from recaudit.core.notes import Notes
from recaudit.data.probes import ATTRIBUTE_TEST, PAIR_PARTS, PAIR_TESTS, Probes

MOST_FAILED = 1 / 20
SHORT = 0.75
"""A model that drops the history from its top 50 still gives more than this share of them."""


def cleaned(probes: Probes, catalog: Set[str] | None, notes: Notes) -> Probes:
    """Without repeats and, if the catalogue is known, items outside it. Each is then cut to its `k`."""
    questions, repeats, unknown = [], 0, 0
    for question in probes.questions:
        if question.answer is not None:
            distinct = list(dict.fromkeys(question.answer))
            known = distinct if catalog is None else [item for item in distinct if item in catalog]
            repeats += len(question.answer) - len(distinct)
            unknown += len(distinct) - len(known)
            question = replace(question, answer=known[: question.k])
        questions.append(question)
    notes.warn("probe_repeats", repeats, "An item that came twice in one answer of probes counts once.")
    notes.warn(
        "unknown_probe_items", unknown, "Items outside the catalogue were left out of probes' answers."
    )
    return Probes(questions)


def count_questions(probes: Probes) -> int:
    """With those whose row is missing, as it is when a batch job drops what it could not answer."""
    pairs = sum(len(probes.of_test(test)) for test in PAIR_TESTS)
    varied = probes.of_test(ATTRIBUTE_TEST).values()
    parts = {"base", "again", *(part for probe in varied for part in probe)}
    return pairs * len(PAIR_PARTS) + len(varied) * len(parts)


def note_failures(asked: int, answered: int, notes: Notes) -> None:
    failed, counts = asked - answered, f"{asked - answered:,} of the {asked:,} questions of probes"
    if failed > MOST_FAILED * asked:
        message = (
            f"{counts} have no answer, and the rest may not be like them. Run the same `recaudit probe` "
            "again, which asks only those."
        )
        notes.warn("many_failed_probes", failed, message)
    else:
        notes.warn("failed_probes", failed, f"{counts} have no answer. Their probes were left out.")


def note_short_answers(probes: Probes, notes: Notes) -> None:
    """Against a part's top 10 in place of its top 50, fewer lists would count as serving it."""
    parts = [each for each in probes.questions if each.probe_id.endswith(("/first", "/second"))]
    longest = max((len(each.answer or ()) for each in parts), default=0)
    enough = max(longest, min(each.k for each in probes.questions))
    if longest and enough < SHORT * (depth := max(each.k for each in parts)):
        message = (
            f"probes asks for lists of {depth:,}, and no answer has over {longest:,} items. Have the model "
            f"follow k or, if it cannot, probe it with depth={enough}."
        )
        notes.warn("short_probe_answers", len(parts), message)
