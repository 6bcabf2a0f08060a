"""The paddle game with real and with binary hidden layers, and the size of each policy."""

import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from comparing import for_each_seed, score, spread, table, trained
from measuring import BIN, run, write_section

MARK = 0.75  # of the games; random play wins under 0.05
ROWS = [
    ("paddle_small_impala", "real", "1M"),
    ("paddle_small_binary", "binary weights", "1M"),
    ("paddle_small_xnor", "binary weights and inputs", "2.5M"),
]


def policy_bytes(folder: Path) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        run(BIN / "troupe", "export", folder, "--policy", f"{scratch}/policy")
        return Path(scratch, "policy").stat().st_size


def main() -> int:
    rows, missed = [], False
    for experiment, layers, steps in ROWS:
        runs = for_each_seed(partial(trained, experiment))
        scores = [score(folder) for folder in runs]
        wins = [x["env/win"] for x in scores]
        returns = spread((x["mean_return"] for x in scores), ".2f")
        size = f"{policy_bytes(runs[0]):,}"
        rows.append([f"`{experiment}`", layers, steps, spread(wins, ".0%"), returns, size])
        missed |= statistics.median(wins) < MARK
    text = table(["experiment", "hidden layers", "steps", "games won", "return", "bytes"], rows)
    if sys.argv[1:]:
        write_section(Path(sys.argv[1]), "learning", text)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
