"""Sample Factory's PPO on HalfCheetah-v4, the newest that its Gymnasium has."""

import logging
import tempfile
import time
from typing import Any

from sample_factory.train import make_runner
from sample_factory.utils.utils import log
from sf_examples.mujoco.train_mujoco import parse_mujoco_cfg, register_mujoco_components

from . import Request, Result, tune_torch, versions

BATCH, BATCHES = 2048, 20


def measure(request: Request) -> Result:
    tune_torch(request.threads)
    log.setLevel(logging.ERROR)
    register_mujoco_components()
    stamps: dict[int, float] = {}

    def note_steps(_: Any, message: dict[str, int], __: int) -> None:
        stamps.setdefault(message["learner_env_steps"], time.perf_counter())

    workers = 2 if request.processes else 1
    flags = {
        "env": "mujoco_halfcheetah",
        "device": "cpu",
        "serial_mode": not request.processes,
        "async_rl": request.processes,
        "num_workers": workers,
        "num_envs_per_worker": 16 // workers,
        "worker_num_splits": workers,
        "rollout": 128,
        "batch_size": 256,
        "num_batches_per_epoch": BATCH // 256,
        "num_epochs": 4,
        "actor_critic_share_weights": False,
        "normalize_input": False,
        "normalize_returns": False,
        "kl_loss_coeff": 0,
        "train_for_env_steps": BATCHES * BATCH,
    }
    with tempfile.TemporaryDirectory() as folder:
        flags["train_dir"] = folder
        _, runner = make_runner(parse_mujoco_cfg([f"--{k}={v}" for k, v in flags.items()]))
        runner.policy_msg_handlers["learner_env_steps"].append(note_steps)
        runner.init()
        runner.run()
    _, first, *_, last = sorted(stamps)
    return Result(versions("sample-factory", "torch"), last - first, stamps[last] - stamps[first])
