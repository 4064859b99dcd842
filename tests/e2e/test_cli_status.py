"""`warpline status`."""

import csv
import json
import re
import resource
import subprocess
import time
from contextlib import closing

import pytest
from google.protobuf.wrappers_pb2 import BytesValue

from harness.build import BUILD, WARPLINE
from harness.cli import assert_refused, unprivileged, warpline
from harness.service import status
from harness.trace import wait_until
from harness.wire import T0, Agent, agent_pb, batch_pb, frame, kernels

pytestmark = pytest.mark.sanitized

LOAD = BUILD / "tests/load/load"


def table(collector, *arguments, **popen):
    return warpline("status", "--socket", collector.socket, *arguments, **popen)


def test_any_user_sees_totals_and_nothing_of_a_job(idle_collector, folder):
    before = time.time_ns()
    collector = idle_collector.start("--max-size", "1G")
    with Agent(collector.socket, job=b"private-job") as agent:
        loss = {"cause": "LOSS_CAUSE_AGENT_FULL", "category": "CATEGORY_KERNEL", "records": 7}
        agent.send(**kernels([T0, T0 + 5], b"private_kernel"), losses=[loss])
        collector.sync()
        wait_until(lambda: status(collector)["stored"], "the rows to be counted")
        facts = status(collector)
        shown = table(collector, **unprivileged(folder))
        (row,) = csv.DictReader(table(collector, "--format", "csv").stdout.splitlines())

    expected = {"healthy": 1, "notes": "", "state": "writing", "agents": 1, "stored": 2}
    expected |= {"lost_agent_full": 7, "lost_shed": 0, "max_bytes": 1 << 30, "metrics": None}
    expected |= {"pid": collector.process.pid, "db": str(collector.db), "nvml": "off"}
    assert {name: facts[name] for name in expected} == expected
    assert before <= facts["started_ns"] <= facts["last_commit_ns"] <= time.time_ns()
    assert list(row) == list(facts)

    assert (shown.returncode, shown.stderr) == (0, "")
    for line in ("collectord +healthy", "max_bytes +1.00 GiB", r"started +[\d.]+ \w+ ago"):
        assert re.search(f"^{line}$", shown.stdout, re.MULTILINE), shown.stdout
    assert "private" not in shown.stdout + str(facts)


def test_no_collectord_is_a_failure(folder):
    assert_refused(folder, ["status", "--socket", "none.sock"], "cannot reach collectord")


def test_failing_commits_fail_the_check_until_they_work_again(collector):
    with Agent(collector.socket) as agent:
        collector.sync()
        usual = resource.prlimit(collector.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(collector.process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
        agent.send(last=True, **kernels([T0]))
        wait_until(lambda: status(collector)["state"] == "failing", "a commit to fail")
    shown = table(collector)
    assert shown.returncode == 1
    assert shown.stdout.startswith("Commits are failing.")
    assert "NOT HEALTHY" in shown.stdout

    resource.prlimit(collector.process.pid, resource.RLIMIT_FSIZE, usual)
    Agent(collector.socket).finish(**kernels([T0]))
    wait_until(lambda: status(collector)["healthy"], "a commit to work")
    assert status(collector)["notes"].startswith("The last commit to fail: ")


def test_a_blocking_reader_fails_the_check_until_it_ends(idle_collector):
    collector = idle_collector.start("--max-size", "64M")

    def blocked_by_more_load():
        subprocess.run([LOAD, collector.socket, "1", "100000"], check=True, timeout=120)
        return status(collector)["state"] == "reader_blocked"

    with closing(collector.connect()) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM processes").fetchall()
        wait_until(blocked_by_more_load, "the WAL to fill", 120)
        shown = table(collector)
    assert shown.returncode == 1
    assert shown.stdout.startswith("A reader blocks writing")
    wait_until(lambda: status(collector)["healthy"], "writing to resume")


def test_a_corrupt_database_that_was_set_aside_is_named(collector, folder):
    Agent(collector.socket).finish(**kernels([T0]))
    collector.stop()
    with collector.db.open("r+b") as file:
        file.seek(100)
        file.write(b"\xff" * 16000)
    before = set(folder.iterdir())
    facts = status(collector.start())
    aside = min(set(folder.iterdir()) - before - {collector.socket})
    assert facts["healthy"]
    assert "set aside" in facts["notes"]
    assert aside.name in facts["notes"]


def test_the_collectord_of_run_has_no_cap(folder):
    result = warpline("run", "--", WARPLINE, "status", "--format", "json", cwd=folder)
    (facts,) = json.loads(result.stdout)
    assert (facts["state"], facts["max_bytes"], facts["metrics"]) == ("writing", None, None)


def test_shedding_is_told_and_passes_the_check(collector):
    """The batches say that they are a nanosecond apart, so the writer falls ever behind."""
    rows = batch_pb.Batch(**kernels(range(T0, T0 + 30_000))).SerializeToString()
    tag = agent_pb.AgentMessage(batch={}).SerializeToString()[:1]

    def shed_under_more_load():
        for _ in range(50):
            flood.number += 1
            head = batch_pb.Batch(number=flood.number, time_ns=T0 + flood.number)
            # Packing the rows each time would be slower than the writer. This only adds a length.
            sized = BytesValue(value=head.SerializeToString() + rows).SerializeToString()[1:]
            flood.socket.sendall(frame(tag + sized))
        shown = table(collector)
        return shown.stdout.startswith("Detail is being shed") and shown

    with Agent(collector.socket) as flood:
        assert wait_until(shed_under_more_load, "shedding", 120).returncode == 0
    assert status(collector)["lost_shed"] > 0
