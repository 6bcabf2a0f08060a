"""The installed Python package against the command, and its policy against Stable-Baselines3's."""

import json
import os
import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import troupe
from measuring import run, write_section
from stable_baselines3 import PPO

TURNS = 9
COMMAND = Path(troupe.__file__).parent / "native/bin/troupe"
SCRIPT = "import sys, troupe; troupe.train(sys.argv[1], on_metrics=lambda line: None)"


def row(name: str, ours: Callable[[], float], theirs: Callable[[], float], unit: str) -> str:
    """Each function gives a time. Which goes first alternates."""
    pairs = [(ours(), theirs()) if turn % 2 else (theirs(), ours())[::-1] for turn in range(TURNS)]
    ratios = [b / a for a, b in pairs]
    times = " | ".join(f"{statistics.median(side):.3g} {unit}" for side in zip(*pairs, strict=True))
    spread = f"{min(ratios):.3g} to {max(ratios):.3g}"
    return f"| {name} | {times} | **{statistics.median(ratios):.3g}** | {spread} |\n"


def training_row(folder: Path, env: str, steps: int) -> str:
    file = folder / "config.json"
    config = {"env": {"id": env}, "agent": {"type": "ppo"}, "stop": {"steps": steps}}
    file.write_text(json.dumps(config | {"device": "cpu"}))
    one_core = "taskset", "-c", str(min(os.sched_getaffinity(0)))
    return row(
        f"{steps:,} steps of `{env}`, against the command",
        lambda: run(*one_core, sys.executable, "-c", SCRIPT, file).seconds,
        lambda: run(*one_core, COMMAND, "train", file).seconds,
        "s",
    )


def microseconds(call: Callable[[], object]) -> float:
    return 1e6 * timeit.timeit(call, number=500) / 500


def main() -> None:
    os.environ["TROUPE_PYTHON"] = sys.executable
    table = "| work | the package | the other | times as fast | range |\n"
    table += "| --- | ---: | ---: | ---: | ---: |\n"
    with tempfile.TemporaryDirectory() as folder:
        table += training_row(Path(folder), "CartPole-v1", 1_000_000)
        table += training_row(Path(folder), "gymnasium:CartPole-v1", 100_000)
        config = {"env": {"id": "CartPole-v1"}, "agent": {"type": "ppo"}, "stop": {"steps": 5000}}
        policy = troupe.train(config, out=Path(folder, "run")).policy()
    model = PPO("MlpPolicy", "CartPole-v1", device="cpu")
    for rows in 1, 1024:
        x = np.random.default_rng(1).normal(size=(rows, 4)).astype(np.float32)
        ours, theirs = partial(policy.act, x), partial(model.predict, x, deterministic=True)
        name = f"acting on a batch of {rows:,}, against Stable-Baselines3"
        table += row(name, partial(microseconds, ours), partial(microseconds, theirs), "µs")
    print(table, end="")
    if len(sys.argv) > 1:
        write_section(Path(sys.argv[1]), "python", table)


if __name__ == "__main__":
    main()
