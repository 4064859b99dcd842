"""Speaks collectord's protocols, for tests that need to control every byte.

Messages are built from keywords, with dicts for nested messages, just as proto/ names them.
"""

import importlib
import os
import socket
import struct
import subprocess
import sys
import tempfile
from contextlib import suppress
from itertools import pairwise

from harness.build import ROOT

T0 = 1_800_000_000_000_000_000
TIMEOUT_S = 60


def _generate(*names):
    with tempfile.TemporaryDirectory() as folder:
        sources = sorted((ROOT / "proto").glob("*.proto"))
        subprocess.run(
            ["protoc", f"--proto_path={ROOT / 'proto'}", f"--python_out={folder}", *sources],
            check=True,
        )
        sys.path.insert(0, folder)
        try:
            return [importlib.import_module(f"{name}_pb2") for name in names]
        finally:
            sys.path.remove(folder)


agent_pb, batch_pb, control_pb = _generate("agent", "batch", "control")


def deltas(values):
    return [after - before for before, after in pairwise([0, *values])]


def spans(starts, durations=()):
    return {"rows": len(starts), "start_ns": deltas(starts), "duration_ns": durations}


def kernels(starts, name=b"step"):
    """The fields of a batch that holds one kernel at each of these times."""
    return {
        "texts": [name],
        "origins": {"rows": 1},
        "shapes": {"rows": 1, "name": [1]},
        "kernels": {"work": {"spans": spans(starts)}},
    }


def frame(payload):
    return struct.pack("<I", len(payload)) + payload


def hello_frame(**fields):
    usual = {"oldest_version": 1, "newest_version": 1, "token": os.urandom(16), "started_ns": T0}
    return frame(agent_pb.AgentMessage(hello=usual | fields).SerializeToString())


def batch_frame(number, **fields):
    batch = {"number": number, "time_ns": T0} | fields
    return frame(agent_pb.AgentMessage(batch=batch).SerializeToString())


def connect(path):
    connected = socket.socket(socket.AF_UNIX)
    connected.connect(str(path))
    return connected


class Connection:
    """`path` is collectord's socket, or a socket that is connected to it."""

    def __init__(self, path, opening, reply_type=agent_pb.CollectorMessage):
        self.reply_type = reply_type
        self.socket = path if isinstance(path, socket.socket) else connect(path)
        self.socket.settimeout(TIMEOUT_S)
        self.replies = self.socket.makefile("rb")
        with suppress(BrokenPipeError, ConnectionResetError):  # a refusal is waiting
            self.socket.sendall(opening)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.replies.close()
        self.socket.close()

    def receive(self):
        header = self.replies.read(4)
        assert header, "collectord hung up"
        return self.reply_type.FromString(self.replies.read(*struct.unpack("<I", header)))

    def refusal(self):
        """Reads up to a refusal, and returns it."""
        while not (reply := self.receive()).HasField("refusal"):
            pass
        return reply.refusal


class Agent(Connection):
    """A connection that has been welcomed. It numbers batches on from `welcome.committed`."""

    def __init__(self, path, token=None, **hello):
        self.token = token or os.urandom(16)
        super().__init__(path, b"WLAG" + hello_frame(token=self.token, **hello))
        reply = self.receive()
        assert reply.HasField("welcome"), reply
        self.welcome = reply.welcome
        self.number = self.welcome.committed

    def send(self, number=None, **fields):
        self.number = self.number + 1 if number is None else number
        self.socket.sendall(batch_frame(self.number, **fields))

    def await_ack(self):
        """Waits until the batch last sent is acknowledged."""
        while (reply := self.receive()).ack.committed < self.number:
            assert not reply.HasField("refusal"), reply

    def finish(self, **fields):
        self.send(last=True, **fields)
        self.await_ack()
        self.close()


def request(path, **fields):
    """Sends a control request. Its reply is the connection's to receive."""
    payload = control_pb.Request(**({"version": 1} | fields)).SerializeToString()
    return Connection(path, b"WLCT" + frame(payload), control_pb.Reply)


def sync(path):
    with request(path, sync={}) as connection:
        assert connection.receive().error == ""
