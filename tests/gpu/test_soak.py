"""Over 30 million graph kernels at an even pace. SOAK_SECONDS makes it longer."""

import os

from gpu.jobs import LIVES, MIB, Job, injected

SECONDS = int(os.environ.get("SOAK_SECONDS", "130"))
WARM_UP = 5
MINUTE = 60
# The spread of CPU time between two minutes of the same work.
CPU_NOISE = 1.05


def test_soak(collector):
    job = Job(collector.db)
    with job.running([LIVES, "soak", str(SECONDS)], injected(collector)) as process:
        process.wait(2 * SECONDS)
    collector.sync()

    host, device = job.facts("host_bytes")[WARM_UP:], job.facts("device_bytes")[WARM_UP:]
    cpu = job.facts("cpu_ns")[WARM_UP:]
    first, last = cpu[MINUTE] - cpu[0], cpu[-1] - cpu[-1 - MINUTE]
    print(f"{job.fact('kernels')} kernels in {SECONDS} s")
    print(f"host memory {host[0] / MIB:.1f} to {host[-1] / MIB:.1f} MiB")
    print(f"device memory {device[0] / MIB:.1f} to {device[-1] / MIB:.1f} MiB")
    print(f"CPU in the first minute {first / 1e9:.2f} s, in the last {last / 1e9:.2f} s")

    counts = job.rows("SELECT produced, lost FROM record_counts WHERE category = 'kernel'")
    assert counts == [(job.fact("kernels"), 0)]
    assert job.fact("kernels") >= 30_000_000
    assert max(host[-MINUTE:]) - max(host[:MINUTE]) < 2 * MIB
    assert max(device) == min(device)
    assert last <= first * CPU_NOISE
