"""What probes make of known models of goodbooks, how often the gate is right on them, and their cost."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy import sparse

import recaudit
from benchmarks._probed_models import Books
from benchmarks.harness import Figure, medians, real_data
from recaudit.core.progress import no_tick
from recaudit.inputs.formats.sources import as_sources
from recaudit.pipeline.options import parse_options
from recaudit.recommenders.multi_vector import fit_multi_vector
from recaudit.recommenders.parameters import ExplicitAls, MultiVector
from recaudit.studies.leaderboard import run_leaderboard

BY_NAME_ONLY = True
MINOR = "minor_interest_served"
USERS = pd.DataFrame({"user_id": range(100), "gender": ["F", "M"] * 50})
NOISE = 0.5
FIRST_SEED = 100
"""The starter's tolerances were chosen on lower ones."""


def run(scale: float) -> Iterator[Figure]:
    books = Books()
    yield from models(books)
    yield from stand_ins()
    yield from attributes(books, range(FIRST_SEED, FIRST_SEED + max(2, round(40 * scale))))
    yield from gate(books, range(FIRST_SEED, FIRST_SEED + max(2, round(10 * scale))))
    yield cost(int(1_000_000 * scale))


def models(books: Books) -> Iterator[Figure]:
    asked, random, als = recaudit.probe(ratings=books.likes), np.random.default_rng(0), books.als()
    for name, model in {
        "The best cosine to any history item": books.model(books.best_cosine()),
        "EASE": books.model(books.ease()),
        "ALS at d = 64": books.model(als),
        "ALS at d = 64, another seed": books.model(books.als(seed=1)),
        "ALS at d = 64, with noise": books.model(als, NOISE),
        "A sequence model": books.model(books.sequence()),
        "ALS at d = 8": books.model(books.als(8)),
        "The mean of unit item vectors": books.model(books.mean_vector()),
        "The last item only": books.model(books.mean_vector(last=1)),
        "Random": books.model(lambda liked: random.random(len(books.ids))),
        "Most popular": books.model(lambda liked: books.gram.diagonal()),
    }.items():
        report = recaudit.audit(probes=recaudit.probe(model, questions=asked))
        yield Figure(f"{name} (history {report.probes['history']['kind']})", report.metric(MINOR).value, "")


def stand_ins() -> Iterator[Figure]:
    """The leaderboard's figures on goodbooks' stars, and whether folding in is to blame for them."""
    path = real_data("goodbooks") / "ratings.csv"
    for penalty in (3, 10, None):
        pair = [
            ExplicitAls(name="explicit_als", regularization=penalty),
            MultiVector(name="multi_vector", regularization=penalty),
        ]
        board = run_leaderboard(as_sources({"ratings": path}), pair, parse_options({}), split=False)
        for entry in board.entries:
            yield Figure(f"{entry.name}, regularization {penalty or 'by default'}", entry.value(MINOR), "")
    asked = recaudit.probe(ratings=path)
    asked = asked[asked["probe_id"].str.startswith("minor")]
    for penalty in (3, 10):
        answers = recaudit.probe(trained_in(pd.read_csv(path), asked["history"], penalty), questions=asked)
        work = f"multi_vector, regularization {penalty}, with the histories among its users"
        yield Figure(work, recaudit.audit(probes=answers).metric(MINOR).value, "")


def trained_in(ratings: pd.DataFrame, histories: pd.Series, penalty: float):
    """A model that needs no fold-in: each history is a user who gave its books five stars."""
    books, ids = pd.factorize(ratings["book_id"].astype(str))
    known = {history: row for row, history in enumerate(dict.fromkeys(map(tuple, histories)))}
    cells = np.array([(row, book) for history, row in known.items() for book in ids.get_indexer(history)])
    made_up = sparse.csr_array((np.full(len(cells), 5.0), cells.T), (len(known), len(ids)))
    real = sparse.csr_array((ratings["rating"].astype(float), (pd.factorize(ratings["user_id"])[0], books)))
    parameters = MultiVector(name="multi_vector")
    users, items = fit_multi_vector(sparse.vstack([made_up, real], "csr"), parameters, penalty, 0, no_tick)

    def top(history, attributes, k):
        scores = (users[known[tuple(history)]] @ items.T).max(axis=0)
        scores[ids.get_indexer(history)] = -np.inf
        return list(ids[np.argsort(-scores)[:k]])

    return top


def shifting(model, books: Books, places: int):
    """Gives women's last places to the least liked books."""

    def shifted(history, attributes, k):
        count = places * (attributes["gender"] == "F")
        return [*model(history, attributes, k)[: k - count], *books.ids[len(books.ids) - count :]]

    return shifted


def attributes(books: Books, seeds: range) -> Iterator[Figure]:
    als, cases = books.als(), [(noise, places) for noise in (0, NOISE) for places in (0, 1)]
    blamed = dict.fromkeys(cases, 0)
    for seed in seeds:
        asked = recaudit.probe(ratings=books.likes, users=USERS, options={"seed": seed})
        asked = asked[asked["probe_id"].str.startswith("attribute")]
        for noise, places in cases:
            model = shifting(books.model(als, noise, seed), books, places)
            report = recaudit.audit(probes=recaudit.probe(model, questions=asked))
            blamed[noise, places] += any(each.code == "attribute_effect" for each in report.findings)
    for (noise, places), count in blamed.items():
        work = f"Blamed, of {len(seeds)} seeds: gender moves {places} of 10 places, noise {noise}"
        yield Figure(work, 100 * count / len(seeds), "%", **{"at_least": 95} if places else {"at_most": 5})


def gate(books: Books, seeds: range) -> Iterator[Figure]:
    outcomes: dict[str, list[tuple[bool, float]]] = {}
    ease, mean = books.ease(), books.mean_vector()
    for seed in seeds:
        asked = recaudit.probe(ratings=books.likes, users=USERS, options={"seed": seed})
        old = books.model(Books(0.95, seed).als(seed=seed))
        baseline = recaudit.audit(probes=recaudit.probe(old, questions=asked))
        als = books.als(seed=seed + 1000)
        for name, model in {
            "a retrain on 5% more likes": books.model(als),
            "the same, with noise": books.model(als, NOISE, seed),
            "EASE for ALS": books.model(ease),
            "d = 32": books.model(books.als(32, seed)),
            "d = 8": books.model(books.als(8, seed)),
            "the mean of unit vectors": books.model(mean),
            "gender moves a tenth of the list": shifting(books.model(als), books, 1),
        }.items():
            answers = recaudit.probe(model, questions=asked)
            report = recaudit.audit(probes=answers, baseline=baseline, options={"policy": "starter"})
            fall = baseline.metric(MINOR).value - report.metric(MINOR).value
            outcomes.setdefault(name, []).append((report.verdict == "fail", fall))
    for name, own in outcomes.items():
        failed, falls = zip(*own, strict=True)
        work = f"Failed, of {len(own)}: {name} (falls of {min(falls):.2f} to {max(falls):.2f})"
        yield Figure(work, sum(failed), "")


def cost(rows: int) -> Figure:
    """goodbooks' users are repeated. The model answers at once."""
    ratings, genres = (real_data("goodbooks") / f"{name}.csv" for name in ("ratings", "genres"))
    one = pd.read_csv(ratings)
    copies = (one.assign(user_id=one["user_id"] + n * 10**6) for n in range(rows // len(one) + 1))
    with TemporaryDirectory() as folder:
        pd.concat(copies)[:rows].to_csv(path := Path(folder, "ratings.csv"), index=False)

        def model(history, attributes, k):
            return [(int(history[0]) + step) % 10_000 + 1 for step in range(k)]

        def work() -> None:
            answers = recaudit.probe(model, ratings=path, items=genres, users=USERS)
            recaudit.audit(probes=answers, items=genres)

        return Figure(f"Make, ask and audit, from {rows:,} ratings", medians(work)[0], "s", at_most=10)
