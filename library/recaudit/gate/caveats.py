"""What a verdict does not cover."""

from recaudit.report.schema import Report

NO_BASELINE = (
    "Nothing was compared: there is no baseline. If this is not the model's first version, check the model's "
    "name, and that the version is new and its data_as_of the latest."
)


def why_unjudged(report: Report) -> str | None:
    """Why a report that did not fail still vouches for nothing."""
    if report.verdict is None:
        return "No policy judged this version."
    if report.comparison is None and any(rule.kind == "max_worsening" for rule in report.rules):
        return NO_BASELINE
    if all(rule.result == "not_judged" for rule in report.rules):
        return "No rule of the policy could be judged."
    return None
