"""Stands between one agent and collectord, and counts the bytes of each part of the batches."""

import socket
import struct
import threading
from collections import Counter
from contextlib import suppress

PREAMBLE_SIZE = 4
# Field numbers, from agent.proto and batch.proto.
BATCH = 2
PARTS = {5: "names", 7: "kernels", 8: "kernels", 10: "kernels", 9: "calls", 18: "calls"}


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def fields(message):
    """Each field's number, whole size and body."""
    at = 0
    while at < len(message):
        tag, after_tag = varint(message, at)
        value, body = varint(message, after_tag)
        end = body + (value if tag & 7 == 2 else 0)
        yield tag >> 3, end - at, message[body:end]
        at = end


class Wiretap:
    def __init__(self, folder, collector_socket):
        self.socket = folder / "tap.sock"
        self.sizes = Counter()
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(self.socket))
        listener.listen()
        threading.Thread(target=self._serve, args=(listener, collector_socket), daemon=True).start()

    def _serve(self, listener, collector_socket):
        with listener, listener.accept()[0] as agent, socket.socket(socket.AF_UNIX) as collector:
            collector.connect(str(collector_socket))
            threading.Thread(
                target=self._pass_replies, args=(collector, agent), daemon=True
            ).start()
            with suppress(OSError), agent.makefile("rb") as frames:
                collector.sendall(frames.read(PREAMBLE_SIZE))
                while header := frames.read(4):
                    message = frames.read(struct.unpack("<I", header)[0])
                    self._count(message)
                    collector.sendall(header + message)

    def _count(self, message):
        for number, _, body in fields(message):
            for part, size, _ in fields(body) if number == BATCH else ():
                self.sizes[PARTS.get(part, "the rest")] += size

    @staticmethod
    def _pass_replies(collector, agent):
        with suppress(OSError):
            while reply := collector.recv(4096):
                agent.sendall(reply)
