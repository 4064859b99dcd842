"""`warpline sql`: its formats, that it only reads, and bad input."""

import csv
import io
import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness.build import WARPLINE, clean_env
from harness.cli import Terminal, assert_refused, unprivileged, warpline

COUNTING = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers) "

sanitized = pytest.mark.sanitized


@pytest.fixture(scope="module")
def empty_trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("sql") / "trace.db"
    warpline("run", "-o", path, "true", check=True)
    return path


@pytest.fixture
def db(folder, empty_trace):
    return Path(shutil.copy(empty_trace, folder))


def sql(db, *arguments, **popen):
    result = warpline("sql", "--db", db, *arguments, **popen)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@sanitized
@pytest.mark.parametrize(
    ("form", "rows", "none"),
    [
        ("table", "name    n\na       1\nb c   200\n", "pid\n(no rows)\n"),
        ("CSV", "name,n\na,1\nb c,200\n", "pid\n"),
        ("json", '[\n{"name":"a","n":1},\n{"name":"b c","n":200}\n]\n', "[]\n"),
    ],
)
def test_formats(db, form, rows, none):
    query = "SELECT 'a' AS name, 1 AS n UNION ALL SELECT 'b c', 200"
    assert sql(db, query, "--format", form) == rows
    assert sql(db, f"--format={form}", "SELECT pid FROM processes") == none


@sanitized
def test_values_are_exact(db):
    query = "SELECT 9223372036854775807, -9007199254740993, 0.1 + 0.2, 2.0, 9e999, x'00ff', NULL"
    texts = ["9223372036854775807", "-9007199254740993", "0.30000000000000004", "2.0", "9e999"]
    (row,) = json.loads(sql(db, "--format=json", query))
    assert list(row.values()) == [2**63 - 1, -(2**53) - 1, 0.1 + 0.2, 2, float("inf"), "00ff", None]
    assert sql(db, "--format=csv", query).splitlines()[1].split(",") == [*texts, "00ff", ""]
    assert sql(db, query).splitlines()[1].split() == [*texts, "00ff"]


@sanitized
def test_text_stays_text(db):
    query = """SELECT '=1+1' AS "=a", char(27) || '[2J' AS b, 'x,"y"' || char(10) || 'é' AS c"""
    assert json.loads(sql(db, "--format=json", query)) == [
        {"=a": "=1+1", "b": "\x1b[2J", "c": 'x,"y"\né'}
    ]
    assert list(csv.reader(io.StringIO(sql(db, "--format=csv", query)))) == [
        ["'=a", "b", "c"],
        ["'=1+1", r"\x1b[2J", 'x,"y"\né'],
    ]
    assert sql(db, query).splitlines()[1].split() == ["=1+1", r"\x1b[2J", r'x,"y"\né']


@sanitized
def test_a_table_fits_a_terminal_and_is_whole_in_a_pipe(db):
    query = "SELECT printf('%.300c', 'k') AS name, 1234567890123456789 AS start_ns"
    status, lines = Terminal("sql", "--db", db, query, columns=50).finish()
    assert (status, lines[1]) == (0, "k" * 26 + "...  1234567890123456789")
    assert "k" * 300 in sql(db, query)


@sanitized
def test_a_query_as_people_keep_it_in_a_file(db):
    query = "-- a comment\r\nSELECT 7 AS n; -- another\r\n;\r\n"
    assert sql(db, query) == "n\n7\n"
    assert sql(db, "-", input="\ufeff" + query) == "n\n7\n"


@sanitized
def test_the_database_of_the_environment_is_read_while_collectord_runs(collector):
    env = clean_env(WARPLINE_DB=collector.db)
    assert warpline("sql", "SELECT count(*) AS n FROM kernels", env=env).stdout == "n\n0\n"


@sanitized
def test_the_schema_can_be_explored(db):
    assert "short_name" in sql(db, "PRAGMA table_info(kernels)")
    assert "short_name" in sql(db, "SELECT name FROM pragma_table_info('kernels')")
    assert "SCAN" in sql(db, "EXPLAIN QUERY PLAN SELECT * FROM kernels")


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_endless_rows_stream_in_flat_memory_until_the_reader_leaves(db, form):
    query = COUNTING + "SELECT n, printf('%.200c', 'x') AS text FROM numbers"
    command = [WARPLINE, "sql", "--db", db, "--format", form, query]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:

        def resident_pages_after(size):
            assert len(process.stdout.read(size)) == size
            return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])

        early = resident_pages_after(1 << 20)
        assert resident_pages_after(16 << 20) < early + 256
        process.stdout.close()
        assert (process.wait(timeout=30), process.stderr.read()) == (0, b"")


@sanitized
def test_a_full_disk_is_a_failure(db):
    with open("/dev/full", "w") as full:
        result = warpline("sql", "--db", db, "SELECT 1", stdout=full)
    assert result.returncode == 1
    assert result.stderr == "warpline: cannot write the output: No space left on device\n"


@sanitized
@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELEKT 1", "syntax error"),
        ("SELECT * FROM kernelz", "no such table: kernelz"),
        ("SELECT abs(-9223372036854775808)", "integer overflow"),
        (" ; ", "empty"),
        ("SELECT 1; DROP VIEW kernels", "one statement"),
        ("DROP VIEW kernels", "read-only"),
        ("CREATE TABLE t (x)", "read-only"),
        ("CREATE TEMP TABLE t (x)", "read-only"),
        ("PRAGMA user_version = 9", "read-only"),
        ("PRAGMA journal_mode = WAL", "read-only"),
        ("ATTACH 'file:new.db?mode=rwc' AS other", "read-only"),
        ("VACUUM INTO 'new.db'", "read-only"),
        ("BEGIN EXCLUSIVE", "read-only"),
    ],
)
def test_bad_sql(db, query, cause):
    assert_refused(db.parent, ["sql", "--db", db, query], cause)


@sanitized
@pytest.mark.parametrize(
    ("text", "cause"),
    [("SELECT 1\0", "NUL"), (" " * (1 << 20) + "SELECT 1", "longer than 1 MiB")],
    ids=["binary", "huge"],
)
def test_bad_standard_input(db, text, cause):
    assert_refused(db.parent, ["sql", "--db", db, "-"], cause, input=text)


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(statement)


@sanitized
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent.db", "absent.db: No such file"),
        ("notes.txt", "not a Warpline database"),
        ("other.db", "not a Warpline database"),
        (".", "not a Warpline database"),
        ("trace.db", "newer schema"),
    ],
)
def test_bad_database(db, name, cause):
    (db.parent / "notes.txt").write_text("not a database\n" * 100)
    execute(db.parent / "other.db", "CREATE TABLE kernels (x)")
    execute(db, "PRAGMA user_version = 999")
    assert_refused(db.parent, ["sql", "--db", name, "SELECT 1"], cause)


def test_a_database_that_may_not_be_read(db):
    user = unprivileged(db.parent)
    db.chmod(0)
    result = warpline("sql", "--db", db, "SELECT 1", **user)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"warpline: cannot open {db}: Permission denied; ")
    assert "warpline pull" in line


def test_a_database_named_as_sqlite3_takes_it(db):
    assert_refused(db.parent, ["sql", db.name, "SELECT 1"], "--db trace.db", status=2)


@pytest.mark.skipif(Path("/var/lib/warpline").exists(), reason="this machine has a node database")
def test_a_forgotten_database(db):
    assert_refused(db.parent, ["sql", "SELECT 1"], "No such file or directory; name a trace with")
