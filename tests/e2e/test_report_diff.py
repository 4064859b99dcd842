"""`warpline report diff`, on a planted truth and on a seeded simulation of noisy runs."""

import json
import random
import shutil

import pytest

from harness.cli import Terminal, assert_refused, warpline
from harness.planted import MS, ORIGIN, US, planting
from harness.store import SECOND

HOSTILE = "=cmd()\x1b[2J" + "x" * 80
# Each kernel's (grid, microseconds, calls), before and after.
TRUTH = {
    "slow": ([(1, 100, 40)], [(1, 110, 40)]),
    "fast": ([(1, 200, 40)], [(1, 100, 40)]),
    "remixed": ([(1, 10, 60), (9, 90, 20)], [(1, 10, 20), (9, 90, 60)]),
    "masked": ([(1, 10, 20), (9, 90, 60)], [(1, 12, 60), (9, 108, 20)]),
    "reshaped": ([(1, 10, 20)], [(2, 20, 20)]),
    "rare": ([(1, 100, 2)], [(1, 250, 2)]),
    "drifted": ([(1, 100, 1000)], [(1, 102, 1000)]),
    "old": ([(1, 50, 1)], []),
    HOSTILE: ([], [(1, 60, 1)]),
}


def simulate(process, seed, slowed=None):
    """Skewed calls with stragglers, two shapes in a changing mix, and drift in and between runs."""
    rng, start = random.Random(seed), 0
    for kernel in range(120):
        drift, mix = rng.gauss(1, 0.01) * (1.1 if kernel == slowed else 1), rng.uniform(0.3, 0.7)
        for _ in range([1, 2, 5, 30, 100, 600][kernel % 6]):
            grid = 1 if rng.random() < mix else 4
            drift *= rng.gauss(1, 0.0002)
            noise = rng.lognormvariate(0, 0.05) * (20 if rng.random() < 0.01 else 1)
            start += US
            process.kernel(f"k{kernel}", start, int(20 * US * grid * drift * noise), grid=grid)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with planting(tmp_path_factory.mktemp("d")) as node:
        for side, job in enumerate(["before", "after"]):
            ranks = [node.spawn(pid=10 + 2 * side + rank, job=job) for rank in range(2)]
            for stream, (name, sides) in enumerate(TRUTH.items()):
                for grid, micros, calls in sides[side]:
                    for call in range(calls):
                        start, gpu = side * 10 * SECOND + call * MS, call % 2
                        ranks[gpu].kernel(name, start, micros * US, grid, gpu=gpu, stream=stream)
        ranks[0].loss("agent_full", 11 * SECOND, MS, "kernel", 3)
        node.spawn(pid=20, job="idle", level="standby")
    return node


def diff(node, *arguments, **popen):
    return warpline("report", "diff", "--db", node.db, *arguments, **popen)


@pytest.mark.sanitized
def test_verdicts_are_ranked_by_the_time_at_stake(node):
    rows = node.report("diff", "before", "after")
    assert [(row["name"], row["verdict"], row["stake_ns"] // US) for row in rows] == [
        ("fast", "faster", -4000),
        ("masked", "slower", 480),
        ("slow", "slower", 400),
        ("rare", "unclear", 300),
        ("reshaped", "unclear", 200),
        (HOSTILE, "new", 60),
        ("old", "gone", -50),
        ("drifted", "same", 2000),
        ("remixed", "same", 0),
    ]
    assert 0.09 < rows[2]["change_low"] < rows[2]["change"] < rows[2]["change_high"] < 0.11


def test_files_jobs_and_windows_are_all_operands(node, folder):
    middle = ORIGIN // SECOND + 5
    expected = node.report("diff", "job:before", "job:after")
    assert node.report("diff", f"2h..{middle}", f"window:{middle}..") == expected
    shutil.copy(node.db, folder / "before")  # a file wins over a job of its name
    filters = ["--job", "after", "--gpu", "1", "--format", "json"]
    rows = json.loads(diff(node, "before", f"file:{node.db}", *filters, cwd=folder).stdout)
    assert {row["change"] for row in rows} == {0}
    assert [row["before_calls"] for row in rows if row["name"] == "slow"] == [20]


def test_fail_over_looks_past_the_limit_and_losses_are_told(node):
    result = diff(node, "before", "after", "--limit", "1", "--fail-over", "15%")
    assert result.returncode == 1 and len(result.stdout.splitlines()) == 2
    assert result.stderr.count("slower by more than") == 1
    assert "slower by more than 15%: masked (20.0%" in result.stderr
    assert "2 kernels look over 15% slower" in result.stderr
    assert "AFTER (after): this window has losses: 3 kernel records" in result.stderr
    assert diff(node, "before", "after", "--fail-over", "25%").returncode == 0


def test_noisy_runs_of_one_job_pass_and_a_planted_tenth_does_not(folder):
    with planting(folder) as node:
        for seed, slowed in enumerate([None, None, 5]):
            simulate(node.spawn(pid=1 + seed, job=seed), seed, slowed)
    for after, status, changed in [("1", 0, []), ("2", 1, ["k5"])]:
        result = diff(node, "0", after, "--fail-over", "5%", "--limit", "all", "--format", "json")
        rows = json.loads(result.stdout)
        assert [row["name"] for row in rows if row["verdict"] in ("slower", "faster")] == changed
        assert result.returncode == status


def test_the_table_fits_and_names_stay_text(node):
    with open("/dev/null", "w") as nowhere:
        terminal = Terminal("report", "diff", "before", "after", "--db", node.db, stderr=nowhere)
        _, lines = terminal.finish()
    assert len(lines) == 10 and max(map(len, lines)) <= 80
    assert "=cmd()\\x1b[2J" in lines[6]
    assert "'=cmd()" in diff(node, "before", "after", "--format", "csv").stdout


def test_the_sql_shown_gives_each_side(node):
    queries = diff(node, "before", "after", "--show-sql").stdout.split(";\n\n")
    assert len(queries) == 2
    for side, sql in enumerate(queries):
        rows = json.loads(warpline("sql", sql, "--db", node.db, "--format", "json").stdout)
        planted = [shape[2] for sides in TRUTH.values() for shape in sides[side]]
        assert sorted(row["calls"] for row in rows) == sorted(planted)


@pytest.mark.parametrize(
    ("operands", "status", "cause"),
    [
        (["before", "idle"], 1, "AFTER (idle) has no kernels to compare: tracing stayed off"),
        (["befor", "after"], 1, "'befor' is no file, window FROM..TO or job"),
        (["before"], 2, "takes BEFORE and AFTER"),
        (["1m..2m", "after"], 2, "ends before it begins"),
        (["window:soon", "after"], 2, "a window is FROM..TO"),
        (["before", "after", "--job", "idle"], 2, "--job names another job"),
    ],
)
def test_what_cannot_be_compared_fails(node, folder, operands, status, cause):
    assert_refused(folder, ["report", "diff", "--db", node.db, *operands], cause, status)
