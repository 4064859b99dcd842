"""One long-lived process for each contender, and the rounds in which they take turns.

A worker connects to a socket. For each workload's name that it reads there, it plays one round and
answers "NANOSECONDS STEPS KERNELS", the last being 0 unless it counts them itself.
"""

import random
import socket
import struct
import subprocess
from pathlib import Path

TIMEOUT_S = 300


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

    def await_ready(self):
        while True:
            assert self.process.poll() is None, self.log.read_text()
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
        assert answer, self.log.read_text()
        elapsed, steps, kernels = map(int, answer.split())
        self.kernels_reported += kernels
        self.replays += steps if workload == "graph" else 0
        return elapsed / steps

    def resident_bytes(self):
        return int((self.proc / "statm").read_text().split()[1]) * 4096

    def agent_cpu_ns(self):
        """The time on a core of each of the agent's threads, by name."""
        names = {task: (task / "comm").read_text().strip() for task in self.proc.glob("task/*")}
        return {
            name: int((task / "schedstat").read_text().split()[0])
            for task, name in names.items()
            if name.startswith("warpline-")
        }

    def dismiss(self):
        self._connection.shutdown(socket.SHUT_RDWR)

    def wait(self):
        assert self.process.wait(TIMEOUT_S) == 0, self.log.read_text()

    def close(self):
        self.process.kill()
        self.contender.close()


def take_turns(players, rounds):
    """Each player's result in each round, after one round of warm-up, in a shuffled order."""
    shuffled = random.Random(0).sample
    results = {name: [] for name in players}
    for _ in range(rounds + 1):
        for name in shuffled(list(players), len(players)):
            results[name].append(players[name]())
    return {name: values[1:] for name, values in results.items()}
