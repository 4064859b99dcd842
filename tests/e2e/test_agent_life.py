"""The ways in which a process forks, ends and treats its descriptors."""

import os
import signal
import socket
from pathlib import Path

import pytest

from harness.build import AGENT
from harness.standin import LOSSES, Job, check_ended_well, kernel_counts, play, run, states

CUT = ("cut", None, None)


def wait_for_cut(collector):
    collector.wait_for("SELECT count(*) FROM processes WHERE state = 'cut'")
    assert collector.rows(LOSSES) == [CUT]


def test_after_sigkill_work_older_than_two_seconds_is_stored(collector):
    script = f"init\nkernel old repeat=100\nkernel k every=10ms repeat=200\nkill {signal.SIGKILL:d}"
    run(collector.job_env(), script, status=-signal.SIGKILL)
    wait_for_cut(collector)
    assert kernel_counts(collector)["old"] == 100


@pytest.mark.parametrize("form", ["exit", "_exit", "exec"])
def test_a_forked_child_leaves_its_parents_trace_alone(collector, form):
    busy = "kernel k repeat=2000 every=50us thread=1 async=1"
    job = play(collector, f"init\nkernel before\n{busy}\nfork {form} repeat=20\nkernel after")
    assert job.said("child") == ["0"] * 20
    assert states(collector) == ["exited"]
    assert kernel_counts(collector) == {"before": 1, "k": 2000, "after": 1}


def test_a_child_that_runs_another_job_is_another_process(collector, folder):
    (folder / "child").write_text("init\nkernel of_child")
    job = play(collector, f"init\nkernel of_parent\nfork exec path={folder / 'child'}")
    assert collector.rows(
        "SELECT name, pid = ?, state FROM kernels JOIN processes USING (process_id) ORDER BY 1",
        job.pid,
    ) == [("of_child", 0, "exited"), ("of_parent", 1, "exited")]


def test_a_child_forked_before_cuda_starts_may_start_it(collector):
    script = "mark of_parent\nfork continue\ntid\nmark of_child\ninit\nkernel k"
    job = run(collector.job_env(NVTX_INJECTION64_PATH=AGENT), script)
    collector.sync()
    [child] = job.tids
    assert job.said("child") == ["0"]
    assert collector.rows("SELECT pid, state FROM processes") == [(child, "exited")]
    assert collector.rows("SELECT name, thread_id FROM nvtx_ranges") == [("of_child", child)]
    assert collector.rows("SELECT name, thread_id FROM kernels") == [("k", child)]


def test_a_living_child_does_not_hide_its_parents_death(collector):
    with Job(collector.job_env()) as job:
        job.do("init\nkernel k")
        collector.wait_for("SELECT count(*) FROM kernels")
        job.do("fork _exit async=1 took=60s")
        [child] = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        try:
            job.process.kill()
            wait_for_cut(collector)
        finally:
            os.kill(int(child), signal.SIGKILL)


def test_exec_cuts_the_process_and_starts_another(collector, folder):
    (folder / "next").write_text("init\nkernel second")
    with Job(collector.job_env()) as job:
        job.do("init\nkernel first")
        collector.wait_for("SELECT count(*) FROM kernels")
        job.finish(f"exec {folder / 'next'}")
    wait_for_cut(collector)
    assert states(collector) == ["cut", "exited"]
    assert kernel_counts(collector) == {"first": 1, "second": 1}


@pytest.mark.parametrize("ending", ["exit 3 thread=1", "_exit 3", "_exit 3 thread=1"])
def test_any_thread_may_exit_in_either_way(collector, ending):
    run(collector.job_env(), f"init\nkernel k repeat=100\nsync\n{ending}", status=3)
    collector.sync()
    assert states(collector) == ["exited"]
    assert kernel_counts(collector) == {"k": 100}
    assert collector.rows(LOSSES) == []


def test_without_coexistence_a_quick_exit_is_a_cut(collector):
    with Job(collector.job_env(WARPLINE_COEXIST="off")) as job:
        job.do("init\nkernel k")
        collector.wait_for("SELECT count(*) FROM kernels")
        job.finish("_exit 3", status=3)
    wait_for_cut(collector)


@pytest.mark.sanitized
def test_exit_while_threads_launch(collector):
    """The stand-in aborts if the agent calls it after the exit handlers, while the job lingers."""
    launching = "kernel k every=200us repeat=1000000 threads=4 async=1"
    for _ in range(5):
        with Job(collector.job_env()) as job:
            job.do(f"at_exit took=50ms\ninit\nkernel k\n{launching}\nwait 50ms")
            job.finish("exit 3", status=3)
        assert job.stderr == ""
    collector.sync()
    assert states(collector) == ["exited"] * 5
    assert collector.rows("SELECT * FROM record_counts WHERE stored + lost != produced") == []


def test_a_device_reset_does_not_end_the_trace(collector):
    play(collector, "init\nkernel before stream=9\nreset\nkernel after stream=10\nreset")
    assert collector.rows(
        "SELECT name, stream, launch_ns NOT NULL FROM kernels ORDER BY start_ns"
    ) == [("before", 9, 1), ("after", 10, 1)]


@pytest.mark.sanitized
def test_hundreds_of_short_threads(collector):
    play(collector, "init" + "\nkernel k repeat=2 threads=100" * 6)
    assert collector.rows(
        "SELECT count(*), count(launch_ns), count(DISTINCT thread_id) FROM kernels"
    ) == [(1200, 1200, 600)]


def descriptors(job):
    return {int(link.name): os.readlink(link) for link in Path(f"/proc/{job.pid}/fd").iterdir()}


def trace_across_closing(collector, path):
    with Job(collector.job_env()) as job:
        job.do("init\nkernel before")
        collector.wait_for("SELECT count(*) FROM kernels")
        [agents] = [fd for fd, target in descriptors(job).items() if target.startswith("socket:")]
        job.do(f"close_fds {path}\nkernel after")
        taken = os.readlink(f"/proc/{job.pid}/fd/{agents}") if path else None
        collector.wait_for("SELECT count(*) = 2 FROM kernels")
        assert not path or descriptors(job)[agents] == taken
        job.finish()
    check_ended_well(collector, job)
    assert collector.rows(LOSSES) == []


def test_the_job_may_close_every_descriptor(collector):
    trace_across_closing(collector, "")


def test_a_file_on_the_agents_old_descriptor_is_untouched(collector, folder):
    trace_across_closing(collector, folder / "output")
    assert (folder / "output").read_bytes() == b""


def test_a_socket_on_the_agents_old_descriptor_is_untouched(collector, folder):
    with socket.create_server(str(folder / "peer"), family=socket.AF_UNIX) as peer:
        trace_across_closing(collector, folder / "peer")
        with peer.accept()[0] as connection:
            assert connection.recv(1) == b""
