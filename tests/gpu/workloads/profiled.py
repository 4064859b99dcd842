"""Runs kernels before, under and after a framework's own profiler: profiled.py torch|jax."""

import sys
import tempfile
import time
from pathlib import Path

OUTSIDE = 200
INSIDE = 1000
# The agent returns within two flush periods of the profiler's last call.
RETURN_S = 1


def outside(work):
    print("fact phase_ns", time.time_ns())
    work(OUTSIDE)
    print("fact phase_ns", time.time_ns())


def with_torch():
    import torch
    from torch.profiler import ProfilerActivity, profile

    x = torch.ones(1000, device="cuda")

    def work(count):
        for _ in range(count):
            x.add_(1)
        torch.cuda.synchronize()

    def profiled():
        with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
            work(INSIDE)
        return sum(event.device_type.name == "CUDA" for event in profiler.events())

    return work, profiled


def with_jax():
    import jax

    step = jax.jit(lambda x: x * 2 + 1)
    x = jax.numpy.ones(1000)

    def work(count):
        jax.block_until_ready([step(x) for _ in range(count)])

    def profiled():
        with tempfile.TemporaryDirectory() as folder:
            with jax.profiler.trace(folder):
                work(INSIDE)
            (path,) = Path(folder).rglob("*.xplane.pb")
            planes = jax.profiler.ProfileData.from_file(str(path)).planes
            lines = [line for plane in planes if "GPU" in plane.name for line in plane.lines]
            return sum(len(list(line.events)) for line in lines if "Stream" in line.name)

    return work, profiled


def main():
    work, profiled = {"torch": with_torch, "jax": with_jax}[sys.argv[1]]()
    work(1)
    outside(work)
    for _ in range(2):
        print("fact profiler_saw", profiled())
        time.sleep(RETURN_S)
        outside(work)


main()
