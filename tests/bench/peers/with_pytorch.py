"""The learner alone, on pixels."""

import time

from pytorch_learner import Learner

from . import Request, Result, tune_torch, versions


def measure(request: Request) -> Result:
    tune_torch(request.threads)
    learner = Learner("a3c", steps=5, envs=16, channels_last=True, device="cpu")
    assert learner.parameters == 677_172
    for _ in range(5):
        learner.update()
    updates, start = 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < 1.5:
        learner.update()
        updates += 1
    return Result(versions("torch"), 80 * updates, seconds)
