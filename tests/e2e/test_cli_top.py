"""`warpline top`, through a pseudo-terminal, on a live collectord and the stand-in job."""

import fcntl
import re
import signal
import struct
import termios
import time

import pytest

from harness.build import clean_env
from harness.cli import Terminal, warpline
from harness.planted import MS, ORIGIN, planting
from harness.service import standin_nvml
from harness.standin import Job
from harness.store import SECOND

HOME, TAKEN, GIVEN_BACK = "\x1b[H", "\x1b[?1049h", "\x1b[?25h\x1b[?1049l"


def top(collector):
    arguments = ["top", "--db", collector.db, "--interval", "100ms"]
    return Terminal(*arguments, env=clean_env(TERM="xterm"))


def frame_with(terminal, text):
    """The lines of the next whole frame that holds the text."""
    terminal.screen = b""
    while True:
        terminal.expect(HOME)
        frame, terminal.screen = terminal.screen.split(HOME.encode(), 1)
        if frame.startswith(b"\x1b[Kwarpline top") and text.encode() in frame:
            return frame.decode().replace("\x1b[K", "").split("\r\n")


def echoes(terminal):
    return bool(termios.tcgetattr(terminal.fd)[3] & termios.ECHO)


@pytest.mark.sanitized
def test_it_follows_a_job_and_the_window(idle_collector):
    collector = idle_collector.start("--nvml", "on", env=standin_nvml())
    terminal = top(collector)
    frame_with(terminal, "no process has been traced")
    with Job(collector.job_env(WARPLINE_JOB="a\x1b[2Jb")) as job:
        job.do("init\nkernel _Z3hotv dur=2ms repeat=10")
        job.do("\n".join(f"kernel cold{number}" for number in range(30)))
        frame_with(terminal, "of 31)")
        lines = frame_with(terminal, "sw_power_cap")
        shown = "\n".join(lines)
        assert len(lines) == 24 and max(map(len, lines)) <= 80 and "\x1b" not in shown
        assert re.search(r"1 +91% +2.00 MiB +8.00 GiB +250 W +61 C +sw_power_cap", shown)
        assert re.search(rf"{job.pid} .* running +a\\x1b\[2Jb", shown)
        assert re.search(r"name\n *20.0 ms .* 10 +2.00 ms +hot\(\)", shown)

        fcntl.ioctl(terminal.fd, termios.TIOCSWINSZ, struct.pack("4H", 13, 40, 0, 0))
        lines = frame_with(terminal, "(1 of 31)")
        assert len(lines) == 13 and max(map(len, lines)) <= 40
        job.finish()
    terminal.type("q")
    assert terminal.finish()[0] == 0


@pytest.mark.parametrize("way", ["q", "\x03", signal.SIGTERM])
def test_the_terminal_is_given_back_at_a_stop_and_at_the_end(collector, way):
    terminal = top(collector)
    terminal.expect(TAKEN)
    terminal.screen = b""
    terminal.type("\x1a")  # with no shell to continue it, the kernel skips the stop itself
    terminal.expect(GIVEN_BACK + TAKEN)
    assert not echoes(terminal)
    terminal.screen = b""
    (terminal.type if isinstance(way, str) else terminal.process.send_signal)(way)
    terminal.expect(GIVEN_BACK)
    assert echoes(terminal)
    assert terminal.finish()[0] == 0


def test_a_pipe_gets_one_plain_view_with_trouble_first(folder):
    now = time.time_ns() // SECOND * SECOND - ORIGIN
    with planting(folder) as node:
        busy = node.spawn(pid=1, job="busy", rank=3, ended=None)
        for second in range(-10, 30):
            for stream in (1, 2):
                busy.kernel("gemm", now + second * SECOND, 250 * MS, gpu=1, stream=stream)
        node.spawn(pid=2, job="stuck", ended=None).unfinished("spin", now - 20 * SECOND)
        node.spawn(pid=3, job="lossy", ended=None).loss("agent_full", now, 30 * SECOND, "kernel", 1)
        node.spawn(pid=4, job="over")

    def processes(*filters):
        shown = warpline("top", "--db", node.db, *filters, check=True).stdout
        assert "\x1b" not in shown and "no recent sample" in shown
        return shown.split("\n\n")[2].splitlines()

    assert [line.split()[2:-1] for line in processes()[2:]] == [
        ["0.0%", "0", "stalled", "stuck"],
        ["0.0%", "0", "losing", "lossy"],
        ["1", "25.0%", "2", "running", "busy/3"],
    ]
    assert "busy" in processes("--gpu", "1")[-1] and "stuck" in processes("--gpu", "0")[-1]
    assert "no process is running; the last ended at" in processes("--pid", "4")[0]
    assert processes("--job", "absent") == ["Processes: no process matches the filters"]
