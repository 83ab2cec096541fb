"""Judges a stored audit by another policy, for a request that waits."""

import json
from collections.abc import Sequence
from typing import Any

from recaudit.gate.policy import Policy, parse_policy
from recaudit_service.series.derived import Subject, derive
from recaudit_service.series.verdicts import judged_again
from recaudit_service.series.versions import anchor_of
from recaudit_service.series.waivers import active_waivers


def judgement_of(subject: Subject, policy: Policy) -> str:
    with subject.backend.database.read() as session:
        anchor = anchor_of(session, subject.audit) if policy.has_drift else None
        waivers = [each.id for each in active_waivers(session, subject.audit.project_id, subject.audit.model)]
    rules = policy.model_dump(mode="json", exclude_unset=True)
    return derive(
        judgement_json, subject, policy=rules, anchor=anchor.id if anchor else None, waivers=waivers
    )


def judgement_json(
    subject: Subject, policy: dict[str, Any], anchor: str | None, waivers: Sequence[str] = ()
) -> str:
    """`anchor` and `waivers` are only there so that a kept result is not used once the model has others."""
    judged = judged_again(subject.backend, subject.audit, parse_policy(policy), subject.baseline)
    baseline = judged.comparison and judged.comparison.baseline
    return json.dumps(
        judged.model_dump(mode="json", include={"verdict", "rules", "caveats", "waivers"})
        | {"baseline": baseline}
    )
