"""SBX, which is Stable-Baselines3 in JAX. XLA chooses its own threads."""

import sbx

from . import Request, Result, versions
from .stable_baselines import SETTINGS, train


def measure(request: Request) -> Result:
    algorithm = getattr(sbx, SETTINGS[request.workload].algorithm)
    return train(algorithm, request, versions("sbx-rl", "jax"))
