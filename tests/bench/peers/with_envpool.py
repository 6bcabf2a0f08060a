"""EnvPool's simulators with actions drawn beforehand. It neither acts nor learns."""

import time

import envpool
import numpy as np

from . import Request, Result, versions

TASKS = {"ppo-cheetah": ("HalfCheetah-v5", 16, 8_000), "ppo-pong": ("Pong-v5", 8, 2_000)}


def measure(request: Request) -> Result:
    name, count, rounds = TASKS[request.workload]
    envs = envpool.make_gymnasium(name, num_envs=count, num_threads=request.threads)
    space = envs.action_space
    actions = [np.array([space.sample() for _ in range(count)]) for _ in range(500)]
    envs.reset()
    start = time.perf_counter()
    for step in range(rounds):
        envs.step(actions[step % len(actions)])
    return Result(versions("envpool"), count * rounds, time.perf_counter() - start)
