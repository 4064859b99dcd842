"""Other users and containers, made of real uids, namespaces and cgroups. They need root."""

import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from harness import wire
from harness.build import clean_env
from harness.cli import copy_build
from harness.trace import wait_until

OWN_PIDS = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
OWN_USERS = ["unshare", "--user", "--map-root-user"]

# The kernel takes the peer from whoever calls connect, so the test can do the talking.
CONNECT = """
import _socket, sys
_socket.socket(fileno=int(sys.argv[1])).connect(sys.argv[2])
print(flush=True)
sys.stdin.read()
"""


def require(prefix=()):
    """Skips the test unless it is the host's root, and can run commands under this prefix."""
    if os.geteuid() != 0 or re.search("[0-9a-f]{64}", Path("/proc/self/cgroup").read_text()):
        pytest.skip("needs root, outside a named container")
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        pytest.skip(f"this machine refuses: {shlex.join(prefix)}")


def as_user(uid, gid=None):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid if gid is None else gid}", "--clear-groups"]


def _own_cgroup(version):
    """The test's cgroup in a hierarchy that systemd would use only to track processes."""
    kind, controller = ("cgroup2", "") if version == 2 else ("cgroup", "name=systemd")
    places = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    paths = [path for _, controllers, path in places if controllers == controller]
    for mount in Path("/proc/mounts").read_text().splitlines():
        _, point, found, options, *_ = mount.split()
        if paths and found == kind and controller in options and os.access(point, os.W_OK):
            return Path(point + paths[0])
    return pytest.skip(f"no cgroup v{version} hierarchy to write to")


@contextmanager
def _cgroup(version, path):
    top = Path(tempfile.mkdtemp(prefix="warpline-test-", dir=_own_cgroup(version)))
    leaf = top / path
    leaf.mkdir(parents=True)
    try:
        yield leaf
    finally:
        wait_until(lambda: not (leaf / "cgroup.procs").read_text(), "the cgroup to empty")
        for folder in [leaf, *leaf.parents][: len(Path(path).parts) + 1]:
            folder.rmdir()


class Node(ExitStack):
    """Runs things against a collector, each under a prefix that makes it someone else."""

    def __init__(self, collector):
        super().__init__()
        require()
        self.collector = collector
        self.folder = collector.db.parent
        self.folder.chmod(0o755)
        self.program = copy_build(self.folder / "programs")
        self.home = self.folder / "home"
        self.home.mkdir()
        self.home.chmod(0o777)

    def in_cgroup(self, path, version=2):
        procs = self.enter_context(_cgroup(version, path)) / "cgroup.procs"
        return ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(procs)]

    def connect(self, prefix):
        """Returns a socket, and the process that connected it. That ends with its input."""
        line = self.enter_context(socket.socket(socket.AF_UNIX))
        script = [sys.executable, "-S", "-c", CONNECT, str(line.fileno()), self.collector.socket]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen([*prefix, *script], pass_fds=[line.fileno()], cwd="/", **pipes)
        self.enter_context(process)
        assert process.stdout.readline() == b"\n"
        return line, process

    def agent(self, prefix, **hello):
        return self.enter_context(wire.Agent(self.connect(prefix)[0], **hello))

    def warpline(self, prefix, *arguments):
        env = clean_env(WARPLINE_SOCKET=self.collector.socket, WARPLINE_DB=self.collector.db)
        command = [*prefix, self.program, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.home, env=env, capture_output=True, text=True, timeout=120
        )
