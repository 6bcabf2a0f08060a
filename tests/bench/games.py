"""Trains the shipped experiments on games, one after another, and has each run judged.

Finished runs are remembered under build/, for as long as the library and the config stay the same,
so an interrupted table goes on where it was.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from comparing import SEEDS, remembered, spread, table_arguments
from measuring import ROOT, write_row

sys.path.append(str(ROOT / "tests/python"))
import judges

Command = Callable[..., "subprocess.CompletedProcess[str]"]


@dataclass
class Row:
    config: str
    measure: str
    judge: Callable[[Command, str], float]
    mark: float
    lower_is_better: bool = False
    seeds: range = SEEDS

    @property
    def name(self) -> str:
        return f"`{self.config}`: {self.measure}"


def mean_return(troupe: Command, run: str) -> float:
    return float(
        json.loads(troupe("eval", run, "--json", "--episodes", "300").stdout)["mean_return"]
    )


def lost_lines(troupe: Command, run: str) -> float:
    def request(planes: Any, mask: Any) -> dict[str, Any]:
        return {"observation": {"observation": planes, "action_mask": mask}}

    return float(judges.lost_lines(troupe, run, request))


def exploitability(game: str) -> Callable[[Command, str], float]:
    return lambda troupe, run: float(judges.exploitability(troupe, run, game))


def wins(plies: int) -> Callable[[Command, str], float]:
    return lambda troupe, run: float(judges.connect_four_results(troupe, run, plies)[0])


FEW = range(1, 4)  # for those that take several minutes
ROWS = [
    Row("tictactoe_ppo", "lines of play that it loses", lost_lines, 0, True),
    Row("kuhn_ppo", "exploitability", exploitability("kuhn_poker"), 0.03, True),
    Row("leduc_ppo", "exploitability", exploitability("leduc_poker"), 0.4, True, FEW),
    Row("spread_builtin_mappo", "return", mean_return, -10),
    Row("spread_mappo", "return", mean_return, -10, seeds=FEW),
    Row("speaker_listener_ppo", "return", mean_return, -11, seeds=FEW),
    Row("connect_four_ppo", "share won against random play", wins(0), 0.99, seeds=FEW),
    Row("connect_four_ppo", "share won against a search of 4 plies", wins(4), 0.6, seeds=FEW),
]


def run_once(program: Path, config: str, seed: int) -> dict[str, Any]:
    def troupe(*arguments: Any, stdin: str = "") -> "subprocess.CompletedProcess[str]":
        command = [program, *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)

    def measure() -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as run:
            troupe("train", path, "--out", run, "--seed", str(seed))
            figures = {row.measure: row.judge(troupe, run) for row in ROWS if row.config == config}
            return dict(json.loads(Path(run, "summary.json").read_text())) | figures

    path = ROOT / f"experiments/{config}.json"
    return remembered(program, f"{path.read_text()} {seed}", measure)


def main() -> int:
    arguments = table_arguments(__doc__)
    missed = 0
    for row in filter(lambda row: re.search(arguments.only, row.config), ROWS):
        runs = [run_once(arguments.troupe, row.config, seed) for seed in row.seeds]
        results = [run[row.measure] for run in runs]
        median = statistics.median(results)
        missed += median > row.mark if row.lower_is_better else median < row.mark
        seconds = statistics.median(run["seconds"] for run in runs)
        sizes = [str(len(runs)), f"{runs[0]['steps']:,}", f"{seconds:.0f}"]
        cells = [row.name, *sizes, spread(results, ".3g"), f"{row.mark:g}"]
        print(*cells, sep=" | ", flush=True)
        if arguments.write:
            write_row(arguments.write, "games", cells, [each.name for each in ROWS])
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
