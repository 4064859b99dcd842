"""Copies, memsets, allocations and unified memory."""

import re

import pytest

from gpu import machine
from gpu.jobs import CASES, CLOCK_SLACK_NS, KIB, MIB

SITE_IN_PROGRAM = re.compile(r"\bcases\+0x[0-9a-f]+")


@pytest.fixture(scope="module")
def copies(traced):
    return traced("copies", CASES, "copies")


@pytest.fixture(scope="module")
def managed(traced):
    return traced("managed", CASES, "managed")


def test_no_copy_is_missing(copies):
    copies.assert_complete()


def test_copies(copies, gpu):
    number = copies.gpu_number(gpu)
    assert copies.rows("""
        SELECT kind, bytes, src_memory, dst_memory, src_gpu, dst_gpu
        FROM memcpys ORDER BY start_ns""") == [
        ("H2D", 100 * KIB, "pageable", "device", None, number),
        ("H2D", 200 * KIB, "pinned", "device", None, number),
        ("D2H", 300 * KIB, "device", "pinned", number, None),
        ("D2H", 400 * KIB, "device", "pageable", number, None),
        ("D2D", 500 * KIB, "device", "device", number, number),
    ]


def test_copies_have_their_calls_and_streams(copies):
    sync, asynchronous = "cudaMemcpy", "cudaMemcpyAsync"
    assert copies.launch_calls("memcpys") == [sync, asynchronous, asynchronous, sync, sync]
    streams = copies.column("SELECT stream FROM memcpys ORDER BY start_ns")
    default, own = streams[:2]
    assert default != own
    assert streams == [default, own, own, default, default]


def test_memset(copies):
    assert copies.rows("SELECT bytes, value, memory FROM memsets") == [(600 * KIB, 0x5A, "device")]
    assert copies.launch_calls("memsets") == ["cudaMemset"]


def test_allocations(copies):
    assert copies.rows("""
        SELECT address, bytes, memory FROM allocations
        WHERE memory NOT LIKE '%static' ORDER BY start_ns""") == [
        (copies.fact("pinned"), 2 * MIB, "pinned"),
        (copies.fact("device"), 3 * MIB, "device"),
        (copies.fact("kept"), 4 * MIB, "device"),
    ]


@pytest.mark.parametrize("name", ["pinned", "device"])
def test_allocation_has_its_end_and_site(copies, name):
    query = "SELECT start_ns, end_ns, site FROM allocations WHERE address = ?"
    [(start, end, site)] = copies.rows(query, copies.fact(name))
    assert copies.fact("began_ns") < start < copies.fact("freeing_ns")
    assert copies.fact("freeing_ns") - CLOCK_SLACK_NS < end
    assert end < copies.fact("freed_ns") + CLOCK_SLACK_NS
    assert SITE_IN_PROGRAM.search(site)


def test_allocation_never_freed_lasts_to_the_exit(copies):
    end = copies.value("SELECT end_ns FROM allocations WHERE address = ?", copies.fact("kept"))
    assert end is None or end > copies.fact("ended_ns")


def test_implicit_and_explicit_peer_copies(traced):
    if len(machine.gpus()) < 2:
        pytest.skip("peer copies need two GPUs")
    job = traced("peers", CASES, "peers")
    if not job.fact("linked"):
        pytest.skip("the first two GPUs have no peer access")
    first, second = (job.gpu_number(gpu) for gpu in machine.gpus()[:2])
    assert job.rows("SELECT kind, bytes, src_gpu, dst_gpu FROM memcpys ORDER BY bytes") == [
        ("P2P", 100 * KIB, first, second),
        ("P2P", 200 * KIB, second, first),
    ]
    assert job.launch_calls("memcpys") == ["cudaMemcpy", "cudaMemcpyPeer"]
    job.assert_complete()


def test_managed_allocation(managed):
    assert managed.fact("value") == 42
    assert managed.rows("""
        SELECT address, bytes, end_ns > start_ns FROM allocations WHERE memory = 'managed'
        """) == [(managed.fact("managed"), 2 * MIB, 1)]
    managed.assert_complete()


def test_managed_page_faults_on_the_cpu_before_and_after_the_kernel(managed):
    faults = managed.rows("""
        SELECT address, access, fault_groups, gpu, start_ns, site
        FROM um_faults WHERE side = 'cpu' ORDER BY start_ns""")
    page = managed.fact("managed")
    assert [fault[:4] for fault in faults] == [(page, "write", 1, None), (page, "read", 1, None)]
    (written, write_site), (read, read_site) = (fault[4:] for fault in faults)
    assert written - CLOCK_SLACK_NS < managed.value("SELECT start_ns FROM kernels")
    assert managed.fact("reading_ns") - CLOCK_SLACK_NS < read < managed.fact("ended_ns")
    assert SITE_IN_PROGRAM.search(write_site)
    assert SITE_IN_PROGRAM.search(read_site)
    assert write_site != read_site


def test_managed_page_faults_on_the_gpu_during_the_kernel(managed, gpu):
    faults = managed.rows(
        "SELECT address, gpu, fault_groups, start_ns FROM um_faults WHERE side = 'gpu'"
    )
    [(start, end)] = managed.rows("SELECT start_ns, end_ns FROM kernels")
    assert {fault[:2] for fault in faults} == {(managed.fact("managed"), managed.gpu_number(gpu))}
    for *_, groups, time in faults:
        assert groups >= 1
        assert start - CLOCK_SLACK_NS < time < end + CLOCK_SLACK_NS


def test_managed_page_migrates_there_and_back(managed, gpu):
    moves = managed.rows("""
        SELECT kind, src_gpu, dst_gpu, address - ?, bytes, cause
        FROM um_migrations ORDER BY start_ns""", managed.fact("managed"))  # fmt: skip
    print(f"migrations (kind, from, to, offset, bytes, cause): {moves}")
    number = managed.gpu_number(gpu)
    of_the_page = [move[:3] for move in moves if move[3] == 0]
    assert of_the_page == [("H2D", None, number), ("D2H", number, None)]
    for *_, offset, size, _ in moves:
        assert 0 <= offset < offset + size <= 2 * MIB
