"""Levels, API calls, and the launch that each piece of GPU work came from."""

import pytest

from harness.standin import play, run

WORKLOAD = """
    init
    push phase
    alloc 0x1000
    call cudaGetDevice_v3020
    call cuCtxGetCurrent
    kernel k
    memcpy h2d
    memset
    um gpu_fault
    sync
    free 0x1000
    pop
"""
GPU_CATEGORIES = {"kernel", "memcpy", "memset", "um_fault"}
CHOSEN_CALLS = [
    "cudaMalloc",
    "cuLaunchKernel",
    "cudaMemcpyAsync",
    "cudaMemsetAsync",
    "cudaDeviceSynchronize",
    "cudaFree",
]
GRAPH = """
    init
    capture 5
    kernel first dur=100
    memcpy d2d dur=20
    memset dur=3
    kernel last dur=400
    instantiate
    correlation 1000
    launch 5 stream=13 repeat=2
"""


def categories(collector):
    return set(collector.column("SELECT DISTINCT category FROM timeline"))


def call_names(collector):
    return collector.column("SELECT name FROM api_calls ORDER BY correlation_id, start_ns")


def test_level_off_leaves_no_trace(collector):
    job = run(collector.job_env(WARPLINE_LEVEL="off"), WORKLOAD)
    collector.sync()
    assert collector.rows("SELECT * FROM processes") == []
    assert (job.counts["cupti_calls"], job.stderr) == (0, "")


def test_level_gpu(collector):
    play(collector, WORKLOAD, WARPLINE_LEVEL="gpu")
    assert categories(collector) == GPU_CATEGORIES
    assert collector.rows("SELECT launch_ns, thread_id FROM kernels") == [(None, None)]
    assert collector.column("SELECT level FROM level_changes") == ["gpu"]


def test_level_calls_is_the_default(collector):
    play(collector, WORKLOAD)
    assert categories(collector) == GPU_CATEGORIES | {"allocation", "api_call", "nvtx_range"}
    assert call_names(collector) == CHOSEN_CALLS
    assert collector.column("SELECT level FROM level_changes") == ["calls"]


def test_level_full(collector):
    play(collector, WORKLOAD, WARPLINE_LEVEL="full")
    outermost = collector.rows(
        "SELECT name, min(start_ns) FROM api_calls GROUP BY correlation_id ORDER BY 2"
    )
    assert [name for name, _ in outermost] == [
        CHOSEN_CALLS[0],
        "cudaGetDevice",
        "cuCtxGetCurrent",
        "cudaLaunchKernel",
        *CHOSEN_CALLS[2:],
    ]
    assert collector.column("SELECT level FROM level_changes") == ["full"]


def test_api_call_rows(collector):
    job = play(
        collector,
        """init
        correlation 70
        kernel k took=2ms
        kernel k call=cuLaunchKernel thread=1
        alloc 0 result=2
        tid thread=1""",
        WARPLINE_LEVEL="full",
    )
    assert collector.rows(
        """SELECT correlation_id, api, name, versioned_name, result, thread_id FROM api_calls
           ORDER BY start_ns"""
    ) == [
        (70, "runtime", "cudaLaunchKernel", "cudaLaunchKernel_v7000", 0, job.pid),
        (71, "driver", "cuLaunchKernel", "cuLaunchKernel", 0, *job.tids),
        (72, "runtime", "cudaMalloc", "cudaMalloc_v3020", 2, job.pid),
    ]
    assert collector.value("SELECT duration_ns FROM api_calls WHERE correlation_id = 70") >= 2e6


def test_a_synchronize_call_spans_its_wait(collector):
    play(collector, "init\nkernel k dur=50ms\nsync")
    assert collector.value(
        """SELECT c.end_ns >= k.end_ns FROM api_calls c, kernels k
           WHERE c.name = 'cudaDeviceSynchronize'"""
    )


@pytest.mark.parametrize(
    "line",
    [
        "kernel k",
        "kernel k call=__cudaLaunchKernel_v13000",
        "kernel k call=cudaLaunchKernel_ptsz_v7000",
        "kernel k call=cudaLaunchKernelExC_v11060 stream=9",
        "kernel k call=cudaLaunchCooperativeKernel_v9000",
        "kernel k call=cuLaunchKernelEx",
        "memcpy d2h",
        "memcpy h2d call=cuMemcpyHtoDAsync_v2",
        "memset",
    ],
)
def test_work_carries_its_launch_call(collector, line):
    job = play(collector, f"init\n{line} thread=1\ntid thread=1")
    [(start, launch, *caller)] = collector.rows(
        f"SELECT start_ns, launch_ns, thread_id, correlation_id FROM {line.split()[0]}s"
    )
    calls = collector.rows("SELECT start_ns, thread_id, correlation_id FROM api_calls")
    assert calls == [(launch, *caller)]
    assert caller[:1] == job.tids
    assert job.origin_ns < launch <= start


def test_work_with_no_call_has_no_launch(collector):
    job = play(collector, "init\nkernel called\nkernel uncalled call=none")
    assert collector.rows("SELECT name, launch_ns NOT NULL, thread_id FROM kernels ORDER BY 1") == [
        ("called", 1, job.pid),
        ("uncalled", 0, None),
    ]


@pytest.mark.sanitized
def test_launches_from_many_threads_keep_their_own_calls(collector):
    threads, each = range(1, 9), 2000
    launches = [f"kernel k{n} stream={20 + n} thread={n} async=1 repeat={each}" for n in threads]
    job = play(collector, "\n".join(["init", *launches, *(f"tid thread={n}" for n in threads)]))
    assert collector.rows(
        """SELECT k.name, k.stream, k.thread_id, count(*) FROM kernels k JOIN api_calls c
           ON (c.start_ns, c.correlation_id, c.thread_id)
            = (k.launch_ns, k.correlation_id, k.thread_id)
           GROUP BY 1, 2, 3"""
    ) == [(f"k{n}", 20 + n, tid, each) for n, tid in zip(threads, job.tids, strict=True)]


@pytest.mark.sanitized
def test_graph_by_node(collector):
    job = play(collector, GRAPH)
    columns = "start_ns, correlation_id, graph_id, graph_node_id, stream, duration_ns, thread_id"
    rows = collector.rows(
        " UNION ALL ".join(f"SELECT {columns} FROM {v}" for v in ("kernels", "memcpys", "memsets"))
    )
    assert [row[1:] for row in sorted(rows)] == [
        (correlation, 5, 5 << 32 | node, 13, duration, job.pid)
        for correlation in (1000, 1001)
        for node, duration in enumerate([100, 20, 3, 400])
    ]
    launches = collector.column("SELECT start_ns FROM api_calls WHERE name = 'cudaGraphLaunch'")
    assert sorted(collector.column("SELECT launch_ns FROM kernels")) == sorted(launches * 2)
    assert collector.rows("SELECT * FROM graph_launches") == []


def test_graph_whole(collector):
    job = play(collector, GRAPH + "kernel outside", WARPLINE_GRAPHS="whole")
    assert collector.rows(
        """SELECT correlation_id, graph_id, stream, g.duration_ns, g.thread_id, c.name
           FROM graph_launches g JOIN api_calls c USING (correlation_id)
           WHERE c.start_ns = launch_ns ORDER BY 1"""
    ) == [(correlation, 5, 13, 523, job.pid, "cudaGraphLaunch") for correlation in (1000, 1001)]
    assert collector.column("SELECT name FROM kernels") == ["outside"]
    assert categories(collector) == {"graph_launch", "kernel", "api_call"}


def test_parallel_graph_nodes_that_start_together_are_all_kept(collector):
    nodes = [f"kernel k graph=1 node={n} start=1ms call=same" for n in range(4)]
    play(collector, "\n".join(["init", "launch 1", *nodes]))
    assert collector.column("SELECT graph_node_id FROM kernels ORDER BY 1") == [
        1 << 32 | n for n in range(4)
    ]
