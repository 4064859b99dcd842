"""What all reports share: filters, formats, --show-sql, caveats, and care for a live collectord."""

import json
import os
import re
import signal
import time
from datetime import datetime, timezone
from pathlib import Path

import pytest

from harness import store
from harness.cli import Terminal, assert_refused, warpline
from harness.planted import MS, ORIGIN, US, planting
from harness.store import SECOND

HOSTILE = "=cmd()\x1b[2J'\"</script>:until FROM api"
GRACE_S = 0.5  # before which a query neither shows progress nor gives way


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with planting(tmp_path_factory.mktemp("r")) as node:
        for gpu, job in enumerate(["a", HOSTILE]):
            process = node.spawn(pid=10 + gpu, job=job)
            process.call("cudaFree", 0, 4 * SECOND)
            process.kernel(HOSTILE, SECOND, MS, gpu=gpu, launch=(SECOND - 9 * US, 5 * US))
            process.memcpy("H2D", 2 * SECOND, MS, 100, gpu=gpu, launch=(2 * SECOND, US))
            process.nvtx(HOSTILE, 0, 3 * SECOND)
        process.call(HOSTILE, 10 * SECOND, MS)
        process.loss("agent_full", 20 * SECOND, SECOND, "kernel", 3)
        process.loss("other_profiler", 30 * SECOND, SECOND)
        node.spawn(pid=12, level="gpu").kernel("k", 0, MS)
        node.spawn(pid=13, level="standby")
    return node


def api(node, *arguments):
    return warpline("report", "api", "--db", node.db, *map(str, arguments))


def iso(offset):
    return datetime.fromtimestamp((ORIGIN + offset) // SECOND, timezone.utc).isoformat()


def all_tables():
    """Each report that reads one database, with each of its --by."""
    text = warpline("help", "report").stdout
    for name, tables in re.findall(r"^  (\w+) .*\n(?: +--by (.*)\n)?", text, re.MULTILINE):
        if name != "diff":
            yield from ([name, "--by", by] if by else [name] for by in tables.split(", "))


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("filters", "calls", "total"),
    [
        ([], 2, 8 * SECOND),
        (["--pid", 10], 1, 4 * SECOND),
        (["--job", HOSTILE], 1, 4 * SECOND),
        (["--gpu", 1], 1, 4 * SECOND),
        (["--since", "2h"], 2, 8 * SECOND),
        (["--since", iso(3 * SECOND)], 2, 2 * SECOND),
        (["--since", ORIGIN // SECOND + 1, "--until", ORIGIN + 1500 * MS], 2, SECOND),
    ],
)
def test_filters_choose_rows_and_clip_totals(node, filters, calls, total):
    first = node.report("api", *filters)[0]
    assert (first["name"], first["calls"], first["total_ns"]) == ("cudaFree", calls, total)


@pytest.mark.sanitized
@pytest.mark.parametrize("filters", [[], ["--job", HOSTILE, "--gpu", "1", "--since", iso(0)]])
def test_the_sql_shown_gives_the_rows_of_each_report(node, filters):
    tables = list(all_tables())
    assert ["api"] in tables
    for table in tables:
        arguments = [*table, *filters, "--until", iso(60 * SECOND)]
        sql = warpline("report", *arguments, "--db", node.db, "--show-sql", check=True).stdout
        again = warpline("sql", "-", "--db", node.db, "--format", "json", input=sql, check=True)
        assert json.loads(again.stdout) == node.report(*arguments), table


def test_the_sql_of_several_tables_comes_with_the_way_to_run_one(node):
    arguments = ["report", "launches", "--db", node.db, "--show-sql"]
    assert "2 queries" in warpline(*arguments, check=True).stderr
    assert warpline(*arguments, "--by", "kernel", check=True).stderr == ""


def test_names_stay_text_in_every_report(node):
    for table in all_tables():
        shown = warpline("report", *table, "--db", node.db, check=True)
        assert "\x1b" not in shown.stdout + shown.stderr, table
        csv = warpline("report", *table, "--db", node.db, "--format", "csv", check=True).stdout
        assert not re.search(r'(^|,)"?=', csv, re.MULTILINE), table
    assert "\\x1b[2J" in api(node).stdout
    assert "'=cmd()" in api(node, "--format", "csv").stdout


def test_every_report_fits_the_terminal(node):
    for table in all_tables():
        with open("/dev/null", "w") as nowhere:
            terminal = Terminal("report", *table, "--db", node.db, columns=80, stderr=nowhere)
            status, lines = terminal.finish()
        assert status == 0 and max(map(len, lines), default=0) <= 80, table


def test_a_table_has_units_and_a_limit(node):
    result = api(node, "--limit", 1, "--until", iso(5 * SECOND))
    assert result.stdout.splitlines()[1].split()[:4] == ["cudaFree", "2", "8.00", "s"]
    assert result.stderr == "warpline: these are the first 1 rows; --limit all gives any others\n"
    assert len(node.report("api", "--limit", "all")) == 4


@pytest.mark.sanitized
def test_losses_are_told_only_for_the_window(node):
    assert api(node).stderr == (
        "warpline: this window has losses: 3 kernel records (agent_full); "
        "an unknown number of records (other_profiler)\n"
    )
    assert "agent_full" not in api(node, "--since", iso(25 * SECOND)).stderr
    assert api(node, "--pid", 10).stderr == ""


@pytest.mark.parametrize(
    ("filters", "reason"),
    [
        (["--job", "absent"], "no process matches the filters"),
        (["--since", "1m"], "no chosen process ran in this window"),
        (["--pid", 12], "this needs level calls, and tracing stayed below it"),
        (["--since", iso(60 * SECOND)], "no CUDA call was recorded in this window"),
    ],
)
def test_an_empty_result_says_why(node, filters, reason):
    result = api(node, *filters)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", f"warpline: {reason}\n")
    assert api(node, *filters, "--format", "json").stdout == "[]\n"


def test_every_report_of_an_empty_database_says_so(collector):
    for table in all_tables():
        result = warpline("report", *table, "--db", collector.db, check=True)
        assert result.stdout == "", table
        assert result.stderr == "warpline: no process has been traced into this database\n", table


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "NAME is missing"),
        (["speed"], "there is no report 'speed'"),
        (["api", "extra"], "unexpected argument 'extra'"),
        (["api", "--by", "colour"], "takes no --by"),
        (["api", "--limit", "0"], "a number above 0"),
        (["api", "--since", "yesterdayish"], "--since takes a time"),
        (["api", "--fail-over", "5%"], "only report diff"),
    ],
)
def test_bad_usage(folder, arguments, cause):
    assert_refused(folder, ["report", *arguments], cause, status=2)


def test_a_long_report_shows_progress_and_gives_way_to_collectord(idle_collector, folder):
    """The report is stopped in mid-query while the WAL fills, as a slow one would find it."""
    collector = idle_collector.start("--max-size", "none")
    store.play(collector, 1, 200_000)
    collector.sync()
    pid = collector.value("SELECT pid FROM processes")
    arguments = ["report", "api", "--db", collector.db, "--pid", str(pid), "--format", "csv"]
    expected = warpline(*arguments).stdout
    copies = folder / "copies"
    copies.mkdir()
    os.utime(copies, (0, 0))

    with (folder / "rows").open("w") as rows:
        terminal = Terminal(*arguments, stdout=rows, env={"TMPDIR": copies})
    io = Path(f"/proc/{terminal.process.pid}/io")
    while int(io.read_text().split()[1]) < 1 << 19:  # it has begun on the calls
        assert terminal.process.poll() is None
    terminal.process.send_signal(signal.SIGSTOP)
    store.play(collector, 1, 200_000)
    collector.sync()
    time.sleep(GRACE_S)
    terminal.process.send_signal(signal.SIGCONT)

    status, lines = terminal.finish()
    assert status == 0 and any("warpline: reading, " in line for line in lines)
    assert (folder / "rows").read_text() == expected
    assert copies.stat().st_mtime > 0 and list(copies.iterdir()) == []
