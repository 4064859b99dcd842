"""`warpline run` around jobs that the stand-in plays: whom it follows, and its summary."""

import random
import re
import signal
import subprocess
import time
from contextlib import closing

import pytest

from harness.build import BUILD, ROOT, WARPLINE, clean_env
from harness.cli import warpline
from harness.trace import Trace

pytestmark = pytest.mark.sanitized

PLAYJOB = BUILD / "tests/standin/playjob"

# Shell that waits until a running process is in the private database. $1 is `warpline`.
AWAIT_RUNNING = """
    until "$1" sql --db "$TMPDIR"/*/trace.db 'SELECT state FROM processes' | grep -q running
    do :; done"""


def summary(folder, *scripts, options=()):
    """Plays each script as a process. Returns the summary's blocks, as rows of cells."""
    for number, script in enumerate(scripts):
        (folder / f"{number}.script").write_text(script + "\n")
    play_all = 'for script in *.script; do "$0" "$script" & done; wait'
    result = warpline("run", *options, "sh", "-c", play_all, PLAYJOB, cwd=folder)
    assert result.returncode == 0, result.stderr
    blocks = result.stderr.split("\n\n")
    return [[re.split("  +", line.strip()) for line in block.splitlines()] for block in blocks]


def test_the_summary_of_a_planted_job(folder):
    now = time.time_ns()

    def at(ms):
        return f"@{now + ms * 1_000_000}"

    devices = "device name=Alpha\ndevice name=Beta\ninit\n"
    first = f"""
        kernel _Z4gemmv start={at(0)} dur=10ms
        kernel _Z4reluv start={at(2)} dur=1ms stream=8
        memcpy h2d start={at(9)} dur=3ms bytes=3145728 stream=9
        memset start={at(20)} dur=2ms bytes=64
        kernel _Z4reluv start={at(0)} dur=4ms gpu=1"""
    second = f"""
        kernel _Z4gemmv start={at(21)} dur=5ms
        memcpy d2h start={at(39)} dur=1ms bytes=512"""
    blocks = summary(folder, devices + first, devices + second)
    use = {"Alpha": ["19.0 ms", "40.0 ms", "3"], "Beta": ["4.00 ms", "4.00 ms", "1"]}
    gpus = Trace(folder / "trace.db").rows("SELECT gpu, name FROM gpus ORDER BY gpu")
    assert len(gpus) == len(use)
    assert blocks == [
        [["warpline: wrote trace.db: 2 processes, no losses"]],
        [
            ["gpu", "name", "busy", "over", "kernels"],
            *([str(gpu), name, *use[name]] for gpu, name in gpus),
        ],
        [
            ["top kernels", "calls", "total", "share"],
            ["gemm", "2", "15.0 ms", "75.0%"],
            ["relu", "2", "5.00 ms", "25.0%"],
        ],
        [
            ["copies", "count", "bytes", "total"],
            ["H2D", "1", "3.00 MiB", "3.00 ms"],
            ["D2H", "1", "512 B", "1.00 ms"],
        ],
    ]


@pytest.mark.parametrize("shared_s", [0, 10, 40])
def test_busy_time_is_the_same_from_rollups_and_from_detail(folder, shared_s):
    """One process works for 40 s, and another beside it at first. Times are in tenths."""
    origin = (time.time_ns() // 10**9 - 45) * 10**9
    draw = random.Random(shared_s)
    scripts, busy = [], set()
    for seconds in (40, shared_s):
        spans = [(draw.randrange(seconds * 10), draw.randrange(1, 15)) for _ in range(seconds)]
        busy.update(start + tenth for start, length in spans for tenth in range(length))
        lines = [f"kernel k start=@{origin + start * 10**8} dur={n}00ms" for start, n in spans]
        scripts.append("\n".join(["init", *lines]))
    expected = [f"{len(busy) / 10} s", f"{(max(busy) + 1 - min(busy)) / 10} s", str(40 + shared_s)]
    assert summary(folder, *scripts)[1][1][2:] == expected


def test_only_the_costliest_kernels_are_listed(folder):
    kernels = [f"kernel k{n} dur={n}us" for n in (3, 9, 1, 7, 8, 2, 6, 5)]
    ranking = summary(folder, "\n".join(["init", *kernels, "kernel %1b[2J dur=1ms"]))[2]
    assert [row[0] for row in ranking[1:]] == [r"\x1b[2J", "k9", "k8", "k7", "k6"]


def test_kernels_of_equal_time_are_listed_by_name(folder):
    ranking = summary(folder, "init\nkernel c dur=0\nkernel a dur=0\nkernel b dur=0")[2]
    assert [(row[0], row[-1]) for row in ranking[1:]] == [(name, "0.0%") for name in "abc"]


def test_the_summary_sorts_nothing(folder):
    warpline("run", "true", cwd=folder, check=True)
    query = (ROOT / "schema/queries/summary_work.sql").read_text()
    with closing(Trace(folder / "trace.db").connect()) as db:
        plan = str(db.execute("EXPLAIN QUERY PLAN " + query, (0, 1)).fetchall())
    assert "MERGE" in plan
    assert "TEMP B-TREE" not in plan
    assert "SCAN" not in plan


def test_losses_and_diagnostics_are_told(folder):
    (folder / "lossy").write_text("init\nkernel k\ndrop 12\n")
    (folder / "killed").write_text("init\nwait 1000s\n")
    script = f"""
        "$0" lossy
        "$0" killed &
        {AWAIT_RUNNING}
        kill -9 $!
        wait"""
    env = clean_env(TMPDIR=folder, WARPLINE_GRAPHS="sideways")
    errors = warpline("run", "sh", "-c", script, PLAYJOB, WARPLINE, cwd=folder, env=env).stderr
    assert "2 processes (1 cut short), with losses" in errors
    assert re.search(r"^cupti_dropped +any +12 +1$", errors, re.M)
    assert re.search(r"^cut +any +unknown +1$", errors, re.M)
    assert re.search(r"^diagnostics\n.*WARPLINE_GRAPHS", errors, re.M)


@pytest.mark.parametrize(
    ("level", "script", "reason"),
    [
        ("calls", "init", "no kernel, copy or memset was seen"),
        ("calls", "init\nkernel k start=@0", "see the losses"),
        ("standby", "init\nkernel k", "on standby"),
        ("off", "init\nkernel k", "off"),
    ],
)
def test_an_empty_trace_says_why(folder, level, script, reason):
    assert reason in summary(folder, script, options=["--level", level])[0][1][0]


@pytest.fixture
def orphan(folder):
    """A run whose command has ended and left a traced job that plays run's standard input."""
    script = f"""
        exec 3<&0
        setsid "$0" - <&3 &
        {AWAIT_RUNNING}
        exit 5"""
    command = [WARPLINE, "run", "--linger=0", "sh", "-c", script, PLAYJOB, WARPLINE]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, cwd=folder, env=clean_env(TMPDIR=folder), **pipes) as process:
        process.stdin.write("init\n")
        assert "waiting for traced processes" in process.stderr.readline()
        yield process


def test_a_traced_process_that_outlives_the_command_is_followed(folder, orphan):
    orphan.communicate("kernel late repeat=3\n")
    assert orphan.returncode == 5
    trace = Trace(folder / "trace.db")
    assert trace.column("SELECT name FROM kernels") == ["late"] * 3
    assert trace.column("SELECT state FROM processes") == ["exited"]


def test_a_signal_reaches_it_and_ends_the_wait(folder, orphan):
    orphan.send_signal(signal.SIGTERM)
    assert orphan.wait(timeout=30) == 5
    assert "cut short" in orphan.stderr.read()  # whose end comes only once the job has gone


def test_a_process_that_starts_cuda_after_the_command_has_ended(folder):
    (folder / "job").write_text("init\nkernel late\n")
    script = '(while kill -0 $$ 2>&-; do :; done; "$0" job) &'
    warpline("run", "--linger=1h", "sh", "-c", script, PLAYJOB, cwd=folder, check=True)
    assert Trace(folder / "trace.db").column("SELECT name FROM kernels") == ["late"]
