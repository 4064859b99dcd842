"""Over 30 million graph kernels at an even pace. SOAK_SECONDS makes it longer."""

import os
import time
from itertools import pairwise

import pytest

from gpu.jobs import LIVES, MIB, Job, injected
from harness.usage import cpu_ns_by_thread

SECONDS = int(os.environ.get("SOAK_SECONDS", "130"))
WARM_UP = 5
MINUTE = 60
STEP_S = 10
# The spread of CPU time between two minutes of the same work.
CPU_NOISE = 1.05
MENDED_CUPTI = 130401


def test_soak(collector):
    job = Job(collector.db)
    with job.running([LIVES, "soak", str(SECONDS)], injected(collector)) as process:
        uses = []
        for _ in range(SECONDS // STEP_S):
            uses.append(cpu_ns_by_thread(process.pid))
            time.sleep(STEP_S)
    collector.sync()

    host, device = job.facts("host_bytes")[WARM_UP:], job.facts("device_bytes")[WARM_UP:]
    cpu = job.facts("cpu_ns")[WARM_UP:]
    first, last = cpu[MINUTE] - cpu[0], cpu[-1] - cpu[-1 - MINUTE]
    print(f"{job.fact('kernels')} kernels in {SECONDS} s")
    print(f"host memory {host[0] / MIB:.1f} to {host[-1] / MIB:.1f} MiB")
    print(f"device memory {device[0] / MIB:.1f} to {device[-1] / MIB:.1f} MiB")
    print(f"CPU in the first minute {first / 1e9:.2f} s, in the last {last / 1e9:.2f} s")

    for thread in uses[-1]:
        spent = [new[thread] - old[thread] for old, new in pairwise(uses)]
        if sum(spent) > 1e7:
            print(f"ms of {thread} in each {STEP_S} s:", *(round(ns / 1e6) for ns in spent))

    counts = job.rows("SELECT produced, lost FROM record_counts WHERE category = 'kernel'")
    assert counts == [(job.fact("kernels"), 0)]
    assert job.fact("kernels") >= 30_000_000
    assert max(host[-MINUTE:]) - max(host[:MINUTE]) < 2 * MIB
    assert max(device) == min(device)
    if last > first * CPU_NOISE and job.value("SELECT cupti_version FROM processes") < MENDED_CUPTI:
        pytest.xfail("before 13.4 Update 1, CUPTI's own thread uses ever more CPU")
    assert last <= first * CPU_NOISE
