"""`warpline set` on live jobs of the stand-in."""

import subprocess

import pytest

from harness.build import WARPLINE
from harness.standin import Job, check_ended_well
from harness.trace import wait_until

QUERY = "cudaEventQuery_v3020"
LEVELS = "SELECT level FROM level_changes JOIN processes USING (process_id) WHERE pid = ?"


def warpline_set(collector, *arguments):
    command = [WARPLINE, "set", *map(str, arguments), "--socket", collector.socket]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def start(collector, job):
    job.do("init")
    collector.wait_for("SELECT 1 FROM processes WHERE pid = ?", job.pid)


def await_changes(collector, job, count):
    collector.wait_for(f"SELECT count(*) = ? FROM ({LEVELS})", count, job.pid)
    return collector.column(LEVELS + " ORDER BY time_ns", job.pid)


@pytest.mark.sanitized
@pytest.mark.parametrize("standby", ["warm", "cold"])
def test_standby_and_back(collector, standby):
    with Job(collector.job_env(WARPLINE_LEVEL="standby", WARPLINE_STANDBY=standby)) as job:
        start(collector, job)
        job.do("kernel unseen\ncounts")
        assert job.counts["callbacks"] == job.counts["buffers_taken"] == 0

        assert (
            warpline_set(collector, "CALLS", "--pid", job.pid).stdout == "set 1 process to calls\n"
        )
        await_changes(collector, job, 2)
        job.do("kernel seen repeat=5\nsync")

        warpline_set(collector, "standby", "--pid", job.pid)
        assert await_changes(collector, job, 3) == ["standby", "calls", "standby"]
        job.finish("kernel unseen")
    check_ended_well(collector, job)
    kernels = "SELECT name, count(*), count(launch_ns), count(gpu) FROM kernels GROUP BY 1"
    assert collector.rows(kernels) == [("seen", 5, 5, 5)]


def test_every_launch_time_is_its_own_calls_through_many_changes(collector):
    levels = ["calls", "gpu", "full", "standby", "gpu", "calls", "standby", "full"] * 2
    with Job(collector.job_env(WARPLINE_LEVEL="standby")) as job:
        start(collector, job)
        for number, level in enumerate(levels, start=1):
            job.send(f"capture {number}\nkernel node repeat=5\ninstantiate")
            warpline_set(collector, level, "--pid", job.pid)
            job.do(
                f"launch {number} repeat=30 every=2ms\nkernel eager repeat=30 every=2ms\nlaunch 1"
            )
        job.finish()
    collector.sync()
    launched, matched, early = collector.rows(
        """SELECT count(*), sum(c.start_ns = k.launch_ns), sum(k.start_ns < k.launch_ns)
           FROM kernels k LEFT JOIN api_calls c USING (correlation_id) WHERE k.launch_ns NOT NULL"""
    )[0]
    assert launched > 0
    assert (matched, early) == (launched, 0)


def test_for_a_while(collector):
    with Job(collector.job_env(WARPLINE_LEVEL="gpu")) as job:
        start(collector, job)
        warpline_set(collector, "full", "--pid", job.pid, "--for", "1s")
        assert await_changes(collector, job, 3) == ["gpu", "full", "gpu"]
        job.finish()


def test_by_job(collector):
    label = 'a job\'s "name"'
    with (
        Job(collector.job_env(WARPLINE_JOB=label)) as first,
        Job(collector.job_env(WARPLINE_JOB=label)) as second,
        Job(collector.job_env(WARPLINE_JOB="other")) as other,
    ):
        for job in (first, second, other):
            start(collector, job)
        assert warpline_set(collector, "off", "--job", label).stdout == "set 2 processes to off\n"
        assert warpline_set(collector, "off", "--job", label, "--pid", other.pid).returncode == 1
        for job in (first, second):
            assert await_changes(collector, job, 2) == ["calls", "off"]
        other.finish()
    assert await_changes(collector, other, 1) == ["calls"]


def test_whole_graphs_after_a_late_start_become_nodes(collector):
    with Job(collector.job_env(WARPLINE_LEVEL="standby", WARPLINE_GRAPHS="whole")) as job:
        start(collector, job)
        job.do("capture 1\nkernel node\ninstantiate")
        warpline_set(collector, "calls", "--pid", job.pid)
        await_changes(collector, job, 2)
        job.finish("launch 1")
    check_ended_well(collector, job)
    assert collector.rows("SELECT name, graph_id FROM kernels") == [("node", 1)]
    assert "recording graphs by node" in collector.value("SELECT message FROM diagnostics")


@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [
        (["loud", "--pid", 5], 2, "not 'loud'"),
        (["gpu"], 2, "--pid or --job"),
        (["gpu", "--pid", "5x"], 2, "--pid takes"),
        (["gpu", "--pid", "-5"], 2, "--pid takes"),
        (["gpu", "--pid", 5, "--for", "0"], 2, "--for takes"),
        (["gpu", "--pid", 5], 1, "no such process of yours"),
    ],
)
def test_refusals(collector, arguments, status, reason):
    done = warpline_set(collector, *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)
    assert reason in done.stderr


@pytest.mark.sanitized
def test_recording_can_start_while_the_job_builds_a_graph(collector):
    """The stand-in aborts if it is first subscribed to while a graph is being instantiated."""
    with Job(collector.job_env(WARPLINE_LEVEL="standby")) as job:
        start(collector, job)
        job.send("call cuGraphInstantiateWithFlags took=1s")
        warpline_set(collector, "calls", "--pid", job.pid)
        await_changes(collector, job, 2)
        job.finish("kernel k")
    check_ended_well(collector, job)
    assert collector.column("SELECT launch_ns NOT NULL FROM kernels") == [1]


def test_a_standby_that_could_not_start_cupti_loses_nothing_until_asked(collector):
    with Job(collector.job_env(WARPLINE_LEVEL="standby")) as job:
        job.do("fail cuptiSubscribe nth=1")
        start(collector, job)
        collector.wait_for("SELECT 1 FROM diagnostics WHERE message LIKE 'cuptiSubscribe failed%'")
        assert collector.rows("SELECT * FROM losses") == []
        warpline_set(collector, "calls", "--pid", job.pid)
        await_changes(collector, job, 2)
        job.finish("kernel k")
    collector.sync()
    assert collector.rows("SELECT cause, records FROM losses") == [("cupti_dropped", None)]


@pytest.mark.sanitized
@pytest.mark.parametrize("lower", ["calls", "standby"])
def test_leaving_full_turns_callbacks_off_but_never_in_mid_call(collector, lower):
    """The stand-in aborts if a callback is disabled while a thread is in its call."""

    def callbacks_for(script):
        job.do("counts")
        before = job.counts["callbacks"]
        job.do(f"{script}\ncounts")
        return job.counts["callbacks"] - before

    with Job(collector.job_env(WARPLINE_LEVEL="full")) as job:
        start(collector, job)
        job.do("call cudaStreamSynchronize_v3020 took=1s thread=1 async=1")
        job.do(f"call {QUERY} took=1s thread=2 async=1")
        warpline_set(collector, lower, "--pid", job.pid)
        await_changes(collector, job, 2)
        job.do(f"call {QUERY} repeat=10 every=3ms\njoin")
        wait_until(lambda: callbacks_for(f"call {QUERY}") == 0, "the callback to go")

        warpline_set(collector, "full", "--pid", job.pid)
        await_changes(collector, job, 3)
        assert callbacks_for(f"call {QUERY}") == 2
        job.finish()
    check_ended_well(collector, job)
