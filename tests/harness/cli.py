"""Runs `warpline` as a user would."""

import fcntl
import os
import pty
import shutil
import struct
import subprocess
import termios
from contextlib import suppress

from harness.build import AGENT, BUILD, COLLECTORD, WARPLINE, clean_env

NOBODY = 65534


def warpline(*arguments, program=WARPLINE, **popen):
    defaults = {"env": clean_env(), "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([program, *arguments], text=True, timeout=120, **(defaults | popen))


def snapshot(folder):
    """Every name under a folder, with the contents of each file."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_refused(folder, arguments, cause, status=1, **popen):
    """The command prints one line, which names the cause, and changes nothing in the folder."""
    before = snapshot(folder)
    result = warpline(*arguments, cwd=folder, **popen)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    (line,) = result.stderr.splitlines()
    assert line.startswith("warpline: ")
    assert cause in line
    assert snapshot(folder) == before


def copy_build(folder):
    """Copies the programs into a folder, laid out as they were built. Returns `warpline`."""
    for part in (AGENT, COLLECTORD, WARPLINE):
        copy = folder / part.relative_to(BUILD)
        copy.parent.mkdir(parents=True)
        shutil.copy(part, copy)
    return copy


def unprivileged(folder):
    """Arguments for warpline() that make permissions count, even if the tests run as root."""
    if os.geteuid() != 0:
        return {}
    folder.chmod(0o755)
    program = copy_build(folder / "programs")
    return {"program": program, "user": NOBODY, "group": NOBODY, "extra_groups": []}


class Terminal:
    """`warpline` in a session of its own, with a pseudo-terminal as its controlling terminal."""

    def __init__(self, *arguments, columns=80, **popen):
        self.fd, line = pty.openpty()
        self.screen = b""
        fcntl.ioctl(line, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        command = ["setsid", "--ctty", WARPLINE, *arguments]
        streams = {"stdin": line, "stdout": line, "stderr": line}
        self.process = subprocess.Popen(command, **({"env": clean_env()} | streams | popen))
        os.close(line)

    def expect(self, text):
        while text.encode() not in self.screen:
            self.screen += os.read(self.fd, 4096)

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def finish(self):
        """Returns the exit status and the lines shown."""
        with suppress(OSError):  # EIO, once no process has the terminal
            while more := os.read(self.fd, 4096):
                self.screen += more
        status = self.process.wait(timeout=120)
        os.close(self.fd)
        return status, self.screen.decode().splitlines()
