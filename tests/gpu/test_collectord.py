"""A job with only CUDA_INJECTION64_PATH and the socket set, beside a running collectord."""

import time

from gpu.jobs import CASES, TIMEOUT_S, Job, injected
from harness.trace import wait_until

BUSY_KERNELS = 1500


def test_injection_alone(collector):
    job = Job(collector.db)
    job.run([CASES, "kernels", "copies", "managed", "nvtx"], injected(collector))
    collector.sync()
    counts = job.counts()
    assert counts.items() >= {"kernel": 5, "memcpy": 5, "memset": 1, "nvtx_range": 6}.items()
    assert set(job.column("SELECT side FROM um_faults")) == {"cpu", "gpu"}
    assert set(job.column("SELECT kind FROM um_migrations")) == {"H2D", "D2H"}
    assert all(line.startswith(("fact ", "hello ")) for line in job.output.splitlines())
    job.assert_complete()


def test_kernels_show_within_two_seconds_while_the_queue_never_drains(collector):
    job = Job(collector.db)
    lags = {}

    def look():
        kernels = collector.rows("SELECT correlation_id, end_ns FROM kernels")
        now = time.time_ns()
        for kernel, end in kernels:
            lags.setdefault(kernel, (now - end) / 1e9)

    with job.running([CASES, "busy"], injected(collector)) as process:
        wait_until(lambda: look() or process.poll() is not None, "the job to end", TIMEOUT_S)
    collector.sync()
    look()

    assert len(lags) == BUSY_KERNELS
    ordered = sorted(lags.values())
    print(f"from a kernel's end to its row: median {ordered[len(lags) // 2]:.2f} s", end=", ")
    print(f"worst {ordered[-1]:.2f} s")
    print("every 100th kernel:", *(f"{lags[kernel]:.2f}" for kernel in sorted(lags)[::100]))
    assert job.fact("drains") == 0
    assert ordered[-1] < 2
    job.assert_complete()
