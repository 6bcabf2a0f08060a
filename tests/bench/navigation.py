"""Success and path length, for trained and unseen targets."""

import statistics
import sys
from functools import partial
from pathlib import Path
from typing import Any

from comparing import for_each_seed, score, spread, table, trained
from measuring import write_section

TRAINED_MARK, UNSEEN_MARK = 0.95, 0.8
UNSEEN = ["--set", "env.options.goals=unseen"]
ROWS = {
    "trained": [],
    "unseen": UNSEEN,
    "unseen, `--sample`": [*UNSEEN, "--sample"],
    "unseen, 1 step from a trained one, `--sample`": [
        *UNSEEN,
        "--sample",
        "--set",
        "env.options.unseen_within=1",
    ],
}
COLUMNS = {
    "success": ("env/success", ".1%"),
    "within 2x": ("env/within_2x", ".1%"),
    "path length": ("mean_length", ".1f"),
    "shortest": ("env/shortest_path", ".1f"),
}
SHORTER = "stop.steps=12e6", "optimizer.learning_rate.from=3e-3"
# The colours, the targets in a room and the millions of steps. The first is as it is shipped.
VARIANTS = [
    ("graded", 150, 24),
    ("graded", 150, 12),
    ("graded", 50, 12),
    ("graded", 5, 12),
    ("random", 150, 12),
]


def scores_of(runs: list[Path], *flags: str) -> list[dict[str, Any]]:
    return [score(run, "--episodes", "1000", *flags) for run in runs]


def median(scores: list[dict[str, Any]], key: str) -> float:
    return statistics.median(each[key] for each in scores)


def general_runs(*settings: str) -> list[Path]:
    return for_each_seed(lambda seed: trained("navigation_general", seed, *settings))


def general() -> tuple[str, bool]:
    """The table of `navigation_general` in other rooms, and whether it meets its mark."""
    rows, successes = [], []
    for colours, targets, millions in VARIANTS:
        settings = f"env.options.colors={colours}", f"env.options.targets_each={targets}"
        runs = general_runs(*settings, *(SHORTER if millions == 12 else ()))
        known, unseen = scores_of(runs), scores_of(runs, *UNSEEN)
        cells = [
            spread((each[key] for each in scores), ".0%")
            for scores, key in [
                (known, "env/success"),
                (unseen, "env/success"),
                (unseen, "env/within_2x"),
            ]
        ]
        rows.append([f"{colours}, {targets}", f"{millions}M", *cells])
        successes.append(median(unseen, "env/success"))
    header = ["colours, and targets in a room", "steps", "trained", "unseen", "unseen, within 2x"]
    return table(header, rows), successes[0] >= UNSEEN_MARK


def few_targets() -> tuple[str, bool]:
    """The table of `navigation_a3c`, and whether it meets its mark."""
    runs = for_each_seed(partial(trained, "navigation_a3c"))
    untrained = for_each_seed(lambda seed: trained("navigation_a3c", seed, "stop.steps=1"))
    cases = {name: (runs, flags) for name, flags in ROWS.items()}
    cases["a new network, `--sample`"] = untrained, ["--sample"]
    scores = {name: scores_of(folders, *flags) for name, (folders, flags) in cases.items()}
    rows = [
        [name, *(spread((x[key] for x in seeds), form) for key, form in COLUMNS.values())]
        for name, seeds in scores.items()
    ]
    return table(["targets", *COLUMNS], rows), median(
        scores["trained"], "env/within_2x"
    ) >= TRAINED_MARK


def main() -> int:
    sections = {"general": general(), "navigation": few_targets()}
    for page in sys.argv[1:]:
        for name, (text, _) in sections.items():
            write_section(Path(page), name, text)
    return int(not all(met for _, met in sections.values()))


if __name__ == "__main__":
    sys.exit(main())
