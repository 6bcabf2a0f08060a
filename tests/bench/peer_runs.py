"""Starts the peers of `peers/`, each in the Python that has it."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from measuring import ROOT, run, write_row
from peers import Result

CORES = len(os.sched_getaffinity(0))
# The module of each, and the virtual environment that `make bench` installs it in.
PEERS = {
    "Stable-Baselines3": ("sb3", "peers"),
    "SBX": ("sbx", "peers"),
    "PyTorch": ("pytorch", "peers"),
    "rejax": ("rejax", "rejax"),
    "Sample Factory": ("sample_factory", "sample-factory"),
    "EnvPool alone": ("envpool", "gymnasium"),
    "PufferLib": ("pufferlib", ""),
}
# What keeps each side to AVX2 on a processor that has more.
AVX2_ONLY = {
    "TROUPE_CPU": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


@dataclass
class PeerRun:
    result: Result
    megabytes: float


def python_of(peer: str) -> Path | None:
    folder = ROOT / "build-python" / PEERS[peer][1]
    return folder / "bin/python" if (folder / "ready").exists() else None


def run_peer(python: Path, peer: str, workload: str, *flags: str) -> PeerRun:
    path = f"PYTHONPATH={Path(__file__).parent.resolve()}"
    finished = run("env", path, python, "-m", "peers", PEERS[peer][0], workload, *flags)
    result = Result(**json.loads(finished.output.splitlines()[-1]))
    return PeerRun(result, finished.megabytes)


def instruction_set() -> str:
    has_more = "avx512vl" in Path("/proc/cpuinfo").read_text()
    return "AVX-512" if has_more and os.environ.get("TROUPE_CPU") != "avx2" else "AVX2"


def processor() -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M))
    return f"{CORES} cores of {facts['model name']}, family {facts['cpu family']}"


def note_version(page: Path | None, name: str, version: str) -> None:
    print(f"{name}: {version}", flush=True)
    if page:
        write_row(page, "versions", [name, version])
