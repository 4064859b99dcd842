"""A client past a limit gets a reason and is dropped. The others notice nothing."""

import select
import signal
from contextlib import ExitStack, suppress

import pytest

from harness import wire
from harness.cli import warpline
from harness.trace import wait_until
from harness.wire import T0, Agent, Connection, batch_frame, frame, hello_frame, kernels

pytestmark = pytest.mark.sanitized

MIB = 2**20
HELLO = b"WLAG" + hello_frame()


def assert_bystander_is_served(collector, bystander):
    bystander.finish(**kernels([T0], b"bystander"))
    assert collector.value("SELECT count(*) FROM kernels WHERE name = 'bystander'") == 1


def drip(connection, data):
    """Sends a byte at a time, until collectord has something to say."""
    for byte in data:
        if select.select([connection.socket], [], [], 0.05)[0]:
            return
        with suppress(BrokenPipeError):
            connection.socket.send(bytes([byte]))
    pytest.fail("collectord waited for all of it")


def test_connections_in_all(idle_collector):
    collector = idle_collector.start("--max-connections", "3")
    wire.sync(collector.socket)
    bystander, leaver, third = (Agent(collector.socket) for _ in range(3))
    with third, Connection(collector.socket, HELLO) as extra:
        refusal = extra.refusal()
        assert (refusal.reason, refusal.retry) == ("too many connections: the limit is 3", True)
        assert "too many connections" in warpline("sync", "--socket", collector.socket).stderr
        leaver.close()
        wait_until(lambda: warpline("sync", "--socket", collector.socket).returncode == 0, "room")
    assert_bystander_is_served(collector, bystander)


def test_time_to_say_hello(idle_collector):
    collector = idle_collector.start("--hello-timeout", "1s")
    bystander = Agent(collector.socket)
    with ExitStack() as stack:
        openings = (b"", b"WL", b"WLAG", HELLO[:-1], b"WLCT", b"WLAG")
        late = [stack.enter_context(Connection(collector.socket, part)) for part in openings]
        drip(late[-1], hello_frame(job=b"j" * 1000))
        late[4].reply_type = wire.control_pb.Reply
        assert late.pop(4).receive().error == "no hello within 1 s"
        assert {connection.refusal().reason for connection in late} == {"no hello within 1 s"}
    assert_bystander_is_served(collector, bystander)


def test_time_to_finish_a_frame(idle_collector):
    collector = idle_collector.start("--hello-timeout", "1s")
    bystander = Agent(collector.socket)
    with Agent(collector.socket) as slow:
        slow.send(**kernels([T0]))
        slow.await_ack()
        drip(slow, batch_frame(2, **kernels([T0], b"n" * 1000)))
        refusal = slow.refusal()
    assert (refusal.reason, refusal.retry) == ("a frame was not finished within 2 s", True)
    assert_bystander_is_served(collector, bystander)
    with Agent(collector.socket, slow.token) as again:
        assert again.welcome.committed == 1


def test_a_stalled_collectord_does_not_blame_its_clients(idle_collector, folder):
    collector = idle_collector.start("--hello-timeout", "1s")
    (folder / "clock").mkdir()
    clock = type(collector)(folder / "clock").start("--hello-timeout", "1.2s")
    with Connection(collector.socket, b"WLAG") as prompt:
        wire.sync(collector.socket)
        collector.process.send_signal(signal.SIGSTOP)
        prompt.socket.sendall(hello_frame())
        with Connection(clock.socket, b"") as silent:
            silent.refusal()
        clock.stop()
        collector.process.send_signal(signal.SIGCONT)
        assert prompt.receive().HasField("welcome")


def test_a_cut_frame_costs_only_itself(collector):
    bystander = Agent(collector.socket)
    second = batch_frame(2, **kernels([T0 + 1]))
    for size in range(1, len(second)):
        with Agent(collector.socket) as agent:
            agent.socket.sendall(batch_frame(1, **kernels([T0])) + second[:size])
    wire.sync(collector.socket)
    assert collector.column("SELECT start_ns FROM kernels") == [T0] * (len(second) - 1)
    assert_bystander_is_served(collector, bystander)


def test_size_of_a_first_frame(collector):
    with Connection(collector.socket, b"WLAG" + (65537).to_bytes(4, "little")) as connection:
        assert "65537 bytes, and the limit is 65536" in connection.refusal().reason


def test_unpacked_size(collector):
    bystander = Agent(collector.socket)
    with Agent(collector.socket) as agent:
        agent.send(losses=[{}] * 1_000_000)
        assert "unpacks to more than 67108864 bytes" in agent.refusal().reason
    assert_bystander_is_served(collector, bystander)


def test_memory_for_unfinished_frames(collector):
    whole = batch_frame(1, **kernels([T0], b"bystander"))
    with ExitStack() as stack:
        bystander = stack.enter_context(Agent(collector.socket))
        bystander.socket.sendall(whole[:-1])
        hoarders = [stack.enter_context(Agent(collector.socket)) for _ in range(24)]
        for hoarder in hoarders:
            with suppress(BrokenPipeError, ConnectionResetError):
                hoarder.socket.sendall(frame(bytes(8 * MIB))[:-1])
        wire.sync(collector.socket)
        dropped = [h for h in hoarders if select.select([h.socket], [], [], 0)[0]]
        assert 8 <= len(hoarders) - len(dropped) <= 16
        for hoarder in dropped:
            refusal = hoarder.refusal()
            assert "unfinished frames hold over 128 MiB" in refusal.reason
            assert refusal.retry
        bystander.socket.sendall(whole[-1:])
        wire.sync(collector.socket)
    assert collector.column("SELECT name FROM kernels") == ["bystander"]
