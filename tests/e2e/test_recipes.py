"""Every recipe of docs/recipes.md gives the planted truth in stock SQLite."""

import re
import sqlite3
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import pytest

from harness.planted import MS, ORIGIN, US, planting
from harness.store import SECOND

MIB = 1 << 20
PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
RECIPES = dict(re.findall(r"^## ([^\n]*)\n.*?^```sql\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))
DAY = datetime.fromtimestamp(ORIGIN // SECOND, timezone.utc).date().isoformat()

EXPECTED = {
    "The kernels that take the most time": [("gemm", 3, 22), ("ncclSum", 2, 10), ("norm", 1, 0.5)],
    "Kernels whose time varies most": [
        ("gemm", 200, 3, 2000, 10000),
        ("ncclSum", 8, 2, 1000, 9000),
    ],
    "Launches too small to fill the GPU": [("ncclSum", 8, 10), ("norm", 1, 0.5)],
    "The rank that the others wait for": [("train", 1, 1), ("train", 0, 9)],
    "The slowest steps": [(11, "step 2", 30), (10, "step 1", 5)],
    "The kernels that one NVTX range launched": [("gemm", 1, 2), ("norm", 1, 0.5)],
    "The last thing that each killed process ran": [(11, "train", "ncclSum", 2)],
    "CUDA calls that failed": [(10, "cudaMalloc", 2, 2)],
    "Peak device memory": [(10, 0, 12), (11, 1, 1)],
    "Memory that was never freed": [(10, "leak", "device", 2, 6), (11, "model", "device", 1, 1)],
    "Copies that are small and many": [(10, "D2H", 2, 6)],
    "Busy seconds by day and user": [(DAY, 1001, 0.021), (DAY, 1000, 0.011)],
    "Energy and heat by GPU": [(0, 0.2, 71)],
    "What a trace is missing": [(10, "agent_full", "kernel", 3), (11, "cut", None, None)],
}


def plant_first_rank(job):
    job.nvtx("step 1", 0, 5 * MS)
    job.nvtx("step 3", 50 * MS, None)
    job.kernel("gemm", 10 * MS, 2 * MS, grid=200, launch=(MS, US))
    job.kernel("norm", 10 * MS, 500 * US, stream=8, thread=2, launch=(2 * MS, US))
    job.kernel("ncclSum", 12 * MS, 9 * MS, grid=8, launch=(6 * MS, US))
    for size in (4, 8, MIB):
        job.memcpy("D2H", 13 * MS + size, US, size, stream=8)
    for at, result in enumerate([0, 2, 2]):
        job.call("cudaMalloc", at, 1, result=result)
    job.call("cudaStreamQuery", 5, 1, result=600)
    job.allocation(0x1000_0000, 8 * MIB, 0, end=2 * MS, site="scratch")
    job.allocation(0x2000_0000, 4 * MIB, MS, site="leak")
    job.allocation(0x1000_0000, 2 * MIB, 3 * MS, site="leak")
    job.loss("agent_full", SECOND, MS, "kernel", 3)


def plant_second_rank(job):
    job.nvtx("step 2", 0, 30 * MS)
    for at in (0, 10 * MS):
        job.kernel("gemm", at, 10 * MS, grid=200, gpu=1, launch=(at, US))
    job.kernel("ncclSum", 20 * MS, MS, grid=8, gpu=1)
    job.allocation(0x1000_0000, MIB, 0, gpu=1, site="model")


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    with planting(tmp_path_factory.mktemp("r")) as node:
        plant_first_rank(node.spawn(pid=10, job="train", rank=0))
        plant_second_rank(node.spawn(pid=11, uid=1001, job="train", rank=1, ended=2021 * MS))
        node.sample(0, 0)
        node.sample(0, SECOND)
    with closing(sqlite3.connect(node.db)) as db:
        db.executescript("""
            UPDATE process_rows SET state = 'cut' WHERE pid = 11;
            UPDATE gpu_sample_rows SET power_mw = 360000,
                temperature_c = 70 + time_ns / 1000000000 % 2""")
        yield db


def test_every_block_is_a_recipe_with_a_truth():
    assert list(RECIPES) == list(EXPECTED)
    assert PAGE.count("```sql") == len(RECIPES)


@pytest.mark.parametrize("title", EXPECTED)
def test_recipe(db, title):
    assert db.execute(RECIPES[title]).fetchall() == EXPECTED[title]
