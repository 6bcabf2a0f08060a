"""Stable-Baselines3 and sb3-contrib."""

import sb3_contrib
import stable_baselines3

from . import Request, Result, tune_torch, versions
from .stable_baselines import SETTINGS, train


def measure(request: Request) -> Result:
    tune_torch(request.threads)
    name = SETTINGS[request.workload].algorithm
    library = sb3_contrib if name == "RecurrentPPO" else stable_baselines3
    named = versions("stable-baselines3", "sb3-contrib", "torch")
    return train(getattr(library, name), request, named, device="cpu")
