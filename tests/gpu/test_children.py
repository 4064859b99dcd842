"""`warpline run` follows every process that its command starts."""

import socket
import sys

from gpu import machine
from gpu.jobs import CASES, WORKLOADS


def kernels_by(job, column):
    query = f"SELECT {column}, count(*) FROM kernels JOIN processes USING (process_id) GROUP BY 1"
    return dict(job.rows(query))


def assert_two_ranks(job):
    first, second = job.facts("pid")
    assert kernels_by(job, "pid") == {first: 3, second: 3}
    assert kernels_by(job, "CAST(rank AS TEXT)") == {"0": 3, "1": 3}
    job.assert_complete()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@machine.needs_torch
def test_torchrun(traced):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    meeting = ["--master-addr=127.0.0.1", f"--master-port={free_port()}", "--local-addr=127.0.0.1"]
    assert_two_ranks(traced("torchrun", *torchrun, *meeting, CASES, "kernels"))


@machine.needs_mpirun
def test_mpirun(traced):
    open_mpi = {
        "OMPI_ALLOW_RUN_AS_ROOT": 1,
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
        # It looks for ssh even when every rank is local.
        "OMPI_MCA_plm_rsh_agent": "false",
    }
    assert_two_ranks(traced("mpirun", "mpirun", "-n", "2", CASES, "kernels", **open_mpi))


@machine.needs_torch
def test_multiprocessing(traced):
    job = traced("family", sys.executable, WORKLOADS / "family.py")
    parent, spawned, forked = (job.fact(name) for name in ("parent", "spawned", "forked"))
    assert kernels_by(job, "pid") == {parent: 3 + 4, spawned: 13, forked: 11}

    states = dict(job.rows("SELECT pid, state FROM processes"))
    losses = job.rows("SELECT pid, cause, records FROM losses JOIN processes USING (process_id)")
    print(f"a forked child that leaves through _exit is {states[forked]!r}")
    assert states == {parent: "exited", spawned: "exited", forked: states[forked]}
    assert (states[forked], losses) in [("exited", []), ("cut", [(forked, "cut", None)])]
    assert job.rows("SELECT * FROM diagnostics") == []
