"""collectord as a service. The tests play systemd's part."""

import os
import signal
import socket
import sqlite3
import subprocess
from contextlib import closing

import pytest

from harness.build import clean_env
from harness.cli import warpline
from harness.wire import T0, Agent, kernels

pytestmark = pytest.mark.sanitized


@pytest.fixture
def manager(folder):
    """The socket that NOTIFY_SOCKET names."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(folder / "notify"))
        manager.settimeout(60)
        yield manager


def notice(manager):
    return manager.recv(4096).decode()


def await_notice(manager, words):
    for _ in range(1000):
        if words in (text := notice(manager)):
            return text
    pytest.fail(f"no notice says {words}")


def assert_no_notice(manager):
    manager.setblocking(False)
    with pytest.raises(BlockingIOError):
        notice(manager)


def activated(collector, passed, **popen):
    """Starts collectord with a socket as its descriptor 3."""
    script = 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null'
    command = ["sh", "-c", script, "sh", *collector.command("--socket", "/no/such/socket")]
    return subprocess.Popen(command, stdin=passed, env=clean_env(), **popen)


def test_ready_then_a_drain(idle_collector, manager):
    env = clean_env(NOTIFY_SOCKET=manager.getsockname(), WATCHDOG_USEC=1000, WATCHDOG_PID=1)
    process = idle_collector.process = subprocess.Popen(idle_collector.command(), env=env)
    assert notice(manager) == "READY=1"
    with Agent(idle_collector.socket) as agent:
        process.send_signal(signal.SIGSTOP)
        for i in range(20):
            agent.send(**kernels([T0 + i]))
        process.terminate()
        idle_collector.stop()
        agent.await_ack()
    assert notice(manager) == "STOPPING=1"
    assert_no_notice(manager)  # the watchdog was another process's
    assert idle_collector.value("SELECT count(*) FROM kernels") == 20
    assert not idle_collector.socket.exists()


def test_an_abstract_notify_socket(idle_collector, folder):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{folder}")
        manager.settimeout(60)
        idle_collector.start(env=clean_env(NOTIFY_SOCKET=f"@{folder}"))
        assert notice(manager) == "READY=1"


def test_a_failed_start_is_never_ready(idle_collector, manager):
    env = clean_env(NOTIFY_SOCKET=manager.getsockname())
    assert subprocess.run(idle_collector.command("--db", "/no/such/db"), env=env).returncode == 1
    assert_no_notice(manager)


def test_the_watchdog_goes_unfed_while_the_writer_is_stuck(idle_collector, manager):
    env = clean_env(NOTIFY_SOCKET=manager.getsockname(), WATCHDOG_USEC=200_000)
    collector = idle_collector.start(env=env)
    assert await_notice(manager, "WATCHDOG=1") == "WATCHDOG=1\nSTATUS=Recording."
    with Agent(collector.socket) as agent:
        collector.sync()
        with closing(sqlite3.connect(collector.db)) as rival:
            rival.execute("BEGIN IMMEDIATE")
            agent.send(last=True, **kernels([T0]))
            assert "WATCHDOG" not in await_notice(manager, "The writer is stuck")
        await_notice(manager, "WATCHDOG=1")


def test_run_does_not_speak_for_a_job_that_is_a_service(folder, manager):
    env = clean_env(NOTIFY_SOCKET=manager.getsockname())
    result = warpline("run", "--", "printenv", "NOTIFY_SOCKET", cwd=folder, env=env)
    assert (result.returncode, result.stdout) == (0, f"{manager.getsockname()}\n")
    assert_no_notice(manager)


def test_an_inherited_socket_outlives_a_restart(idle_collector):
    with socket.create_server(str(idle_collector.socket), family=socket.AF_UNIX) as passed:
        for runs in (1, 2):
            idle_collector.process = activated(idle_collector, passed)
            Agent(idle_collector.socket).finish(**kernels([T0]))
            idle_collector.stop()
            assert idle_collector.value("SELECT count(*) FROM kernels") == runs
            assert idle_collector.socket.is_socket()


def test_the_wrong_kind_of_socket_is_refused(idle_collector, manager):
    process = activated(idle_collector, manager, stderr=subprocess.PIPE, text=True)
    assert "one listening Unix stream socket" in process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert not idle_collector.db.exists()


def test_sockets_meant_for_another_process_are_ignored(idle_collector):
    idle_collector.start(env=clean_env(LISTEN_FDS=1, LISTEN_PID=os.getpid())).sync()


def test_the_socket_of_a_collectord_that_is_still_starting_is_left_alone(idle_collector):
    with socket.socket(socket.AF_UNIX) as first:
        first.bind(str(idle_collector.socket))
        second = subprocess.run(idle_collector.command(), capture_output=True, timeout=60)
    assert second.returncode == 1
    assert b"another program is listening" in second.stderr
    assert idle_collector.socket.is_socket()
    idle_collector.start().sync()  # now it is stale
