"""The protocol of the popularity-bias benchmark: thirteen recommenders, all ratings, lists of ten."""

from collections.abc import Callable, Iterator

from recaudit.inputs.formats.sources import Sources
from recaudit.pipeline.options import Options
from recaudit.report.leaderboard import Entry, Leaderboard
from recaudit.studies.leaderboard import ALL_RECOMMENDERS, OWN_MODEL, run_leaderboard
from recaudit.studies.reproduction.figures import Figure

NOT_IN_PAPER = ("bpr", "explicit_als", "multi_vector")
UNRANKED = ("random", "popular", OWN_MODEL)
"""The paper treats its two baselines as bounds, and ranks the rest."""


def run_protocol(sources: Sources, options: Options, on_entry: Callable[[Entry], None]) -> Leaderboard:
    thirteen = [recommender for recommender in ALL_RECOMMENDERS if recommender.name not in NOT_IN_PAPER]
    unprobed = options.model_copy(update={"probe_stand_in": False})
    return run_leaderboard(sources, thirteen, unprobed, split=False, on_entry=on_entry)


def protocol_figures(board: Leaderboard) -> Iterator[Figure]:
    """What the paper's prose claims, on these ratings."""
    for title, metric, pick, paper in (
        ("Best coverage", "coverage", max, "14% (biased_mf, MovieLens-1M), 30% (word2vec, goodbooks)"),
        ("Least coverage", "coverage", min, "pagerank"),
        ("Highest Gini", "gini", max, "all near 1"),
        ("Highest ΔGAP", "delta_gap", max, "pagerank"),
    ):
        values = {entry.name: entry.value(metric) for entry in board.entries if entry.name not in UNRANKED}
        if measured := {name: value for name, value in values.items() if value is not None}:
            name = pick(measured, key=measured.__getitem__)
            yield Figure(
                name=f"{title}: {name}", paper=paper, values=[measured[name]], share=metric == "coverage"
            )
