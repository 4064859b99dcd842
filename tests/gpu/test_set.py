"""`warpline set` on running jobs that start in standby."""

import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from gpu import machine
from gpu.jobs import CLOCK_SLACK_NS, LIVES, WORKLOADS, Job, injected
from harness.build import WARPLINE
from harness.trace import wait_until

CHANGES = 100
JOINS = 30
HOLD_S = 0.05  # some dozens of replays at each level
LEVELS = ["standby", "gpu", "calls", "full"]


@machine.needs_torch
def test_hundred_level_changes_under_graph_replay(collector, tmp_path):
    choose = random.Random(3).choice
    levels = ["standby"]
    while len(levels) < CHANGES - 1 or levels[-1] == "standby":
        levels.append(choose([level for level in LEVELS if level != levels[-1]]))
    levels += ["standby", "calls"]

    job = Job(collector.db)
    done = tmp_path / "done"
    command = [sys.executable, WORKLOADS / "replay.py", done]
    with job.running(
        command, injected(collector, WARPLINE_LEVEL="standby", WARPLINE_LOG="debug")
    ) as process:
        wait_until(lambda: job.facts("ready"), "the first graph", 120)
        collector.sync()
        assert collector.rows("SELECT * FROM timeline") == []
        for count, level in enumerate(levels[1:], start=2):
            target = ["--pid", str(process.pid), "--socket", collector.socket]
            subprocess.run([WARPLINE, "set", level, *target], check=True, capture_output=True)
            wait_until(lambda n=count: process.poll() or job.output.count("]: level ") == n, level)
            assert process.poll() is None
            time.sleep(HOLD_S)
        done.touch()
    collector.sync()

    assert job.fact("miscounted") == 0
    assert job.column("SELECT level FROM level_changes ORDER BY time_ns") == levels
    assert job.rows("SELECT * FROM diagnostics") == []
    assert job.rows("SELECT * FROM record_counts WHERE produced != stored + lost") == []
    misjoined = """SELECT correlation_id, count(*), count(graph_id), min(start_ns), max(launch_ns)
                   FROM kernels WHERE launch_ns > start_ns + ? GROUP BY 1"""
    assert job.rows(misjoined, CLOCK_SLACK_NS) == []
    shared = """SELECT correlation_id FROM kernels WHERE graph_id IS NULL
                GROUP BY 1 HAVING count(*) > 1"""
    assert job.rows(shared) == []
    last = """SELECT count(*), count(graph_id), min(correlation_id), min(start_ns), min(launch_ns)
              FROM kernels WHERE launch_ns > ? GROUP BY correlation_id"""
    assert [row[:2] for row in job.rows(last, job.fact("last_ns"))] == [(20, 20), (1, 0)]
    print(f"{len(levels) - 1} changes;", job.counts())
    print("losses:", job.rows("SELECT cause, category, sum(records) FROM losses GROUP BY 1, 2"))


def test_jobs_that_build_graphs_all_the_time_are_joined_unharmed(collector):
    def join(number):
        env = injected(collector, WARPLINE_LEVEL="standby")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([LIVES, "build_graphs"], env=env, **pipes) as job:
            job.stdout.readline()
            target = ["--pid", str(job.pid), "--socket", collector.socket]
            changes = """SELECT count(*) FROM level_changes JOIN processes USING (process_id)
                         WHERE pid = ?"""
            collector.wait_for(changes, job.pid)
            subprocess.run([WARPLINE, "set", LEVELS[1 + number % 3], *target], capture_output=True)
            wait_until(lambda: job.poll() or collector.value(changes, job.pid) == 2, "the level")
        return job.returncode

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(join, range(JOINS))) == [0] * JOINS
    collector.sync()
    job = Job(collector.db)
    assert job.rows("SELECT * FROM diagnostics") == []
    assert job.value("SELECT count(*) FROM kernels WHERE short_name = 'after'") == JOINS
