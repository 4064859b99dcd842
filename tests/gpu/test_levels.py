"""What each WARPLINE_LEVEL records of one job."""

import pytest

from gpu.jobs import CASES

GPU_WORK = {"kernel": 4, "memcpy": 5, "memset": 1}


@pytest.fixture
def run_at(traced):
    def run(level):
        job = traced(f"level-{level}", CASES, "kernels", "copies", "nvtx", WARPLINE_LEVEL=level)
        assert job.output.count("hello from block") == 6
        return job

    return run


def calls_of(job, launch):
    """How often each call was made, once the rest of a trace with calls has been checked."""
    counts = job.counts()
    assert counts.keys() == GPU_WORK.keys() | {"allocation", "api_call", "nvtx_range"}
    assert counts.items() >= (GPU_WORK | {"nvtx_range": 6}).items()
    assert job.launch_calls("kernels") == [launch] * 4
    job.assert_complete()
    return dict(job.rows("SELECT name, count(*) FROM api_calls GROUP BY 1"))


def test_off(run_at):
    assert run_at("off").counts() == {}


def test_gpu(run_at):
    job = run_at("gpu")
    assert job.counts() == GPU_WORK
    job.assert_complete()


def test_calls(run_at):
    assert calls_of(run_at("calls"), "cuLaunchKernel") == {
        "cuLaunchKernel": 4,
        "cudaMemcpy": 3,
        "cudaMemcpyAsync": 2,
        "cudaMemset": 1,
        "cudaDeviceSynchronize": 4,
        "cudaStreamSynchronize": 1,
        "cudaMalloc": 3,
        "cudaMallocHost": 1,
        "cudaFree": 2,
        "cudaFreeHost": 1,
    }


def test_full(run_at):
    calls = calls_of(run_at("full"), "cudaLaunchKernel")
    wanted = {"cudaLaunchKernel": 4, "cudaGetLastError": 4, "cudaStreamCreateWithFlags": 1}
    assert {name: calls.get(name) for name in wanted} == wanted
    assert "cuLaunchKernel" not in calls
