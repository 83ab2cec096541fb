"""Audits of several recommenders on one split of the same ratings, side by side."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import Field

from recaudit.core.errors import InputError
from recaudit.core.kernels.threads import map_blocks, single_threaded_blas
from recaudit.core.named import names_of
from recaudit.inputs.formats.sources import Sources
from recaudit.pipeline.audit import audit_dataset, check_request
from recaudit.pipeline.engines.local import LocalPartitions
from recaudit.pipeline.options import Options, parse_options
from recaudit.pipeline.planning.models import SEEN_HOLDOUT
from recaudit.pipeline.reading import read_whole
from recaudit.recommenders.interface import UNSUPPORTED
from recaudit.recommenders.options import RecommenderChoice
from recaudit.recommenders.parameters import Parameters
from recaudit.report.leaderboard import Entry, Leaderboard, Split
from recaudit.report.schema import Report

OWN_MODEL = "own_model"
HOLDOUT_SHARE = 0.2
OVERALL = ("coverage", "gini", "ndcg", "interests_served", "interest_pairs_served", "minor_interest_served")
BY_GROUP = ("delta_gap", "stereotyping")
OWN_BASIS = (
    "Items have no categories, so stereotyping rests on each model's own vectors and does not compare."
)

Recommenders = Annotated[list[RecommenderChoice], Field(min_length=1, max_length=50)]
ALL_RECOMMENDERS: list[Parameters] = [model(name=name) for name, model in names_of(Parameters).items()]


def with_report(entry: Entry, report: Report) -> Entry:
    rows = [row for row in report.metrics if row.name in BY_GROUP or (row.name in OVERALL and not row.group)]
    caveats = [warning.message for warning in report.warnings if warning.code == SEEN_HOLDOUT]
    if report.stereotyping.get("basis") == "embeddings":
        caveats.append(OWN_BASIS)
    return entry.model_copy(
        update={"status": "succeeded", "metrics": rows, "caveat": " ".join(caveats) or None}
    )


def with_error(entry: Entry, code: str, message: str) -> Entry:
    return entry.model_copy(
        update={"status": "skipped" if code == UNSUPPORTED else "failed", "reason": message}
    )


def plan_leaderboard(
    recommenders: Sequence[Parameters], roles: Collection[str], options: Options, split: bool = True
) -> tuple[Leaderboard, list[Options]]:
    """A leaderboard of queued entries, and the options of each entry's audit."""
    if "ratings" not in roles:
        raise InputError("missing_input", "A benchmark needs ratings to train the recommenders on.")
    if "recommender" in options.model_fields_set:
        raise InputError(
            "invalid_options", "A benchmark takes a list of recommenders, not options.recommender."
        )
    if options.policy:
        raise InputError(
            "invalid_options", "A benchmark compares models and judges none: leave out options.policy."
        )
    shared = options.model_dump(mode="json", exclude_unset=True)
    if split and "holdout" not in roles:
        shared["holdout_share"] = options.holdout_share or HOLDOUT_SHARE
    entries, audits = [], []
    if {"recommendations", "user_embeddings", "probes"} & set(roles) and not options.ignore_own_model:
        entries.append(Entry(name=OWN_MODEL, recommender=None, status="queued"))
        audits.append(parse_options(shared))
    shared["ignore_own_model"] = bool({"recommendations", "item_embeddings", "probes"} & set(roles))
    shared.setdefault("probe_stand_in", True)
    for name, recommender in _named(recommenders).items():
        parameters = recommender.model_dump(mode="json")
        entries.append(Entry(name=name, recommender=parameters, status="queued"))
        audits.append(parse_options(shared | {"recommender": parameters}))
    share = None if "holdout" in roles else shared.get("holdout_share")
    made = Split(source="ratings" if share else "holdout", holdout_share=share, seed=options.seed)
    return Leaderboard(split=made if share or "holdout" in roles else None, entries=entries), audits


def _named(recommenders: Sequence[Parameters]) -> dict[str, Parameters]:
    """A recommender that comes more than once is told apart by the parameters that it changes."""
    counts, named = Counter(recommender.name for recommender in recommenders), {}
    for recommender in recommenders:
        changed = recommender.model_dump(exclude_defaults=True, exclude={"name"})
        details = [f"{key}={value}" for key, value in changed.items()] if counts[recommender.name] > 1 else []
        named[" ".join([recommender.name, *details])] = recommender
    return named


def run_leaderboard(
    sources: Sources,
    recommenders: Sequence[Parameters],
    options: Options,
    split: bool = True,
    on_entry: Callable[[Entry], None] = lambda entry: None,
) -> Leaderboard:
    """Audits the entries in this process, as many at a time as there are threads."""
    board, audits = plan_leaderboard(recommenders, set(sources), options, split)
    # Only the table is kept, so nothing else is worked out.
    lean = {"accessibility": parse_options({"accessibility": {"levels": []}}).accessibility, "remedies": []}
    check_request(sources, audits[-1])
    dataset, partition = read_whole(sources, audits[-1].model_copy(update=lean))

    def run(one: slice) -> Entry:
        entry: Entry = board.entries[one.start]
        with TemporaryDirectory(prefix="recaudit-") as folder:
            try:
                settings = audits[one.start].model_copy(update=lean | {"store_user_rows": False})
                partitions = LocalPartitions.holding(partition, Path(folder))
                with single_threaded_blas():
                    entry = with_report(entry, audit_dataset(dataset, partitions, settings, Path(folder)))
            except InputError as error:
                entry = with_error(entry, error.code, error.message)
        on_entry(entry)
        return entry

    return board.model_copy(update={"entries": list(map_blocks(run, len(audits), 1))})
