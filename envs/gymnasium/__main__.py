"""A process that holds Gymnasium environments. Troupe starts it; see docs/protocol.md."""

import faulthandler
import json
import os
import signal
import sys
import threading

from troupe_gymnasium.failures import Misuse, describe
from troupe_gymnasium.protocol import Connection, ConnectionClosed, Kind


def main() -> int:
    faulthandler.enable()
    # Troupe sends this to an environment process that hangs, which then shows where and dies.
    faulthandler.register(signal.SIGUSR1, chain=True)
    connection = Connection()
    batch = None
    try:
        setup = json.loads(connection.receive(Kind.SETUP))
        # Only here, so that a missing Gymnasium is reported like any other failure.
        from troupe_gymnasium.batch import Batch

        batch = Batch(setup)
        batch.serve(connection)
    except ConnectionClosed:
        return 0
    except BaseException as error:  # research code calls sys.exit, too
        connection.report_failure(
            batch.at_work if batch else -1, describe(error), isinstance(error, Misuse)
        )
    finally:
        if batch:
            batch.close()
    return 1


if __name__ == "__main__":
    status = main()
    if any(not t.daemon for t in threading.enumerate() if t is not threading.main_thread()):
        os._exit(status)  # or else Python would wait for what an environment left running
    sys.exit(status)
