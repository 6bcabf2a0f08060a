"""How a run scales with workers, what strangers cost it, and what a step costs its learner."""

import contextlib
import math
import os
import signal
import socket
import statistics
import struct
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measuring import ROOT, write_section

sys.path.append(str(ROOT / "tests/python"))
from cluster import FRAGILE, Cluster  # noqa: E402

TURNS, SECONDS = 3, 6


@contextlib.contextmanager
def running(config: dict[str, Any], workers: int, *settings: str) -> Iterator[tuple[Any, Any]]:
    """Over TLS on loopback, with one actor for each worker."""
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        learner = cluster.learner(config, 'stop={"steps": 1e12}', "device=cpu", *settings)
        for _ in range(workers):
            cluster.worker()
        learner.says("joined with", workers)
        cluster.goes_on()
        time.sleep(1)
        yield cluster, learner


def shipped(name: str) -> dict[str, Any]:
    return {"extends": str(ROOT / f"experiments/{name}.json")}


def fitted_speed(cluster: Any) -> float:
    """Slow workers deliver in bursts, so the count at two moments would be off by up to a burst."""
    start = len(cluster.metrics())
    time.sleep(SECONDS)
    lines = cluster.metrics()[start:]
    seconds, steps = ([line[key] for line in lines] for key in ("seconds", "steps"))
    return statistics.linear_regression(seconds, steps).slope


def scaling_line(sync: str) -> str:
    config = {
        "plugins": [str(FRAGILE)],
        "env": {"id": "Fragile", "options": {"seconds": 0.005}},
        "agent": {"type": "impala"},
        "metrics": {"every_steps": 1},
    }
    speeds: dict[int, list[float]] = {1: [], 16: []}
    for _ in range(TURNS):
        for workers, measured in speeds.items():
            with running(config, workers, "actors.count=0", f"actors.sync={sync}") as (cluster, _):
                measured.append(fitted_speed(cluster))
    share = statistics.median(many / one / 16 for one, many in zip(*speeds.values(), strict=True))
    one, many = map(statistics.median, speeds.values())
    return (
        f"| `{sync}`: steps/s with one worker | {one:,.0f} |\n"
        f"| `{sync}`: steps/s with 16 workers | {many:,.0f} |\n"
        f"| `{sync}`: scaling efficiency | **{share:.1%}** |\n"
    )


def pester(address: tuple[str, int], stop: threading.Event) -> None:
    """Keeps a hundred connections silent, and opens a hundred a second for garbage."""
    with contextlib.ExitStack() as silent:
        for _ in range(100):
            silent.enter_context(socket.create_connection(address))
        huge = struct.pack(">BxxxI", 0x16, 2**32 - 1)
        while not stop.wait(0.02):
            for junk in (huge + os.urandom(4000), os.urandom(4000)):
                with socket.create_connection(address) as stranger:
                    stranger.sendall(junk)


def strangers_line() -> str:
    ratios = []
    with running(shipped("cartpole_ppo"), 1, "actors.count=1", "optimizer.learning_rate=0") as (
        cluster,
        _,
    ):
        for _ in range(4 * TURNS):
            undisturbed, stop = cluster.speed(3), threading.Event()
            thread = threading.Thread(target=pester, args=((cluster.host, cluster.port), stop))
            thread.start()
            time.sleep(1)
            ratios.append(cluster.speed(3) / undisturbed)
            stop.set()
            thread.join()
            time.sleep(1)
    return f"| throughput kept under unwanted connections | **{statistics.median(ratios):.1%}** |\n"


def processor_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def capacity_line(name: str) -> str:
    with running(shipped(name), 4, "actors.count=0", "threads=1") as (cluster, learner):
        time.sleep(2 * SECONDS)
        seconds = processor_seconds(learner.process.pid)
        learner.signal(signal.SIGINT)
        learner.ends(130)
        summary = cluster.read("summary")
    inward, outward = (
        sum(each[key] for each in summary["workers"]) / summary["steps"]
        for key in ("bytes_from", "bytes_to")
    )
    cost = seconds / summary["steps"]
    by_core, by_link = (
        math.floor(rate / 1000) for rate in (1 / cost, 1e10 / 8 / max(inward, outward))
    )
    measured = f"{inward:,.0f} | {outward:,.0f} | {cost * 1e6:.1f}"
    return f"| `{name}` | {measured} | {by_core:,} | {by_link:,} |\n"


def main() -> None:
    checks = "| measurement | result |\n| --- | ---: |\n"
    checks += scaling_line("async") + scaling_line("lockstep") + strangers_line()
    capacity = "| experiment | bytes in | bytes out | µs | workers a core | in 10 Gbit/s |\n"
    capacity += "| --- | ---: | ---: | ---: | ---: | ---: |\n"
    capacity += "".join(map(capacity_line, ("cartpole_impala", "acrobot_ppo", "paddle_impala")))
    print(checks + capacity, end="")
    if sys.argv[1:]:
        write_section(Path(sys.argv[1]), "checks", checks)
        write_section(Path(sys.argv[1]), "capacity", capacity)


if __name__ == "__main__":
    main()
