"""collectord is stopped, late or killed. The job goes on, and each record is counted once."""

import random
import re
import signal
import time
from pathlib import Path

import pytest

from harness.build import clean_env
from harness.standin import LOSSES, Job, check_ended_well, diagnostics, kernel_counts, states
from harness.trace import wait_until

MIB = 1 << 20
TRIES = 5


def peak_bytes(job):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{job.pid}/status").read_text())[1]) << 10


def test_a_stopped_collectord_costs_bounded_memory_and_counted_records(collector):
    """A mark's text makes it large, so 200 MB of them take few rows and little time."""
    marks, size = 2000, 100_000
    with Job(collector.job_env()) as job:
        job.do("init\nkernel first")
        collector.wait_for("SELECT count(*) FROM kernels")
        before = peak_bytes(job)
        collector.process.send_signal(signal.SIGSTOP)
        # These names overflow a batch's texts, so every batch carries them anew.
        for _ in range(marks // 20):
            job.do("\n".join(f"mark m{n} pad={size}\nkernel k repeat=50" for n in range(20)))
            job.do("wait 5ms")
        grown = peak_bytes(job) - before
        collector.process.send_signal(signal.SIGCONT)
        collector.wait_for("SELECT count(*) FROM losses")
        job.finish("kernel last")
    check_ended_well(collector, job)
    assert 16 * MIB < grown < 64 * MIB  # batches, and events on their way into one
    lost = {(cause, category): count for cause, category, count in collector.rows(LOSSES)}
    assert {cause for cause, _ in lost} == {"agent_full"}
    assert lost["agent_full", "kernel"] > 0
    stored = collector.value("SELECT count(*) FROM nvtx_ranges")
    assert stored + lost["agent_full", "nvtx_range"] == marks
    assert collector.rows("SELECT * FROM record_counts WHERE stored + lost != produced") == []
    assert kernel_counts(collector)["last"] == 1


@pytest.mark.sanitized
@pytest.mark.parametrize("exits_at_once", [False, True])
def test_a_collectord_that_starts_late_gets_everything(idle_collector, exits_at_once):
    with Job(idle_collector.job_env()) as job:
        job.do("init\nkernel early repeat=1000 every=600us")
        collector = idle_collector.start()
        if not exits_at_once:
            collector.wait_for("SELECT count(*) = 1000 FROM kernels")
        job.finish("kernel late")
    check_ended_well(collector, job)
    assert kernel_counts(collector) == {"early": 1000, "late": 1}


def test_twenty_kills_of_collectord_lose_and_double_nothing(collector):
    """Each burst fills a batch. Kills come before, while and after one is committed."""
    burst, chance = 20_000, random.Random(3)
    written = "SELECT total(stored) FROM record_counts WHERE category = 'kernel'"
    with Job(collector.job_env()) as job:
        job.do("init")
        for _ in range(20):
            before = collector.value(written)
            job.send(f"kernel k dur=100 repeat={burst}")
            if chance.random() < 0.6:
                collector.wait_for(f"SELECT ({written}) > ?", before)
            job.do(f"wait {chance.randrange(300)}ms")
            collector.kill()
            collector.start()
        collector.wait_for(f"SELECT ({written}) >= ?", 20 * burst)
        job.finish()
    check_ended_well(collector, job)
    assert collector.rows(LOSSES) == []
    for view in ("kernels", "api_calls"):
        assert collector.rows(f"SELECT count(*), count(DISTINCT correlation_id) FROM {view}") == [
            (20 * burst, 20 * burst)
        ]


def exit_seconds(env, prepare):
    with Job(env) as job:
        job.do("init\nkernel k repeat=100")
        prepare(job)
        start = time.monotonic()
        job.finish("kernel k\nexit 5", status=5)
        return time.monotonic() - start


def check_exit_delay(limit, env, prepare=lambda job: None):
    """The best of a few tries is the agent's doing. The rest is the machine's load."""
    untraced = min(exit_seconds(clean_env(), lambda job: None) for _ in range(TRIES))
    assert any(exit_seconds(env, prepare) - untraced < limit for _ in range(TRIES))


def test_exit_is_prompt_with_no_collectord(idle_collector):
    check_exit_delay(0.05, idle_collector.job_env())


def hang_flush(job):
    job.do("hang cuptiActivityFlushAll")
    wait_until(lambda: job.do("counts") or job.counts["failed_calls"], "a flush to hang")


@pytest.mark.parametrize("flush_hangs", [False, True])
def test_exit_is_bounded_with_collectord_stuck(collector, flush_hangs):
    collector.process.send_signal(signal.SIGSTOP)
    check_exit_delay(2, collector.job_env(), hang_flush if flush_hangs else lambda job: None)


def test_exit_is_bounded_with_a_flush_that_never_returns(collector):
    check_exit_delay(2, collector.job_env(), hang_flush)
    collector.sync()
    assert states(collector)[-1] == "exited"
    assert ("cupti_dropped", None, None) in collector.rows(LOSSES)
    assert "did not hand over its last records" in diagnostics(collector)[-1]
