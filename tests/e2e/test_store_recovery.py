"""A full disk, kill -9 and corrupt files."""

import random
import resource
import subprocess
import threading
from contextlib import suppress

import pytest

from harness import wire
from harness.store import (
    SMALLEST,
    assert_intact,
    assert_rollups_count,
    damage,
    labelled,
    recent,
    status,
)
from harness.trace import Trace
from harness.wire import Agent, kernels

START = recent()
ROWS = 200


def numbered(number, rows=ROWS):
    first = START + number * rows
    return kernels(range(first, first + rows))


def assert_holds_batches(collector, count, rows=ROWS):
    assert collector.rows(
        "SELECT count(*), count(DISTINCT start_ns), max(start_ns) FROM kernels"
    ) == [(count * rows, count * rows, START + (count + 1) * rows - 1)]
    assert_rollups_count(collector, count * rows)


def stream_until_killed(collector, agent, delay_s):
    """Sends batches and asks for commits. Returns the last one acknowledged."""
    killer = threading.Timer(delay_s, collector.process.kill)
    acknowledged = agent.welcome.committed
    killer.start()
    with suppress(OSError, AssertionError):
        while True:
            agent.send(**numbered(agent.number + 1, 20))
            wire.sync(collector.socket)
            agent.await_ack()
            acknowledged = agent.number
    killer.join()
    collector.kill()
    return acknowledged


def test_kill_at_a_hundred_random_moments(collector):
    rng = random.Random(9)
    agent = Agent(collector.socket)
    agent.send(**numbered(1, 20))
    wire.sync(collector.socket)
    for _ in range(100):
        with agent:
            acknowledged = stream_until_killed(collector, agent, rng.uniform(0, 0.03))
        assert_intact(collector)
        collector.start()
        agent = Agent(collector.socket, agent.token)
        assert agent.welcome.committed >= acknowledged
        assert_holds_batches(collector, agent.welcome.committed, 20)
    agent.finish()
    assert agent.number > 100
    assert collector.log.read_text() == ""


@pytest.fixture
def cramped(idle_collector, folder):
    """A collector with room for a few megabytes, and a function that gives it more."""
    disk = folder / "disk"
    disk.mkdir()
    idle_collector.db = disk / "trace.db"
    mount = ["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True, check=False).returncode == 0:
        (disk / "ballast").write_bytes(bytes(8 << 20))
        yield idle_collector.start(), (disk / "ballast").unlink
        try:
            idle_collector.stop()
        finally:
            subprocess.run(["umount", "--lazy", disk], check=True)
    else:
        pid = idle_collector.start().process.pid
        limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (2 << 20, limits[1]))
        yield idle_collector, lambda: resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


@pytest.mark.sanitized
def test_a_full_disk_loses_nothing_acknowledged_and_ingest_resumes(cramped):
    collector, make_room = cramped
    rows, acknowledged = 10_000, 0
    with Agent(collector.socket) as agent:
        while True:
            agent.send(**numbered(agent.number + 1, rows))
            wire.request(collector.socket, sync={}).receive()
            if (reply := agent.receive()).HasField("refusal"):
                break
            acknowledged = reply.ack.committed
    assert reply.refusal.retry
    assert "failing" in status(collector)
    assert_intact(collector)
    assert_holds_batches(collector, acknowledged, rows)

    make_room()
    agent = Agent(collector.socket, agent.token)
    assert agent.welcome.committed == acknowledged
    agent.finish(**numbered(acknowledged + 1, rows))
    assert_holds_batches(collector, acknowledged + 1, rows)
    assert "failing" not in status(collector)


def set_aside(collector):
    (path,) = collector.db.parent.glob("trace.db.corrupt-*[0-9]")
    assert str(path) in collector.log.read_text()
    assert str(path) in status(collector)
    return path


@pytest.mark.sanitized
@pytest.mark.parametrize("harm", ["sqlite_master", "kernel_rows", "cut short"])
def test_a_file_found_corrupt_at_the_start_is_set_aside(collector, harm):
    Agent(collector.socket).finish(**numbered(1))
    collector.stop()
    if harm == "cut short":
        collector.db.write_bytes(collector.db.read_bytes()[:100_000])
    else:
        damage(collector.db, harm)
    before = collector.db.read_bytes()

    collector.start()
    assert set_aside(collector).read_bytes() == before
    Agent(collector.socket).finish(**numbered(1))
    assert_holds_batches(collector, 1)


@pytest.mark.sanitized
def test_a_file_found_corrupt_later_is_set_aside(idle_collector):
    collector = idle_collector.start(*SMALLEST)
    with Agent(collector.socket, job=b"before") as agent:
        agent.send(**numbered(1))
        # These push the kernels' page out of the WAL and the cache.
        for n in range(20):
            agent.send(**labelled(START + n * 250, 250, 4096))
        agent.await_ack()
        damage(collector.db, "kernel_rows")
        agent.send(**numbered(2))
        assert agent.refusal().retry
    Agent(collector.socket, agent.token).finish(number=22, **numbered(1))

    assert Trace(set_aside(collector)).column("SELECT job FROM processes") == ["before"]
    assert_holds_batches(collector, 1)
    assert "batches 1 to 21" in collector.value("SELECT message FROM diagnostics")
    assert_intact(collector)
