"""`warpline report advise`: each flaw at its exact cost, and silence on what only resembles one."""

import pytest

from harness.cli import Terminal, warpline
from harness.planted import MS, ORIGIN, US, planting
from harness.store import SECOND

COPY_BYTES = 50_000_000  # a millisecond from pinned memory
TURNAROUND = 2 * US
COPY_LATENCY = 10 * US
BLOCK = 2 << 20
HOSTILE = "\x1b[2J" + "x" * 200


def prompt(start):
    return (start - 8 * US, 4 * US)


def clean(job):
    """The host waits all the time, for a GPU that always has work."""
    for step in range(20):
        at, queued = step * 3 * MS, (step * 10 * US - MS, 4 * US)
        job.memcpy("H2D", at, MS, COPY_BYTES, launch=queued)
        job.kernel("gemm", at + MS, 2 * MS, launch=queued)
        job.kernel("side", at + MS, MS, stream=8, launch=queued)
        job.call("cudaEventSynchronize", at, 3 * MS)


def feed(job, steps=10, call="cudaMemcpyAsync"):
    for at in range(0, steps * 7 * MS, 7 * MS):
        job.memcpy("H2D", at, 5 * MS, COPY_BYTES, "pageable", call, launch=(at, 5 * MS))
        job.kernel("gemm", at + 5 * MS, 2 * MS, launch=(at + 5 * MS, 0))


def hidden_feed(job):
    feed(job)
    job.kernel("long", 0, 70 * MS, stream=8)


def lockstep(job, steps=12, waiter=1, launch=prompt):
    for at in range(0, steps * 5 * MS, 5 * MS):
        job.kernel("gemm", at, 3 * MS, launch=launch(at))
        job.kernel("side", at, 2 * MS, stream=8, launch=launch(at))
        job.call("cudaStreamSynchronize", at, 3 * MS, thread=waiter)


def lossy(job):
    lockstep(job)
    job.loss("agent_full", 0, 60 * MS, "kernel", 500)


def allocating(job, frees=True):
    job.call("cudaMalloc", -50 * MS, 40 * MS)
    for at in range(0, 12 * 4 * MS, 4 * MS):
        job.kernel("gemm", at, 2 * MS, launch=prompt(at))
        job.call("cudaMalloc", at + 2500 * US, MS)
        if frees:
            job.call("cudaDeviceSynchronize", at, 2 * MS)
            job.call("cudaFree", at + 2 * MS, 500 * US)


def hurried(job, launch=prompt):
    for at in range(0, 20 * MS, 20 * US):
        job.kernel("tiny", at, 5 * US, launch=launch(at))


def paging(job, stride=0, cause="coherence"):
    job.allocation(BLOCK, BLOCK, -MS, memory="managed", site=HOSTILE)
    for step in range(10):
        at, page = step * 4 * MS, BLOCK + step * stride
        job.kernel("touch", at, 2 * MS, launch=prompt(at))
        job.fault(page, at, 2 * MS, gpu=0)
        job.migration(page, 4096, at, 100 * US, dst=0, cause=cause)
        job.fault(page, at + 2 * MS)
        job.migration(page, 4096, at + 2 * MS, 500 * US, src=0, cause=cause)
        if (stride, cause) == (0, "coherence"):
            job.call("cudaDeviceSynchronize", at, 1800 * US)


PROGRAMS = {
    "pageable": feed,
    "blocking": lambda job: feed(job, 8, "cudaMemcpy"),
    "lockstep": lockstep,
    "allocating": allocating,
    "hurried": hurried,
    "bouncing": paging,
    "hot": lambda job: job.kernel("long", 0, 4 * SECOND, gpu=1),
    # None of these would gain from a remedy.
    "clean": clean,
    "copies behind a kernel": hidden_feed,
    "a watchdog waits": lambda job: lockstep(job, waiter=2),
    "a few waits": lambda job: lockstep(job, steps=9),
    "waits its turn": lambda job: lockstep(job, launch=lambda at: (at // 1000 - MS, US)),
    "lost kernels": lossy,
    "a pool grows": lambda job: allocating(job, frees=False),
    "queued ahead": lambda job: hurried(job, lambda at: (at - 30 * MS, US)),
    "streams pages": lambda job: paging(job, stride=4096),
    "prefetches": lambda job: paging(job, cause="user"),
}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with planting(tmp_path_factory.mktemp("a")) as node:
        for pid, (name, program) in enumerate(PROGRAMS.items(), start=1):
            program(node.spawn(pid=pid, job=name))
        for second, (bits, mhz) in enumerate([(0, 2000), (4, 1000), (32, 1500), (2, 1000)]):
            node.sample(1, second * SECOND, throttle_bits=bits, sm_mhz=mhz)
        node.sample(0, 0, throttle_bits=1, sm_mhz=300)
    return node


@pytest.mark.sanitized
def test_each_flaw_has_its_cost_and_nothing_else_is_found(node):
    slow_copy = 4 * MS - COPY_LATENCY - TURNAROUND
    pauses = 11 * (2 * MS - TURNAROUND)
    assert [(row["job"], row["finding"], row["cost_ns"]) for row in node.report("advise")] == [
        ("hot", "throttling", SECOND // 2 + SECOND // 4),
        ("pageable", "pageable_copies", 10 * slow_copy),
        ("blocking", "blocking_copies", 8 * slow_copy),
        ("bouncing", "page_thrashing", 9 * 2500 * US),
        ("lockstep", "synchronization", pauses),
        ("allocating", "allocation_in_loop", 12 * 1500 * US),
        ("hurried", "launch_bound", 999 * (15 * US - TURNAROUND)),
        ("allocating", "synchronization", pauses - 12 * 1500 * US),
    ]


def test_a_finding_has_a_share_evidence_and_a_remedy(node):
    first = node.report("advise")[1]
    assert (first["pid"], first["share"]) == (1, pytest.approx(first["cost_ns"] / (70 * MS)))
    assert first["evidence"] == (
        "10 copies moved 477 MiB through pageable memory in 50.0 ms, at 9.31 GiB/s. "
        "Pinned memory reached 46.6 GiB/s."
    )
    assert "cudaMallocHost" in first["remedy"]


def test_evidence_has_the_units_of_the_heading_however_small_or_large(tmp_path):
    with planting(tmp_path) as node:
        job = node.spawn(pid=1)
        for at in range(0, 400 * 5 * MS, 5 * MS):
            job.kernel("gemm", at, 3 * MS, launch=prompt(at))
            job.memcpy("D2H", at + 3 * MS, US, 4, "pageable", "cudaMemcpy", launch=(at, 3 * MS))
    (row,) = node.report("advise")
    assert row["evidence"] == (
        "400 blocking copies held the host for 1.20 s, with 1.56 KiB in pageable memory. "
        f"That kept the GPU from useful work for {row['cost_ns'] / MS:.0f} ms."
    )


def test_with_no_pinned_copy_to_go_by_a_speed_is_assumed(node):
    (row,) = node.report("advise", "--job", "pageable")
    assert row["cost_ns"] == 10 * (3 * MS - COPY_LATENCY - TURNAROUND)
    assert "is assumed to reach" in row["evidence"]


def test_costs_are_clipped_to_the_window(node):
    (row,) = node.report("advise", "--gpu", 1, "--until", ORIGIN + 1500 * MS)
    assert (row["cost_ns"], row["share"]) == (SECOND // 4, 1 / 6)
    assert "for 500 ms of this work" in row["evidence"]


def test_a_clean_trace_says_that_it_has_no_findings(node):
    result = warpline("report", "advise", "--db", node.db, "--job", "clean", check=True)
    assert result.stdout == "" and "no findings" in result.stderr


@pytest.mark.sanitized
def test_a_terminal_gets_wrapped_paragraphs(node):
    status, lines = Terminal("report", "advise", "--db", node.db, columns=50).finish()
    lines = [line for line in lines if "warpline: " not in line]
    assert status == 0 and max(map(len, lines)) == 50
    assert lines[:4] == [
        "1. throttling costs 750 ms (18.8%) in pid 7, job,",
        "   job hot",
        "   Power or heat held the clock down for 2.00 s of",
        "   this work, as low as 1000 MHz of 2000.",
    ]
    assert lines[-1] == "   Remedy: as for 5."
    assert any(line.startswith("   \\x1b[2Jxxx") for line in lines)
