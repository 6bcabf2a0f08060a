"""The bridge to Gymnasium against a bare Python loop over the same environments, in turn.

The loop steps its environments with actions that were drawn beforehand, and keeps nothing. The
bridge is timed twice: one worker with random actions, as `troupe check` reports it, and a whole
A3C run with the default two workers, which includes acting and learning.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import ale_py
import gymnasium
from measuring import BIN, write_section

TURNS = 5
SECONDS = 0.5
CASES = [
    ("CartPole-v1", 8),
    ("LunarLander-v3", 8),
    ("HalfCheetah-v5", 8),
    ("ALE/Pong-v5", 8),
]


def make(name: str) -> gymnasium.Env[Any, Any]:
    if not name.startswith("ALE/"):
        return gymnasium.make(name, disable_env_checker=True)
    env = gymnasium.make(name, disable_env_checker=True, frameskip=1)
    return gymnasium.wrappers.AtariPreprocessing(env)


def bare_loop(name: str, count: int) -> float:
    envs = [make(name) for _ in range(count)]
    for seed, env in enumerate(envs):
        env.reset(seed=seed)
    rows = [[env.action_space.sample() for env in envs] for _ in range(997)]
    rounds, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < SECONDS:
        for env, action in zip(envs, rows[rounds % len(rows)], strict=True):
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        rounds += 1
    return rounds * count / elapsed


def troupe(folder: str, *arguments: str) -> str:
    variables = os.environ | {"TROUPE_PYTHON": sys.executable}
    command = [str(BIN / "troupe"), *arguments]
    return subprocess.check_output(
        command, cwd=folder, env=variables, stderr=subprocess.DEVNULL, text=True
    )


def bridge(name: str, count: int) -> tuple[float, float]:
    config = {
        "env": {"id": f"gymnasium:{name}", "atari": name.startswith("ALE/")},
        "agent": {"type": "a3c"},
        "actors": {"envs_each": count},
        "optimizer": {"learning_rate": 1e-12},  # so that play stays random, as the loop's is
        "metrics": {"every_steps": 500},
        "stop": {"seconds": 6 if name.startswith("ALE/") else 3},
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(config))
        troupe(folder, "train", "config.json", "--out", "run")
        alone = re.findall(r"([\d,]+) steps/s", troupe(folder, "check", "config.json"))[0]
        log = Path(folder, "run/metrics.jsonl").read_text().splitlines()
    first, last = json.loads(log[len(log) // 4]), json.loads(log[-1])  # once both processes are up
    training = (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])
    return float(alone.replace(",", "")), training


def main() -> None:
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    table = "| environment | environments in each process | bare loop, steps/s | training |"
    table += " one process alone |\n"
    table += "| --- | ---: | ---: | ---: | ---: |\n"
    for name, count in CASES:
        turns = []
        for _ in range(TURNS):
            before = bare_loop(name, count)
            alone, training = bridge(name, count)
            bare = (before + bare_loop(name, count)) / 2
            turns.append([bare, alone / bare, training / bare])
        bare, alone, training = map(statistics.median, zip(*turns, strict=True))
        table += f"| `{name}` | {count} | {bare:,.0f} | **{training:.0%}** | {alone:.0%} |\n"
    print(table, end="")
    if sys.argv[1:]:
        write_section(Path(sys.argv[1]), "bridge", table)


if __name__ == "__main__":
    main()
