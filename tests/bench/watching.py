"""What a call of the inference library costs, and what being watched costs a run."""

import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import BIN, ROOT, run, write_section

sys.path.append(str(ROOT / "tests/python"))
from browser import open_browser  # noqa: E402

TROUPE = BIN / "troupe"
TURNS, SECONDS = 12, 12


def call_microseconds(folder: Path, experiment: str) -> float:
    config, policy = ROOT / f"experiments/{experiment}.json", folder / "policy"
    run(TROUPE, "train", config, "--out", folder / experiment, "--set", "stop.steps=20000")
    run(TROUPE, "export", folder / experiment, "--policy", policy)
    flags = "--benchmark_format=json", "--benchmark_repetitions=5"
    timings = json.loads(run(BIN / "policy_benchmark", policy, *flags).output)["benchmarks"]
    return next(x["real_time"] / 1000 for x in timings if x["name"] == "act_median")


def descendants(pid: int) -> list[int]:
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for task in tasks for child in task.read_text().split()]
    return [pid, *(each for child in children for each in descendants(child))]


def processor_seconds(pids: list[int], waiting: bool = False) -> float:
    """That their threads ran, or else were ready to and had no core."""
    threads = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(path.read_text().split()[waiting]) for path in threads) / 1e9


def speed(folder: Path) -> float:
    """Steps a second over one turn."""
    before = json.loads((folder / "status.json").read_text())
    time.sleep(SECONDS)
    after = json.loads((folder / "status.json").read_text())
    return float((after["steps"] - before["steps"]) / (after["seconds"] - before["seconds"]))


def signal_all(pids: list[int], number: int) -> None:
    for pid in pids:
        os.kill(pid, number)


def watching_costs(folder: Path) -> str:
    """One long run, with its watchers stopped and continued in turn, so that drift cancels."""
    config = ROOT / "tests/bench/workloads/ppo-cartpole.json"
    with contextlib.ExitStack() as stack:

        def start(*arguments: str | Path) -> subprocess.Popen[str]:
            process = subprocess.Popen(
                [TROUPE, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        run_id = start(
            "train", config, "--out", folder, "--set", "stop.steps=1e12", "--device", "cpu"
        ).pid
        time.sleep(2)
        server = start("watch", folder, "--port", "0")
        browser = stack.enter_context(open_browser())
        browser.get(server.stdout and server.stdout.readline())
        time.sleep(20)
        chromium = descendants(browser.service.process.pid)
        watchers = [server.pid, *chromium]
        stack.callback(signal_all, watchers, signal.SIGCONT)
        used = processor_seconds([server.pid]), processor_seconds(chromium)
        ratios, held_up = [], 0.0
        for _ in range(TURNS):
            first = processor_seconds([run_id], waiting=True)
            watched = speed(folder)
            signal_all(watchers, signal.SIGSTOP)
            second = processor_seconds([run_id], waiting=True)
            ratios.append(watched / speed(folder))
            held_up += (second - first) - (processor_seconds([run_id], waiting=True) - second)
            signal_all(watchers, signal.SIGCONT)
        whole = TURNS * SECONDS * len(os.sched_getaffinity(0))
        own = (processor_seconds([server.pid]) - used[0]) / whole
        theirs = (processor_seconds(chromium) - used[1]) / whole
    low, median, high = (1 - x for x in reversed(statistics.quantiles(ratios, n=4)))
    return (
        f"| throughput lost while watched, median | **{median:.1%}** |\n"
        f"| throughput lost while watched, lower quartile | {low:.1%} |\n"
        f"| throughput lost while watched, upper quartile | {high:.1%} |\n"
        f"| the run's added waiting for a core | {held_up / TURNS / SECONDS:.2%} |\n"
        f"| share of the cores that the server takes | {own:.2%} |\n"
        f"| share of the cores that Chromium takes | {theirs:.2%} |\n"
    )


def main() -> None:
    table = "| cost | measured |\n| --- | ---: |\n"
    with tempfile.TemporaryDirectory() as name:
        for experiment in ("cartpole_ppo", "pendulum_ppo"):
            cost = call_microseconds(Path(name), experiment)
            table += f"| a call of the 64-64 policy of `{experiment}` | **{cost:.2f} µs** |\n"
        table += watching_costs(Path(name, "watched"))
    print(table, end="")
    if sys.argv[1:]:
        write_section(Path(sys.argv[1]), "watching", table)


if __name__ == "__main__":
    main()
