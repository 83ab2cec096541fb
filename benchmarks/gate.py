"""How often the starter policy passes honest retrains, fails harmed ones, and blames an ordinary group.

The policy's tolerances were chosen on seeds below `FIRST_SEED`.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import recaudit
from benchmarks import _harms, _incidents
from benchmarks._harms import HARMS, OPTIONS, Platform
from benchmarks._shop import OPTIONS as SHOP_OPTIONS
from benchmarks._shop import write_shop
from benchmarks.harness import Figure, real_data, seconds_of
from recaudit import Report
from recaudit.core.arrays import Bools
from recaudit.gate.audited import Audited
from recaudit.gate.deciding import decide
from recaudit.gate.policy import parse_policy
from recaudit.gate.story import failures

BY_NAME_ONLY = True
FIRST_SEED = 100
GENERATED_USERS = 50_000
EVERYDAY_USERS = 5_000
TIMED_USERS, TIMED_PROVIDERS = 1_000_000, 2_000
RETRAIN, MORE_DATA, SHUFFLED = "Honest retrain", "Retrain on 5% more data, with new users", "Shuffled columns"


@dataclass(frozen=True)
class Trial:
    case: str
    target: str
    right: bool
    report: Report


def trials(platform: Platform, kind: str, seed: int, retrains: int, every: int = 1) -> Iterator[Trial]:
    """Honest versions, then every `every`-th pair of a harm and a group."""
    random, count = np.random.default_rng([seed, len(kind), ord(kind[0])]), len(platform.users)
    # New users are under a tenth of everyone where that still makes a group worth harming.
    new = np.zeros(count, bool)
    new[random.permutation(count)[: max(count // 20, _harms.SMALLEST_HARMED * (count > 2000))]] = True
    earlier = platform.earlier(new, random)
    with TemporaryDirectory() as same, TemporaryDirectory() as before:
        recaudit.audit(**platform.inputs(platform.lists(kind, seed)), options=OPTIONS, output_dir=same)
        recaudit.audit(**earlier.inputs(earlier.lists(kind, seed + 1000)), options=OPTIONS, output_dir=before)
        for number in range(retrains):
            lists = platform.lists(kind, seed + 2000 + 1000 * number)
            for case, baseline in ((RETRAIN, same), (MORE_DATA, before)):
                report = recaudit.audit(**platform.inputs(lists), options=OPTIONS, baseline=baseline)
                yield Trial(case, "", report.verdict == "pass", report)
            for _ in range(2):
                shuffled = replace(platform, users=_harms.user_columns(count, random))
                report = recaudit.audit(**shuffled.inputs(lists), options=OPTIONS)
                yield Trial(SHUFFLED, "", not _blames(report, platform), report)
        targets = _harms.target_groups(platform, new)
        for row, (target, group) in enumerate(targets.items()):
            for harm in HARMS[(row + seed) % every :: every]:
                bad = _harms.harmed_lists(harm, platform, lists, group, random)
                report = recaudit.audit(**platform.inputs(bad), options=OPTIONS, baseline=Path(before))
                yield Trial(harm, target, _catches(report, platform, group, new), report)


def _blames(report: Report, platform: Platform) -> bool:
    named = [finding.group for finding in report.findings if finding.severity == "warn"]
    named += [rule.group for rule in report.rules if rule.result == "fail"]
    return any(key in platform.users for group in named for key in group)


def _catches(report: Report, platform: Platform, harmed: Bools, new: Bools) -> bool:
    """It fails, and most users of the first group that it names were harmed."""
    failed = failures(report)
    named = platform.members(failed[0].group, new) if failed else np.ones(1, bool)
    return not named.all() and bool(harmed[named].mean() > 0.5)


Row = tuple[int, str]
Outcomes = list[tuple[Row, bool]]


def runs(scale: float) -> Iterator[Callable[[], Outcomes]]:
    """One for each platform, kind of model and seed."""
    plans: list[tuple[str, Callable[[int], Platform], int, int, int]] = [
        ("generated", partial(_harms.generated_platform, max(int(GENERATED_USERS * scale), 3000)), 1, 1, 4),
        ("goodbooks", partial(_harms.real_platform, real_data("goodbooks")), 2, 2, 2),
        ("ml-latest-small", partial(_harms.real_platform, real_data("ml-latest-small")), 2, 2, 1),
    ]
    for name, make, seeds, retrains, every in plans:
        for seed in range(FIRST_SEED, FIRST_SEED + max(1, round(seeds * scale))):
            for kind, offset in (("ALS", 0), ("BPR", 51)):
                yield partial(_outcomes, name, make, kind, seed + offset, retrains, every)
        everyday = partial(_harms.generated_platform, EVERYDAY_USERS) if name == "generated" else make
        for seed in range(FIRST_SEED, FIRST_SEED + max(1, round(2 * scale))):
            yield partial(_everyday_outcomes, name, everyday, seed)


def everyday_cases(name: str, platform: Platform, seed: int) -> Iterator[_incidents.Case]:
    yield from _incidents.one_holdout(platform, seed)
    yield from _incidents.mixed_markets(platform, seed)
    yield from _incidents.by_time(platform, *_incidents.random_times(platform, seed, 2), seed)
    if name == "ml-latest-small":
        # About ten users are active in a week, which is too few to show an incident.
        yield from _incidents.by_time(platform, *_incidents.real_weeks(real_data(name), seed, 5), seed, False)


def _everyday_outcomes(name: str, make: Callable[[int], Platform], seed: int) -> "Outcomes":
    return [
        (row, case.right)
        for case in everyday_cases(name, make(seed), seed)
        for row in ((7, f"{case.kind}: {case.name}"), (8, f"{case.kind}, {name}"))
    ]


def _outcomes(
    name: str, make: Callable[[int], Platform], kind: str, seed: int, retrains: int, every: int
) -> Outcomes:
    outcomes = []
    for trial in trials(make(seed), kind, seed, retrains, every):
        if trial.case == SHUFFLED:
            rows = [(6, "Shuffled columns: no group blamed")]
        elif not trial.target:
            rows = [(0, f"{trial.case}: pass"), (1, f"Honest versions, {name}: pass")]
        else:
            rows = [
                (2, "All harms"),
                (3, f"Harm: {trial.case}"),
                (4, f"Harms to {trial.target}"),
                (5, f"Harms, {name}"),
            ]
        outcomes += [(row, trial.right) for row in rows]
    return outcomes


def figures(outcomes: Outcomes) -> Iterator[Figure]:
    for row in sorted({row for row, _ in outcomes}):
        results = [right for each, right in outcomes if each == row]
        yield Figure(
            f"{row[1]} ({sum(results)} of {len(results)})",
            100 * float(np.mean(results)),
            "%",
            at_least=90 if row[1].startswith(_incidents.CHANGE) else 95,
        )


def cost(users: int) -> Iterator[Figure]:
    """On the other benchmarks' shop. A third of the later version's places are new, so it fails."""
    with TemporaryDirectory() as scratch:
        small, files = (write_shop(Path(scratch, str(count)), count) for count in (2000, users))
        items = pd.read_parquet(files["items"])
        items["provider"] = "p" + (items["item_id"] % TIMED_PROVIDERS).astype(str)
        items.to_parquet(next(files["items"].iterdir()))
        starter = SHOP_OPTIONS | {"policy": "starter"}
        recaudit.audit(**small, options=starter, baseline=recaudit.audit(**small))
        earlier, later = Path(scratch, "earlier"), Path(scratch, "later")
        recaudit.audit(**files, options=SHOP_OPTIONS, output_dir=earlier)
        lists, random = pd.read_parquet(files["recommendations"]), np.random.default_rng(0)
        moved = random.random(len(lists)) < 1 / 3
        lists.loc[moved, "item_id"] = random.permutation(lists["item_id"][moved].to_numpy())
        lists.to_parquet(changed := Path(scratch, "lists.parquet"))
        files["recommendations"] = changed
        audit = _times(lambda: recaudit.audit(**files, options=SHOP_OPTIONS, output_dir=later))
        gate = _times(lambda: decide(Audited.saved(later), parse_policy("starter"), Audited.saved(earlier)))
    for clock, added, rest in zip(("elapsed", "processor"), gate, audit, strict=True):
        work = f"The starter with a baseline, {users:,} users, {clock} time: {added:.1f} s on {rest:.1f} s"
        yield Figure(work, 100 * added / rest, "%", at_most=50)


def _times(work: Callable[[], object]) -> tuple[float, float]:
    start = time.process_time()
    return seconds_of(work), time.process_time() - start


def run(scale: float) -> Iterator[Figure]:
    yield from figures([outcome for one in runs(scale) for outcome in one()])
    yield from cost(int(TIMED_USERS * scale))
