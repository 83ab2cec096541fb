"""A report for someone who knows the product and not the code.

They have three places to look: what is wrong and why, what was not checked, and how the files were read.
"""

import re
from collections import defaultdict

from recaudit.gate.caveats import unsupported_metrics
from recaudit.gate.judging.results import LARGEST_RELATIVE
from recaudit.gate.phrases import metric_label
from recaudit.metrics.registry import METRICS
from recaudit.render.html import wording
from recaudit.report.rules import RuleResult
from recaudit.report.schema import Report

SETTINGS = {
    "k": "the list length",
    "group_by": "the choice of groups",
    "min_group_size": "the smallest group size",
    "data_as_of": "the date of its data",
    "item_embeddings": "item vectors",
    "user_embeddings": "user vectors",
}
# Users' own words stay as they are: quotations, labels in conditions, and names of files.
_CODE_NAME = re.compile(
    r"“[^”]*”|(?<!\w)'[^']*'|\S+ [=≥<] \S+|\S*/\S*"
    r"|(?<![\w.-])(?:options\.(?P<option>\w+(?:\.\w+)*)|(?P<name>[a-z]+(?:_[a-z]+)+|ndcg)(?![\w-]|\.\w))"
)
_SENTENCE_END = re.compile(r"(?<=[.?]) (?=[A-Z])")


def in_words(text: str) -> str:
    """A message with its code names as a reader would say them."""

    def spoken(found: re.Match[str]) -> str:
        if (name := found["option"] or found["name"]) is None:
            return found[0]
        if name in METRICS:
            words = metric_label(name) if name in ("ndcg", "delta_gap") else f"“{metric_label(name)}”"
        elif found["option"] and name not in SETTINGS:
            words = f"the setting “{re.sub('[._]', ' ', name)}”"
        else:
            words = SETTINGS.get(name, name.replace("_", " "))
        starts_a_sentence = not found.start() or text[: found.start()].endswith((". ", "? "))
        return wording.capitalized(words) if starts_a_sentence else words

    return _CODE_NAME.sub(spoken, text)


def without_advice(text: str) -> str:
    """What happened, less the sentences that tell an engineer which option to set."""
    first, *rest = _SENTENCE_END.split(text)
    return " ".join([first, *(sentence for sentence in rest if "options." not in sentence)])


def not_checked(report: Report) -> list[str]:
    """What the caveats do not say: rules that were not judged, and what could not be compared or measured."""
    by_reason = defaultdict[str, list[str]](list)
    told = set(unsupported_metrics(report))
    for rule in report.rules:
        is_told = rule.result == "not_judged" and (rule.metric in told or (rule.drift and not report.drift))
        if rule.value is None and rule.result != "fail" and rule.reason and not is_told:
            by_reason[rule.reason].append(rule.metric)
            told |= {rule.metric} if METRICS[rule.metric].needs_baseline else set()
    lines = [f"Rules on {_listed(names)} were not judged. {reason}" for reason, names in by_reason.items()]
    lines += _too_unsure(report.rules)
    if report.comparison:
        lines += [each.message for each in report.comparison.blind_spots if each.message not in by_reason]
        lines += [
            f"{each.count:,} of the figures could not be compared. " * (each.code == "incomparable")
            + each.message
            for each in report.comparison.warnings
        ]
    lines += [f"{metric_label(each.section)}: {each.reason}" for each in report.skipped]
    return list(dict.fromkeys(map(in_words, lines)))


def _too_unsure(rules: list[RuleResult]) -> list[str]:
    """One line for all rules, with the one under which most could have gone unseen."""
    unsure = [rule for rule in rules if rule.skipped and rule.result != "fail"]
    if not unsure:
        return []
    metrics = _listed([rule.metric for rule in unsure])
    line = f"Some groups have too few users to tell whether they meet the rules on {metrics}."
    if changes := [
        rule
        for rule in unsure
        if rule.kind == "max_worsening" and rule.could_miss and rule.bound
        if not (rule.relative and rule.could_miss > LARGEST_RELATIVE)
    ]:
        worst = max(changes, key=lambda rule: (rule.could_miss or 0) / rule.bound)
        size = wording.rule_figure(worst.could_miss, worst)
        line += f" The most that may have gone unseen is a worsening of {size} in {_listed([worst.metric])}."
    return [line]


def _listed(metrics: list[str]) -> str:
    *others, last = (f"“{metric_label(name)}”" for name in dict.fromkeys(metrics))
    return f"{', '.join(others)} and {last}" if others else last
