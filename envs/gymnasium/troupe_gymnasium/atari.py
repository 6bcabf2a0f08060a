"""What `env.atari` does: Gymnasium's preprocessing of the games of ALE."""

import importlib
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec


def import_ale() -> None:
    """Registers the games, and keeps each from printing the emulator's banner."""
    ale = importlib.import_module("ale_py")
    ale.ALEInterface.setLoggerMode(ale.LoggerMode.Warning)


def is_game(spec: EnvSpec | None) -> bool:
    return spec is not None and "ale_py" in str(spec.entry_point)


def default_options(spec: EnvSpec | None) -> dict[str, Any]:
    # The preprocessing reads the screen by itself and drops the game's own observations, of which
    # the 128 bytes of RAM cost least.
    return {"frameskip": 1} | ({"obs_type": "ram"} if is_game(spec) else {})


def preprocess(env: gymnasium.Env[Any, Any], time_limit: int | None) -> gymnasium.Env[Any, Any]:
    game: Any = env.unwrapped
    # The wrapper takes the size of its screen buffers from this space.
    env.observation_space = gymnasium.spaces.Box(0, 255, game.ale.getScreenDims(), np.uint8)
    can_idle = game.get_action_meanings()[0] == "NOOP"  # a few board games cannot
    env = gymnasium.wrappers.AtariPreprocessing(env, noop_max=30 if can_idle else 0)
    return gymnasium.wrappers.TimeLimit(env, time_limit) if time_limit else env
