"""PPO on mpe2's spread, in Troupe and in RLlib in turn, and in Troupe on its own Spread-v0.

All do the same work: three players share a 64-64 policy and a separate value network, and each
batch of 2,048 steps of the game is learned from four times, in minibatches of 256. RLlib gets the
better of two set-ups: one process with both cores, or two processes that play.
Troupe's time includes starting its environments, and RLlib's does not.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import mpe2.simple_spread_v4
import ray
from comparing import spread, table
from measuring import train, write_section
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune import register_env

ENVS, BATCH, BATCHES, REPEATS = 16, 2048, 3, 5


def troupe_speed(env: str, batches: int) -> float:
    config = {
        "env": {"id": env},
        "agent": {
            "type": "ppo",
            "rollout_steps": BATCH // ENVS,
            "epochs": 4,
            "minibatch_size": 256,
        },
        "actors": {"count": 2, "envs_each": ENVS // 2},
        "metrics": {"every_steps": BATCH},
        "stop": {"steps": batches * BATCH},
    }
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        Path(file.name).write_text(json.dumps(config))
        summary = train(Path(file.name))[1]
    return float(summary["steps"] / summary["seconds"])


def rllib_with(runners: int) -> ray.rllib.algorithms.Algorithm:
    model = DefaultModelConfig(
        fcnet_hiddens=[64, 64], fcnet_activation="tanh", vf_share_layers=False
    )
    algorithm = (
        PPOConfig()
        .environment("spread", disable_env_checking=True)
        .env_runners(num_env_runners=runners, num_envs_per_env_runner=ENVS // max(runners, 1))
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .training(
            train_batch_size_per_learner=BATCH, num_epochs=4, minibatch_size=256, use_kl_loss=False
        )
        .rl_module(model_config=model)
        .build_algo()
    )
    algorithm.train()
    return algorithm


def rllib_speed(algorithm: ray.rllib.algorithms.Algorithm) -> float:
    start = time.perf_counter()
    for _ in range(BATCHES):
        algorithm.train()
    return BATCHES * BATCH / (time.perf_counter() - start)


def main() -> None:
    os.environ |= {"TROUPE_PYTHON": sys.executable, "RAY_USAGE_STATS_ENABLED": "0"}
    ray.init(num_cpus=3, include_dashboard=False)  # it counts one for the learner
    register_env("spread", lambda _: ParallelPettingZooEnv(mpe2.simple_spread_v4.parallel_env()))
    peers = [rllib_with(runners) for runners in (0, 2)]
    tasks = {"pettingzoo:mpe/simple_spread-v4": 20, "Spread-v0": 100}
    own: dict[str, list[float]] = {env: [] for env in tasks}
    theirs = []
    for _ in range(REPEATS):
        theirs.append(max(map(rllib_speed, peers)))
        for env, batches in tasks.items():
            own[env].append(troupe_speed(env, batches))
    rows = [["RLlib on mpe2", f"{statistics.median(theirs):,.0f}", "1"]]
    for env, speeds in own.items():
        ratios = (speed / other for speed, other in zip(speeds, theirs, strict=True))
        rows.append(
            [f"Troupe on `{env}`", f"{statistics.median(speeds):,.0f}", spread(ratios, ".1f")]
        )
    text = table(["", "steps a second", "times as fast"], rows)
    for page in sys.argv[1:]:
        write_section(Path(page), "speed", text)


if __name__ == "__main__":
    main()
