"""One long-lived process for each contender, and the rounds in which they take turns.

A worker connects to a socket. For each workload's name that it reads there, it plays one round and
answers "NANOSECONDS STEPS KERNELS", the last being 0 unless it counts them itself.
"""

import random
import socket
import struct
import subprocess
from pathlib import Path

from harness.usage import cpu_ns

TIMEOUT_S = 300
LOG_SHOWN = 2000


class DroppedOutError(Exception):
    pass


class Worker:
    def __init__(self, contender, command, folder):
        self.contender = contender
        self.log = folder / "log"
        self.kernels_reported = self.replays = 0
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(folder / "orders"))
        self._listener.listen()
        self._listener.settimeout(1)
        command, env = contender.wrap([*command, folder / "orders"], folder)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=env, stdout=log, stderr=log)

    def _obituary(self):
        tracer = f"{type(self.contender).__name__} {self.contender.settings}"
        status = self.process.wait(TIMEOUT_S)
        return f"{tracer} ended with {status}:\n{self.log.read_text()[:LOG_SHOWN]}"

    def await_ready(self):
        while True:
            assert self.process.poll() is None, self._obituary()
            try:
                connection, _ = self._listener.accept()
                break
            except TimeoutError:
                continue
        connection.settimeout(TIMEOUT_S)
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        self.proc = Path("/proc", str(struct.unpack("3i", credentials)[0]))
        self._connection, self._answers = connection, connection.makefile()

    def play(self, workload):
        """Nanoseconds a step."""
        self._connection.sendall(f"{workload}\n".encode())
        answer = self._answers.readline()
        if not answer and self.contender.may_fail:
            raise DroppedOutError(self._obituary())
        assert answer, self._obituary()
        elapsed, steps, kernels = map(int, answer.split())
        self.kernels_reported += kernels
        self.replays += steps if workload == "graph" else 0
        return elapsed / steps

    def resident_bytes(self):
        return int((self.proc / "statm").read_text().split()[1]) * 4096

    def agent_cpu_ns(self):
        """The time that the agent's two threads have spent on a core."""
        return cpu_ns(self.proc.name, "warpline-")

    def dismiss(self):
        self._connection.shutdown(socket.SHUT_RDWR)

    def wait(self):
        assert self.process.wait(TIMEOUT_S) == 0, self._obituary()

    def close(self):
        self.process.kill()
        self.contender.close()


def take_turns(players, rounds):
    """Each player's result in each round, after one round of warm-up, in a shuffled order."""
    shuffled = random.Random(0).sample
    results = {name: [] for name in players}
    for _ in range(rounds + 1):
        for name in shuffled(list(results), len(results)):
            try:
                results[name].append(players[name]())
            except DroppedOutError as error:
                print(f"\n{name} is left out, because {error}")
                del results[name]
    return {name: values[1:] for name, values in results.items()}
