"""Runs a job on the GPU and reads its trace, keeping what was seen to show if the test fails."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from harness.build import AGENT, BUILD, clean_env
from harness.trace import Trace

CASES = BUILD / "tests/gpu/cases"
DEMO = BUILD / "tests/gpu/demo"
EXITS = BUILD / "tests/gpu/exits"
LIBRARIES = BUILD / "tests/gpu/libraries"
LIVES = BUILD / "tests/gpu/lives"
WORKLOADS = Path(__file__).parent / "workloads"

KIB = 1024
MIB = 1024 * KIB
# CUPTI maps the GPU's clock onto the host's, so the two agree only roughly.
CLOCK_SLACK_NS = 1_000_000
TIMEOUT_S = 120
ROWS_SHOWN = 25
OUTPUT_SHOWN = 2000

# The running test's queries and their rows. conftest.py empties it and reports it.
seen = []


def job_env(**settings):
    """A clean environment that keeps WARPLINE_CUPTI, for a machine where libcupti is not found."""
    cupti = {name: value for name, value in os.environ.items() if name == "WARPLINE_CUPTI"}
    return clean_env(**(cupti | settings))


def injected(collector, **settings):
    """The environment of a job beside a running collectord."""
    return job_env(CUDA_INJECTION64_PATH=AGENT, WARPLINE_SOCKET=collector.socket, **settings)


class Job(Trace):
    """A command, its output in a file beside the database, and the rows in that database."""

    def __init__(self, db):
        super().__init__(db)
        self.log = self.db.with_suffix(".log")

    @contextmanager
    def running(self, command, env):
        """Starts the command; on leaving, waits for it and checks that it ended well."""
        with self.log.open("wb") as log:
            process = subprocess.Popen(
                command,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            yield process
            process.wait(TIMEOUT_S)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait(TIMEOUT_S)
            seen.append(f"output:\n{self.output[-OUTPUT_SHOWN:]}")
        assert process.returncode == 0, f"{command} ended with status {process.returncode}"

    def run(self, command, env):
        with self.running(command, env):
            return self

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def facts(self, name):
        """The integers that the job printed as "fact NAME INTEGER"."""
        return [int(value) for value in re.findall(rf"fact {name} (-?\d+)", self.output)]

    def fact(self, name):
        values = self.facts(name)
        assert len(values) == 1, f"wanted one fact {name} in:\n{self.output[-OUTPUT_SHOWN:]}"
        return values[0]

    def rows(self, query, *parameters):
        rows = super().rows(query, *parameters)
        lines = [f"{' '.join(query.split())} {parameters or ''} gave {len(rows)} rows"]
        seen.append("\n    ".join(lines + [str(row)[:300] for row in rows[:ROWS_SHOWN]]))
        return rows

    def counts(self):
        """The number of rows in each category that has any."""
        return dict(self.rows("SELECT category, count(*) FROM timeline GROUP BY 1"))

    def kernel_counts(self):
        return dict(self.rows("SELECT short_name, count(*) FROM kernels GROUP BY 1"))

    def gpu_number(self, gpu):
        digits = "lower(replace(uuid, '-', ''))"
        return self.value(f"SELECT gpu FROM gpus WHERE {digits} LIKE '%' || ?", gpu.uuid)

    def launch_calls(self, view):
        """The name of the call that launched each row of the view, in order of launch.

        It is None unless the row has that call's correlation id, thread and start.
        """
        return self.column(f"""
            SELECT call.name FROM {view} AS work LEFT JOIN api_calls AS call
                ON (call.process_id, call.correlation_id, call.thread_id, call.start_ns)
                 = (work.process_id, work.correlation_id, work.thread_id, work.launch_ns)
            ORDER BY work.correlation_id""")

    def assert_complete(self):
        """Every process exited, and every record that it produced is a row."""
        problems = self.rows("SELECT * FROM diagnostics") + self.rows("SELECT * FROM losses")
        assert not problems, "the trace has diagnostics or losses"
        assert set(self.column("SELECT state FROM processes")) == {"exited"}, "not all exited"
        ledger = self.rows("""
            SELECT category, sum(produced), sum(stored), sum(lost), sum(evicted)
            FROM record_counts GROUP BY 1 HAVING sum(produced) OR sum(stored) ORDER BY 1""")
        stored = [(category, n, n, 0, 0) for category, n in sorted(self.counts().items())]
        assert stored, "the trace is empty"
        assert ledger == stored, "record_counts disagrees with the rows"
