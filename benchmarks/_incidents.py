"""Everyday incidents, honest changes of model, and versions that are split by time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import recaudit
from benchmarks._harms import OPTIONS, K, Platform, matrix_of
from recaudit import Report
from recaudit.core.arrays import Bools, Floats, Ints
from recaudit.gate.story import failures
from recaudit.report.rows import CHANGED_MOST

PROVIDERS = 40
NEWEST = 0.1
COSTLY = "Change that costs all users more than a tolerance"
WEEK = 7 * 86_400
INCIDENT, CHANGE, RETRAIN = "Incident", "Honest change", "Honest retrain"


@dataclass(frozen=True)
class Case:
    kind: str
    name: str
    right: bool
    report: Report


@dataclass(frozen=True)
class Shop:
    """A platform whose items have providers and release days, neither of which follows taste."""

    platform: Platform
    providers: Ints
    days: Ints

    @classmethod
    def of(cls, platform: Platform, random: np.random.Generator) -> "Shop":
        count = len(platform.genres)
        return cls(platform, (PROVIDERS * random.random(count) ** 2).astype(int), random.permutation(count))

    @property
    def is_newest(self) -> Bools:
        return np.asarray(self.days >= (1 - NEWEST) * len(self.days) - 1)

    def audit(self, lists: Ints, **arguments: Any) -> Report:
        inputs = self.platform.inputs(lists)
        released = (pd.Timestamp("1990-01-01") + pd.to_timedelta(self.days, "D")).strftime("%Y-%m-%d")
        inputs["items"] = inputs["items"].assign(
            provider=[f"p{n}" for n in self.providers], released=released
        )
        return recaudit.audit(**inputs, options=OPTIONS, **arguments)


def _names(report: Report, metric: str | None = None, group: Any = None) -> bool:
    """Whether it fails, and its first failure is of this metric, and of this group or key."""
    if not (failed := failures(report)):
        return False
    first = failed[0]
    return metric in (None, first.metric) and group in (None, first.group, *first.group)


def _is_costly(report: Report) -> bool:
    """By the overall estimates alone, with no test."""
    overall = (
        {each.name: each for each in report.comparison.changes if not each.group} if report.comparison else {}
    )
    return any(
        (change.worsening or 0) > rule.bound * ((change.before or 0) if rule.relative else 1)
        for rule in report.rules
        if (rule.kind, rule.severity, rule.drift) == ("max_worsening", "fail", False)
        and (change := overall.get(rule.metric))
    )


def one_holdout(platform: Platform, seed: int, quick: bool = False) -> Iterator[Case]:
    """Each version is a retrain with another seed, on the baseline's ratings and holdout."""
    random = np.random.default_rng([seed, 26])
    shop = Shop.of(platform, random)
    users, items = platform.factors("ALS", seed + 1)

    def ranked(bonus: Floats | float = 0.0, by: Floats = users) -> Ints:
        return platform.top(lambda rows: by[rows] @ items.T + bonus)

    with TemporaryDirectory() as baseline:
        shop.audit(first := platform.lists("ALS", seed), output_dir=baseline)
        lists = ranked()

        def incident(name: str, bad: Ints, metric: str | None, group: Any = None) -> Case:
            report = shop.audit(bad, baseline=baseline)
            return Case(INCIDENT, name, _names(report, metric, group), report)

        def honest(kind: str, name: str, changed: Ints) -> Case:
            report = shop.audit(changed, baseline=baseline)
            if kind == CHANGE and _is_costly(report):
                is_told = report.verdict == "fail" or any(
                    each.code == "likely_harm" for each in report.findings
                )
                return Case(COSTLY, "fails or warns", is_told, report)
            return Case(kind, name, report.verdict == "pass", report)

        yield honest(RETRAIN, "another seed", lists)
        places = np.bincount(shop.providers[first].ravel(), minlength=PROVIDERS) / first.size
        provider = random.choice(np.flatnonzero(places >= 0.01))
        gone = ranked(-1e9 * (shop.providers == provider))
        yield incident("a provider vanishes", gone, "exposure_share", {"provider": f"p{provider}"})
        shown = pd.Series(platform.genres).iloc[first.ravel()].explode().value_counts() / first.size
        category = random.choice(shown.index[shown.between(0.02, 0.3)])
        gone = ranked(-1e9 * np.array([category in each for each in platform.genres]))
        yield incident("a category vanishes", gone, "exposure_share", {"category": category})
        yield incident("the newest items vanish", ranked(-1e9 * shop.is_newest), "exposure_share", "released")
        small = int(np.abs(places - 0.01).argmin())
        boosted = _boosted(
            lists,
            platform.by_item(platform.popularity * (shop.providers == small)),
            random,
            10 * max(places[small], 0.005),
        )
        yield incident("a provider is boosted tenfold", boosted, "exposure_growth", {"provider": f"p{small}"})
        older = ranked(by=platform.factors("ALS", seed + 2)[0])
        for share in (0.1,) if quick else (0.03, 0.1):
            mixed = np.where(random.random((len(lists), 1)) < share, older, lists)
            yield incident(f"{share:.0%} of users get an older run's vectors", mixed, None, CHANGED_MOST)
        yield incident("lists hold repeats", lists[:, np.minimum(np.arange(K), K - 3)], "list_fill")
        yield incident("lists come short", np.where(np.arange(K) < K - 2, lists, -1), "list_fill")
        yield incident("lists are in reverse order", lists[:, ::-1], "reversed_share")
        lift = 0.05 * np.take_along_axis(users[:200] @ items.T, lists[:200], 1).mean()
        yield honest(CHANGE, "a small boost of new items", ranked(lift * shop.is_newest))
        yield honest(CHANGE, "a diversity re-ranker", _diversified(platform, users, items))
        if not quick:
            yield honest(CHANGE, "48 factors for 32", platform.lists("ALS", seed + 3, factors=48))
            for kind in ("EASE", "item-kNN"):
                yield honest(CHANGE, f"{kind} for ALS", _by_neighbours(platform, kind))


def mixed_markets(platform: Platform, seed: int) -> Iterator[Case]:
    """Half of the items are for everyone, and each of the others for the users of one of three markets."""
    random, count = np.random.default_rng([seed, 27]), len(platform.users)
    homes, owners = random.integers(3, size=count), random.integers(-3, 3, size=len(platform.genres))
    people = platform.users.assign(market=np.array(["north", "south", "west"])[homes])
    shop = Shop.of(replace(platform, users=people), random)

    def lists(offered: Ints, seed: int) -> Ints:
        users, items = platform.factors("ALS", seed)
        return platform.top(
            lambda rows: users[rows] @ items.T - 1e9 * ((owners >= 0) & (owners != offered[rows, None]))
        )

    baseline = shop.audit(lists(homes, seed))
    report = shop.audit(lists(homes, seed + 1), baseline=baseline)
    yield Case(RETRAIN, "with markets", report.verdict == "pass", report)
    report = shop.audit(lists(np.maximum(homes, 1), seed + 1), baseline=baseline)
    is_named = _names(report, "foreign_share", {"market": "north"})
    yield Case(INCIDENT, "a market gets another's catalogue", is_named, report)


def _boosted(lists: Ints, favoured: Ints, random: np.random.Generator, share: float) -> Ints:
    """The last places go to favoured items, in about this share of all places."""
    counts = random.binomial(K, share, (len(lists), 1))
    is_new = ~(favoured[:, ::-1, None] == lists[:, None, :]).any(axis=2)
    return np.where((np.arange(K) >= K - counts) & is_new, favoured[:, ::-1], lists)


def _diversified(platform: Platform, users: Floats, items: Floats) -> Ints:
    """From the best 2k, each pick pays a little for its likeness to the earlier ones."""
    best, rows = platform.top(lambda some: users[some] @ items.T, depth=2 * K), np.arange(len(users))
    units = (items / np.maximum(np.linalg.norm(items, axis=1, keepdims=True), 1e-9))[best]
    scores = np.einsum("ud,urd->ur", users, items[best])
    scores, likeness, picks = scores / np.maximum(scores[:, :1], 1e-9), np.zeros(best.shape), []
    for _ in range(K):
        picks.append(pick := (scores - 0.15 * likeness).argmax(axis=1))
        scores[rows, pick] = -np.inf
        likeness = np.maximum(likeness, np.einsum("ud,urd->ur", units[rows, pick], units))
    return np.take_along_axis(best, np.column_stack(picks), 1)


def _by_neighbours(platform: Platform, kind: str) -> Ints:
    """Among the 2,500 most rated items."""
    common = np.argsort(-platform.popularity, kind="stable")[:2500]
    ratings = platform.ratings[:, common].astype(np.float32)
    gram = (ratings.T @ ratings).toarray()
    if kind == "EASE":
        inverse = np.linalg.inv(gram + 200 * np.eye(len(gram), dtype=np.float32))
        weights = -inverse / np.diag(inverse)
    else:
        weights = gram / (np.sqrt(np.outer(np.diag(gram), np.diag(gram))) + 10)
        weights *= weights >= np.partition(weights, -50, axis=1)[:, [-50]]
    np.fill_diagonal(weights, 0)

    def scores(rows: slice) -> Floats:
        every = np.full((rows.stop - rows.start, len(platform.genres)), -1e9)
        every[:, common] = ratings[rows] @ weights
        return every

    return platform.top(scores)


def by_time(
    platform: Platform, times: pd.DataFrame, cuts: Floats, seed: int, incidents: bool = True
) -> Iterator[Case]:
    """A version learns from the ratings before one cut, and its holdout runs to the next."""
    shop = Shop.of(platform, np.random.default_rng([seed, 26]))
    with TemporaryDirectory() as folder:
        previous: tuple[Path, Ints] | None = None
        for step in range(len(cuts) - 1):
            past, coming = times["time"] < cuts[step], times["time"].between(*cuts[step : step + 2], "left")
            ratings, holdout = (
                matrix_of(
                    times["user"][rows].to_numpy(), times["item"][rows].to_numpy(), platform.ratings.shape
                )
                for rows in (past, coming)
            )
            now = replace(platform, ratings=ratings, holdout=holdout, present=ratings.sum(axis=1) > 0)
            users, items = now.factors("ALS", seed + step)
            deep = now.top(lambda rows, users=users, items=items: users[rows] @ items.T, depth=3 * K)
            today, kept = replace(shop, platform=now), Path(folder) / str(step)
            report = today.audit(deep[:, :K], output_dir=kept, baseline=previous and previous[0])
            if previous:
                yield Case(RETRAIN, "split by time", report.verdict == "pass", report)
            if previous and incidents:
                report = today.audit(previous[1], baseline=previous[0])
                yield Case(INCIDENT, "lists are last week's", _names(report, "stale_share"), report)
                report = today.audit(deep[:, 2 * K :], baseline=previous[0])
                yield Case(INCIDENT, "ranks 21 to 30 are served", _names(report, "ndcg"), report)
            previous = kept, np.where(now.present[:, None], deep[:, :K], -1)


def random_times(platform: Platform, seed: int, steps: int) -> tuple[pd.DataFrame, Floats]:
    """For data with no timestamps: each step holds 5% of the ratings."""
    users, items = (platform.ratings + platform.holdout).nonzero()
    times = np.random.default_rng(seed).random(len(users))
    return pd.DataFrame({"user": users, "item": items, "time": times}), 1 - 0.05 * np.arange(
        steps + 1, -1, -1
    )


def real_weeks(folder: Path, seed: int, steps: int) -> tuple[pd.DataFrame, Floats]:
    """Consecutive weeks of MovieLens' last two years. Users and items are numbered as in `real_platform`."""
    ratings = pd.read_csv(folder / "ratings.csv")
    users, items = (pd.factorize(ratings.iloc[:, column])[0] for column in (0, 1))
    end = ratings["timestamp"].max() - WEEK * np.random.default_rng(seed).integers(1, 90)
    times = pd.DataFrame({"user": users, "item": items, "time": ratings["timestamp"]})
    return times, np.asarray(end - WEEK * np.arange(steps + 1, -1, -1))
