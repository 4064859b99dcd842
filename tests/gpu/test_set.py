"""`warpline set` on a running PyTorch job that starts in standby."""

import random
import subprocess
import sys
import time

from gpu import machine
from gpu.jobs import CLOCK_SLACK_NS, WORKLOADS, Job, injected
from harness.build import WARPLINE
from harness.trace import wait_until

CHANGES = 100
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
        assert collector.rows("SELECT cupti_version FROM processes") == [(None,)]
        for count, level in enumerate(levels[1:], start=2):
            target = ["--pid", str(process.pid), "--socket", collector.socket]
            subprocess.run([WARPLINE, "set", level, *target], check=True, capture_output=True)
            wait_until(lambda count=count: job.output.count("]: level ") == count, level)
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
    shared = (
        """SELECT correlation_id FROM kernels WHERE graph_id IS NULL
                GROUP BY 1 HAVING count(*) > 1"""
    )
    assert job.rows(shared) == []
    last = """SELECT count(*), count(graph_id), min(correlation_id), min(start_ns), min(launch_ns)
              FROM kernels WHERE launch_ns > ? GROUP BY correlation_id"""
    assert [row[:2] for row in job.rows(last, job.fact("last_ns"))] == [(20, 20), (1, 0)]
    print(f"{len(levels) - 1} changes;", job.counts())
    print("losses:", job.rows("SELECT cause, category, sum(records) FROM losses GROUP BY 1, 2"))
