"""Atari on the real emulator: the speed of pong_a3c, and what pong_fast learns in two games.

The runs of pong_fast are kept under build/, so an interrupted one goes on.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from comparing import score, spread, table, trained
from measuring import BIN, ROOT, run, write_row, write_section

MARK = 15
EPISODES = 32
STICKY = "env.options.repeat_action_probability=0.25"
GAMES = {"Pong": (), "Breakout": ("env.id=gymnasium:ALE/Breakout-v5", 'stop={"steps": 600000}')}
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


def sampled_score(folder: Path, *flags: str) -> str:
    result = score(folder, "--episodes", str(EPISODES), "--sample", *flags)
    return f"{result['mean_return']:.1f} ± {result['std_return']:.1f}"


def draw(folder: Path, pictures: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        named = shutil.copytree(folder, Path(scratch, "pong_fast"))  # the legend shows the name
        run(TROUPE, "plot", named, "--out", pictures / "pong.svg")
    run(TROUPE, "render", folder, "--steps", "500", "--out", pictures / "pong.gif")


def measure_learning(game: str, page: Path | None) -> float:
    folder = trained("pong_fast", 1, "device=cpu", *GAMES[game])
    summary = json.loads((folder / "summary.json").read_text())
    cells = [game, f"{summary['steps']:,}", f"**{summary['mean_return']:.1f}**"]
    cells += [sampled_score(folder), sampled_score(folder, "--set", STICKY)]
    print(*cells, sep=" | ", flush=True)
    if page:
        write_row(page, "learning", cells)
        if game == "Pong":
            draw(folder, page.resolve().parents[1] / "pictures")
    return float(summary["mean_return"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", type=Path, help="the page whose tables to replace")
    parser.add_argument("--only", choices=["speed", *GAMES])
    arguments = parser.parse_args()
    os.environ["TROUPE_PYTHON"] = sys.executable
    if arguments.only in (None, "speed"):
        measure_speed(arguments.write)
    games = [game for game in GAMES if arguments.only in (None, game)]
    scores = {game: measure_learning(game, arguments.write) for game in games}
    return int(scores.get("Pong", MARK) < MARK)


if __name__ == "__main__":
    sys.exit(main())
