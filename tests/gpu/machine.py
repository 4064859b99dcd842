"""What this machine has to run the GPU tests with."""

import ctypes
import functools
import importlib.util
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest


class Gpu(NamedTuple):
    uuid: str  # 32 hex digits
    name: str


@functools.cache
def gpus():
    """The GPUs that a job would see, in its order, from the driver itself."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return []
    count = ctypes.c_int()
    if driver.cuInit(0) != 0 or driver.cuDeviceGetCount(ctypes.byref(count)) != 0:
        return []
    return [_describe(driver, ordinal) for ordinal in range(count.value)]


def _describe(driver, ordinal):
    uuid, name = ctypes.create_string_buffer(16), ctypes.create_string_buffer(256)
    assert driver.cuDeviceGetUuid_v2(uuid, ordinal) == 0
    assert driver.cuDeviceGetName(name, len(name), ordinal) == 0
    return Gpu(uuid.raw.hex(), name.value.decode())


def nsys():
    """Nsight Systems: on PATH, named by NSYS, or the copy inside Nsight Compute."""
    bundled = sorted(Path("/opt/nvidia/nsight-compute").glob("*/host/target-linux-x64/nsys"))
    return shutil.which("nsys") or os.environ.get("NSYS") or (bundled[-1] if bundled else None)


def library_path():
    """LD_LIBRARY_PATH with NVIDIA's Python packages added, for a toolkit that lacks cuBLAS."""
    spec = importlib.util.find_spec("nvidia")
    packages = [f"{root}/cu13/lib" for root in spec.submodule_search_locations] if spec else []
    return ":".join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *packages]))


needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="no PyTorch")
needs_jax = pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="no JAX")
needs_ncu = pytest.mark.skipif(not shutil.which("ncu"), reason="no Nsight Compute")
needs_nsys = pytest.mark.skipif(not nsys(), reason="no Nsight Systems: set NSYS to its nsys")
needs_mpirun = pytest.mark.skipif(not shutil.which("mpirun"), reason="no mpirun")
