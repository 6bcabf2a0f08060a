"""For comparisons over seeds. Runs are kept under build/, so an interrupted one goes on."""

import hashlib
import json
import os
import statistics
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
