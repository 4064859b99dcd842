"""Kernels: their names, shapes, launches, streams, threads and durations."""

import os

import pytest

from gpu.jobs import CASES, CLOCK_SLACK_NS, DEMO


@pytest.fixture(scope="module")
def job(traced):
    return traced("kernels", CASES, "kernels")


def test_nothing_is_missing(job):
    job.assert_complete()


def test_process_and_gpu(job, gpu):
    assert job.rows("SELECT pid, uid FROM processes") == [(job.fact("pid"), os.getuid())]
    assert "cases" in job.value("SELECT command FROM processes")
    assert job.value("SELECT cupti_version FROM processes")
    assert job.rows("SELECT DISTINCT gpu, gpus.name FROM kernels JOIN gpus USING (gpu)") == [
        (job.gpu_number(gpu), gpu.name)
    ]


def test_names(job):
    assert job.rows("SELECT mangled_name, name, short_name FROM kernels ORDER BY start_ns") == [
        ("_Z12empty_kernelv", "empty_kernel()", "empty_kernel"),
        ("_Z13printf_kernelv", "printf_kernel()", "printf_kernel"),
        ("_ZN6shapes7reverseIfLi64EEEvPT_", "void shapes::reverse<float, 64>(float*)", "reverse"),
    ]


def test_shapes(job):
    shapes = job.rows("""
        SELECT grid_x, grid_y, grid_z, block_x, block_y, block_z, static_shared_bytes,
               dynamic_shared_bytes, graph_id, graph_node_id
        FROM kernels ORDER BY start_ns""")
    assert shapes == [
        (1, 1, 1, 1, 1, 1, 0, 0, None, None),
        (2, 1, 1, 3, 1, 1, 0, 0, None, None),
        (3, 5, 7, 8, 4, 2, 256, 512, None, None),
    ]
    # The hardware gives a thread at least 16 registers, and CUPTI may report those.
    compiled = job.fact("reverse_registers")
    assert job.value("SELECT registers FROM kernels WHERE grid_z = 7") in (compiled, 16)


def test_printf_still_prints(job):
    assert job.output.count("hello from block") == 6


def test_each_kernel_has_its_launch_call(job):
    assert job.rows("SELECT name, api, result FROM api_calls WHERE name LIKE '%Launch%'") == (
        [("cuLaunchKernel", "driver", 0)] * 3
    )
    assert job.launch_calls("kernels") == ["cuLaunchKernel"] * 3
    assert job.column("SELECT thread_id FROM kernels") == [job.fact("pid")] * 3


def test_times_are_on_the_hosts_clock(job):
    times = job.rows("SELECT launch_ns, start_ns, end_ns, duration_ns FROM kernels")
    waited = job.value("SELECT end_ns FROM api_calls WHERE name = 'cudaDeviceSynchronize'")
    assert len(times) == 3
    for launch, start, end, duration in times:
        assert job.fact("began_ns") < launch < start + CLOCK_SLACK_NS
        assert end - CLOCK_SLACK_NS < waited < job.fact("ended_ns")
        assert duration == end - start > 0


def test_streams_and_threads(traced):
    job = traced("threads", CASES, "threads")
    workers = job.rows("""
        SELECT grid_x, thread_id, count(*), count(DISTINCT stream)
        FROM kernels GROUP BY 1, 2 ORDER BY 1""")
    assert workers == [(n, thread, 250, 1) for n, thread in enumerate(job.facts("worker"), 1)]
    assert job.rows("""
        SELECT count(DISTINCT context), count(DISTINCT stream), count(DISTINCT correlation_id)
        FROM kernels""") == [(1, 4, 1000)]
    assert job.launch_calls("kernels") == ["cuLaunchKernel"] * 1000
    ran = job.rows("SELECT stream, launch_ns FROM kernels ORDER BY stream, start_ns")
    assert ran == sorted(ran)
    job.assert_complete()


def test_duration_is_within_one_percent_of_cuda_events(traced):
    job = traced("timing", CASES, "timing")
    durations = job.column("SELECT duration_ns FROM kernels WHERE grid_x = 1 ORDER BY start_ns")
    events = job.facts("event_ns")
    assert len(durations) == len(events) == 5
    worst = max(abs(ours / theirs - 1) for ours, theirs in zip(durations, events, strict=True))
    print(f"10 ms kernel: Warpline {durations} ns, events {events} ns, at most {worst:.3%} apart")
    assert events == pytest.approx([10_000_000] * 5, rel=0.05)
    assert worst < 0.01
    job.assert_complete()


def test_demo(traced):
    job = traced("demo", DEMO)
    counts = job.counts()
    print(f"demo: {counts}")
    assert job.rows("SELECT count(*), count(graph_id) FROM kernels") == [(8 * 6 + 40 + 1, 40)]
    assert (counts["memcpy"], counts["memset"]) == (1 + 9 + 8 + 1, 8)
    assert {"um_fault", "um_migration", "nvtx_range"} <= counts.keys()
    job.assert_complete()
