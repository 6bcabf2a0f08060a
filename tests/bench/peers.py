"""Runs one workload in a peer: peers.py WORKLOAD THREADS. It prints one line of JSON.

Only the training is timed, after a warm-up that pays for PyTorch's lazy set-up.
"""

import contextlib
import json
import statistics
import sys
import time
from typing import Any

import torch

Result = dict[str, float | None]


def stable_baselines(workload: str) -> Result:
    from stable_baselines3 import A2C, PPO
    from stable_baselines3.common.env_util import make_vec_env

    def make() -> Any:
        envs = make_vec_env("CartPole-v1", n_envs=8 if workload == "solve-cartpole" else 16)
        if workload == "a2c-cartpole":
            return A2C("MlpPolicy", envs, device="cpu")
        settings: dict[str, Any] = {"n_steps": 128, "n_epochs": 4}
        if workload == "solve-cartpole":  # RL Baselines3 Zoo's, which are tuned for 100,000 steps
            settings = {"n_steps": 32, "n_epochs": 20, "gamma": 0.98, "gae_lambda": 0.8}
            settings["learning_rate"] = lambda left: 1e-3 * left
            settings["clip_range"] = lambda left: 0.2 * left
        return PPO("MlpPolicy", envs, batch_size=256, device="cpu", **settings)

    def mean_return() -> float:
        return statistics.fmean([episode["r"] for episode in model.ep_info_buffer] or [0])

    def unsolved(*_: Any) -> bool:
        return len(model.ep_info_buffer) < 100 or mean_return() < 475

    make().learn(1)
    model = make()
    assert sum(parameter.numel() for parameter in model.policy.parameters()) == 9155
    start = time.perf_counter()
    if workload == "solve-cartpole":
        model.learn(100_000, callback=unsolved)
    else:
        model.learn(20_480)
    seconds = time.perf_counter() - start
    return {"steps": model.num_timesteps, "seconds": seconds, "return": mean_return()}


def pytorch_pixels() -> Result:
    from pytorch_learner import Learner

    learner = Learner("a3c", steps=5, envs=16, channels_last=True, device="cpu")
    assert learner.parameters == 677_172
    for _ in range(5):
        learner.update()
    updates, start = 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < 1.5:
        learner.update()
        updates += 1
    return {"steps": 80 * updates, "seconds": seconds, "return": None}


def pufferlib_cartpole() -> Result:
    from pufferlib import models, pufferl
    from pufferlib.ocean.cartpole.cartpole import Cartpole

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
    return {"steps": 4 * 4096 * 64, "seconds": stamps[-1] - stamps[0], "return": None}


def main() -> None:
    workload, threads = sys.argv[1:]
    torch.set_num_threads(int(threads))
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)
    others = {"pixel-learner": pytorch_pixels, "wide-cartpole": pufferlib_cartpole}
    with contextlib.redirect_stdout(sys.stderr):
        result = others[workload]() if workload in others else stable_baselines(workload)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
