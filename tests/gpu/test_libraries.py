"""cuBLAS and cuFFT choose their own kernels, so three calls are compared with one."""

import pytest

from gpu import machine
from gpu.jobs import LIBRARIES


@pytest.fixture(scope="module")
def job(traced):
    return traced("libraries", LIBRARIES, LD_LIBRARY_PATH=machine.library_path())


def test_nothing_is_missing(job):
    assert None not in job.launch_calls("kernels")
    job.assert_complete()


@pytest.mark.parametrize(("library", "word"), [("cublas", "gemm"), ("cufft", "fft")])
def test_kernels(job, library, word):
    assert job.fact(f"{library}_result") == 256
    query = """SELECT name, grid_x, grid_y, block_x FROM kernels
               WHERE launch_ns BETWEEN ? AND ? ORDER BY start_ns"""
    loaded, after_one, after_three = job.facts(f"{library}_ns")
    one_call = job.rows(query, loaded, after_one)
    print(f"{library}: {[name[:100] for name, *_ in one_call]}")
    assert any(word in name.lower() for name, *_ in one_call)
    assert job.rows(query, after_one, after_three) == one_call * 3
