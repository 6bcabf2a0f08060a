"""The steps that the paddle game takes after the bricks: PathNet, fine-tuning, and from scratch."""

import json
import math
import sys
from pathlib import Path

from comparing import for_each_seed, score, spread, table, trained
from measuring import write_section

FIRST_STEPS, MOST_STEPS = 1_000_000, 2_000_000
ONE_PATH = "agent.modules=2", "agent.mutation_rate=0", "next_tasks=null"
PADDLE = *ONE_PATH, "env.id=PaddleDuelSmall-v0", f"stop.steps={MOST_STEPS}"


def steps_taken(folder: Path, before: int = 0) -> float:
    summary = json.loads((folder / "summary.json").read_text())
    return (
        (summary["steps"] - before) / 1e6 if summary["stop_reason"] == "mean_return" else math.inf
    )


def measure(seed: int) -> list[tuple[float, float | None, float | None]]:
    """For each method: millions of steps, and the score at bricks before and after."""
    only_bricks = f'stop={{"steps": {FIRST_STEPS}}}'
    bricks = trained("games_pathnet", seed, *ONE_PATH, only_bricks)
    tuned = trained("games_pathnet", seed, *PADDLE, start=bricks)
    scratch = trained("games_pathnet", seed, *PADDLE)
    evolved = trained(
        "games_pathnet", seed, f"evaluation.every_steps={FIRST_STEPS}", "evaluation.episodes=100"
    )
    at_the_change = evolved / "at-the-change"
    (at_the_change / "checkpoints").mkdir(parents=True, exist_ok=True)
    for name, source in [
        ("config.json", "config.json"),
        ("checkpoints/last.safetensors", "checkpoints/best-1.safetensors"),
    ]:
        (at_the_change / name).write_bytes((evolved / source).read_bytes())
    return [
        (
            steps_taken(evolved, FIRST_STEPS),
            score(at_the_change)["mean_return"],
            score(evolved, "--task", "0")["mean_return"],
        ),
        (
            steps_taken(tuned),
            score(bricks)["mean_return"],
            score(tuned, "--env", "BrickBreakerSmall-v0")["mean_return"],
        ),
        (steps_taken(scratch), None, None),
    ]


def main() -> int:
    by_method = list(zip(*for_each_seed(measure), strict=True))
    rows = []
    for name, seeds in zip(("PathNet", "fine-tuning", "from scratch"), by_method, strict=True):
        steps, *scores = zip(*seeds, strict=True)
        cells = ["" if None in column else spread(column, ".1f") for column in scores]
        rows.append([name, spread(steps, ".2f").replace("inf", "over 2"), *cells])
    text = table(["method", "million steps", "bricks before", "bricks after"], rows)
    if sys.argv[1:]:
        write_section(Path(sys.argv[1]), "transfer", text)
    return int(any(before != after for _, before, after in by_method[0]))


if __name__ == "__main__":
    sys.exit(main())
