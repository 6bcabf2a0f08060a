"""What a step and an environment cost when one size of a run grows tenfold."""

import statistics
import sys
from pathlib import Path

from measuring import ROOT, train, write_section

PAIRS, LIMIT = 3, 1.3
USUAL = {"actors.count": 4, "actors.envs_each": 128, "stop.steps": 700_000}


def costs(experiment: str, sizes: dict[str, int]) -> tuple[float, float]:
    """Seconds for each step, and peak memory for each environment beyond that of the least run."""
    config = ROOT / f"experiments/{experiment}.json"
    settings = (f"{key}={value}" for key, value in sizes.items())
    finished, summary = train(config, *settings, "stop.mean_return=null")
    least = train(config, "actors.count=1", "actors.envs_each=1", "stop.steps=1000")[0].megabytes
    envs = sizes["actors.count"] * sizes["actors.envs_each"]
    return summary["seconds"] / summary["steps"], (finished.megabytes - least) / envs


def main() -> None:
    table = "| experiment | ten times the | time for a step | memory for an environment |\n"
    table += "| --- | --- | ---: | ---: |\n"
    for experiment in ("cartpole_a3c", "pendulum_ppo"):
        for key, size in USUAL.items():
            ratios = []
            for _ in range(PAIRS):
                before, after = (
                    costs(experiment, USUAL),
                    costs(experiment, USUAL | {key: 10 * size}),
                )
                ratios.append([a / b for a, b in zip(after, before, strict=True)])
            time, memory = map(statistics.median, zip(*ratios, strict=True))
            cells = (f"{x:.2f}x" for x in (time, memory))
            table += f"| `{experiment}` | `{key}` | {' | '.join(cells)} |\n"
    print(table, end="")
    if sys.argv[1:]:
        write_section(Path(sys.argv[1]), "scaling", table)


if __name__ == "__main__":
    main()
