"""Gives environment processes what only the caller has, or plays their environments for them.

Each one connects as it starts, and sends its setup and its link to Troupe. It gets a pickle of the
environment's maker in return. The pickle is never stored.
"""

import contextlib
import json
import os
import selectors
import socket
import struct
import sys
from typing import Any

from ._makers import Makers, maker_for, pickle_for
from ._native import PREFIX


class Host:
    """Its sockets go into `selector`, each with the function to call once it can be read."""

    def __init__(self, selector: selectors.BaseSelector, makers: Makers, in_process: bool) -> None:
        self._selector, self._makers, self._in_process = selector, makers, in_process
        self._pickles: dict[str, bytes] = {}
        self._batches: dict[Any, contextlib.ExitStack] = {}
        self._changes = contextlib.ExitStack()
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind("")  # Linux gives it a free name, which leaves no file behind
        self._listener.listen(socket.SOMAXCONN)
        self.address = self._listener.getsockname()[1:].decode()
        selector.register(self._listener, selectors.EVENT_READ, self._accept)
        if in_process:  # an environment changes these as it would in a process of its own
            self._changes.callback(os.chdir, os.getcwd())
            self._changes.callback(sys.path.__setitem__, slice(None), list(sys.path))
            sys.path.append(str(PREFIX / "share/troupe/python"))

    def close(self) -> None:
        if self._listener.fileno() < 0:
            return
        self._selector.unregister(self._listener)
        self._listener.close()
        with self._changes:
            for link in list(self._batches):
                self._batches.pop(link).close()

    def _accept(self) -> None:
        with contextlib.ExitStack() as owned:
            process = owned.enter_context(self._listener.accept()[0])
            credentials = process.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            if struct.unpack("iII", credentials)[1] != os.geteuid():
                return
            _, files, _, _ = socket.recv_fds(process, 1, 2)
            for file in files:
                owned.callback(os.close, file)
                os.set_inheritable(file, False)
            with process.makefile("rb") as lines:
                line = lines.readline()
            if not line.endswith(b"\n"):  # it has been ended meanwhile
                return
            setup = json.loads(line)
            if self._in_process:
                return self._play(setup, files, owned.pop_all())
            name = setup["id"]
            if name not in self._pickles:  # once, so that every process gets the same environment
                self._pickles[name] = pickle_for(name, self._makers)
            with contextlib.suppress(ConnectionError):
                process.sendall(self._pickles[name])

    def _play(self, setup: dict[str, Any], files: list[int], owned: contextlib.ExitStack) -> None:
        link = files[0]
        self._batches[link] = owned
        from troupe_gymnasium.batch import Batch
        from troupe_gymnasium.failures import Refusal, report
        from troupe_gymnasium.protocol import Connection, ConnectionClosed

        connection = owned.enter_context(contextlib.closing(Connection(*map(os.dup, files))))
        batch = Batch(setup | {"may_pause": True}, connection)
        owned.callback(batch.close)

        def guarded(work: Any) -> None:
            """Any other exception is the environment's own, and reaches the caller as it is."""
            try:
                return work()
            except Refusal as error:
                report(connection, batch.at_work, error)
            except ConnectionClosed:
                pass
            self._batches.pop(link).close()

        self._selector.register(link, selectors.EVENT_READ, lambda: guarded(batch.answer))
        owned.callback(self._selector.unregister, link)
        guarded(lambda: batch.start(maker_for(setup["id"], self._makers)))
