"""Other frameworks on Troupe's workloads. Only training is timed, after a warm-up."""

from dataclasses import dataclass, field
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
    reached: dict[int, float] = field(default_factory=dict)  # the seconds to each score


def versions(*packages: str) -> str:
    return ", ".join(f"{package} {version(package).partition('+')[0]}" for package in packages)


def tune_torch(threads: int) -> None:
    import torch

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)
