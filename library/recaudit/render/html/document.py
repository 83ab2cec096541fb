"""Fills the report's templates."""

import base64
import hashlib
import json
from contextlib import nullcontext
from datetime import datetime
from functools import cache
from importlib import import_module
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from recaudit.gate.disclosure import shareable, shareable_board
from recaudit.gate.phrases import group_name, group_of, items_named, names_of, users_named
from recaudit.gate.story import failures, harmed_users, verdict_line
from recaudit.metrics.registry import METRICS
from recaudit.render.html import changes, scopes, summary, wording
from recaudit.render.html.heat_map import heat_rows
from recaudit.render.html.item_groups import item_side
from recaudit.render.html.reading import in_words, not_checked
from recaudit.render.leaderboard import best_of_columns, leaderboard_table
from recaudit.render.rules import MOST_RATES, decision_lines, rate_phrase
from recaudit.render.text import cause_lines
from recaudit.report.changes import Comparison
from recaudit.report.leaderboard import Leaderboard
from recaudit.report.schema import Report

TEMPLATES = PackageLoader("recaudit.render.html")
FILTERS: dict[str, Any] = {
    "bound": wording.bound,
    "capitalized": wording.capitalized,
    "change": wording.change,
    "commas": "{:,}".format,
    "direction": wording.direction,
    "group_label": lambda group: wording.short_name(wording.group_label(group)),
    "group_name": lambda group: wording.short_name(group_name(group)),
    "grouping_name": wording.grouping_name,
    "items_named": lambda group: wording.short_name(items_named(group)),
    "json_text": lambda value: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
    "metric_name": wording.metric_name,
    "moment": wording.moment,
    "number": wording.number,
    "rate_phrase": rate_phrase,
    "in_words": in_words,
    "share": lambda value: wording.number(value, "coverage"),
    "rule_bound": wording.rule_bound,
    "rule_group": lambda rule: wording.short_name(group_of(rule.metric, rule.group)),
    "rule_range": wording.rule_range,
    "rule_value": wording.rule_value,
    "short": wording.short,
    "short_name": wording.short_name,
    "span": wording.span,
    "users_named": lambda group: wording.short_name(users_named(group)),
    "words": wording.words,
}


@cache
def stylesheet() -> str:
    return files("recaudit.render.html").joinpath("report.css").read_text(encoding="utf-8")


def content_policy() -> str:
    """Allows the report's own stylesheet and nothing else: no script, no request."""
    digest = base64.b64encode(hashlib.sha256(stylesheet().encode()).digest()).decode()
    allowed = f"style-src 'sha256-{digest}'; img-src data:"
    return f"default-src 'none'; {allowed}; base-uri 'none'; form-action 'none'"


def render_html(
    report: Report,
    *,
    model: str | None = None,
    version: str | None = None,
    data_as_of: datetime | None = None,
    leaderboard: Leaderboard | None = None,
    shared: bool = False,
    mismatch: str | None = None,
) -> str:
    """The whole file. A `shared` one leaves out whatever could describe a single user."""
    if shared:
        report, leaderboard = shareable(report), leaderboard and shareable_board(leaderboard, report)
    body = render_body(report, leaderboard, shared=shared, mismatch=mismatch)
    return _render(
        "document",
        report=report,
        body=body,
        model=model,
        version=version,
        data_as_of=data_as_of,
        stylesheet=Markup(stylesheet()),
        policy=content_policy(),
    )


def render_body(
    report: Report,
    leaderboard: Leaderboard | None = None,
    *,
    shared: bool = False,
    explorer: str | None = None,
    mismatch: str | None = None,
) -> Markup:
    """The report below its heading, for a page that has `stylesheet`. Items link to any `explorer`.

    A `mismatch` says why the report's baseline is of other things, and takes the place of the changes.
    """
    body = _render(
        "body",
        report=report,
        shared=shared,
        explorer=explorer,
        mismatch=mismatch or changes.why_incomparable(report.comparison),
        opening=summary.opening_of(report),
        overall=summary.overall_rows(report),
        comparison=report.comparison,
        items=item_side(report),
        leaderboard=leaderboard,
    )
    return Markup(body)


def render_changes(comparison: Comparison) -> Markup:
    """The section on changes from a baseline, alone."""
    mismatch = changes.why_incomparable(comparison)
    return Markup(_render("changes", comparison=comparison, mismatch=mismatch))


def _render(name: str, **context: Any) -> str:
    charts = import_module("recaudit.render.html.charts")
    with names_of(context["report"]) if "report" in context else nullcontext():
        return _environment().get_template(f"report/{name}.html").render(context, charts=charts)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=TEMPLATES, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= FILTERS
    environment.globals |= {
        "summary": summary,
        "changes": changes,
        "scopes": scopes,
        "failures": failures,
        "harmed_users": harmed_users,
        "verdict_line": verdict_line,
        "heat_rows": heat_rows,
        "leaderboard_table": leaderboard_table,
        "best_of_columns": best_of_columns,
        "cause_lines": cause_lines,
        "decision_lines": decision_lines,
        "not_checked": not_checked,
        "rule_sentence": wording.rule_sentence,
        "most_rates": MOST_RATES,
        "definitions": METRICS,
    }
    return environment
