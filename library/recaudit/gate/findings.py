"""Says a report's main results in plain sentences."""

from collections.abc import Iterator

from recaudit.report.schema import Finding, Group, MetricRow, Report

# Real differences between groups are a few hundredths.
NOTABLE_GAP = 0.05
NOTABLE_POPULARITY_SHIFT = 0.2
LOW_COVERAGE = 0.2
NOTABLE_SHARE = 0.05


def group_name(group: Group) -> str:
    """How a sentence names a group, such as "gender = F"."""
    parts = [f"{key.lstrip('@')} = {'(blank)' if label is None else label}" for key, label in group.items()]
    return ", ".join(parts) or "all users"


def users_named(group: Group, opening: bool = False) -> str:
    """Such as "niche users with gender = F"."""
    taste, activity = group.get("@popularity"), group.get("@activity")
    rest = {key: label for key, label in group.items() if not (key.startswith("@") and label)}
    traits = [f"{activity} activity"] * bool(activity) + [group_name(rest)] * bool(rest)
    phrase = f"{taste} users" if taste else "users"
    phrase += f" with {', '.join(traits)}" if traits else ""
    return phrase[0].upper() + phrase[1:] if opening else phrase


def percent(share: float) -> str:
    """Never rounds a partial share to none or all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def find(report: Report) -> list[Finding]:
    """Warnings first, and people before items."""
    sources = (
        _stereotyping,
        _amplification,
        _popularity_shift,
        _blocked_interests,
        _pairs,
        _fragile,
        _catalog,
        _sets,
        _coverage,
    )
    findings = [finding for source in sources for finding in source(report)]
    return sorted(findings, key=lambda finding: finding.severity != "warn")


def _measured(report: Report, name: str) -> list[tuple[float, MetricRow]]:
    return [(row.value, row) for row in report.metrics if row.name == name and row.value is not None]


def _overall(report: Report, name: str) -> float | None:
    return next((value for value, row in _measured(report, name) if not row.group), None)


def _finding(code: str, row: MetricRow, warn: bool, message: str, **evidence: object) -> Finding:
    return Finding(
        code=code,
        severity="warn" if warn else "info",
        metric=row.name,
        group=row.group,
        message=message,
        evidence={"value": row.value, "interval": row.interval, "n": row.n, **evidence},
    )


def _clear_gaps(report: Report, name: str) -> list[tuple[MetricRow, MetricRow]]:
    """The highest and lowest group of each grouping, where they clearly differ. Named groups come first."""
    groupings: dict[tuple[str, ...], list[tuple[float, MetricRow]]] = {}
    for value, row in _measured(report, name):
        if row.group:
            groupings.setdefault(tuple(row.group), []).append((value, row))
    gaps = []
    for keys, rows in groupings.items():
        (low, best), (high, worst) = min(rows, key=lambda r: r[0]), max(rows, key=lambda r: r[0])
        apart = worst.interval and best.interval and worst.interval[0] > best.interval[1]
        if apart and high - low >= NOTABLE_GAP:
            gaps.append((keys[0].startswith("@"), low - high, worst, best))
    return [(worst, best) for *_, worst, best in sorted(gaps, key=lambda gap: gap[:2])]


def _stereotyping(report: Report) -> Iterator[Finding]:
    scale = "(0: lists mix interests as the users do; 1: each list holds one interest)"
    gaps = _clear_gaps(report, "stereotyping")
    for worst, best in gaps[:2]:
        message = (
            f"{users_named(worst.group, opening=True)} are stereotyped most: {worst.value:z.2f} against "
            f"{best.value:z.2f} for {users_named(best.group)} {scale}."
        )
        narrowed = (worst.value or 0) >= NOTABLE_GAP
        yield _finding("stereotyped_group", worst, narrowed, message, against=best.model_dump())
    overall = _overall(report, "stereotyping")
    if overall is not None and not gaps:
        message = f"Stereotyping is {overall:z.2f} overall {scale}. No measured group clearly stands out."
        yield _finding("stereotyping", report.metric("stereotyping"), False, message)


def _amplification(report: Report) -> Iterator[Finding]:
    amplified = [
        (value, row)
        for value, row in _measured(report, "amplification")
        if value >= NOTABLE_GAP and row.interval and row.interval[0] > 0
    ]
    if amplified:
        _, row = max(amplified, key=lambda entry: entry[0])
        signature = next(s for s in report.stereotyping["signatures"] if s["group"] == row.group)
        message = (
            f"For {users_named(row.group)}, “{signature['category']}” is "
            f"{percent(signature['liked_share'])} of what they like but "
            f"{percent(signature['list_share'])} of what they are shown."
        )
        yield _finding("amplified_category", row, True, message, category=signature["category"])


def _popularity_shift(report: Report) -> Iterator[Finding]:
    rows = _measured(report, "delta_gap")
    if rows and all(abs(value) < NOTABLE_GAP for value, _ in rows):
        message = (
            f"Users are shown items about as popular as those they rated: ΔGAP is within ±{NOTABLE_GAP} "
            "overall and in every measured group."
        )
        yield _finding("popularity_shift", report.metric("delta_gap"), False, message)
    elif rows:
        value, row = max(rows, key=lambda entry: abs(entry[0]))
        who = users_named(row.group, opening=True)
        message = (
            f"{who} are shown items {abs(value):.0%} {'more' if value >= 0 else 'less'} popular than those "
            f"they rated (ΔGAP {value:+.2f}; {_overall(report, 'delta_gap'):+z.2f} overall)."
        )
        clear = row.interval is not None and row.interval[0] * row.interval[1] > 0
        yield _finding("popularity_shift", row, clear and abs(value) >= NOTABLE_POPULARITY_SHIFT, message)


def _blocked_interests(report: Report) -> Iterator[Finding]:
    if not report.accessibility.get("fold_in_stable"):
        return
    for worst, best in _clear_gaps(report, "blocked_interest_pairs")[:1]:
        message = (
            f"For {users_named(worst.group)}, {percent(worst.value or 0)} of the pairs they like "
            f"fail the fold-in test, against {percent(best.value or 0)} for {users_named(best.group)}."
        )
        yield _finding("blocked_interests", worst, True, message, against=best.model_dump())


def _pairs(report: Report) -> Iterator[Finding]:
    section = report.accessibility
    exact = _overall(report, "accessibility_exact")
    if exact is not None:
        row = report.metric("accessibility_exact")
        scope = f"the {row.n:,} pairs of {section['pool_size']:,} examined items"
        examples = section["inaccessible_examples"]
        if examples:
            first, second = (item["title"] or item["id"] for item in examples[0]["items"])
            message = (
                f"{round((1 - exact) * row.n):,} of {scope} ({percent(1 - exact)}) can never be a "
                f"single-vector user's top 2, such as “{first}” with “{second}”."
            )
            yield _finding("inaccessible_pairs", row, True, message, example=examples[0])
        else:
            yield _finding(
                "accessible_pairs", row, False, f"Each of {scope} is the top 2 of some user vector."
            )
    fold_in = _overall(report, "accessibility_fold_in")
    if fold_in is not None and section["fold_in_stable"]:
        message = (
            f"A user who likes just two of the examined items gets those two for {percent(fold_in)} of "
            "pairs. This fold-in test is no proof that the other pairs are impossible."
        )
        yield _finding("fold_in_pairs", report.metric("accessibility_fold_in"), False, message)
    observed = _overall(report, "accessibility_observed")
    if observed is not None:
        message = (
            f"{percent(observed)} of pairs are some real user's top 2; with this many users, "
            f"{percent(section['observed_ceiling'])} could be."
        )
        yield _finding("observed_pairs", report.metric("accessibility_observed"), False, message)


def _fragile(report: Report) -> Iterator[Finding]:
    share = _overall(report, "accessibility_fragile")
    if share is not None and share >= NOTABLE_SHARE:
        message = (
            f"{percent(share)} of the examined pairs are possible but fragile: "
            "only a very narrow range of user vectors gets them."
        )
        yield _finding("fragile_pairs", report.metric("accessibility_fragile"), True, message)


def _catalog(report: Report) -> Iterator[Finding]:
    share = _overall(report, "accessibility_exact_catalog")
    if share is None or report.accessibility["catalog"]["items"] == report.accessibility["pool_size"]:
        return
    row, items = report.metric("accessibility_exact_catalog"), report.accessibility["catalog"]["items"]
    estimated = ""
    if row.interval:
        low, high = row.interval
        estimated = f" (estimated from {row.n:,} pairs; 95% interval {percent(low)} to {percent(high)})"
    message = f"Among all {items:,} items, {percent(share)} of pairs can be some user's top 2{estimated}."
    near_twins = sum(warning.count for warning in report.warnings if warning.code == "nearly_tied_items")
    if near_twins >= NOTABLE_SHARE * items:
        message += f" Some can only by a hair: {near_twins:,} items all but share a vector with another."
    yield _finding("catalog_pairs", row, False, message)


def _sets(report: Report) -> Iterator[Finding]:
    asked = report.accessibility.get("sets", [])
    if blocked := [proof for proof in asked if not proof["accessible"]]:
        names = [f"“{item['title'] or item['id']}”" for item in blocked[0]["items"]]
        message = (
            f"{len(blocked):,} of the {len(asked):,} sets asked about can never be the top of a "
            f"single-vector user's list, such as {', '.join(names[:5])}{' and others' * (len(names) > 5)}."
        )
        evidence = {"example": blocked[0]}
        yield Finding(
            code="inaccessible_sets",
            severity="warn",
            metric="accessibility_exact",
            message=message,
            evidence=evidence,
        )


def _coverage(report: Report) -> Iterator[Finding]:
    coverage, gini = _overall(report, "coverage"), _overall(report, "gini")
    if coverage is not None:
        row = report.metric("coverage")
        spread = "" if gini is None else f" (Gini {gini:.2f})"
        sample = report.data.get("sampled_users")
        where = f"the lists of a sample of {sample:,} users" if sample else "at least one list"
        message = f"{percent(coverage)} of the {row.n:,} catalogue items appear on {where}{spread}."
        yield _finding("coverage", row, coverage < LOW_COVERAGE, message)
