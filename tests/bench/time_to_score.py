"""The time from start to exit of a run that stops when its last 100 episodes average a score.

For each seed, the tuned config and its rivals run in turn. The seeds are ones that no search for
settings has used. A peer is timed only while it trains, and gives up after a multiple of the tuned
config's time.
"""

import argparse
import json
import math
import os
import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measuring import BIN, ROOT, run, write_row
from peer_runs import note_version, python_of, run_peer

FIRST_SEED = 101


@dataclass
class Timed:
    seconds: float
    steps: int
    reached: bool  # if not, its seconds are a lower bound


Rival = Callable[[int, float], Timed]  # takes a seed, and the seconds after which to give up


@dataclass
class Task:
    name: str
    score: int
    config: str
    seeds: int = 5
    three_keys: dict[str, Any] | None = None
    release: Path | dict[str, Any] | None = None  # its config, or the path in its checkout
    peers: dict[str, tuple[str, str]] = field(default_factory=dict)  # by label, with the workload


def ppo_on(env: str, steps: int) -> dict[str, Any]:
    return {"env": {"id": f"gymnasium:{env}"}, "agent": {"type": "ppo"}, "stop": {"steps": steps}}


LANDER, CHEETAH = ppo_on("LunarLander-v3", 1_000_000), ppo_on("HalfCheetah-v5", 2_000_000)
TASKS = [
    Task(
        "LunarLander 200",
        200,
        "lunarlander_fast",
        three_keys=LANDER,
        release=Path("experiments/lunarlander_ppo.json"),
        peers={peer: (peer, "solve-lunarlander") for peer in ("Stable-Baselines3", "SBX")},
    ),
    Task(
        "HalfCheetah 4,000",
        4000,
        "halfcheetah_fast",
        three_keys=CHEETAH,
        release=ppo_on("HalfCheetah-v5", 3_000_000),
    ),
    Task(
        "HalfCheetah 8,000",
        8000,
        "halfcheetah_fast",
        peers={"SBX": ("SBX", "solve-cheetah"), "SBX with our settings": ("SBX", "tuned-cheetah")},
    ),
    Task("Pong +15", 15, "pong_fast", seeds=2, release=Path("experiments/pong_fast.json")),
    Task("Pong +15, sticky actions", 15, "pong_sticky", seeds=2),
]


def troupe_on(program: Path, config: Path | dict[str, Any], *settings: str) -> Rival:
    def measure(seed: int, _limit: float) -> Timed:
        with tempfile.TemporaryDirectory() as folder:
            path, out = Path(folder, "config.json"), Path(folder, "run")
            path.write_text(config.read_text() if isinstance(config, Path) else json.dumps(config))
            changes = [f"--set={each}" for each in (f"seed={seed}", "device=cpu", *settings)]
            seconds = run(program, "train", path, "--out", out, *changes).seconds
            summary = json.loads((out / "summary.json").read_text())
        return Timed(seconds, summary["steps"], summary["stop_reason"] == "mean_return")

    return measure


def peer_on(python: Path, peer: str, workload: str, page: Path | None) -> Rival:
    def measure(seed: int, limit: float) -> Timed:
        flags = f"--seed={seed}", f"--seconds={limit}"
        result = run_peer(python, peer, workload, *flags).result
        note_version(page, peer, result.versions)
        return Timed(result.seconds, result.steps, result.reached)

    return measure


def rivals_of(task: Task, arguments: argparse.Namespace) -> dict[str, Rival | None]:
    """One that is not installed is None."""
    goal, checkout = f"stop.mean_return={task.score}", arguments.release
    rivals: dict[str, Rival | None] = {}
    if task.three_keys:
        rivals["three keys"] = troupe_on(arguments.troupe, task.three_keys, goal)
    if config := task.release:
        rivals["release 0.1"] = checkout and troupe_on(
            checkout / "build/bin/troupe",
            checkout / config if isinstance(config, Path) else config,
            goal,
        )
    for label, (peer, workload) in task.peers.items():
        python = python_of(peer)
        rivals[label] = peer_on(python, peer, workload, arguments.write) if python else None
    return {name: rival for name, rival in rivals.items() if re.search(arguments.rivals, name)}


def bounded_spread(values: list[float], exact: list[bool]) -> str:
    """The median and range, where a value that is not exact is a lower bound."""
    most = sorted(v if known else math.inf for v, known in zip(values, exact, strict=True))

    def figure(choose: Callable[[list[float]], float]) -> str:
        bound = choose(values)
        return f"{'' if choose(most) == bound else 'over '}{float(f'{bound:.3g}'):,g}"

    return f"{figure(statistics.median)} ({figure(min)} to {figure(max)})"


def cells_of(runs: list[Timed], tuned: list[Timed]) -> list[str]:
    if not runs:
        return ["did not run", "", "", ""]
    reached = [each.reached for each in runs]
    # A seed on which the tuned config failed counts as 0 for it.
    ratios = [a.seconds / b.seconds * b.reached for a, b in zip(runs, tuned, strict=False)]
    return [
        bounded_spread([each.seconds for each in runs], reached),
        f"{statistics.median(each.steps for each in runs):,.0f}",
        f"{sum(reached)} of {len(runs)}",
        "" if runs is tuned else bounded_spread(ratios, reached),
    ]


def main() -> None:
    def absolute(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", type=Path, help="the page whose rows to replace")
    parser.add_argument("--troupe", type=absolute, default=BIN / "troupe")
    parser.add_argument("--only", default="", help="a pattern for the tasks to run")
    parser.add_argument("--rivals", default="", help="a pattern for the rivals to run")
    parser.add_argument("--rival-seeds", type=int, default=5, help="the most seeds for a rival")
    parser.add_argument("--release", type=absolute, help="a checkout of 0.1 that has been built")
    parser.add_argument("--patience", type=float, default=12, help="the multiple for peers")
    arguments = parser.parse_args()
    os.environ["TROUPE_PYTHON"] = sys.executable

    for task in filter(lambda task: re.search(arguments.only, task.name), TASKS):
        config = ROOT / f"experiments/{task.config}.json"
        own = troupe_on(arguments.troupe, config, f"stop.mean_return={task.score}")
        rivals = rivals_of(task, arguments)
        tuned: list[Timed] = []
        results: dict[str, list[Timed]] = {f"`{task.config}`": tuned} | {
            name: [] for name in rivals
        }
        for seed in range(FIRST_SEED, FIRST_SEED + task.seeds):
            tuned.append(own(seed, math.inf))
            for name, rival in rivals.items():
                if rival and len(results[name]) < arguments.rival_seeds:
                    results[name].append(rival(seed, arguments.patience * tuned[-1].seconds))
        for name, runs in results.items():
            cells = [f"{task.name}: {name}", *cells_of(runs, tuned)]
            print(*cells, sep=" | ", flush=True)
            if arguments.write:
                write_row(arguments.write, "times", cells)


if __name__ == "__main__":
    main()
