"""Files audited on a real executor: what the driver reads and holds should not grow with the users."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks._shop import OPTIONS, run_job, write_shop
from benchmarks.harness import Figure

BY_NAME_ONLY = True
DRIVER = """
import json, resource, sys, recaudit
from recaudit.pipeline.splitting.step import Read
from pyspark.sql import SparkSession

Read.__call__ = None  # The audit fails if the driver reads a user's rows.
builder = SparkSession.builder.master("local-cluster[1,2,2048]").config("spark.executor.memory", "2g")
with builder.config("spark.ui.showConsoleProgress", False).getOrCreate():
    recaudit.audit(**json.loads(sys.argv[1]), spark="in use")
print(json.dumps({"driver_gib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}))
"""


def run(scale: float) -> Iterator[Figure]:
    for users in (int(1_000_000 * scale), int(4_000_000 * scale)):
        with TemporaryDirectory() as folder:
            arguments = json.dumps(write_shop(Path(folder), users) | {"options": OPTIONS}, default=str)
            settings = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
            job = run_job([sys.executable, "-c", DRIVER, arguments], **settings)
        yield Figure(f"{users:,} users: time", job.seconds, "s")
        yield Figure(
            f"{users:,} users: the driver's Python, beside a Java heap of 1 GiB",
            job.values["driver_gib"],
            "GiB",
        )
