"""Other frameworks on Troupe's workloads. Only training is timed, after a warm-up."""

from dataclasses import dataclass
from importlib.metadata import version


@dataclass
class Request:
    workload: str
    threads: int
    processes: bool  # whether the environments have processes of their own
    seed: int
    seconds: float  # after which a run that seeks a score gives up


@dataclass
class Result:
    versions: str
    steps: int
    seconds: float
    score: float | None = None
    untimed_steps: int = 0  # that it learned from before those
    reached: bool = False  # the score that it sought


def versions(*packages: str) -> str:
    return ", ".join(f"{package} {version(package).partition('+')[0]}" for package in packages)


def tune_torch(threads: int) -> None:
    import torch

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)
