"""Pong on the real emulator: the speed of pong_a3c, and what pong_fast learns.

The run of pong_fast is kept under build/, so an interrupted one goes on.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from comparing import score, spread, table, trained
from measuring import BIN, ROOT, run, write_section

MARK = 15
EPISODES = 100
STICKY = "env.options.repeat_action_probability=0.25"
TROUPE = BIN / "troupe"
# The settings of each net, and the steps a second that miyosuda/async_deep_reinforce publishes.
NETS = {"feed-forward": (["--set", "network.memory=none"], 1077), "LSTM": ([], 540)}


def steady_speed(flags: list[str]) -> float:
    """Steps a second after the first line of metrics, as the emulators take seconds to load."""
    short = ["--device", "cpu", "--set", "stop.seconds=45", "--set", "metrics.every_steps=2000"]
    with tempfile.TemporaryDirectory() as folder:
        run(TROUPE, "train", ROOT / "experiments/pong_a3c.json", "--out", folder, *short, *flags)
        first, *_, last = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
    return float((last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"]))


def measure_speed(page: Path | None) -> None:
    turns = [{name: steady_speed(flags) for name, (flags, _) in NETS.items()} for _ in range(3)]
    rows = [
        [name, spread((turn[name] for turn in turns), ",.0f"), f"{published:,}"]
        for name, (_, published) in NETS.items()
    ]
    cores = len(os.sched_getaffinity(0))
    text = table(["net", f"steps/s, on {cores} cores", "published, on 4 cores"], rows)
    if page:
        write_section(page, "speed", text)


def greedy_score(folder: Path, *flags: str) -> str:
    result = score(folder, "--episodes", str(EPISODES), *flags)
    return f"{result['mean_return']:+.1f} ± {result['std_return']:.1f}"


def draw(folder: Path, pictures: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        named = shutil.copytree(folder, Path(scratch, "pong_fast"))  # the legend shows the name
        run(TROUPE, "plot", named, "--out", pictures / "pong.svg")
    run(TROUPE, "render", folder, "--steps", "500", "--out", pictures / "pong.gif")


def measure_learning(page: Path | None) -> bool:
    folder = trained("pong_fast", 1, "threads=null", "device=cpu")
    summary = json.loads((folder / "summary.json").read_text())
    figures = {
        "steps": f"{summary['steps']:,}",
        "minutes": f"{summary['seconds'] / 60:.0f}",
        "steps/s": f"{summary['steps_per_second']:,.0f}",
        "last 100 games of training": f"**{summary['mean_return']:+.1f}**",
        f"{EPISODES} greedy games": greedy_score(folder),
        "the same, with sticky actions": greedy_score(folder, "--set", STICKY),
    }
    text = table(list(figures), [list(figures.values())])
    if page:
        write_section(page, "learning", text)
        draw(folder, page.resolve().parents[1] / "pictures")
    return bool(summary["mean_return"] >= MARK)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", type=Path, help="the page whose tables to replace")
    parser.add_argument("--only", choices=["speed", "learning"])
    arguments = parser.parse_args()
    os.environ["TROUPE_PYTHON"] = sys.executable
    if arguments.only != "learning":
        measure_speed(arguments.write)
    return int(arguments.only != "speed" and not measure_learning(arguments.write))


if __name__ == "__main__":
    sys.exit(main())
