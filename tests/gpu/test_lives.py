"""Exits, resets, hangs, threads, forks and capture windows."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from gpu import machine
from gpu.jobs import EXITS, LIVES, WORKLOADS, Job, injected
from harness.trace import wait_until

EXIT_COUNT = 200
EXIT_TIMEOUT_S = 20


def test_exits_while_eight_threads_launch(collector):
    def exit_with(status):
        command = [EXITS, str(status)]
        return subprocess.run(command, env=injected(collector), timeout=EXIT_TIMEOUT_S).returncode

    with ThreadPoolExecutor(3) as pool:
        statuses = list(pool.map(exit_with, range(EXIT_COUNT)))
    assert statuses == list(range(EXIT_COUNT))
    collector.sync()
    job = Job(collector.db)
    assert job.rows("SELECT state, count(*) FROM processes GROUP BY 1") == [("exited", EXIT_COUNT)]
    assert job.rows("SELECT * FROM record_counts WHERE produced != stored + lost") == []
    assert job.value("SELECT count(*) FROM kernels WHERE short_name = 'before'") == EXIT_COUNT


def test_exit_with_a_kernel_running(traced):
    job = traced("running", LIVES, "exit_running")
    assert job.kernel_counts() == {"before": 10}
    losses = job.rows("SELECT cause, category, records FROM losses")
    assert losses == [("invalid_time", "kernel", 1)]


def test_device_reset(traced):
    job = traced("reset", LIVES, "reset")
    assert job.kernel_counts() == {"before": 10, "after": 20}
    job.assert_complete()


def test_hundreds_of_short_threads(traced):
    job = traced("threads", LIVES, "short_threads", "400")
    assert job.rows("SELECT count(*), count(DISTINCT thread_id) FROM kernels") == [(1200, 400)]
    job.assert_complete()


def test_job_closes_the_agents_socket(traced):
    job = traced("closed", LIVES, "close_sockets")
    assert job.fact("closed") == 1
    assert job.kernel_counts() == {"before": 10, "after": 20}
    job.assert_complete()


def test_capture_window(traced):
    job = traced("window", LIVES, "capture_window", WARPLINE_CAPTURE="profiler-api")
    assert job.kernel_counts() == {"during": 25}
    assert None not in job.launch_calls("kernels")
    job.assert_complete()


def test_kernel_filter(traced):
    job = traced("filter", LIVES, "reset", WARPLINE_KERNELS="*after*")
    assert job.kernel_counts() == {"after": 20}
    assert job.rows("SELECT cause, sum(records) FROM losses GROUP BY 1") == [("filtered", 10)]


def test_stuck_kernel_is_in_recent_launches(collector):
    job = Job(collector.db)
    with job.running([LIVES, "stuck", "4"], injected(collector)):
        (stuck_ns,) = wait_until(lambda: job.facts("stuck_ns"), "the kernel's launch")
        query = "SELECT name, stream FROM recent_launches WHERE launch_ns > ? ORDER BY launch_ns"
        wait_until(lambda: collector.rows(query, stuck_ns), "recent launches")
        delay = (time.time_ns() - stuck_ns) / 1e9
        wait_until(lambda: len(collector.rows(query, stuck_ns)) == 501, "the whole queue", 2)
        names, streams = zip(*job.rows(query, stuck_ns), strict=True)
    collector.sync()
    print(f"the stuck kernel was listed after {delay:.2f} s")
    assert delay < 3
    assert "spin" in names[0] and all("after" in name for name in names[1:])
    assert set(streams) == set(job.column("SELECT stream FROM kernels"))
    assert job.rows("SELECT * FROM recent_launches") == []
    job.assert_complete()


@machine.needs_torch
def test_data_loader_with_forked_workers(traced):
    job = traced("loader", sys.executable, WORKLOADS / "loader.py")
    assert job.fact("total") == 2 * sum(range(640))
    assert job.value("SELECT count(*) FROM processes") == 1
    assert job.value("SELECT count(*) FROM memcpys WHERE kind = 'H2D' AND bytes = 256") == 40
    job.assert_complete()
