"""Exactly-once delivery, and the life of a process, through restarts and failures."""

import os
import resource
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import wire
from harness.trace import wait_until
from harness.wire import T0, Agent, Connection, batch_frame, hello_frame, kernels

pytestmark = pytest.mark.sanitized


def starts(collector):
    return collector.column("SELECT start_ns - ? FROM kernels ORDER BY start_ns", T0)


def state(collector):
    wire.sync(collector.socket)
    return collector.value("SELECT state FROM processes")


def freeze(collector):
    collector.process.send_signal(signal.SIGSTOP)
    os.waitpid(collector.process.pid, os.WUNTRACED)


def test_a_process_is_known_by_the_kernel_and_labelled_by_its_hello(collector):
    agent = Agent(collector.socket, command=b"python \xff.py", job=b"41", rank=b"3")
    assert (agent.welcome.version, agent.welcome.committed) == (1, 0)
    agent.finish(time_ns=T0 + 9, cupti_version=130000)

    assert collector.rows(
        "SELECT host, pid, uid, command, job, rank, started_ns, ended_ns, state, cupti_version"
        " FROM processes"
    ) == [
        (
            *(socket.gethostname(), os.getpid(), os.geteuid(), "python \ufffd.py", "41", 3),
            *(T0, T0 + 9, "exited", 130000),
        )
    ]
    collector.stop()
    assert collector.log.read_text() == ""


def test_a_batch_is_committed_unasked_and_acknowledged_only_then(collector):
    with Agent(collector.socket) as agent:
        agent.send(**kernels([T0]))
        agent.await_ack()
        assert starts(collector) == [0]


def test_batches_sent_again_are_dropped(collector):
    with Agent(collector.socket) as first:
        first.send(**kernels([T0 + 1]))
        first.send(**kernels([T0 + 2]))
    second = Agent(collector.socket, first.token)
    for number in (1, 2, 2, 3):
        second.send(number, **kernels([T0 + number]))
    second.finish()

    assert starts(collector) == [1, 2, 3]
    assert state(collector) == "exited"


def test_equal_rows_stay_apart_across_a_kill(collector):
    with Agent(collector.socket) as agent:
        agent.send(**kernels([T0, T0]))
        agent.await_ack()
        collector.kill()
    collector.start()
    agent = Agent(collector.socket, agent.token)
    assert agent.welcome.committed == 1
    agent.finish(**kernels([T0, T0]))

    assert starts(collector) == [0] * 4
    assert collector.rows("SELECT stored FROM record_counts") == [(4,)]


def test_a_process_is_cut_until_it_reconnects(collector):
    agent = Agent(collector.socket)
    agent.close()
    assert state(collector) == "cut"
    assert collector.rows("SELECT cause, category, records FROM losses") == [("cut", None, None)]

    with Agent(collector.socket, agent.token):
        assert state(collector) == "running"
        assert collector.rows("SELECT ended_ns FROM processes") == [(None,)]
        assert collector.rows("SELECT * FROM losses") == []


def test_the_end_of_an_older_connection_cuts_nothing(collector):
    older = Agent(collector.socket)
    with Agent(collector.socket, older.token):
        older.close()
        assert state(collector) == "running"


def test_an_exited_process_stays_exited(collector):
    agent = Agent(collector.socket)
    agent.finish()
    with Agent(collector.socket, agent.token) as again:
        assert again.welcome.committed == 1
        again.send()
        assert again.refusal().reason == "a batch follows the last one"
    assert state(collector) == "exited"


def test_a_restart_cuts_only_the_processes_that_are_gone(collector):
    script = (
        "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]);"
        "s.send(bytes.fromhex(sys.argv[2])); sys.stdin.read()"
    )
    command = [sys.executable, "-c", script, collector.socket, (b"WLAG" + hello_frame()).hex()]
    with Agent(collector.socket), subprocess.Popen(command, stdin=subprocess.PIPE) as other:
        collector.wait_for("SELECT count(*) = 2 FROM processes")
        collector.stop()
        assert collector.column("SELECT state FROM processes") == ["running"] * 2
    collector.start()
    wire.sync(collector.socket)

    states = dict(collector.rows("SELECT pid, state FROM processes"))
    assert states == {os.getpid(): "running", other.pid: "cut"}


def test_batches_that_another_file_holds_are_on_record_as_missing(collector):
    Agent(collector.socket).finish(number=5, **kernels([T0]))

    assert starts(collector) == [0]
    assert collector.rows("SELECT cause, records FROM losses") == [("unknown", None)]
    assert "batches 1 to 4" in collector.value("SELECT message FROM diagnostics")


def leave_unread_streams(collector, count):
    """With collectord frozen, agents connect, send 100 kB each, and vanish."""
    freeze(collector)
    many = kernels(range(T0, T0 + 1000), name=b"k" * 20_000)
    batches = b"".join(batch_frame(number, **many) for number in range(1, 6))
    for _ in range(count):
        Connection(collector.socket, b"WLAG" + hello_frame() + batches).close()


def assert_streams_were_read(collector, count):
    assert collector.value("SELECT count(*) FROM kernels") == 5000 * count
    assert collector.column("SELECT state FROM processes") == ["cut"] * count


def test_sync_covers_what_was_still_in_the_sockets(collector):
    leave_unread_streams(collector, 20)
    with wire.request(collector.socket, sync={}) as control:
        collector.process.send_signal(signal.SIGCONT)
        assert control.receive().error == ""
    assert_streams_were_read(collector, 20)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_commits_what_was_still_in_the_sockets(collector, stop):
    leave_unread_streams(collector, 20)
    collector.process.send_signal(stop)
    collector.process.send_signal(signal.SIGCONT)

    assert collector.process.wait(timeout=60) == 0
    assert_streams_were_read(collector, 20)
    assert not collector.socket.exists()


def test_a_frame_that_never_ends_holds_up_neither_sync_nor_stop(collector):
    with Agent(collector.socket) as agent:
        agent.socket.sendall(batch_frame(1, **kernels([T0]))[:-1])
        assert state(collector) == "running"
        collector.stop()
    assert starts(collector) == []


def test_a_failed_write_is_not_acknowledged_and_can_be_sent_again(collector):
    limits = resource.prlimit(collector.process.pid, resource.RLIMIT_FSIZE)
    batch = kernels(range(T0, T0 + 30_000))
    with Agent(collector.socket) as agent:
        wire.sync(collector.socket)
        resource.prlimit(collector.process.pid, resource.RLIMIT_FSIZE, (300_000, limits[1]))
        agent.send(last=True, **batch)
        refusal = agent.receive().refusal
    assert refusal.retry
    assert refusal.reason.startswith(f"cannot write to {collector.db}")

    resource.prlimit(collector.process.pid, resource.RLIMIT_FSIZE, limits)
    agent = Agent(collector.socket, agent.token)
    assert agent.welcome.committed == 0
    agent.finish(**batch)
    assert collector.rows("SELECT name, count(*) FROM kernels GROUP BY 1") == [("step", 30_000)]
    assert collector.log.read_text() == f"collectord: {refusal.reason}\n"


def test_when_idle_no_thread_waits_on_a_timer(collector):
    """Reads the timeout argument of the system call that each thread is blocked in."""
    untimed = {"futex": 0, "epoll": -1}
    calls = {"202": "futex", "232": "epoll", "281": "epoll"}
    tasks = Path(f"/proc/{collector.process.pid}/task")
    if os.uname().machine != "x86_64" or not (tasks / f"{collector.process.pid}/syscall").exists():
        pytest.skip("needs x86-64 and /proc/PID/syscall")

    def untimed_waits():
        waits = set()
        for task in tasks.iterdir():
            number, *arguments = (task / "syscall").read_text().split()
            if number in calls and (int(arguments[3], 16) - untimed[calls[number]]) % 2**32 == 0:
                waits.add(calls[number])
        return waits == set(untimed)

    with Agent(collector.socket) as agent:
        agent.send(**kernels([T0]))
        agent.await_ack()
        wait_until(untimed_waits, "the loop and the writer to sleep for good")
