"""What the search for harmed groups adds to a whole audit of 1M users who have ten columns."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import recaudit
from benchmarks.harness import Figure, seconds_of
from recaudit.gate.policy import parse_policy

BY_NAME_ONLY = True
USERS, ITEMS, RATED, K = 1_000_000, 100_000, 50, 10
LABELS = (2, 3, 4, 5, 8, 12, 20, 60)


def write_inputs(folder: Path, users: int) -> dict[str, Path]:
    random = np.random.default_rng(0)

    def pairs(each: int) -> pd.DataFrame:
        items = (ITEMS * random.random(users * each, np.float32) ** 3).astype(np.int32) % ITEMS
        return pd.DataFrame({"user_id": np.repeat(np.arange(users, dtype=np.int32), each), "item_id": items})

    columns = {f"c{count}": random.integers(count, size=users).astype(str) for count in LABELS}
    tables = {
        "ratings": lambda: pairs(RATED),
        "holdout": lambda: pairs(5),
        "recommendations": lambda: pairs(K).assign(rank=np.tile(np.arange(1, K + 1, dtype=np.int8), users)),
        "items": lambda: pd.DataFrame(
            {"item_id": range(ITEMS), "genres": [f"g{n % 8}" for n in range(ITEMS)]}
        ),
        "users": lambda: pd.DataFrame(
            {"user_id": range(users), "age": random.integers(18, 80, users), "spend": random.random(users)}
            | {name: np.char.add("v", column) for name, column in columns.items()}
        ),
    }
    for role, table in tables.items():
        table().to_parquet(folder / f"{role}.parquet")
    return {role: folder / f"{role}.parquet" for role in tables}


def run(scale: float) -> Iterator[Figure]:
    starter = parse_policy("starter").model_dump(exclude_unset=True)
    unsearched = {"rules": [rule | {"search": 0} for rule in starter["rules"]]}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def seconds(inputs: dict[str, Path], options: dict[str, Any], **places: Path) -> float:
            return seconds_of(
                lambda: recaudit.audit(**inputs, options={"group_by": ["c2"]} | options, **places)
            )

        seconds(write_inputs(folder, 2000), {})
        inputs = write_inputs(folder, int(USERS * scale))
        off = {"search_columns": []}
        plain, searched = (
            seconds(inputs, off, output_dir=folder / "a"),
            seconds(inputs, {}, output_dir=folder / "b"),
        )
        yield Figure(
            f"Findings: {plain:.1f} s become {searched:.1f} s", 100 * (searched / plain - 1), "%", 20
        )
        plain = seconds(inputs, off | {"policy": unsearched}, baseline=folder / "a")
        searched = seconds(inputs, {"policy": starter}, baseline=folder / "b")
        work = f"With the starter policy and a baseline: {plain:.1f} s become {searched:.1f} s"
        yield Figure(work, 100 * (searched / plain - 1), "%", 20)
