"""Success and path length, for trained and unseen targets."""

import statistics
import sys
from functools import partial
from pathlib import Path

from comparing import for_each_seed, score, spread, table, trained
from measuring import write_section

MARK = 0.95
UNSEEN = ["--set", "env.options.goals=unseen"]
NEAR = [*UNSEEN, "--sample", "--set"]
ROWS = {
    "trained": [],
    "trained, `--sample`": ["--sample"],
    "unseen, 1 step from a trained one, `--sample`": [*NEAR, "env.options.unseen_within=1"],
    "unseen, up to 4 steps, `--sample`": [*NEAR, "env.options.unseen_within=4"],
    "unseen, `--sample`": [*UNSEEN, "--sample"],
    "unseen": UNSEEN,
}
COLUMNS = {
    "success": ("env/success", ".1%"),
    "within 2x": ("env/within_2x", ".1%"),
    "path length": ("mean_length", ".1f"),
    "shortest": ("env/shortest_path", ".1f"),
}


def main() -> int:
    runs = for_each_seed(partial(trained, "navigation_a3c"))
    untrained = for_each_seed(lambda seed: trained("navigation_a3c", seed, "stop.steps=1"))
    cases = {name: (runs, flags) for name, flags in ROWS.items()}
    cases["a new network, `--sample`"] = untrained, ["--sample"]
    scores = {
        name: [score(run, "--episodes", "1000", *flags) for run in folders]
        for name, (folders, flags) in cases.items()
    }
    rows = [
        [name, *(spread((x[key] for x in seeds), form) for key, form in COLUMNS.values())]
        for name, seeds in scores.items()
    ]
    text = table(["targets", *COLUMNS], rows)
    if sys.argv[1:]:
        write_section(Path(sys.argv[1]), "navigation", text)
    return int(statistics.median(x["env/within_2x"] for x in scores["trained"]) < MARK)


if __name__ == "__main__":
    sys.exit(main())
