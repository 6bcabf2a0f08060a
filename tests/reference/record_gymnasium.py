"""Records short trajectories of Gymnasium's classic control tasks, from all over their range.

Run it with Gymnasium installed to rewrite tests/reference/gymnasium.json.
"""

import json
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

STATE_RANGES = {
    "CartPole-v1": ([-2.4, -2, -0.2, -1], [2.4, 2, 0.2, 1]),
    "Acrobot-v1": ([-3.1, -3.1, -12, -28], [3.1, 3.1, 12, 28]),
    "MountainCar-v0": ([-1.2, -0.07], [0.5, 0.07]),
    "MountainCarContinuous-v0": ([-1.2, -0.07], [0.45, 0.07]),
    "Pendulum-v1": ([-10, -8], [10, 8]),
}


def short(values: Any) -> list[float]:
    """Infinite bounds become the largest that JSON can hold."""
    return [float(f"{x:.7g}") for x in np.clip(np.ravel(values).astype(float), -1e300, 1e300)]


def trajectory(env: Any, state: Any, length: int) -> dict[str, Any]:
    env.reset()
    env.unwrapped.state = state
    steps = []
    for _ in range(length):
        action = env.action_space.sample()
        observation, reward, terminated, _, _ = env.step(action)
        steps.append(
            [np.ravel(action).item(), short(observation), short(reward)[0], bool(terminated)]
        )
        if terminated:
            break
    return {"state": state.tolist(), "steps": steps}


def record(name: str) -> dict[str, Any]:
    env: Any = gymnasium.make(name, disable_env_checker=True)
    env.action_space.seed(0)
    starts = np.array([env.reset(seed=seed)[0] for seed in range(2000)])
    random = np.random.default_rng(0)
    low, high = (np.array(bound, dtype=float) for bound in STATE_RANGES[name])
    states = [low, high, *(random.uniform(low, high).round(3) for _ in range(16))]
    fresh = np.array(env.unwrapped.state, dtype=float)
    return {
        "time_limit": env.spec.max_episode_steps,
        "bounds": [short(env.observation_space.low), short(env.observation_space.high)],
        "start_bounds": [short(starts.min(0)), short(starts.max(0))],
        "trajectories": [trajectory(env, fresh, 50), *(trajectory(env, s, 5) for s in states)],
    }


def main() -> None:
    records = {"gymnasium": gymnasium.__version__} | {name: record(name) for name in STATE_RANGES}
    Path(__file__).with_name("gymnasium.json").write_text(
        json.dumps(records, separators=(",", ":"))
    )


if __name__ == "__main__":
    main()
