"""PyTorch eager, replayed and compiled, and a training loop checked against Nsight Systems."""

import sys

import pytest

from gpu import machine
from gpu.jobs import KIB, WORKLOADS, Job, job_env

pytestmark = machine.needs_torch

ROUNDS = 10
FUNCTION = """CASE WHEN name LIKE '%sin_kernel%' THEN 'sin'
                   WHEN name LIKE '%cos_kernel%' THEN 'cos' ELSE name END"""


@pytest.fixture(scope="module")
def job(traced):
    return traced("modes", sys.executable, WORKLOADS / "modes.py", TORCHINDUCTOR_COMPILE_THREADS=1)


def launched(job, mode, columns, view="kernels"):
    query = f"SELECT {columns} FROM {view} WHERE launch_ns BETWEEN ? AND ? ORDER BY start_ns"
    return job.rows(query, *job.facts(f"{mode}_ns"))


def test_nothing_is_missing(job):
    assert None not in job.launch_calls("kernels")
    job.assert_complete()


def test_eager(job):
    kernel = "vectorized_elementwise_kernel"
    pair = [("sin", kernel, None), ("cos", kernel, None)]
    assert launched(job, "eager", f"{FUNCTION}, short_name, graph_id") == pair * ROUNDS
    assert launched(job, "eager", "kind, bytes", "memcpys") == [
        ("H2D", 256 * KIB),
        ("D2H", 128 * KIB),
    ]


def test_graph_replay(job):
    kernels = launched(job, "graph", f"{FUNCTION}, correlation_id, graph_id")
    nodes = [kernel for kernel in kernels if kernel[2] is not None]
    replays = job.column(
        "SELECT correlation_id FROM api_calls WHERE name = 'cudaGraphLaunch' ORDER BY start_ns"
    )
    assert len(replays) == ROUNDS
    assert [node[:2] for node in nodes] == [(f, call) for call in replays for f in ("sin", "cos")]


def test_compile(job):
    kernels = launched(job, "compile", "name, correlation_id")
    assert [name[:16] for name, _ in kernels] == ["triton_poi_fused"] * ROUNDS
    assert (
        job.value("SELECT api FROM api_calls WHERE correlation_id = ?", kernels[0][1]) == "driver"
    )


def test_nvtx(job):
    names = job.column("SELECT name FROM nvtx_ranges WHERE domain IS NULL ORDER BY start_ns")
    assert names == ["eager", "graph", "compile"]


@machine.needs_nsys
def test_same_kernels_and_copies_as_nsight_systems(traced, tmp_path):
    train = [sys.executable, WORKLOADS / "train.py"]
    ours = traced("train", *train)
    options = ["--trace=cuda", "--sample=none", "--cpuctxsw=none", "--export=sqlite"]
    theirs = Job(tmp_path / "nsys.sqlite")
    theirs.run([machine.nsys(), "profile", *options, "-o", tmp_path / "nsys", *train], job_env())
    assert theirs.db.exists(), "nsys made no export; it needs libdw.so.1 and libelf.so.1"

    our_kernels = ours.rows("""
        SELECT grid_x, grid_y, grid_z, block_x, block_y, block_z, count(*)
        FROM kernels GROUP BY 1, 2, 3, 4, 5, 6""")
    their_kernels = theirs.rows("""
        SELECT gridX, gridY, gridZ, blockX, blockY, blockZ, count(*)
        FROM CUPTI_ACTIVITY_KIND_KERNEL GROUP BY 1, 2, 3, 4, 5, 6""")
    our_copies = ours.rows("SELECT kind, count(*), sum(bytes) FROM memcpys GROUP BY 1 ORDER BY 1")
    their_copies = theirs.rows("""
        SELECT CASE copyKind WHEN 1 THEN 'H2D' WHEN 2 THEN 'D2H' WHEN 8 THEN 'D2D' END,
               count(*), sum(bytes)
        FROM CUPTI_ACTIVITY_KIND_MEMCPY GROUP BY 1 ORDER BY 1""")
    print(f"Warpline:       {sum(row[-1] for row in our_kernels)} kernels, copies {our_copies}")
    print(f"Nsight Systems: {sum(row[-1] for row in their_kernels)} kernels, copies {their_copies}")

    assert sorted(our_kernels) == sorted(their_kernels) != []
    assert our_copies == their_copies != []
    assert ours.facts("loss_millionths") == theirs.facts("loss_millionths") != []
    ours.assert_complete()
