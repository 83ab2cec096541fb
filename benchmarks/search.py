"""What the search for harmed groups adds to a whole audit of 1M users who have ten columns."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import recaudit
from benchmarks.harness import Figure, seconds_of
from recaudit import Report
from recaudit.gate.audited import Audited
from recaudit.gate.deciding import decide
from recaudit.gate.finishing import finish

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
    """Times the steps that search, beside the rest of the same audit. Two whole audits differ by more."""
    with TemporaryDirectory() as scratch:
        folder, out = Path(scratch), Path(scratch, "out")
        recaudit.audit(**write_inputs(folder, 2000))
        inputs = write_inputs(folder, int(USERS * scale))
        whole = seconds_of(lambda: recaudit.audit(**inputs, options={"group_by": ["c2"]}, output_dir=out))
        audit = Audited.saved(out)
        finding = seconds_of(lambda: finish(audit.report, out))
        rest = whole - finding
        yield Figure(f"Findings: {finding:.1f} s on {rest:.1f} s", 100 * finding / rest, "%", 20)
        compared: list[Report] = []
        rest += seconds_of(lambda: compared.append(decide(audit, None, audit)))
        both = finding + seconds_of(
            lambda: recaudit.judge(compared[0], "starter", output_dir=out, baseline=out)
        )
        yield Figure(
            f"With the starter and a baseline: {both:.1f} s on {rest:.1f} s", 100 * both / rest, "%", 20
        )
