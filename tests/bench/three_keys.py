"""Trains configs of only the three required keys with seeds 1 to 5, and scores them.

Each run has one core to itself. Finished runs are remembered under build/, for as long as the
library stays the same, so an interrupted table goes on where it was.
"""

import json
import os
import queue
import re
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from comparing import SEEDS, remembered, table_arguments
from measuring import read_section, run, write_section


@dataclass
class Row:
    env: str
    agent: str
    mark: float | None
    zoo: str  # RL Baselines3 Zoo's benchmark, with settings tuned for the task
    steps: int = 1_000_000
    seeds: range = SEEDS
    episodes: int = 100

    @property
    def name(self) -> str:
        return f"{self.env.removeprefix('gymnasium:')} | {self.agent}"


ONE_SEED = range(1, 2)
TABLES = {
    "tuning": [
        Row("MountainCar-v0", "ppo", -120, "-110"),
        Row("Acrobot-v1", "ppo", -85, "-74"),
        Row("MountainCarContinuous-v0", "ppo", None, "88 at 20k"),
        Row("gymnasium:LunarLander-v3", "ppo", 220, "242"),
        Row("gymnasium:HalfCheetah-v5", "ppo", 4500, "5,819"),
        Row("gymnasium:Hopper-v5", "ppo", 2800, "2,410"),
        Row("gymnasium:Walker2d-v5", "ppo", 3000, "3,479"),
        Row("gymnasium:BipedalWalker-v3", "ppo", 250, "288 at 5M"),
        Row("CartPole-v1", "dqn", 475, "500 at 50k", 100_000),
        Row("gymnasium:LunarLander-v3", "dqn", 150, "154 at 100k", 300_000),
        Row("Pendulum-v1", "sac", -170, "-157 at 20k", 15_000),
    ],
    "held-out": [
        Row("gymnasium:LunarLanderContinuous-v3", "ppo", None, "271", seeds=ONE_SEED),
        Row("gymnasium:Swimmer-v5", "ppo", None, "282", seeds=ONE_SEED),
        Row("gymnasium:Ant-v5", "ppo", None, "1,327", seeds=ONE_SEED),
        Row("gymnasium:ALE/Pong-v5", "ppo", None, "21 at 10M", seeds=ONE_SEED, episodes=16),
    ],
}
HEADER = """\
| task | agent | steps | result | each seed | the Zoo, tuned |
| --- | --- | ---: | ---: | ---: | ---: |
"""


def score_of(troupe: Path, row: Row, seed: int, cores: queue.Queue[int]) -> float:
    env: dict[str, Any] = {"id": row.env} | ({"atari": True} if "ALE/" in row.env else {})
    config = {"env": env, "agent": {"type": row.agent}, "stop": {"steps": row.steps}}

    def measure() -> dict[str, Any]:
        core = cores.get()
        command = "taskset", "-c", str(core), str(troupe)
        try:
            with tempfile.TemporaryDirectory() as folder:
                file, out = Path(folder, "config.json"), Path(folder, "run")
                file.write_text(json.dumps(config))
                run(*command, "train", file, "--out", out, "--seed", str(seed))
                flags = "--json", "--seed", f"{seed}000", "--episodes", str(row.episodes)
                return json.loads(run(*command, "eval", out, *flags).output)
        finally:
            cores.put(core)

    return float(remembered(troupe, f"{config} {seed}", measure)["mean_return"])


def line_of(row: Row, scores: list[float]) -> str:
    median = statistics.median(scores)
    each = "; ".join(f"{round(score):,}" for score in sorted(scores))
    return f"| {row.name} | {row.steps:,} | **{round(median):,}** | {each} | {row.zoo} |\n"


def write_line(page: Path, table: str, row: Row, line: str) -> None:
    """The other rows stay as they are."""
    before = read_section(page, table).splitlines(True)
    lines = {" | ".join(each[2:].split(" | ")[:2]): each for each in before} | {row.name: line}
    write_section(page, table, HEADER + "".join(lines.get(each.name, "") for each in TABLES[table]))


def main() -> int:
    arguments = table_arguments(__doc__)
    troupe = arguments.troupe
    cores: queue.Queue[int] = queue.Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)

    missed = 0
    with ThreadPoolExecutor(cores.qsize()) as pool:
        jobs = [
            (table, row, [pool.submit(score_of, troupe, row, seed, cores) for seed in row.seeds])
            for table, rows in TABLES.items()
            for row in rows
            if re.search(arguments.only, row.name)
        ]
        for table, row, runs in jobs:
            scores = [each.result() for each in runs]
            line = line_of(row, scores)
            print(line, end="", flush=True)
            if row.mark is not None and statistics.median(scores) < row.mark:
                print(f"{row.name} is below {row.mark:g}", file=sys.stderr)
                missed += 1
            if arguments.write:
                write_line(arguments.write, table, row, line)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
