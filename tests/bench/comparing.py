"""For comparisons over seeds. Runs are kept under build/, so an interrupted one goes on."""

import argparse
import hashlib
import json
import os
import statistics
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from measuring import BIN, ROOT, run

SEEDS = range(1, 6)
Result = TypeVar("Result")


def for_each_seed(measure: Callable[[int], Result]) -> list[Result]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(measure, SEEDS))


def table_arguments(description: str) -> argparse.Namespace:
    """The flags of a script that fills a table row by row. Environments run in this Python."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--write", type=Path, help="the page whose rows to replace")
    parser.add_argument("--troupe", type=lambda text: Path(text).resolve(), default=BIN / "troupe")
    parser.add_argument("--only", default="", help="a pattern for the rows to run")
    os.environ["TROUPE_PYTHON"] = sys.executable
    return parser.parse_args()


def remembered(troupe: Path, key: str, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Measures, unless the same library has been measured for this key before."""
    libraries = sorted((troupe.parents[1] / "lib").rglob("libtroupe*.so"))
    identity = b"".join(map(Path.read_bytes, libraries)) + key.encode()
    record = ROOT / "build/results" / f"{hashlib.sha256(identity).hexdigest()[:16]}.json"
    if not record.exists():
        figures = json.dumps(measure())
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(figures)
    return json.loads(record.read_text())


def trained(experiment: str, seed: int, *settings: str, start: Path | None = None) -> Path:
    """Trains on one thread, unless the same library has done so before. Gives the run folder."""
    sources = [*(BIN.parent / "lib").rglob("libtroupe*.so"), *ROOT.glob("experiments/*.json")]
    identity = b"".join(map(Path.read_bytes, sorted(sources))) + f"{settings} {start}".encode()
    folder = ROOT / f"build/results/{experiment}-{hashlib.sha256(identity).hexdigest()[:12]}-{seed}"
    changes = [
        word for each in (f"seed={seed}", "threads=1", *settings) for word in ("--set", each)
    ]
    config = ROOT / f"experiments/{experiment}.json"
    origin = ["--from", str(start)] if start and not folder.exists() else []
    run(BIN / "troupe", "train", config, "--out", folder, "--resume-if-exists", *changes, *origin)
    return folder


def score(folder: Path, *flags: str) -> dict[str, Any]:
    return json.loads(run(BIN / "troupe", "eval", folder, "--json", *flags).output)


def spread(values: Iterable[float], form: str) -> str:
    """The median, and the least and most."""
    ordered = sorted(values)
    return f"{statistics.median(ordered):{form}} ({ordered[0]:{form}} to {ordered[-1]:{form}})"


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(header) - 1)
    text = "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows))
    print(text)
    return text
