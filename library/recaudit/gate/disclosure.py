"""What may leave a project: by a share link, an evidence archive, a webhook or Prometheus.

A group under `min_group_size` is not named, since its label may be a household or a village. No figure is
given for fewer than `FEWEST_USERS`. Warnings lose their text, which may quote ids.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any

from recaudit.gate.phrases import given_name, group_name, names_of
from recaudit.report.leaderboard import Leaderboard
from recaudit.report.rows import Group
from recaudit.report.schema import Report

FEWEST_USERS = 5
HIDDEN = "(a small group)"
_KEPT_WARNING = "stand_in_model"
_STAYING = {"rules", "waivers"}
"""Lists whose entries bear on the verdict, and so lose only their labels."""
_PROSE = {"message", "reason", "caveats", "lines", "inputs"}
_FIGURES = ("value", "interval", "before", "after", "could_miss")


def is_too_few(users: int | None) -> bool:
    return users is not None and users < FEWEST_USERS


def masked(group: Group) -> Group:
    return dict.fromkeys(group, HIDDEN)


def describes_individuals(report: Report) -> bool:
    """Whether the report has values for a group so small that they tell about its members."""
    measured = {
        tuple(row.group.items()) for row in report.metrics if row.subject == "users" and row.value is not None
    }
    sizes = {(): report.data["users"]} | {tuple(entry.group.items()): entry.size for entry in report.groups}
    cells = [check.users or FEWEST_USERS for check in report.rules if check.searched]
    cells += [finding.evidence.get("n", 0) for finding in report.findings if "users" in finding.evidence]
    return any(map(is_too_few, [size for group, size in sizes.items() if group in measured] + cells))


def shareable(report: Report) -> Report:
    """The report as it may leave, unless it `describes_individuals`."""
    return Report.model_validate(Disclosure(report).document(report.model_dump(mode="json")))


def shareable_board(board: Leaderboard, report: Report) -> Leaderboard:
    """A benchmark has options of its own, so it may have groups that the report does not."""
    entries = []
    for entry in board.entries:
        of_users = (row for row in entry.metrics if row.subject == "users")
        small = {frozenset(row.group.items()) for row in of_users if row.withheld or is_too_few(row.n)}
        metrics = [row for row in entry.metrics if frozenset(row.group.items()) not in small]
        # Why an entry failed may quote the data.
        entries.append(entry.model_copy(update={"metrics": metrics, "reason": None}))
    document = board.model_copy(update={"entries": entries}).model_dump(mode="json")
    return Leaderboard.model_validate(Disclosure(report).document(document))


def shareable_causes(report: Report) -> list[str]:
    """The lines of the first cause that may leave."""
    if not report.causes:
        return []
    causes = Disclosure(report).document(report.model_dump(mode="json", include={"causes"}))["causes"]
    return causes[0]["lines"] if causes else []


class Disclosure:
    """It goes by the shape of the JSON, so a new part of the report is covered without a change here."""

    def __init__(self, report: Report) -> None:
        least = max(FEWEST_USERS, report.provenance.get("options", {}).get("min_group_size", 1))
        shown = [entry.group for entry in report.groups if entry.size >= least]
        small = [entry.group for entry in report.groups if entry.size < least]
        # The baseline's small groups may be in no other part of the report.
        sized = {frozenset(entry.group.items()) for entry in report.groups}
        changes = (each for found in (report.comparison, report.drift) if found for each in found.changes)
        small += [
            each.group
            for each in changes
            if each.group and each.subject == "users" and frozenset(each.group.items()) not in sized
            if (each.before is None and each.after is None) or each.n < least
        ]
        self._hidden: dict[frozenset[str], set[frozenset[Any]]] = defaultdict(set)
        for group in small:
            self._hidden[frozenset(group)].add(frozenset(group.items()))
        # A label is no secret if a large group has it too, as with a small intersection.
        self._public = public = {pair for group in shown for pair in group.items()}
        secret = {pair for group in small for pair in group.items()} - public
        own = [(key, label) for key, label in secret if label and not key.startswith("@")]
        with names_of(report):
            self._labels = {label for _, label in own} | {name for pair in own if (name := given_name(*pair))}
            phrases = {group_name(group) for group in (*small, *({key: label} for key, label in secret))}
        self._labels -= {label for _, label in public}
        # By itself, a number or a letter or two could be anything.
        self._mention = _any_of(phrases | {each for each in self._labels if re.search(r"[^\W\d]{3}", each)})

    def hides(self, group: Group) -> bool:
        """Whether it is a small group, or lies within one."""
        return any(
            keys <= group.keys() and frozenset((key, group[key]) for key in keys) in groups
            for keys, groups in self._hidden.items()
        )

    def text(self, sentence: str) -> str:
        return self._mention.sub(HIDDEN, sentence) if self._mention else sentence

    def document(self, document: dict[str, Any]) -> Any:
        text = cache(self.text)

        def walk(value: Any, field: str, is_setting: bool) -> Any:
            if isinstance(value, str):
                if is_setting and value in self._labels:
                    return HIDDEN
                return text(value) if is_setting or field in _PROSE else value
            if isinstance(value, list):
                kept = value if field in _STAYING else [each for each in value if not self._is_private(each)]
                return [walk(each, field, is_setting) for each in kept]
            if not isinstance(value, dict):
                return value
            if field in ("group", "versus"):
                return masked(value) if self.hides(value) else value
            if field == "group_names":
                return {
                    key: {label: name for label, name in names.items() if (key, label) in self._public}
                    for key, names in value.items()
                }
            if field == "warnings" and value.get("code") != _KEPT_WARNING:
                return value | {"message": f"{value['code'].replace('_', ' ').capitalize()}."}
            if field == "rules" and is_too_few(value.get("users")):
                value = value | dict.fromkeys(_FIGURES) | {"message": f"Its worst check is of {HIDDEN}."}
            inside = is_setting or field in ("options", "inputs", "reading")
            return {key: walk(each, key, inside) for key, each in value.items()}

        return walk(document, "", False)

    def _is_private(self, entry: Any) -> bool:
        if not isinstance(entry, dict):
            return False
        users = entry.get("n") if entry.get("subject") == "users" else entry.get("users")
        has_figures = "subject" not in entry or any(entry.get(name) is not None for name in _FIGURES)
        is_few = has_figures and isinstance(users, int) and is_too_few(users)
        return is_few or self.hides(entry.get("group") or {})


def _any_of(phrases: Iterable[str]) -> re.Pattern[str] | None:
    choices = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
    return re.compile(rf"(?<!\w)(?:{choices})(?!\w|\.\d)") if choices else None
