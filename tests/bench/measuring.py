"""What the benchmarks share: running a program, and putting a table into the manual."""

import json
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build/bin"


@dataclass
class Finished:
    output: str
    seconds: float
    megabytes: float  # the peak of its resident memory


def run(*command: str | Path, stdin: str = "") -> Finished:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "-f", "%M", *command], input=stdin, capture_output=True, text=True, cwd=folder
        )
        seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    return Finished(done.stdout, seconds, int(done.stderr.split()[-1]) * 1024 / 1e6)


def train(config: Path, *settings: str, score: bool = False) -> tuple[Finished, dict[str, Any]]:
    """Also gives the summary. With `score`, its mean_return is that of `troupe eval`."""
    with tempfile.TemporaryDirectory() as folder:
        changes = [word for setting in ("device=cpu", *settings) for word in ("--set", setting)]
        finished = run(BIN / "troupe", "train", config, "--out", folder, *changes)
        summary = json.loads(Path(folder, "summary.json").read_text())
        if score:
            summary |= json.loads(run(BIN / "troupe", "eval", folder, "--json").output)
    return finished, summary


def read_section(page: Path, name: str) -> str:
    return re.split(f"<!-- (?:end of )?{name} -->\n", page.read_text())[1]


def write_section(page: Path, name: str, text: str) -> None:
    before, _, after = re.split(f"<!-- (?:end of )?{name} -->\n", page.read_text())
    page.write_text(f"{before}<!-- {name} -->\n{text}<!-- end of {name} -->\n{after}")


def write_row(page: Path, name: str, cells: list[str], order: list[str] | None = None) -> None:
    """Puts a row in a section's table, in place of any with the same first cell. `order` lists
    the first cells of the rows that stay."""
    lines = read_section(page, name).splitlines(True)
    rows = {line.split("|")[1].strip(): line for line in lines[2:]}
    rows[cells[0]] = f"| {' | '.join(cells)} |\n"
    write_section(page, name, "".join(lines[:2] + [rows.get(first, "") for first in order or rows]))
