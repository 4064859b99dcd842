"""A collectord of the test's own, with its socket and database in one folder."""

import signal
import socket
import subprocess
from contextlib import suppress

from harness.build import AGENT, COLLECTORD, WARPLINE, clean_env
from harness.trace import Trace, wait_until


class Collector(Trace):
    def __init__(self, folder):
        super().__init__(folder / "trace.db")
        self.socket = folder / "collectord.sock"
        self.log = folder / "collectord.log"
        self.process = None

    def command(self, *arguments):
        """The machine's own settings and GPUs are left out, unless the arguments bring them in."""
        apart = ["--config", "/dev/null", "--nvml", "off"]
        return [COLLECTORD, *apart, "--socket", self.socket, "--db", self.db, *arguments]

    def start(self, *arguments, **popen):
        command = self.command(*arguments)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, stderr=log, **({"env": clean_env()} | popen))
        wait_until(self._listening, "collectord to listen")
        return self

    def _listening(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def sync(self):
        subprocess.run([WARPLINE, "sync", "--socket", self.socket], check=True, timeout=120)

    def stop(self):
        """Stops it as systemd would, and checks that it ended well."""
        if self.process is not None:
            process, self.process = self.process, None
            process.send_signal(signal.SIGCONT)
            process.terminate()
            if (
                b"libtsan" in COLLECTORD.read_bytes()
            ):  # which can hold a signal back until the next one comes
                with suppress(subprocess.TimeoutExpired):
                    process.wait(timeout=5)
                process.terminate()
            assert process.wait(timeout=120) == 0, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def job_env(self, **settings):
        """The environment of a job that this collectord traces."""
        return clean_env(CUDA_INJECTION64_PATH=AGENT, WARPLINE_SOCKET=self.socket) | {
            name: str(value) for name, value in settings.items()
        }
