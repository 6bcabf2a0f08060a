"""PufferLib's PPO on its own cart-pole."""

import sys
import time

import torch
from pufferlib import models, pufferl
from pufferlib.ocean.cartpole.cartpole import Cartpole

from . import Request, Result, tune_torch, versions


def measure(request: Request) -> Result:
    tune_torch(request.threads)
    sys.argv[1:] = []  # it reads its settings from there
    config = pufferl.load_config("puffer_cartpole")["train"]
    config |= {"env": "cartpole", "device": "cpu", "use_rnn": False, "optimizer": "adam"}
    config |= {"learning_rate": 0.01, "torch_deterministic": False}
    assert (config["bptt_horizon"], config["minibatch_size"]) == (64, 32768)
    envs = Cartpole(num_envs=4096, report_interval=64)
    policy = models.Default(envs, hidden_size=128)
    policy.encoder[1] = torch.nn.ReLU()  # as ours is; its own GELU is slower
    trainer = pufferl.PuffeRL(config, envs, policy)
    trainer.print_dashboard = lambda: None
    stamps = []
    for _ in range(5):
        trainer.evaluate()
        trainer.train()
        stamps.append(time.perf_counter())
    trainer.utilization.stop()
    return Result(versions("pufferlib"), 4 * 4096 * 64, stamps[-1] - stamps[0])
