"""The pair explorer: can these two items be shown together, and if not, what blocks them?"""

from typing import Any

import pyarrow.compute as pc
from flask import render_template, request
from pyarrow import parquet

from recaudit.accessibility.options import Rivals
from recaudit.core.errors import InputError
from recaudit.gate.comparison import STAND_IN
from recaudit.report import outputs
from recaudit_service.audits.access import own_audit
from recaudit_service.audits.reports.certificates import certificate_of
from recaudit_service.audits.reports.store import load_report, open_output
from recaudit_service.audits.tables import Audit
from recaudit_service.pages.access import guarded
from recaudit_service.pages.titles import LONGEST_SEARCH, Catalogue
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend

SIDES = ("a", "b")
LONGEST_LIST = 100

pages = guarded("explorer")


@pages.get("/audits/<audit_id>/explore")
def explore(audit_id: str) -> str:
    backend, audit = current_backend(), own_audit(audit_id)
    with backend.database.read() as session:
        report = load_report(session, audit)
    section, list_length = report.accessibility, report.provenance.get("options", {}).get("k", len(SIDES))
    if not section.get("levels"):
        return render_template("pages/explorer.html", audit=audit, section=None)
    with open_output(backend.storage, audit, outputs.ITEMS) as file:
        catalogue = Catalogue(file)
    searches = {
        side: catalogue.search(
            request.args.get(side, "").strip()[:LONGEST_SEARCH].strip(), request.args.get(f"{side}_id")
        )
        for side in SIDES
    }
    ids = [search.item["id"] for search in searches.values() if search.item]
    within = min(max(request.args.get("within", list_length, type=int), len(SIDES)), LONGEST_LIST)
    rivals: Rivals = "pool" if request.args.get("rivals") == "pool" else "catalog"
    return render_template(
        "pages/explorer.html",
        audit=audit,
        section=section,
        stand_in=[warning for warning in report.warnings if warning.code == STAND_IN],
        searches=searches,
        suggestions=catalogue.suggestions(),
        within=within,
        longest_list=LONGEST_LIST,
        rivals=rivals,
        answer=_answer(audit, catalogue, ids, within, rivals) if len(ids) == len(SIDES) else None,
    )


def _answer(
    audit: Audit, catalogue: Catalogue, ids: list[str], within: int, rivals: Rivals
) -> dict[str, Any]:
    if len(set(ids)) < len(ids):
        return {"obstacle": "Both searches lead to the same item. Choose two different ones."}
    answer: dict[str, Any] = {"levels": _stored_levels(audit, ids)}
    try:
        proof = certificate_of(current_backend().storage, audit, ids, within, rivals).model_dump(mode="json")
    except InputError:
        return answer | {
            "obstacle": "The model has no vector for one of these items, so nothing can be proved."
        }
    except ApiError as error:
        if error.problem.code != "not_computed":
            raise
        return answer | {
            "obstacle": "This audit made no proofs. Its report says why, under what was skipped."
        }
    weights = proof["refutations"][0]["blockers"] if proof["refutations"] else {}
    named = catalogue.by_id(list(weights))
    return answer | {
        "proof": proof,
        "blockers": [named[item] | {"weight": weights[item]} for item in weights],
    }


def _stored_levels(audit: Audit, ids: list[str]) -> dict[str, Any] | None:
    """The pair's row, if both items were in the examined pool."""
    both = pc.field("item_a").isin(ids) & pc.field("item_b").isin(ids)
    with open_output(current_backend().storage, audit, outputs.PAIRS) as file:
        return next(iter(parquet.read_table(file, filters=both).to_pylist()), None)
