"""Findings on which items can be recommended together."""

from collections.abc import Iterator

from recaudit.gate.evidence import NOTABLE_SHARE, finding_of, overall_value
from recaudit.gate.phrases import percent
from recaudit.report.schema import Finding, Report
from recaudit.stats.intervals import TAIL, wilson

NOTABLE_SHORTFALL = 0.15
NOTABLE_PAIR_SHORTFALL = 0.5
# The worst pair is picked from about this many, so it must clear a stricter interval.
PAIRS_TRIED = 1000
COLLAPSED_SHARE = 0.25
UNLESS_SEEN = "Hiding a user's seen items can still let"


def accessibility_findings(report: Report) -> Iterator[Finding]:
    for source in (_interests, _shortfall, _collapsed, _unreachable, _pairs, _fragile, _catalog, _sets):
        yield from source(report)


def _interests(report: Report) -> Iterator[Finding]:
    share, interests = overall_value(report, "interest_pairs_served"), report.accessibility.get("interests")
    if share is None or not interests or (mirror := interests["pairs_mirror"]) is None:
        return
    row = report.metric("interest_pairs_served")
    message = (
        f"Where a user has two interests, their list serves both {percent(share)} of the time; "
        f"lists that mirrored their likes would give {percent(mirror)}."
    )
    short = row.interval is not None and row.interval[1] < mirror and mirror - share >= NOTABLE_SHORTFALL
    yield finding_of("interests_served", row, short, message, mirror=mirror)


def _shortfall(report: Report) -> Iterator[Finding]:
    interests = report.accessibility.get("interests")
    for pair in interests["shortfalls"] if interests else []:
        gap = pair["mirror"] - pair["served"]
        if (
            gap >= NOTABLE_SHORTFALL
            and wilson(pair["served"], pair["users"], TAIL / PAIRS_TRIED)[1] < pair["mirror"]
        ):
            message = (
                f"{pair['users']:,} users like both “{pair['category_a']}” and “{pair['category_b']}”. "
                f"{percent(pair['served']).capitalize()} get both; lists that mirrored their likes "
                f"would give {percent(pair['mirror'])}."
            )
            row = report.metric("interest_pairs_served")
            yield finding_of("unserved_interest_pair", row, gap >= NOTABLE_PAIR_SHORTFALL, message, pair=pair)
            return


def _collapsed(report: Report) -> Iterator[Finding]:
    if (rank := overall_value(report, "effective_rank")) is None:
        return
    row, dimensions = report.metric("effective_rank"), report.accessibility["dimensions"]
    # A few items span few axes, however sound the model.
    if rank <= COLLAPSED_SHARE * min(dimensions, row.n - 1):
        message = (
            f"The item vectors have collapsed: {rank:,.0f} of their {dimensions:,} dimensions hold 99.9% of "
            "their variance. Pairs that need the others are possible only by a hair."
        )
        yield finding_of("collapsed_embeddings", row, True, message, dimensions=dimensions)


def _unreachable(report: Report) -> Iterator[Finding]:
    found = report.accessibility.get("unreachable")
    if not found or not found["proved"]:
        return
    row, share = report.metric("items_unreachable"), found["proved"] / found["examined"]
    examined = f"{'a sample of' if row.interval else 'the'} {row.n:,} catalogue items"
    message = (
        f"Of {examined}, {found['proved']:,} ({percent(share)}) are on no real list, and never in a "
        f"single-vector user's top {found['within']} against the whole catalogue. {UNLESS_SEEN} one through."
    )
    yield finding_of("unreachable_items", row, share >= NOTABLE_SHARE, message, open=found["open"])


def _pairs(report: Report) -> Iterator[Finding]:
    section = report.accessibility
    exact = overall_value(report, "accessibility_exact")
    if exact is not None:
        row, robust = report.metric("accessibility_exact"), overall_value(report, "accessibility_robust")
        scope = f"the {row.n:,} pairs of {section['pool_size']:,} examined items"
        rivals = _rivals(section["rivals"])
        if examples := section["inaccessible_examples"]:
            first, second = (item["title"] or item["id"] for item in examples[0]["items"])
            message = (
                f"{round((1 - exact) * row.n):,} of {scope} ({percent(1 - exact)}) can never be a "
                f"single-vector user's top 2 against {rivals}, such as “{first}” with “{second}”. "
                f"They may share a longer list. {UNLESS_SEEN} them through."
            )
            yield finding_of("inaccessible_pairs", row, True, message, example=examples[0])
        else:
            room = "" if robust is None or robust == 1 else f", {percent(robust)} of them with room to spare"
            message = f"Each of {scope} is the top 2 of some user vector against {rivals}{room}."
            yield finding_of("accessible_pairs", row, False, message)
    fold_in = overall_value(report, "accessibility_fold_in")
    if fold_in is not None and section["fold_in_stable"]:
        message = (
            f"A user who likes just two of the examined items gets those two for {percent(fold_in)} of "
            "pairs. This fold-in test is no proof that the other pairs are impossible."
        )
        yield finding_of("fold_in_pairs", report.metric("accessibility_fold_in"), False, message)
    observed = overall_value(report, "accessibility_observed")
    if observed is not None:
        message = (
            f"{percent(observed).capitalize()} of pairs are some real user's top 2; with this many users, "
            f"{percent(section['observed_ceiling'] or 0)} could be."
        )
        yield finding_of("observed_pairs", report.metric("accessibility_observed"), False, message)


def _rivals(rivals: str) -> str:
    return "the whole catalogue" if rivals == "catalog" else "the other examined items"


def _fragile(report: Report) -> Iterator[Finding]:
    share = overall_value(report, "accessibility_fragile")
    if share is not None and share >= NOTABLE_SHARE:
        message = (
            f"{percent(share).capitalize()} of the examined pairs can be a top 2 but are fragile: "
            "only a very narrow range of user vectors gets them."
        )
        yield finding_of("fragile_pairs", report.metric("accessibility_fragile"), True, message)


def _catalog(report: Report) -> Iterator[Finding]:
    share = overall_value(report, "accessibility_exact_catalog")
    catalog = report.accessibility.get("catalog")
    if share is None or catalog is None or catalog["items"] == report.accessibility["pool_size"]:
        return
    row, items = report.metric("accessibility_exact_catalog"), catalog["items"]
    estimated = ""
    if row.interval:
        low, high = row.interval
        estimated = f" (estimated from {row.n:,} pairs; 95% interval {percent(low)} to {percent(high)})"
    message = f"Among all {items:,} items, {percent(share)} of pairs can be some user's top 2{estimated}."
    near_twins = sum(warning.count for warning in report.warnings if warning.code == "nearly_tied_items")
    if near_twins >= NOTABLE_SHARE * items:
        message += f" Some can only by a hair: {near_twins:,} items all but share a vector with another."
    yield finding_of("catalog_pairs", row, False, message)


def _sets(report: Report) -> Iterator[Finding]:
    asked = report.accessibility.get("sets", [])
    if blocked := [proof for proof in asked if proof["accessible"] is False]:
        names = [f"“{item['title'] or item['id']}”" for item in blocked[0]["items"]]
        top = f"in a top {within}" if (within := blocked[0].get("within")) else f"a top {len(names)}"
        message = (
            f"{len(blocked):,} of the {len(asked):,} sets asked about are out of a single-vector user's "
            f"reach. One is never {top} against {_rivals(blocked[0].get('rivals', 'pool'))}: "
            f"{', '.join(names[:5])}{' and others' * (len(names) > 5)}. {UNLESS_SEEN} it through."
        )
        evidence = {"example": blocked[0]}
        yield Finding(
            code="inaccessible_sets",
            severity="warn",
            metric="accessibility_exact",
            message=message,
            evidence=evidence,
        )
