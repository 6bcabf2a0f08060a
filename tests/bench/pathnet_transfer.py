"""The steps that a second game takes after a first: PathNet, fine-tuning, and from scratch."""

import json
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from comparing import for_each_seed, score, spread, table, trained
from measuring import write_section

FIRST_STEPS, MOST_STEPS = 1_000_000, 2_000_000
ONE_PATH = "agent.modules=2", "agent.mutation_rate=0"
MANY_PATHS = "actors.count=64", "actors.envs_each=1", "agent.rollout_steps=20"
BRICKS = '{"id": "BrickBreakerSmall-v0", "frame_stack": 2}'
PADDLE = '{"id": "PaddleDuelSmall-v0", "frame_stack": 2}'
FAST_PADDLE = '{"id": "PaddleDuelSmall-v0", "frame_stack": 2, "action_repeat": 2}'
PAIRS = {"unrelated": (BRICKS, PADDLE), "related": (PADDLE, FAST_PADDLE)}


@dataclass
class Transfer:
    million_steps: float  # on the second game
    before: float = math.nan  # the score at the first game, if it was played
    after: float = math.nan


def million_steps(folder: Path, before: int = 0) -> float:
    summary = json.loads((folder / "summary.json").read_text())
    reached = summary["stop_reason"] == "mean_return"
    return (summary["steps"] - before) / 1e6 if reached else math.inf


def only(env: str, seed: int, *settings: str, start: Path | None = None) -> Path:
    alone = f"env={env}", "next_tasks=null", f"stop.steps={MOST_STEPS}"
    return trained("games_pathnet", seed, *alone, *settings, start=start)


def second_alone(settings: tuple[str, ...], games: tuple[str, str], seed: int) -> Transfer:
    return Transfer(million_steps(only(games[1], seed, *settings)))


def fine_tuned(games: tuple[str, str], seed: int) -> Transfer:
    first = only(games[0], seed, *ONE_PATH, f'stop={{"steps": {FIRST_STEPS}}}')
    second = only(games[1], seed, *ONE_PATH, start=first)
    after = score(second, "--set", f"env={games[0]}")
    return Transfer(million_steps(second), score(first)["mean_return"], after["mean_return"])


def evolved(settings: tuple[str, ...], games: tuple[str, str], seed: int) -> Transfer:
    tasks = f"env={games[0]}", f'next_tasks=[{{"start_step": {FIRST_STEPS}, "env": {games[1]}}}]'
    kept = f"evaluation.every_steps={FIRST_STEPS}", "evaluation.episodes=100"
    folder = trained("games_pathnet", seed, *tasks, *kept, *settings)
    at_the_change = str(folder / "checkpoints/best-1.safetensors")
    return Transfer(
        million_steps(folder, FIRST_STEPS),
        score(folder, "--task", "0", "--weights", at_the_change)["mean_return"],
        score(folder, "--task", "0")["mean_return"],
    )


METHODS: dict[str, Callable[[tuple[str, str], int], Transfer]] = {
    "one path, from scratch": partial(second_alone, ONE_PATH),
    "one path, fine-tuned": fine_tuned,
    "PathNet": partial(evolved, ()),
    "PathNet, without the first game": partial(second_alone, ()),
    "PathNet, with the default mutation rate": partial(evolved, ("agent.mutation_rate=null",)),
    "PathNet, with 64 paths": partial(evolved, MANY_PATHS),
    "one path from scratch, with 64 actors": partial(second_alone, (*ONE_PATH, *MANY_PATHS)),
}


def row(name: str, seeds: list[Transfer]) -> list[str]:
    steps = spread((each.million_steps for each in seeds), ".2f").replace("inf", "over 2")
    if math.isnan(seeds[0].before):
        return [name, steps, "", ""]
    before, after = [each.before for each in seeds], [each.after for each in seeds]
    return [name, steps, spread(before, ".1f"), spread(after, ".1f")]


def main() -> int:
    forgot = False
    for pair, games in PAIRS.items():
        results = {name: for_each_seed(partial(run, games)) for name, run in METHODS.items()}
        header = ["method", "million steps", "first game, before", "first game, after"]
        text = table(header, [row(*each) for each in results.items()])
        if sys.argv[1:]:
            write_section(Path(sys.argv[1]), pair, text)
        forgot |= any(each.before != each.after for each in results["PathNet"])
    return int(forgot)


if __name__ == "__main__":
    sys.exit(main())
