"""Records arrive while the job runs, once each, and those that cannot are counted."""

from contextlib import ExitStack

import pytest

from harness.standin import LOSSES, Job, check_ended_well, play


def test_records_out_of_order_keep_their_times(collector):
    starts = [n * 7919 % 1000 * 1000 for n in range(1000)]
    lines = [f"kernel k start={start} dur={n + 1} thread={n % 3}" for n, start in enumerate(starts)]
    job = play(collector, "\n".join(["init", *lines]))
    assert collector.column("SELECT start_ns FROM kernels ORDER BY duration_ns") == [
        job.origin_ns + start for start in starts
    ]


def test_finished_kernels_are_visible_while_the_queue_never_drains(collector):
    """The job launches twice as fast as its kernels run, until it exits."""
    with Job(collector.job_env()) as job:
        job.do("init\nkernel k dur=10ms every=5ms repeat=100000 thread=1 async=1")
        collector.wait_for("SELECT count(*) >= 50 FROM kernels")
        assert collector.column("SELECT state FROM processes") == ["running"]
        assert collector.column("SELECT DISTINCT duration_ns FROM kernels") == [10_000_000]
        assert collector.rows(LOSSES) == []


@pytest.mark.sanitized
def test_a_running_kernel_delays_only_its_own_buffer(collector):
    with Job(collector.job_env()) as job:
        job.do("init\nkernel slow hold=1\nkernel queued\nkernel elsewhere stream=9 thread=1")
        collector.wait_for("SELECT count(*) FROM kernels")
        job.do("kernel later stream=9")
        collector.wait_for("SELECT count(*) = 2 FROM kernels")
        assert collector.column("SELECT name FROM kernels ORDER BY 1") == ["elsewhere", "later"]
        job.finish("release")
    check_ended_well(collector, job)
    assert collector.rows(
        "SELECT name, launch_ns NOT NULL FROM kernels ORDER BY end_ns",
    ) == [("elsewhere", 1), ("later", 1), ("slow", 1), ("queued", 1)]
    assert collector.rows(LOSSES) == []


@pytest.mark.sanitized
def test_work_unfinished_at_exit_is_a_loss(collector):
    job = play(
        collector,
        "init\nkernel done\nsync\nkernel stuck hold=1\nkernel queued\nmemcpy d2h\nexit 3",
        status=3,
    )
    assert job.counts["unfinished"] == 3
    assert collector.column("SELECT name FROM kernels") == ["done"]
    assert collector.rows(LOSSES) == [("invalid_time", "kernel", 2), ("invalid_time", "memcpy", 1)]


def test_records_that_cupti_dropped_are_a_loss(collector):
    play(collector, "init\nkernel k\ndrop 17\nkernel k")
    assert collector.rows(LOSSES) == [("cupti_dropped", None, 17)]


def test_a_name_pointer_may_change_its_text(collector):
    names = ["first", "other", "first_but_longer"]
    with Job(collector.job_env()) as job:
        job.do("init")
        for count, name in enumerate(names, 1):
            job.do(f"kernel {name} slot=1")
            collector.wait_for("SELECT count(*) = ? FROM kernels", count)
    assert collector.column("SELECT name FROM kernels ORDER BY start_ns") == names


def test_five_million_kernels_from_eight_jobs(collector):
    """A kernel's correlation id is its number in its job, so a lost or doubled one shows.

    Each burst fits in an agent's buffers, so the machine's speed cannot cause a loss.
    """
    each, burst = 625_000, 62_500
    settled = "SELECT total(stored + lost) >= ? FROM record_counts WHERE category = 'kernel'"
    with ExitStack() as stack:
        jobs = [stack.enter_context(Job(collector.job_env())) for _ in range(8)]
        for job in jobs:
            job.do("init")
        for launched in range(burst, each + 1, burst):
            for job in jobs:
                job.send(f"kernel _Z4stepv dur=100 repeat={burst}")
            collector.wait_for(settled, launched * len(jobs), timeout=120)
        for job in jobs:
            job.finish()
    collector.sync()
    assert collector.column("SELECT state FROM processes") == ["exited"] * 8
    assert [job.counts["kernel"] for job in jobs] == [each] * 8
    assert collector.rows(LOSSES) == []
    assert (
        collector.rows(
            """SELECT count(*), count(DISTINCT correlation_id), min(correlation_id),
                      max(correlation_id) FROM kernels GROUP BY process_id"""
        )
        == [(each, each, 1, each)] * 8
    )
