"""Runs one workload in a peer, and prints one line of JSON. Each peer is a module here.

python -m peers PEER WORKLOAD --threads N
"""

import argparse
import contextlib
import dataclasses
import importlib
import json
import sys

from . import Request


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer")
    parser.add_argument("workload")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--processes", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=float("inf"))
    arguments = vars(parser.parse_args())
    with contextlib.redirect_stdout(sys.stderr):
        peer = importlib.import_module(f"peers.with_{arguments.pop('peer')}")
        result = peer.measure(Request(**arguments))
    print(json.dumps(dataclasses.asdict(result)))


if __name__ == "__main__":
    main()
