"""The tests that need a real GPU: `ninja -C build gpu-programs && pytest -rP tests/gpu`.

`--basetemp FOLDER` keeps each job's trace and output in that folder.
"""

import pytest

from gpu import jobs, machine
from harness.build import WARPLINE


@pytest.fixture(scope="session", autouse=True)
def gpu():
    """The GPU that the jobs run on."""
    if not machine.gpus():
        pytest.skip("no NVIDIA GPU")
    if not jobs.CASES.exists():
        pytest.skip(f"{jobs.CASES} is not built: build the target gpu-programs, which needs nvcc")
    return machine.gpus()[0]


@pytest.fixture(scope="session")
def traced(tmp_path_factory):
    """traced(name, *command, **environment) runs a command under `warpline run`."""

    def run(name, *command, **settings):
        job = jobs.Job(tmp_path_factory.mktemp(name) / "trace.db")
        return job.run([WARPLINE, "run", "-o", job.db, "--", *command], jobs.job_env(**settings))

    return run


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    """Shows under a failure the output and rows that led to it."""
    report = (yield).get_result()
    if report.failed and jobs.seen:
        report.sections.append(("seen", "\n".join(jobs.seen)))
    if call.when == "teardown":
        jobs.seen.clear()
