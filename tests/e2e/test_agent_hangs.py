"""recent_launches shows the work that has not finished, and nothing else."""

import pytest

from harness.standin import Job, check_ended_well

LISTED = "SELECT name, stream FROM recent_launches ORDER BY launch_ns"


def await_listed(collector, name):
    collector.wait_for("SELECT count(*) FROM recent_launches WHERE name = ?", name)


@pytest.mark.sanitized
def test_a_stuck_kernel_is_listed_until_it_ends(collector):
    with Job(collector.job_env()) as job:
        job.do("init\nkernel done")
        collector.wait_for("SELECT count(*) FROM kernels")
        job.do("tid\nkernel _Z4spinv hold=1 stream=9\nkernel queued stream=9 repeat=500")
        collector.wait_for("SELECT count(*) = 501 FROM recent_launches")
        assert collector.rows(LISTED) == [("spin()", 9)] + [("queued", 9)] * 500
        launches = "SELECT thread_id, correlation_id, launch_ns FROM {} ORDER BY 2"
        listed = collector.rows(launches.format("recent_launches"))
        assert listed[0][:2] == (job.tids[0], 2)
        job.do("release")
        collector.wait_for("SELECT count(*) = 0 FROM recent_launches")
        job.finish()
    check_ended_well(collector, job)
    assert collector.rows(launches.format("kernels"))[1:] == listed


def test_launches_that_queue_nothing_are_never_listed(collector):
    with Job(collector.job_env()) as job:
        job.do("init\ncapture 1\nkernel captured stream=10\ninstantiate")
        job.do("kernel failed result=9 stream=11\nkernel stuck hold=1")
        await_listed(collector, "stuck")
        assert collector.rows(LISTED) == [("stuck", 7)]


def test_the_list_is_bounded_and_keeps_the_oldest(collector):
    with Job(collector.job_env()) as job:
        job.do("init\nkernel stuck hold=1\nkernel queued repeat=20000")
        collector.wait_for("SELECT count(*) >= 4096 FROM recent_launches")
        job.do("wait 1s")
        assert collector.rows(LISTED) == [("stuck", 7)] + [("queued", 7)] * 4095


def test_the_list_outlives_a_hung_flush_and_sigkill(collector):
    with Job(collector.job_env()) as job:
        job.do("init\nhang cuptiActivityFlushAll\nkernel stuck hold=1")
        await_listed(collector, "stuck")
    collector.wait_for("SELECT state = 'cut' FROM processes")
    assert collector.rows(LISTED) == [("stuck", 7)]


def test_launches_whose_records_went_with_cupti_are_not_called_stuck(collector):
    with Job(collector.job_env()) as job:
        job.do("init\nkernel old hold=1")
        await_listed(collector, "old")
        job.do("kernel new\nfatal")
        collector.wait_for("SELECT count(*) = 0 FROM recent_launches", timeout=10)
        job.do("wait 2s")
        assert collector.rows(LISTED) == []
