"""Messages to and from Troupe, as docs/protocol.md defines them."""

import contextlib
import mmap
import os
import select
import socket
import struct
import time
from enum import IntEnum

VERSION = 1
SOCKET, SHARED_MEMORY = 3, 4  # the descriptors that an environment process is started with
HEADER = struct.Struct("<II")
STEP, RESET = 1, 2
TERMINATED, TRUNCATED = 1, 2
SPIN_SECONDS, TIME_SLICE_SECONDS, PAUSE_SECONDS = 300e-6, 1e-3, 0.1
LONG_WAIT, CROWDED = 8, 16  # a long wait counts as so many signs of a crowded core


class Kind(IntEnum):
    SETUP = 1
    HELLO = 2
    COMMANDS = 3
    RESULTS = 4
    FAILURE = 5
    PICTURE = 6
    REPORT = 7
    REFUSAL = 8
    GOALS = 9


class ConnectionClosed(BaseException):
    """Troupe has no more use for this process."""


class Connection:
    """It owns the two descriptors."""

    def __init__(self, link: int, memory: int) -> None:
        self._socket = socket.socket(fileno=link)
        self._socket.setblocking(True)  # whatever socket.setdefaulttimeout has said
        self._memory = memory
        self._arrivals = select.poll()
        self._arrivals.register(self._socket, select.POLLIN)
        self._signs, self._crowded_until = 0, 0.0

    def receive(self, kind: Kind) -> bytearray:
        header = bytearray(HEADER.size)
        self.fill(header)
        size, actual = HEADER.unpack(header)
        if actual != kind:
            raise ValueError(f"Troupe sent a message of kind {actual} where {kind.name} was due")
        body = bytearray(size)
        self.fill(body)
        return body

    def _spin(self) -> None:
        """Sleeping takes longer than many a step does, unless other programs want the core."""
        begin = now = time.monotonic()
        if begin < self._crowded_until:
            return
        while now < begin + SPIN_SECONDS and not self._arrivals.poll(0):
            os.sched_yield()
            now = time.monotonic()
        if now > begin + TIME_SLICE_SECONDS:
            self._signs = min(self._signs + LONG_WAIT, CROWDED)
            if self._signs == CROWDED:
                self._crowded_until = now + PAUSE_SECONDS
        elif self._signs:
            self._signs -= 1

    def fill(self, buffer: bytearray) -> None:
        self._spin()
        try:
            filled = received = self._socket.recv_into(buffer)
            while received and filled < len(buffer):
                received = self._socket.recv_into(memoryview(buffer)[filled:])
                filled += received
        except ConnectionError:
            raise ConnectionClosed from None
        if not received:
            raise ConnectionClosed

    def send(self, kind: Kind, body: bytes) -> None:
        self.send_whole(HEADER.pack(len(body), kind) + body)

    def send_whole(self, message: bytes | memoryview) -> None:
        try:
            self._socket.sendall(message)
        except ConnectionError:
            raise ConnectionClosed from None

    def report_failure(self, env: int, text: str, lasting: bool) -> None:
        with contextlib.suppress(ConnectionClosed):
            body = text.encode(errors="replace")[:65536]
            self.send(Kind.REFUSAL if lasting else Kind.FAILURE, struct.pack("<i", env) + body)

    def map_shared_memory(self, size: int) -> memoryview:
        return memoryview(mmap.mmap(self._memory, size))

    def close_socket(self) -> None:
        self._socket.close()

    def close(self) -> None:
        self._socket.close()
        os.close(self._memory)
