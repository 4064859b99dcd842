"""`warpline run` around its command: status, signals, files and leftovers."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness.build import AGENT, WARPLINE, clean_env
from harness.cli import Terminal, assert_refused, unprivileged, warpline
from harness.trace import Trace, wait_until

pytestmark = pytest.mark.sanitized

# Takes SIGINT and SIGUSR1 one at a time, and says who sent each. SIGUSR1 ends it.
SIGNAL_REPORTER = """
import signal
taken = {signal.SIGINT, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, taken)
print("ready", flush=True)
while (info := signal.sigwaitinfo(taken)).si_signo == signal.SIGINT:
    print("interrupted by", info.si_pid, flush=True)
"""


class Place:
    """A working folder and a TMPDIR for one run."""

    def __init__(self, folder):
        self.work, self.tmp = folder / "my work", folder / "tmp"
        self.work.mkdir()
        self.tmp.mkdir()
        self.popen = {"cwd": self.work, "env": clean_env(TMPDIR=self.tmp)}

    def run(self, *arguments, **popen):
        return warpline("run", *arguments, **(self.popen | popen))

    def start_cat(self):
        """A run whose command is running, and ends when its standard input does."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [WARPLINE, "run", "sh", "-c", "echo ready; exec cat"]
        process = subprocess.Popen(command, text=True, **pipes, **self.popen)
        assert process.stdout.readline() == "ready\n"
        return process

    def collectors(self):
        """The pids of the collectords whose files are in this TMPDIR."""
        return [pid for pid in map(int, pids()) if bytes(self.tmp) in command_line(pid)]

    def assert_finished(self, *names):
        """One plain trace is left, besides the files named, and nothing else."""
        assert {path.name for path in self.work.iterdir()} == {"trace.db", *names}
        assert_whole(self.work / "trace.db")
        assert list(self.tmp.iterdir()) == []
        assert self.collectors() == []


def pids():
    return filter(str.isdigit, os.listdir("/proc"))


def command_line(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""


def assert_whole(path):
    trace = Trace(path)
    assert trace.value("PRAGMA journal_mode") == "delete"
    assert trace.value("PRAGMA integrity_check") == "ok"
    assert trace.value("SELECT count(*) FROM kernels") == 0


@pytest.fixture
def place(folder):
    return Place(folder)


@pytest.mark.parametrize(("script", "status"), [("true", 0), ("exit 7", 7), ("kill -9 $$", 137)])
def test_the_status_is_the_commands(place, script, status):
    assert place.run("--", "sh", "-c", script).returncode == status
    place.assert_finished()


def test_the_command_keeps_its_streams_and_options(place):
    result = place.run("sh", "-c", 'cat; echo "$@"', "sh", "-o", "--help", input="in\n")
    assert result.stdout == "in\n-o --help\n"
    assert result.stderr.startswith("warpline: wrote trace.db: 0 processes\nNo process was traced")


def test_the_command_gets_the_agents_variables(place):
    names = ["CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH", "WARPLINE_LEVEL", "WARPLINE_SOCKET"]
    *values, socket = place.run("--level", "Full", "printenv", *names).stdout.splitlines()
    assert values == [str(AGENT), str(AGENT), "full"]
    assert Path(socket).is_relative_to(place.tmp)


def test_the_command_inherits_nothing_else(place):
    def as_nohup_would():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    probes = (["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"])
    for probe in probes:
        alone = subprocess.check_output(probe, text=True, preexec_fn=as_nohup_would)
        result = place.run("-o", probe[0], *probe, preexec_fn=as_nohup_would)
        assert (result.returncode, result.stdout) == (0, alone)


def test_a_closed_standard_error_does_not_change_the_status(place):
    reader, writer = os.pipe()
    os.close(reader)
    assert place.run("sh", "-c", "exit 3", stderr=writer).returncode == 3
    os.close(writer)
    place.assert_finished()


@pytest.mark.parametrize(("command", "status"), [("./absent", 127), ("./tmp", 126)])
def test_a_command_that_cannot_start_leaves_no_trace(folder, place, command, status):
    env = place.popen["env"]
    assert_refused(folder, ["run", command], f"cannot run {command}", status, env=env)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("old.db", "old.db already exists"),
        ("link.db", "link.db already exists"),
        ("stale.db", "stale.db-wal already exists"),
        (".", "already exists"),
        ("absent/trace.db", "cannot create absent/trace.db: No such file"),
    ],
)
def test_a_bad_output_is_refused_before_the_command_runs(folder, output, cause):
    (folder / "old.db").write_text("precious")
    (folder / "stale.db-wal").write_text("left over")
    (folder / "link.db").symlink_to("nowhere")
    assert_refused(folder, ["run", "-o", output, "touch", "ran"], cause)


def test_an_unwritable_output_is_refused(folder):
    (folder / "locked").mkdir(mode=0o555)
    arguments = ["run", "-o", "locked/trace.db", "echo", "ran"]
    assert_refused(folder, arguments, "Permission denied", **unprivileged(folder))


def test_it_needs_no_root_and_honours_the_umask(folder, place):
    place.work.chmod(0o777)
    place.tmp.chmod(0o777)
    assert place.run("true", umask=0o002, **unprivileged(folder)).returncode == 0
    assert (place.work / "trace.db").stat().st_mode & 0o777 == 0o664
    place.assert_finished()


@pytest.mark.parametrize("name", ["t" * 150, "absent/folder"], ids=["long", "missing"])
def test_an_awkward_tmpdir(place, name):
    (place.tmp / ("t" * 150)).mkdir()
    script = 'test -S "$WARPLINE_SOCKET" && echo "$WARPLINE_SOCKET"'
    result = place.run("sh", "-c", script, env=clean_env(TMPDIR=place.tmp / name))
    assert result.returncode == 0, result.stderr
    assert not Path(result.stdout.strip()).parent.exists()
    assert_whole(place.work / "trace.db")


def test_an_output_on_another_file_system(place):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        place.work = Path(name)
        if place.work.stat().st_dev == place.tmp.stat().st_dev:
            pytest.skip("/dev/shm is on the file system of the temporary folder")
        assert place.run("-o", place.work / "trace.db", "true", umask=0o022).returncode == 0
        assert (place.work / "trace.db").stat().st_mode & 0o777 == 0o644
        place.assert_finished()


@pytest.mark.parametrize(
    ("script", "cause"), [("echo mine > out/t.db", "File exists"), ("rmdir out", "No such file")]
)
def test_the_trace_is_kept_if_it_cannot_be_moved(place, script, cause):
    (place.work / "out").mkdir()
    result = place.run("-o", "out/t.db", "sh", "-c", script)
    assert result.returncode == 1
    assert cause in result.stderr
    assert_whole(re.search("kept at (.*?): ", result.stderr)[1])
    assert all(path.read_text() == "mine\n" for path in place.work.glob("out/*"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_signals_are_passed_on(place, number):
    with place.start_cat() as process:
        process.send_signal(number)
        assert process.wait(timeout=30) == 128 + number
    place.assert_finished()


def test_ctrl_c_reaches_the_command_once_and_collectord_never(place):
    terminal = Terminal("run", sys.executable, "-c", SIGNAL_REPORTER, **place.popen)
    terminal.expect("ready")
    # Held back until the command has taken the terminal's signal, a second one could not merge.
    terminal.process.send_signal(signal.SIGSTOP)
    os.waitpid(terminal.process.pid, os.WUNTRACED)
    terminal.type("\x03")
    terminal.expect("interrupted by 0")
    terminal.process.send_signal(signal.SIGCONT)
    terminal.process.send_signal(signal.SIGUSR1)
    status, lines = terminal.finish()
    assert status == 0
    assert sum("interrupted" in line for line in lines) == 1
    assert not any("collectord" in line for line in lines)
    place.assert_finished()


def test_a_killed_run_still_leaves_its_trace_and_nothing_else(place):
    with place.start_cat() as process:
        assert len(place.collectors()) == 1
        process.kill()
        wait_until(lambda: not any(place.tmp.iterdir()), "the private folders to go")
        place.assert_finished()
        assert process.communicate("the job lives\n")[0] == "the job lives\n"


def test_collectord_does_not_outlive_a_killed_keeper(place):
    with place.start_cat() as process:
        (collector,) = place.collectors()
        keeper = re.search(r"PPid:\s*(\d+)", Path(f"/proc/{collector}/status").read_text())[1]
        os.kill(int(keeper), signal.SIGKILL)
        wait_until(lambda: not place.collectors(), "collectord to end")
        errors = process.communicate()[1]
    assert process.returncode == 1
    assert Trace(re.search("kept at (.*)", errors)[1]).value("PRAGMA integrity_check") == "ok"


def test_a_killed_collectord_is_started_again(place):
    with place.start_cat() as process:
        (socket,) = place.tmp.glob("*/socket")
        os.kill(*place.collectors(), signal.SIGKILL)
        assert "starting it again" in process.stderr.readline()
        wait_until(lambda: warpline("sync", "--socket", socket).returncode == 0, "collectord")
        process.communicate()
    assert process.returncode == 0
    place.assert_finished()


def test_a_daemon_is_left_running(place):
    result = place.run("--linger=0", "sh", "-c", "setsid sleep 300 >&- 2>&- & echo $!")
    daemon = int(result.stdout)
    assert command_line(daemon) != b""
    os.kill(daemon, signal.SIGKILL)
    assert result.returncode == 0
    assert "left processes running" in result.stderr
    place.assert_finished()


def test_an_orphan_is_waited_for_only_until_it_ends(place):
    script = "(while kill -0 $$; do :; done; touch late) >&- 2>&- &"
    assert place.run("--linger=1h", "sh", "-c", script).returncode == 0
    place.assert_finished("late")
