"""The cap, what is evicted to hold it, and what is shed when collectord cannot write or keep up."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from harness import wire
from harness.store import (
    CAP,
    KERNELS_IN_A_CAP,
    SECOND,
    SMALLEST,
    assert_conserved,
    assert_intact,
    assert_rollups_count,
    files_size,
    labelled,
    open_transaction,
    peak_memory,
    play,
    recent,
    status,
    watching_size,
)
from harness.tenants import CONNECT
from harness.trace import wait_until
from harness.wire import Agent, kernels, spans

START = recent()
DAY = 86400 * SECOND
LABELS, LABEL_SIZE = 250, 4096  # a megabyte
MIXED_KERNELS = 60_000  # with their calls, about 4 MB


@pytest.fixture
def folder():
    """In memory where there is room, since checkpoints would spend long waiting for a disk."""
    roomy = os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 16 * CAP
    with tempfile.TemporaryDirectory(prefix="wl-", dir="/dev/shm" if roomy else None) as name:
        yield Path(name)


@pytest.fixture
def small(idle_collector):
    return idle_collector.start(*SMALLEST)


def send_labels(agent, first_ns, megabytes):
    for n in range(megabytes):
        agent.send(**labelled(first_ns + n * LABELS, LABELS, LABEL_SIZE))


def produced(**counts):
    categories = {"kernel": 1, "allocation": 8, "nvtx_range": 10}
    totals = [0] * 11
    for name, count in counts.items():
        totals[categories[name]] = count
    return totals


def play_kernels_and_labels(collector):
    """A cap's worth. Most of it is long labels, which are quicker to make and to store."""
    play(collector, 2, MIXED_KERNELS // 2)
    agent = Agent(collector.socket)
    send_labels(agent, time.time_ns(), 62)
    agent.finish(produced=produced(nvtx_range=62 * LABELS))


def play_kernels(collector):
    """A cap's worth."""
    play(collector, 8, KERNELS_IN_A_CAP // 8, "graph")


def ingest_ten_caps(collector, ingest_one):
    for turn in range(10):
        ingest_one(collector)
        if turn == 2:
            early_memory = peak_memory(collector)
    assert peak_memory(collector) <= early_memory + (24 << 20)


def test_ten_times_the_cap(small):
    """tests/load/long_run.py does the same with kernels alone."""
    began = time.time_ns()
    with watching_size(small) as size:
        ingest_ten_caps(small, play_kernels_and_labels)
        play(small, 8, 100_000)

    assert size.peak <= 1.1 * CAP
    assert_conserved(small, kernel="kernels", api_call="api_calls", nvtx_range="nvtx_ranges")
    assert_rollups_count(small, 10 * MIXED_KERNELS + 800_000)
    assert_intact(small)
    assert 500_000 < small.value("SELECT count(*) FROM kernels") < 800_000
    oldest = dict(small.rows("SELECT category, oldest_ns FROM coverage"))
    assert oldest["kernel"] == small.value("SELECT min(start_ns) FROM kernels")
    assert oldest["kernel_stats"] <= oldest["gpu_usage"] < began + SECOND < oldest["kernel"]


def test_ten_times_the_cap_in_kernels_while_a_reader_holds_a_transaction(small):
    with watching_size(small) as size:
        play_kernels_and_labels(small)
        with open_transaction(small):
            ingest_ten_caps(small, play_kernels)
            assert "reader_blocked" in status(small)
            with wire.request(small.socket, sync={}) as control:
                assert "a reader holds a transaction open" in control.receive().error
        small.wait_for("SELECT count(*) = 83 FROM processes WHERE state = 'exited'")
        play(small, 1, 1000)

    assert size.peak <= 1.1 * CAP
    assert_conserved(small, kernel="kernels", api_call="api_calls", nvtx_range="nvtx_ranges")
    assert_rollups_count(small, MIXED_KERNELS + 10 * KERNELS_IN_A_CAP + 1000)
    lost = "SELECT sum(records) FROM losses WHERE cause = 'reader_blocked' AND category = 'kernel'"
    assert small.value(lost) >= 9 * KERNELS_IN_A_CAP
    assert small.value("SELECT count(*) FROM kernels WHERE process_id = 84") == 1000


def block(collector):
    """Fills the WAL behind a reader."""
    agent = Agent(collector.socket)
    send_labels(agent, START, 24)
    agent.finish(produced=produced(nvtx_range=24 * LABELS))
    wait_until(lambda: "reader_blocked" in status(collector), "the WAL to be blocked")


@pytest.mark.sanitized
def test_what_is_only_in_memory_is_left_with_its_agent(small):
    with open_transaction(small):
        block(small)
        with Agent(small.socket) as agent:
            agent.send(**kernels([START]))
            with wire.request(small.socket, sync={}) as control:
                assert control.receive().error
            small.kill()
            assert agent.replies.read() == b""
    small.start(*SMALLEST)
    Agent(small.socket, agent.token).finish(**kernels([START]))

    assert_intact(small)
    assert_rollups_count(small, 1)


def connect_from_a_process_that_ends(path):
    line = socket.socket(socket.AF_UNIX)
    script = [sys.executable, "-S", "-c", CONNECT, str(line.fileno()), path]
    subprocess.run(script, pass_fds=[line.fileno()], input=b"", capture_output=True, check=True)
    return line


@pytest.mark.sanitized
@pytest.mark.parametrize("reader_stays", [False, True])
def test_a_kill_while_blocked_leaves_no_loss_unrecorded(small, reader_stays):
    """Each of these is acknowledged while it is only in memory."""
    known = Agent(connect_from_a_process_that_ends(small.socket), job=b"known")
    wire.sync(small.socket)
    with open_transaction(small) as reader:
        block(small)
        known.finish(**kernels([START]))
        Agent(small.socket, job=b"brief").finish(**kernels([START]))
        with Agent(small.socket, job=b"lasting") as lasting:
            for n in range(12):
                lasting.send(**spread(START + n * SECOND, 30_000, 1))
            released = lasting.receive().ack.committed
            small.kill()
        assert small.value("SELECT count(*) FROM processes WHERE job IN ('brief', 'lasting')") == 0
        if not reader_stays:
            reader.close()
        small.start(*SMALLEST)
        Agent(small.socket, lasting.token, job=b"lasting").finish(number=released + 1)
    wire.sync(small.socket)

    assert small.rows(
        "SELECT job, state, uid, cause, records FROM processes LEFT JOIN losses USING (process_id) "
        "WHERE job NOTNULL ORDER BY job"
    ) == [
        ("brief", "cut", os.geteuid(), "cut", None),
        ("known", "cut", os.geteuid(), "cut", None),
        ("lasting", "exited", os.geteuid(), "unknown", None),
    ]
    assert list(small.db.parent.glob("*-roster")) == []


@pytest.mark.sanitized
def test_a_stop_commits_what_a_reader_held_up(small):
    with open_transaction(small):
        block(small)
        Agent(small.socket).finish(produced=produced(kernel=1), **kernels([START]))
        small.stop()
        assert files_size(small) <= CAP
    assert_conserved(small, kernel="kernels", nvtx_range="nvtx_ranges")
    assert_rollups_count(small, 1)


def test_readers_that_overlap_cannot_grow_the_wal(small):
    with watching_size(small) as size, Agent(small.socket) as agent:
        reader = open_transaction(small)
        block(small)
        for turn in range(3):
            send_labels(agent, START + turn * SECOND, 12)
            with reader:
                reader = open_transaction(small)
            with wire.request(small.socket, sync={}) as control:
                control.receive()
        with reader:
            agent.finish(produced=produced(nvtx_range=36 * LABELS))
        wire.sync(small.socket)

    assert size.peak <= CAP
    assert_conserved(small, nvtx_range="nvtx_ranges")


def spread(first_ns, count, step_ns):
    return kernels(range(first_ns, first_ns + count * step_ns, step_ns))


def test_rollups_in_memory_are_bounded(small):
    """A kernel in each second for days. Past the bound only the counts go on."""
    first = START - 10 * DAY
    with watching_size(small) as size, open_transaction(small):
        block(small)
        agent = Agent(small.socket)
        for n in range(20):
            agent.send(**spread(first + n * 30_000 * SECOND, 30_000, SECOND))
        agent.finish(produced=produced(kernel=600_000))
        with wire.Connection(small.socket, b"WLAG" + wire.hello_frame()) as late:
            assert late.refusal().retry
    wire.sync(small.socket)

    assert max(size.peak, files_size(small)) <= 1.1 * CAP
    assert_conserved(small, kernel="kernels")
    assert 0 < small.value("SELECT sum(kernels) FROM gpu_usage") < 600_000
    assert small.column("SELECT DISTINCT cause FROM losses WHERE records ISNULL") == [
        "reader_blocked"
    ]


@pytest.mark.sanitized
def test_what_only_evicted_rows_used_goes_with_them(small):
    old = Agent(small.socket)
    old.finish(
        **kernels([START], name=b"old"),
        callers={"rows": 1, "name": [1]},
        api_calls={"spans": spans([START])},
        allocations={"spans": spans([START])},
        releases={"rows": 1, "time_ns": [START + 1]},
    )
    with watching_size(small) as size:
        agent = Agent(small.socket)
        send_labels(agent, START + SECOND, 150)
        agent.finish(produced=produced(nvtx_range=150 * LABELS))

    assert size.peak <= CAP
    for table in ("origins", "shapes", "callers", "release_rows"):
        assert small.value(f"SELECT count(*) FROM {table}") == 0
    ((count, named, last),) = small.rows(
        "SELECT count(*), sum(CAST(name AS INTEGER) = start_ns), max(start_ns) FROM nvtx_ranges"
    )
    assert named == count > 20 * LABELS
    assert small.value("SELECT min(start_ns) FROM nvtx_ranges") == last - count + 1
    assert small.value("SELECT count(*) FROM texts") < count + LABELS
    assert small.column("SELECT name FROM kernel_stats") == ["old"]
    assert "kernel" not in small.column("SELECT category FROM coverage")

    again = Agent(small.socket)
    again.finish(**kernels([START + 2 * SECOND], name=b"old"))
    assert small.column("SELECT name FROM kernels") == ["old"]


def test_rows_from_the_future_go_first(small):
    Agent(small.socket).finish(**kernels([START + 1000 * DAY]))
    agent = Agent(small.socket)
    agent.send(**kernels([START + SECOND]))
    send_labels(agent, START, 50)
    agent.finish()

    assert small.column("SELECT start_ns FROM kernels") == [START + SECOND]
    assert small.value("SELECT newest_ns FROM coverage WHERE category = 'kernel'") < START + DAY


def test_history_keeps_to_a_quarter_of_the_cap(small):
    first = START - 20 * DAY
    Agent(small.socket).finish(**kernels([first], name=b"early"))
    agent = Agent(small.socket)
    with watching_size(small) as size:
        for n in range(1, 31):
            agent.send(**spread(first + n * 30_000 * SECOND, 30_000, SECOND))
        agent.finish()

    assert size.peak <= 1.1 * CAP
    taken = "SELECT sum(pgsize) FROM dbstat WHERE name IN ('gpu_usage_rows', 'kernel_stat_rows')"
    assert 0.9 * CAP / 4 < small.value(taken) <= CAP / 4 + (64 << 10)
    ((seconds, oldest, newest),) = small.rows(
        "SELECT count(*), min(second_ns), max(second_ns) FROM gpu_usage"
    )
    assert newest == first + 929_999 * SECOND == oldest + (seconds - 1) * SECOND


@pytest.mark.parametrize(("cap", "kept"), [("64M", [29]), ("none", [31, 29])])
def test_history_lasts_thirty_days(idle_collector, cap, kept):
    collector = idle_collector.start("--max-size", cap)
    Agent(collector.socket).finish(**kernels([START - 31 * DAY, START - 29 * DAY]))
    collector.stop()
    collector.start("--max-size", cap)
    wire.sync(collector.socket)

    for view, column in [("kernel_stats", "minute_ns"), ("gpu_usage", "second_ns")]:
        assert collector.column(f"SELECT (? - {column}) / ? FROM {view}", START, DAY) == kept
    assert collector.value("SELECT count(*) FROM kernels") == 2


def test_ended_processes_and_their_names_go_when_notes_outgrow_their_share(small):
    soon = recent() + 62 * 60 * SECOND  # Names go a minute at a time, so all share one.
    with Agent(small.socket, job=b"running"):
        for n in range(40):
            now = soon + n
            name = b"%d" % n * 50_000
            Agent(small.socket, started_ns=now).finish(time_ns=now, **kernels([now], name=name))
        kept = small.column("SELECT process_id FROM processes")

    assert 5 < len(kept) < 30
    assert small.value("SELECT sum(pgsize) FROM dbstat WHERE name LIKE '%symbols%'") <= CAP / 8
    assert kept == [1, *range(43 - len(kept), 42)]
    for view in ("kernels", "kernel_stats", "gpu_usage", "record_counts"):
        assert set(small.column(f"SELECT process_id FROM {view}")) <= set(kept)
    assert small.value("SELECT count(*) FROM symbols") <= len(kept)


@pytest.mark.sanitized
def test_one_process_cannot_fill_the_notes(small):
    agent = Agent(small.socket)
    for first in range(0, 600, 200):
        times = [START + n * 10 * SECOND for n in range(first, first + 200)]
        agent.send(
            losses=[{"cause": 2, "category": 1, "records": 3, "start_ns": t} for t in times],
            diagnostics=[{"time_ns": t} for t in times],
            level_changes=[{"time_ns": t} for t in times],
        )
    agent.finish()

    assert small.rows("SELECT count(*), sum(records), min(start_ns), max(end_ns) FROM losses") == [
        (256, 1800, START, times[-1])
    ]
    for view in ("diagnostics", "level_changes"):
        assert small.rows(f"SELECT count(*), max(time_ns) FROM {view}") == [(256, times[-1])]


@pytest.mark.sanitized
def test_a_process_with_too_many_names_is_dropped(small):
    names = [b"%d" % n * 5000 for n in range(100, 200)]
    with Agent(small.socket) as agent:
        agent.send(
            texts=names,
            origins={"rows": 1},
            shapes={"rows": 100, "name": range(1, 101)},
            kernels={"work": {"spans": spans([START] * 100)}, "shape": range(100)},
        )
        refusal = agent.refusal()
    assert refusal.reason.startswith("too many distinct kernel names")
    assert not refusal.retry
    wire.sync(small.socket)
    with Agent(small.socket, agent.token) as again:
        again.send(**kernels([START]))
        assert again.refusal().reason == refusal.reason
    Agent(small.socket).finish(**kernels([START], name=b"another's"))

    counts = dict(small.rows("SELECT name, count(*) FROM kernels GROUP BY 1"))
    assert (counts["(too many names)"], counts["another's"], len(counts)) == (30, 1, 72)


def test_no_cap_evicts_nothing_and_a_lower_one_shrinks_the_file(idle_collector):
    collector = idle_collector.start("--max-size", "none")
    with open_transaction(collector):
        agent = Agent(collector.socket)
        send_labels(agent, START, 120)
        agent.finish(produced=produced(nvtx_range=120 * LABELS))
    assert collector.value("SELECT count(*) FROM nvtx_ranges") == 120 * LABELS
    collector.stop()

    collector.start(*SMALLEST)
    wait_until(lambda: files_size(collector) <= CAP, "the files to shrink")
    assert_conserved(collector, nvtx_range="nvtx_ranges")
    assert collector.value("SELECT max(start_ns) FROM nvtx_ranges") == START + 120 * LABELS - 1
    assert_intact(collector)


def test_late_rows_all_over_the_file_cannot_overflow_the_wal(small):
    agent = Agent(small.socket)
    with watching_size(small) as size:
        for n in range(45):
            agent.send(**spread(START + n * 30_000 * 1000, 30_000, 1000))
        agent.finish(produced=produced(kernel=45 * 30_000))
        Agent(small.socket).finish(
            produced=produced(kernel=30_000), **spread(START, 30_000, 45_000)
        )

    assert size.peak <= 1.1 * CAP
    assert small.rows("SELECT process_id, cause FROM losses") == [(2, "shed")]
    assert_conserved(small, kernel="kernels")
    assert_rollups_count(small, 46 * 30_000)


@pytest.mark.parametrize(("cap", "sheds"), [("1G", True), ("none", False)])
def test_a_flood_is_shed_and_a_quiet_process_is_not(idle_collector, cap, sheds):
    """The flood's batches say that they were sealed within microseconds, and so are ever later."""
    collector = idle_collector.start("--max-size", cap)
    flood, quiet = Agent(collector.socket), Agent(collector.socket)
    message = wire.agent_pb.AgentMessage(batch=spread(START, 30_000, 1))
    frames = []
    for n in range(1, 81):
        message.batch.number, message.batch.time_ns = n, START + n
        frames.append(wire.frame(message.SerializeToString()))
    for n, frame in enumerate(frames):
        flood.socket.sendall(frame)
        quiet.send(time_ns=time.time_ns(), **kernels([START + n]))
    flood.finish(number=81, produced=produced(kernel=2_400_000))
    quiet.finish(produced=produced(kernel=80))

    assert collector.rows("SELECT DISTINCT process_id, cause FROM losses") == [(1, "shed")] * sheds
    assert collector.rows("SELECT * FROM record_counts WHERE stored + lost != produced") == []
    assert_rollups_count(collector, 2_400_080)
