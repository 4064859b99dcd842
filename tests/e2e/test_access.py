"""Whose rows are whose, under real uids, namespaces and cgroups."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import wire
from harness.build import COLLECTORD
from harness.standin import PLAYJOB, Job
from harness.tenants import OWN_PIDS, OWN_USERS, Node, as_user, require
from harness.trace import Trace, wait_until
from harness.wire import T0, Agent, kernels

pytestmark = pytest.mark.sanitized

UID_A, UID_B, SERVICE = 61001, 61002, 61003
USER_A, USER_B = as_user(UID_A), as_user(UID_B)
ID_A, ID_B = "a1" * 32, "b2" * 32
OWNERS = "SELECT uid, container FROM processes ORDER BY process_id"
WORK = "SELECT process_id, name FROM kernels ORDER BY 1, start_ns"


@pytest.fixture
def node(idle_collector):
    """collectord runs as a user of its own, with no privilege."""
    with Node(idle_collector) as node:
        os.chown(node.folder, SERVICE, SERVICE)
        program = node.folder / "programs/collectord" / COLLECTORD.name
        idle_collector.start(executable=program, user=SERVICE, group=SERVICE, extra_groups=[])
        yield node


@pytest.fixture
def boxed_node(idle_collector):
    """collectord is pid 1 of a namespace, which the prefix `inside` enters."""
    require(OWN_PIDS)
    with Node(idle_collector) as node:
        box = node.enter_context(subprocess.Popen([*OWN_PIDS, *idle_collector.command()]))
        wait_until(idle_collector.socket.exists, "collectord to start")
        node.pid = int(Path(f"/proc/{box.pid}/task/{box.pid}/children").read_text())
        node.callback(os.kill, node.pid, signal.SIGKILL)
        enter = ["nsenter", f"--target={node.pid}", "--pid", "--mount", "--root"]
        node.inside = [*enter, f"--wd={node.home}"]
        wait_until(lambda: node.warpline([], "sync").returncode == 0, "collectord to listen")
        yield node


def as_pid(pid):
    return ["sh", "-c", f'echo {pid - 1} > /proc/sys/kernel/ns_last_pid; "$@"; exit', "sh"]


def record(node, prefix, name, **hello):
    agent = node.agent(prefix, **({"job": b"shared"} | hello))
    agent.send(**kernels([T0], name))
    wire.sync(node.collector.socket)
    return agent


def pulled(node, prefix, *arguments):
    """The kernels that a pull gives, or its error."""
    mine = node.home / "mine.db"
    mine.unlink(missing_ok=True)
    result = node.warpline(prefix, "pull", "-o", mine, *arguments)
    if result.returncode != 0:
        assert list(node.home.iterdir()) == []
        return result.stderr
    return sorted(Trace(mine).column("SELECT name FROM kernels"))


def reached(node, prefix, *arguments):
    """How many processes `warpline set` reaches."""
    result = node.warpline(prefix, "set", "full", *(arguments or ["--job", "shared"]))
    assert result.returncode == 0 or "yours" in result.stderr, result.stderr
    return int(result.stdout.split()[1]) if result.returncode == 0 else 0


def test_a_user_pulls_only_their_own(node):
    record(node, USER_A, b"kernel_of_a", command=b"command_of_a")
    record(node, USER_B, b"kernel_of_b", command=b"command_of_b")
    pid_b = node.collector.value("SELECT pid FROM processes WHERE uid = ?", UID_B)

    assert pulled(node, USER_A, "--job", "shared") == ["kernel_of_a"]
    mine = node.home / "mine.db"
    assert mine.stat().st_uid == UID_A
    assert b"command_of_a" in mine.read_bytes()
    assert b"_of_b" not in mine.read_bytes()
    assert pulled(node, USER_B) == ["kernel_of_b"]
    assert pulled(node, USER_A, "--pid", pid_b) == pulled(node, USER_A, "--job", "none")
    assert "no process of yours (uid 61001, on the host)" in pulled(node, USER_A, "--pid", pid_b)
    assert pulled(node, []) == ["kernel_of_a", "kernel_of_b"]


def test_a_user_sets_only_their_own(node):
    agent_a, agent_b = record(node, USER_A, b"a"), record(node, USER_B, b"b")
    pid_b = node.collector.value("SELECT pid FROM processes WHERE uid = ?", UID_B)
    assert reached(node, USER_A, "--pid", pid_b) == 0
    assert reached(node, USER_A) == 1
    assert node.warpline([], "set", "off", "--job", "shared").stdout == "set 2 processes to off\n"

    def first_order(agent):
        while not (reply := agent.receive()).HasField("set_level"):
            pass
        return reply.set_level.level

    assert first_order(agent_a) == wire.batch_pb.LEVEL_FULL
    assert first_order(agent_b) == wire.batch_pb.LEVEL_OFF


def test_a_token_adds_to_nobody_elses_process(node):
    container = node.in_cgroup(f"docker/{ID_A}")
    token = record(node, USER_A, b"first").token
    assert record(node, USER_B, b"other user", token=token).welcome.committed == 0
    assert record(node, container + USER_A, b"other place", token=token).welcome.committed == 0
    assert record(node, USER_A, b"second", token=token).welcome.committed == 1
    assert node.collector.rows(WORK) == [
        (1, "first"),
        (1, "second"),
        (2, "other user"),
        (3, "other place"),
    ]


def test_a_denied_reader_is_given_the_pull_command(node):
    record(node, USER_A, b"mine")
    denied = node.warpline(USER_A, "sql", "SELECT * FROM kernels")
    assert (denied.returncode, denied.stdout) == (1, "")
    assert "Permission denied" in denied.stderr
    for file in node.folder.glob("trace.db*"):
        assert subprocess.run([*USER_A, "cat", file], capture_output=True).returncode == 1

    assert denied.stderr.rpartition("; ")[2] in node.warpline(USER_A, "doctor").stdout
    program, *arguments = shlex.split(denied.stderr.rpartition("with: ")[2])
    assert (program, node.warpline(USER_A, *arguments).returncode) == ("warpline", 0)
    own = node.warpline(USER_A, "sql", "--db", "mine.db", "SELECT name FROM kernels")
    assert own.stdout.split() == ["name", "mine"]


def test_the_group_reads_while_collectord_runs_and_after(node):
    member, query = as_user(UID_A, SERVICE), "SELECT count(*) FROM kernels"

    def counts():
        stock = [*member, "sqlite3", node.collector.db, query]
        ours = node.warpline(member, "sql", query)
        return subprocess.check_output(stock, text=True).split() + ours.stdout.split()[1:]

    record(node, USER_B, b"one")
    assert counts() == ["1", "1"]
    record(node, USER_B, b"two")
    assert counts() == ["2", "2"]
    node.collector.stop()
    assert counts() == ["2", "2"]
    assert subprocess.run([*member, "test", "-w", node.collector.db]).returncode == 1


@pytest.mark.parametrize(
    ("version", "path"), [(1, "docker/{}"), (2, "system.slice/docker-{}.scope")], ids=["v1", "v2"]
)
def test_two_containers_that_are_each_pid_1_on_gpu_0(node, version, path):
    require(OWN_PIDS)
    containers = [node.in_cgroup(path.format(name), version) + OWN_PIDS for name in (ID_A, ID_B)]
    jobs = []
    for number, prefix in enumerate(containers):
        program = node.folder / f"container{number}"
        says_pid = ["sh", "-c", 'echo pid $$; exec "$0" -', str(PLAYJOB)]
        program.write_text(f"#!/bin/sh\nexec {shlex.join(prefix + says_pid)}\n")
        program.chmod(0o755)
        jobs.append(node.enter_context(Job(node.collector.job_env(WARPLINE_JOB="shared"), program)))
        jobs[-1].do(f"device uuid={f'{number + 1:02}' * 16}\ninit")
        node.collector.wait_for("SELECT count(*) > ? FROM processes", number)
    assert [reached(node, prefix) for prefix in (*containers, [])] == [1, 1, 2]
    for number, job in enumerate(jobs):
        job.finish(f"kernel k{number} gpu=0")
        assert job.said("pid") == ["1"]
    node.collector.sync()

    assert node.collector.rows(OWNERS) == [(0, f"docker:{ID_A}"), (0, f"docker:{ID_B}")]
    assert node.collector.value("SELECT count(DISTINCT pid) FROM processes WHERE pid > 1") == 2
    assert node.collector.rows(WORK) == [(1, "k0"), (2, "k1")]
    assert node.collector.value("SELECT count(DISTINCT gpu) FROM kernels") == 2
    assert [pulled(node, prefix) for prefix in containers] == [["k0"], ["k1"]]


def test_a_slurm_job_is_on_the_host(node):
    slurm = node.in_cgroup("system.slice/slurmstepd.scope/job_7/step_0/user/task_0")
    record(node, slurm + USER_A, b"batch")
    assert node.collector.rows(OWNERS) == [(UID_A, None)]
    assert pulled(node, USER_A) == ["batch"]


def test_root_in_a_nameless_pid_namespace_has_only_its_own(node):
    require(OWN_PIDS)
    record(node, [], b"host")
    record(node, OWN_PIDS, b"neighbour")
    assert "no process of yours (uid 0, in pidns:" in pulled(node, OWN_PIDS)
    assert reached(node, OWN_PIDS) == 0

    job = [shutil.which("env"), f"WARPLINE_SOCKET={node.collector.socket}"]
    job += [f"CUDA_INJECTION64_PATH={node.collector.job_env()['CUDA_INJECTION64_PATH']}", PLAYJOB]
    first = f"printf 'init\\nkernel own\\n' | {shlex.join(map(str, job))} - >/dev/null"
    assert pulled(node, [*OWN_PIDS, "sh", "-c", f'{first}; "$@"; exit', "sh"]) == ["own"]


def test_root_in_a_user_namespace_is_not_the_hosts(node):
    require(USER_A + OWN_USERS)
    record(node, [], b"host")
    record(node, USER_A + OWN_USERS, b"rootless")
    assert node.collector.rows(OWNERS) == [(0, None), (UID_A, None)]
    assert pulled(node, USER_A + OWN_USERS) == ["rootless"]
    assert "cannot tell which container" in pulled(node, OWN_USERS)
    assert reached(node, OWN_USERS) == 0


def test_a_peer_with_pid_0_is_recorded_and_owns_nothing(boxed_node):
    node = boxed_node
    record(node, [], b"outside")
    assert node.collector.rows("SELECT pid, container FROM processes") == [(0, "unknown")]
    assert "cannot tell which container" in pulled(node, [])
    assert reached(node, []) == 0
    assert pulled(node, node.inside) == ["outside"]


def test_a_reused_pid_is_a_new_process(boxed_node):
    node = boxed_node
    for name in (b"first", b"second"):
        line, process = node.connect(node.inside + as_pid(500))
        Agent(line).finish(**kernels([T0], name))
        process.communicate()
    assert node.collector.column("SELECT pid FROM processes") == [500, 500]
    assert node.collector.rows(WORK) == [(1, "first"), (2, "second")]


def test_a_pid_reused_before_collectord_looks_lends_nothing(boxed_node):
    node = boxed_node
    if tuple(map(int, os.uname().release.split(".")[:2])) < (6, 5):
        pytest.skip("SO_PEERPIDFD needs Linux 6.5")
    os.kill(node.pid, signal.SIGSTOP)
    wait_until(lambda: ") T " in Path(f"/proc/{node.pid}/stat").read_text(), "collectord to stop")
    line, process = node.connect(node.in_cgroup(f"docker/{ID_A}") + node.inside + as_pid(500))
    process.communicate()
    heir, _ = node.connect(node.inside + as_pid(500))
    os.kill(node.pid, signal.SIGCONT)

    Agent(line).finish()
    Agent(heir).finish()
    query = "SELECT pid, container FROM processes ORDER BY process_id"
    assert node.collector.rows(query) == [(500, "unknown"), (500, None)]


def test_one_users_connections_do_not_use_up_anothers(idle_collector):
    with Node(idle_collector.start("--max-connections-per-uid", "2")) as node:
        record(node, USER_A, b"one")
        record(node, USER_A, b"two")
        with wire.Connection(node.connect(USER_A)[0], b"WLAG") as third:
            assert third.refusal().reason == "too many connections from uid 61001: the limit is 2"
        record(node, USER_B, b"three")
        assert node.collector.rows(WORK) == [(1, "one"), (2, "two"), (3, "three")]
