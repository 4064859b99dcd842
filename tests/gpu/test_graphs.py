"""A graph of two kernels and a copy, replayed five times and followed by one plain kernel."""

from gpu.jobs import CASES, CLOCK_SLACK_NS, MIB

REPLAYS = 5


def test_by_node(traced):
    job = traced("graph-node", CASES, "graph")
    kernels = job.rows("SELECT short_name, grid_x, graph_id FROM kernels ORDER BY start_ns")
    graph = job.value("SELECT DISTINCT graph_id FROM kernels WHERE graph_id IS NOT NULL")
    replay = [("increment", 2, graph), ("increment", 3, graph)]
    assert kernels == [*replay * REPLAYS, ("empty_kernel", 1, None)]
    assert job.rows("SELECT kind, bytes, graph_id FROM memcpys") == [("D2H", MIB, graph)] * REPLAYS
    assert job.rows("SELECT * FROM graph_launches") == []

    nodes = """(SELECT graph_node_id, correlation_id FROM kernels WHERE graph_id IS NOT NULL
                UNION ALL SELECT graph_node_id, correlation_id FROM memcpys)"""
    assert job.column(f"SELECT count(*) FROM {nodes} GROUP BY graph_node_id") == [REPLAYS] * 3
    assert job.column(f"SELECT count(*) FROM {nodes} GROUP BY correlation_id") == [3] * REPLAYS
    assert job.launch_calls("kernels") == ["cudaGraphLaunch"] * 2 * REPLAYS + ["cuLaunchKernel"]
    assert job.launch_calls("memcpys") == ["cudaGraphLaunch"] * REPLAYS
    job.assert_complete()


def test_whole(traced):
    job = traced("graph-whole", CASES, "graph", WARPLINE_GRAPHS="whole")
    assert job.rows("SELECT short_name, graph_id FROM kernels") == [("empty_kernel", None)]
    assert job.rows("SELECT * FROM memcpys") == []
    [(stream, after)] = job.rows("SELECT stream, start_ns FROM kernels")
    launches = job.rows("SELECT stream, duration_ns > 0, graph_id > 0 FROM graph_launches")
    assert launches == [(stream, 1, 1)] * REPLAYS
    assert job.value("SELECT count(DISTINCT graph_id) FROM graph_launches") == 1
    assert job.value("SELECT max(end_ns) FROM graph_launches") < after + CLOCK_SLACK_NS
    assert job.launch_calls("graph_launches") == ["cudaGraphLaunch"] * REPLAYS
    job.assert_complete()
