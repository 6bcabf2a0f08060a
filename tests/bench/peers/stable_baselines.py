"""The workloads in the words of Stable-Baselines3, whose interface SBX has too."""

import statistics
import time
from dataclasses import dataclass, field
from typing import Any

from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecFrameStack,
)

from . import Request, Result


@dataclass
class Setting:
    env: str
    envs: int
    algorithm: str
    steps: int
    arguments: dict[str, Any] = field(default_factory=dict)
    policy: str = "MlpPolicy"
    parameters: int | None = None  # that it must have, to be doing Troupe's work
    score: int = 0  # unless it is 0, the run ends there


PPO = {"n_steps": 128, "n_epochs": 4, "batch_size": 256}
SAME_WORK = {
    "a2c-cartpole": Setting("CartPole-v1", 16, "A2C", 20_480, parameters=9155),
    "ppo-cartpole": Setting("CartPole-v1", 16, "PPO", 20_480, PPO, parameters=9155),
    "ppo-cheetah": Setting("HalfCheetah-v5", 16, "PPO", 40_960, PPO, parameters=11_085),
    "sac-cheetah": Setting("HalfCheetah-v5", 1, "SAC", 1_500),
    "ppo-pong": Setting("ALE/Pong-v5", 8, "PPO", 4_096, PPO, "CnnPolicy", 1_687_719),
    "ppo-lstm": Setting("CartPole-v1", 16, "RecurrentPPO", 8_192, PPO, "MlpLstmPolicy"),
}
# These are the settings of RL Baselines3 Zoo 2.9.
ZOO = {
    "solve-cartpole": Setting(
        "CartPole-v1",
        8,
        "PPO",
        100_000,
        {"n_steps": 32, "n_epochs": 20, "batch_size": 256, "gamma": 0.98, "gae_lambda": 0.8}
        | {"learning_rate": lambda left: 1e-3 * left, "clip_range": lambda left: 0.2 * left},
        score=475,
    ),
    "solve-lunarlander": Setting(
        "LunarLander-v3",
        16,
        "PPO",
        3_000_000,
        {"n_steps": 1024, "n_epochs": 4, "gamma": 0.999, "gae_lambda": 0.98, "ent_coef": 0.01},
        score=200,
    ),
    "solve-cheetah": Setting(
        "HalfCheetah-v5", 1, "SAC", 1_000_000, {"learning_starts": 10_000}, score=8000
    ),
}
# As near as SBX comes to experiments/halfcheetah_fast.json.
TUNED = {
    "tuned-cheetah": Setting(
        "HalfCheetah-v5",
        16,
        "SAC",
        2_000_000,
        {"gamma": 0.98, "train_freq": 8, "gradient_steps": 16, "batch_size": 192, "tau": 0.1}
        | {"buffer_size": 80_000, "learning_starts": 5000, "target_entropy": -3}
        | {"learning_rate": lambda left: max(5e-3 - 17.5e-3 * (1 - left), 1.5e-3)}
        | {"policy_kwargs": {"net_arch": [96, 96], "optimizer_kwargs": {"b2": 0.99}}},
        score=8000,
    ),
}
SETTINGS = SAME_WORK | ZOO | TUNED


def make_envs(setting: Setting, request: Request) -> Any:
    kind = SubprocVecEnv if request.processes else DummyVecEnv
    if not setting.env.startswith("ALE/"):
        return make_vec_env(setting.env, setting.envs, request.seed, vec_env_cls=kind)
    envs = make_atari_env(
        f"ale_py:{setting.env}",
        setting.envs,
        request.seed,
        env_kwargs={"frameskip": 1, "repeat_action_probability": 0},
        vec_env_cls=kind,
    )
    return VecFrameStack(envs, 4)


def train(algorithm: Any, request: Request, versions: str, **arguments: Any) -> Result:
    setting = SETTINGS[request.workload]
    envs = make_envs(setting, request)
    model = algorithm(setting.policy, envs, seed=request.seed, **setting.arguments, **arguments)
    weights = sum(each.numel() for each in model.policy.parameters())  # SBX's are not listed there
    assert not (weights and setting.parameters) or weights == setting.parameters

    def mean_return() -> float | None:
        returns = [episode["r"] for episode in model.ep_info_buffer]
        return statistics.fmean(returns) if returns else None

    def has_reached() -> bool:
        return len(model.ep_info_buffer) == 100 and (mean_return() or 0) >= setting.score

    def goes_on(variables: dict[str, Any], _: Any) -> bool:
        in_time = time.perf_counter() - start < request.seconds
        return in_time and not (variables["dones"].any() and has_reached())

    if not setting.score:  # the first updates pay for lazy set-up and for compiling
        model.learn(200 if setting.algorithm == "SAC" else 1)
    before, start = model.num_timesteps, time.perf_counter()
    model.learn(setting.steps, goes_on if setting.score else None, reset_num_timesteps=not before)
    seconds = time.perf_counter() - start
    reached = bool(setting.score) and has_reached()
    return Result(versions, model.num_timesteps - before, seconds, mean_return(), before, reached)
