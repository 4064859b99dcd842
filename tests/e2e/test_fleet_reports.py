"""`warpline fleet`: its reports on a planted fleet and a simulated one, its SQL, and bad input."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from pytest import approx

from harness import simulated_fleet
from harness.build import WARPLINE, clean_env
from harness.cli import assert_refused, unprivileged, warpline
from harness.planted import MS, ORIGIN
from harness.planted_fleet import ALL_REDUCE, HOSTS, SERVE, ship_fleet
from harness.simulated_fleet import PROGRAM, assert_truth_is_found, fleet, simulate
from harness.store import SECOND

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="warpline-fleet is not built")

LOSS = "warpline: this window has losses: 7 kernel records (agent_full) on n3\n"
CUT = "warpline: this window has losses: an unknown number of records (cut) on n1\n"


@pytest.fixture(scope="module")
def shipped():
    with tempfile.TemporaryDirectory(prefix="wl-") as name:
        yield ship_fleet(Path(name))


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("fleet") / "simulated", nodes=50)


def at(seconds):
    return ORIGIN + round(seconds * 1000) * MS


def report(folder, columns, *arguments):
    rows, _ = fleet(folder, "report", *arguments)
    return [tuple(row[column] for column in columns.split()) for row in rows]


def test_usage_counts_a_job_exactly_and_tells_its_losses(shipped):
    row = {"job": "train", "uid": 1000, "hosts": 4, "gpus": 8, "kernels": 160}
    row |= {"gpu_hours": approx(80 / 3600), "busy_share": approx((7 * 0.9 + 0.7) / 8)}
    row |= {"first_at_ns": at(0), "last_at_ns": at(10)}
    assert fleet(shipped, "report", "usage", "--job", "train") == ([row], LOSS)


def test_usage_by_user_within_a_window(shipped):
    window = ("--since", at(8), "--until", at(32))
    rows, said = fleet(shipped, "report", "usage", "--by", "user", *window)
    assert [(row["uid"], row["gpus"], row["kernels"]) for row in rows] == [
        (1000, 8, 8 * 2 * 2),
        (1001, 5, 5 * 2 * 3 + 2),
    ]
    assert said == CUT


def test_a_label_stays_text_and_a_limit_is_told(shipped):
    rows, said = fleet(shipped, "report", "usage", "--job", SERVE, "--limit", 1)
    assert [row["job"] for row in rows] == [SERVE]
    assert "the first 1 rows" in said


@pytest.mark.sanitized
def test_only_the_slow_gpu_is_named(shipped):
    columns = "job host gpu rank slower_share lost_ns peers worst_kernel"
    assert report(shipped, columns, "stragglers") == [
        ("train", "n1", 1, 3, 0.25, 9 * 100 * MS, 7, "gemm")
    ]


def test_a_late_rank_is_told_from_one_with_a_slow_gpu(shipped):
    columns = "rank host cause wait_ns wait_share nccl_ns peers_nccl_ns"
    assert report(shipped, columns, "stragglers", "--by", "rank") == [
        (6, "n3", "late host", 2 * SECOND, approx(2 / 9), 3 * SECOND, 5 * SECOND),
        (3, "n1", "slow GPU", SECOND, approx(1 / 9), 4 * SECOND, 5 * SECOND),
    ]


def test_a_person_gets_both_tables_with_units(shipped):
    result = warpline("fleet", "report", "stragglers", "--from", shipped)
    gpus, ranks = result.stdout.split("\n\n")
    assert gpus.startswith("GPUs that") and "25.0%" in gpus
    assert ranks.startswith("Ranks that") and "2.00 s" in ranks
    assert result.stderr == LOSS + CUT


def test_the_rank_that_stopped_first_is_named(shipped):
    columns = "job rank host pid state stopped_at_ns ahead_ns ranks not_shipped not_shipped_host"
    assert report(shipped, columns, "stalls") == [
        ("hung", 2, HOSTS[2], 302, "silent", at(107.5), 2 * SECOND, 4, 1, "n3"),
        ("crashed", 1, "n1", 411, "cut", at(149.32), -20 * MS, 2, 0, None),
    ]


def test_a_node_that_has_not_shipped_is_not_taken_to_have_stopped(shipped):
    assert report(shipped, "rank state unfinished", "stalls", "--by", "rank", "--job", "hung") == [
        (2, "silent", None),
        (0, "silent", ALL_REDUCE),
        (1, "silent", ALL_REDUCE),
        (3, "not shipped", ALL_REDUCE),
    ]


def test_a_stall_is_told_from_the_other_states_of_a_job(shipped):
    assert dict(report(shipped, "job state", "stalls", "--by", "job")) == {
        "hung": "stalled",
        "crashed": "stalled",
        "lagging": "not shipped",
        "notebook": "idle",
        "train": "ended",
        SERVE: "ended",
    }


def test_until_gives_the_states_of_that_time(shipped):
    states = dict(report(shipped, "job state", "stalls", "--by", "job", "--until", at(38)))
    assert (states["train"], states[SERVE]) == ("ended", "working")


def test_a_stall_from_before_the_window_is_found_and_no_rank_is_blamed(shipped):
    arguments = ("stalls", "--job", "hung", "--since", at(200))
    assert report(shipped, "job rank host", *arguments) == [("hung", None, None)]


def test_an_empty_result_says_why(shipped, folder):
    assert fleet(shipped, "report", "stragglers", "--job", SERVE)[1].startswith("warpline: no GPU")
    for arguments in ((shipped, "report", "usage", "--job", "x"), (folder, "report", "stalls")):
        rows, said = fleet(*arguments)
        assert rows == [] and "no work on a GPU was shipped" in said


def test_the_sql_shown_is_the_same_for_both_engines_and_gives_the_rows(shipped):
    arguments = ("report", "usage", "--since", str(at(3)))
    duckdb, trino = (
        warpline("fleet", *arguments, "--show-sql", "--engine", engine, check=True).stdout
        for engine in ("duckdb", "Trino")
    )
    assert duckdb == trino
    assert fleet(shipped, "sql", "-", input=duckdb)[0] == fleet(shipped, *arguments)[0]


def test_other_dates_are_not_read(shipped, folder):
    copy = shutil.copytree(shipped, folder / "copy")
    damaged = copy / "gpu_usage/date=2099-01-01/host=n0/damaged.parquet"
    damaged.parent.mkdir(parents=True)
    damaged.write_text("This is not Parquet.")
    assert report(copy, "job", "usage", "--until", at(20)) == [("train",)]
    query = "SELECT max(busy_ns) AS most FROM gpu_usage WHERE date < DATE '2099-01-01'"
    assert fleet(copy, "sql", query)[0] == [{"most": 900 * MS}]
    assert_refused(folder, ["fleet", "report", "usage", "--from", copy], "damaged.parquet")


def test_a_simulated_fleet_gives_what_was_planted_and_nothing_else(simulated):
    assert_truth_is_found(simulated)


def test_the_simulated_files_have_the_columns_of_shipped_ones(shipped, simulated):
    def columns(folder):
        files = [next(folder.glob(f"{table}/*/*/*.parquet")) for table in simulated_fleet.TABLES]
        query = """SELECT split_part(file_name, '/', 1) AS "table", name, type, converted_type
                   FROM parquet_schema({}) WHERE type IS NOT NULL ORDER BY ALL"""
        names = [str(file.relative_to(folder)) for file in files]
        return fleet(folder, "sql", query.format(names), cwd=folder)[0]

    assert columns(simulated) == columns(shipped) != []


@pytest.mark.sanitized
def test_sql_prints_every_type_exactly(folder):
    query = """-- A comment.
        SELECT 9007199254740993 AS whole, sum(2) AS total, 0.1::DOUBLE AS real, 1.50 AS fixed,
               'nan'::DOUBLE AS nan, 2::HUGEINT << 70 AS huge, true AS truth, NULL AS nothing,
               'é' || chr(0) || repeat('x', 20) AS text, [1, 2] AS list, DATE '2026-03-01' AS day;
        -- Another."""
    row = {"whole": 2**53 + 1, "total": 2, "real": 0.1, "fixed": 1.5, "nan": None}
    row |= {"huge": str(2**71), "truth": 1, "nothing": None, "text": "é\0" + "x" * 20}
    assert fleet(folder, "sql", query) == ([row | {"list": "[1, 2]", "day": "2026-03-01"}], "")


def test_sql_reads_the_tables_and_one_with_no_files_is_empty(shipped):
    query = "SELECT host, (SELECT count(*) FROM Kernels) AS n FROM gpus GROUP BY 1 ORDER BY 1"
    result = warpline("fleet", "sql", "--from", shipped, "--format", "csv", query)
    assert result.stdout.splitlines() == ["host,n", *(f"{host},0" for host in HOSTS)]
    described, _ = fleet(shipped, "sql", "DESCRIBE kernels;")
    assert [column["column_name"] for column in described[-2:]] == ["date", "host"]


def test_sql_streams_and_a_late_failure_leaves_json_open(folder):
    command = [
        WARPLINE,
        "fleet",
        "sql",
        "--from",
        folder,
        "--format",
        "csv",
        "FROM range(1e15::BIGINT)",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=clean_env()) as process:
        assert [process.stdout.readline() for _ in range(2)] == [b"range\n", b"0\n"]
        process.stdout.close()
    assert process.returncode == 0

    query = "SELECT if(range < 200000, range, error('too far')) FROM range(300000)"
    result = warpline("fleet", "sql", "--from", folder, "--format", "json", query)
    assert result.returncode == 1 and "too far" in result.stderr
    with pytest.raises(json.JSONDecodeError):
        json.loads(result.stdout)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("COPY (SELECT 1) TO 'out.csv'", "read-only"),
        ("EXPLAIN ANALYZE COPY (SELECT 1) TO 'out.csv'", "read-only"),
        ("EXPORT DATABASE 'out'", "read-only"),
        ("ATTACH 'out.db'", "read-only"),
        ("WITH a AS (SELECT 1) DELETE FROM gpus", "read-only"),
        ("SELECT 1; COPY (SELECT 1) TO 'out.csv'", "one statement"),
        (" ; ", "empty"),
        ("SELEC 1", "SELEC"),
        ("SELECT speed FROM gpus", "speed"),
    ],
)
def test_sql_refuses_what_is_no_query(folder, query, cause):
    assert_refused(folder, ["fleet", "sql", "--from", ".", query], cause)


@pytest.mark.parametrize(
    ("line", "cause", "status"),
    [
        ("show --from .", "sql, report or ddl", 2),
        ("report usage", "--from DIR", 2),
        ("report --from .", "NAME is missing", 2),
        ("report speed --from .", "no fleet report 'speed'", 2),
        ("report usage --from . --by rank", "--by job, user", 2),
        ("report usage --from . --engine trino", "--show-sql", 2),
        ("sql --from . SELECT 1", "in quotes", 2),
        ("sql --from . --since 1h -", "only fleet report", 2),
        ("ddl --from .", "--engine trino", 2),
        ("report usage --from absent", "absent: No such file", 1),
        ("report usage --from /dev/null", "not a folder", 1),
    ],
)
def test_bad_usage_names_its_cause(folder, line, cause, status):
    assert_refused(folder, ["fleet", *line.split()], cause, status)


def test_a_folder_that_cannot_be_listed_is_not_passed_over(folder):
    popen = unprivileged(folder)
    if popen:
        copy = popen["program"].parents[1] / "fleet"
        copy.mkdir()
        shutil.copy(PROGRAM, copy)
    closed = folder / "gpu_usage/date=2026-03-01/host=n0"
    closed.mkdir(parents=True, mode=0)
    result = warpline("fleet", "report", "usage", "--from", folder, **popen)
    closed.chmod(0o700)
    assert result.returncode == 1 and f"{closed}: Permission denied" in result.stderr


def test_ddl_makes_each_table_that_can_have_files(folder):
    def locations(given):
        ddl = warpline("fleet", "ddl", "--engine", "trino", "--from", given, cwd=folder).stdout
        return re.findall("external_location = '(.*)'", ddl)

    tables = [row["name"] for row in fleet(folder, "sql", "SHOW TABLES")[0]]
    assert sorted(locations("s3://b/it's/")) == [f"s3://b/it''s/{table}" for table in tables]
    (folder / "kernel_stats").mkdir()
    assert locations(".") == [f"file://{folder}/kernel_stats"]
