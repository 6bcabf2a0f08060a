"""A process that holds Gymnasium environments. Troupe starts it; see docs/protocol.md."""

import contextlib
import faulthandler
import json
import os
import pickle
import signal
import socket
import struct
import sys
import threading
import warnings
from typing import Any

from troupe_gymnasium.failures import report
from troupe_gymnasium.protocol import SHARED_MEMORY, SOCKET, Connection, ConnectionClosed, Kind


def maker_from_host(setup: dict[str, Any]) -> Any:
    """Under the Python package, asks the calling program for what it knows by the config's id. That
    may play the environments itself, and then answers only by hanging up."""
    address = os.environ.pop("TROUPE_HOST", None)
    if address is None:
        return None
    with socket.socket(socket.AF_UNIX) as host, host.makefile("rb") as answers:
        try:
            host.connect("\0" + address)
            credentials = host.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            if struct.unpack("iII", credentials)[1] != os.geteuid():  # the caller has hung up
                raise ConnectionRefusedError
            socket.send_fds(host, [b"."], [SOCKET, SHARED_MEMORY])
            host.sendall(json.dumps(setup).encode() + b"\n")
            answer = answers.read()
        except ConnectionError:
            answer = b""
    if not answer:
        raise ConnectionClosed
    path, pickled, registered = pickle.loads(answer)
    sys.path[1:1] = path
    maker = pickled and pickle.loads(pickled)
    import gymnasium

    warnings.filterwarnings("ignore", ".*Overriding environment")  # as a later import may do
    for key, spec in registered.items():
        with contextlib.suppress(Exception):  # one that cannot be read is seldom the one wanted
            gymnasium.registry[key] = pickle.loads(spec)
    return maker


def main() -> int:
    faulthandler.enable()
    # Troupe sends this to an environment process that hangs, which then shows where and dies.
    faulthandler.register(signal.SIGUSR1, chain=True)
    connection = Connection(SOCKET, SHARED_MEMORY)
    # A child that kept the socket open would hide this process's death.
    os.set_inheritable(SOCKET, False)
    os.register_at_fork(after_in_child=connection.close_socket)
    batch = None
    try:
        setup = json.loads(connection.receive(Kind.SETUP))
        if "dataset" in setup:
            from troupe_gymnasium.datasets import send_dataset

            send_dataset(setup, connection)
            return 0
        maker = maker_from_host(setup)
        # Only here, so that a missing Gymnasium is reported like any other failure.
        from troupe_gymnasium.batch import Batch

        batch = Batch(setup, connection)
        batch.start(maker)
        while True:
            batch.answer()
    except ConnectionClosed:
        return 0
    except BaseException as error:  # research code calls sys.exit, too
        report(connection, batch.at_work if batch else -1, error)
    finally:
        if batch:
            batch.close()
    return 1


if __name__ == "__main__":
    status = main()
    if any(not t.daemon for t in threading.enumerate() if t is not threading.main_thread()):
        os._exit(status)  # or else Python would wait for what an environment left running
    sys.exit(status)
