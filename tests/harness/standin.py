"""Plays scripts as jobs on the stand-in CUPTI. tests/standin/README.md gives the language."""

import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from urllib.parse import unquote

from harness.build import BUILD, ROOT

PLAYJOB = BUILD / "tests/standin/playjob"
PLAYJOB_BARE = BUILD / "tests/standin/playjob-bare"
STANDIN_CUPTI = BUILD / "tests/standin/libcupti.so.13"
RECORDER = BUILD / "tests/standin/librecorder.so"
STARVE = BUILD / "tests/standin/libstarve.so"
DEMO_RECORDING = ROOT / "tests/standin/recordings/demo.script"

# The categories whose records the stand-in counts for itself.
COUNTED = (
    "kernel",
    "memcpy",
    "memset",
    "graph_launch",
    "um_fault",
    "um_migration",
    "um_event",
    "allocation",
)
HANG_SECONDS = 300

LOSSES = "SELECT cause, category, sum(records) FROM losses GROUP BY 1, 2"


class Job:
    """A live playjob. Times in its script count from `origin_ns`."""

    def __init__(self, env, program=PLAYJOB):
        self._stderr = tempfile.TemporaryFile("w+")  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._stderr}
        self.process = subprocess.Popen([program, "-"], env=env, encoding="utf-8", **pipes)
        self._watchdog = threading.Timer(HANG_SECONDS, self.process.kill)
        self._watchdog.start()
        self.pid = self.process.pid
        self.origin_ns = time.time_ns()
        self.output = []
        self.send(f"origin @{self.origin_ns}\nat_exit")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._watchdog.cancel()
        self.process.kill()
        with self._stderr, suppress(BrokenPipeError), self.process:
            pass  # leaving these closes the files and reaps the process

    def send(self, script):
        self.process.stdin.write(script + "\n")
        self.process.stdin.flush()

    def do(self, script):
        """Plays some lines, and returns once they are done."""
        self.send(script + "\necho done")
        while (line := self.process.stdout.readline()) != "done\n":
            assert line, f"the job ended with {self.process.wait()}: {self._read_stderr()}"
            self.output.append(line.rstrip("\n"))

    def finish(self, script="", status=0):
        """Plays the last lines, and checks how the job ended."""
        self.output += self.process.communicate(script + "\n")[0].splitlines()
        self.stderr = self._read_stderr()
        assert self.process.returncode == status, self.stderr

    def _read_stderr(self):
        self._stderr.seek(0)
        return self._stderr.read()

    def said(self, word):
        """The rest of each line of output that starts with this word."""
        return [line[len(word) + 1 :] for line in self.output if line.startswith(word + " ")]

    @property
    def tids(self):
        return [int(tid) for tid in self.said("tid")]

    @property
    def counts(self):
        """The stand-in's own counts, as last printed."""
        fields = (field.split("=") for field in self.said("counts")[-1].split())
        return {name: int(value) for name, value in fields}


def run(env, script, program=PLAYJOB, status=0):
    with Job(env, program) as job:
        job.finish(script, status)
    return job


def play(collector, script, program=PLAYJOB, status=0, **settings):
    """Plays a whole traced job, and makes the checks that every such job must pass."""
    job = run(collector.job_env(**settings), script, program, status)
    check_ended_well(collector, job)
    return job


def check_ended_well(collector, job):
    """The agent was a quiet guest, and each record that CUPTI made is a row or a counted loss."""
    assert job.stderr == ""
    assert job.counts["errno_changes"] == 0
    collector.sync()
    [(process, state)] = collector.rows(
        "SELECT process_id, state FROM processes WHERE pid = ?", job.pid
    )
    assert state == "exited"
    query = """
        SELECT (SELECT count(*) FROM {view} WHERE process_id = ?1)
             + (SELECT total(records) FROM losses WHERE process_id = ?1 AND category = ?2)"""
    accounted = {
        category: collector.value(query.format(view=view_of(category)), process, category)
        for category in COUNTED
    }
    assert accounted == {category: job.counts[category] for category in COUNTED}


def diagnostics(collector):
    return collector.column("SELECT message FROM diagnostics ORDER BY time_ns")


def kernel_counts(collector):
    return dict(collector.rows("SELECT name, count(*) FROM kernels GROUP BY 1"))


def states(collector):
    return collector.column("SELECT state FROM processes ORDER BY process_id")


def view_of(category):
    return category + ("es" if category.endswith("ch") else "s")


def parse_script(text):
    """The (command, fields) of each line of a script that names all its keys, as recordings do."""
    lines = (line.split() for line in text.splitlines() if line.strip() and line[0] != "#")
    return [
        (command, {key: unquote(value) for key, _, value in (w.partition("=") for w in words)})
        for command, *words in lines
    ]
