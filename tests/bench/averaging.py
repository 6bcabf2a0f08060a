"""The averaged weights against the last ones, of the same runs."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import BIN, ROOT, run, write_section

SEEDS = range(1, 11)
REPEATABLE = "actors.sync=lockstep"
CONSTANT = "optimizer.learning_rate=1e-3"
CYCLIC = (
    'optimizer.learning_rate={"schedule":"cyclic","to":1e-4,"start_step":499200,"period":12800}'
)
# Each averages the second half of its run.
ROWS = [
    ("acrobot_a3c_swa", "cyclic", []),
    ("acrobot_a3c", "constant", ["swa.start_step=250000", CONSTANT]),
    ("pendulum_a3c", "cyclic", ["swa.start_step=499200", "swa.every_updates=100", CYCLIC]),
    ("pendulum_a3c", "constant", ["swa.start_step=499200", "swa.every_updates=100", CONSTANT]),
    ("cartpole_dqn", "constant", ["swa.start_step=50000", CONSTANT]),
    ("pendulum_ppo", "falling to 0", ["swa.start_step=150000"]),
]


def scores(experiment: str, settings: list[str], seed: int) -> tuple[float, ...]:
    with tempfile.TemporaryDirectory() as folder:
        changes = [
            word for each in (f"seed={seed}", REPEATABLE, *settings) for word in ("--set", each)
        ]
        run(
            BIN / "troupe",
            "train",
            ROOT / f"experiments/{experiment}.json",
            "--out",
            folder,
            *changes,
        )
        answers = (
            run(BIN / "troupe", "eval", folder, "--json", "--weights", x) for x in ("last", "swa")
        )
        return tuple(json.loads(answer.output)["mean_return"] for answer in answers)


def main() -> None:
    table = "| experiment | rate | last | worst seed | averaged | worst seed | better | worse |\n"
    table += "| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |\n"
    for experiment, rate, settings in ROWS:
        pairs = [scores(experiment, settings, seed) for seed in SEEDS]
        cells = [f"`{experiment}`", rate]
        for column in zip(*pairs, strict=True):
            cells += [
                f"{statistics.mean(column):.1f} ± {statistics.stdev(column):.1f}",
                f"{min(column):.1f}",
            ]
        cells.append(f"{sum(b > a for a, b in pairs)} | {sum(b < a for a, b in pairs)}")
        table += f"| {' | '.join(cells)} |\n"
    print(table, end="")
    if sys.argv[1:]:
        write_section(Path(sys.argv[1]), "averaging", table)


if __name__ == "__main__":
    main()
