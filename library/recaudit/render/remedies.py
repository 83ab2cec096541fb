"""A report's remedies as lines of text."""

import textwrap
from itertools import groupby

from recaudit.gate.phrases import group_name
from recaudit.report.remedies import TradeOff


def remedy_lines(remedies: TradeOff) -> list[str]:
    lines = []
    for remedy, strengths in groupby(remedies.get("results", []), lambda result: result["remedy"]):
        for number, result in enumerate(strengths):
            fairness, accuracy = result["fairness"], result["accuracy"]
            if not number:
                group = group_name(fairness["group"])
                lines.append(f"  {remedy}: {fairness['metric']} is {fairness['before']:z.3f} for {group}")
            after = "no value" if fairness["after"] is None else f"{fairness['after']:z.3f}"
            price = "unknown" if accuracy["lost"] is None else f"{-accuracy['lost']:+.1%}"
            measure = accuracy["metric"].removesuffix("_retained")
            lines.append(f"    strength {result['strength']:<6g}{after:>8}   {measure} {price}")
    if cheapest := remedies.get("cheapest"):
        lines.append(textwrap.fill(cheapest["message"], 100, initial_indent="  ", subsequent_indent="  "))
    return lines
