"""A Gymnasium environment of your own: find a number, told "higher" or "lower" after each guess."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray


class Guessing(gymnasium.Env[NDArray[np.int8], Any]):
    def __init__(self, numbers: int = 8) -> None:
        self.observation_space = gymnasium.spaces.MultiBinary(numbers)
        self.action_space = gymnasium.spaces.Discrete(numbers)
        self.possible = np.ones(numbers, np.int8)
        self.secret = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.int8], dict[str, Any]]:
        super().reset(seed=seed)
        self.secret = int(self.np_random.integers(len(self.possible)))
        self.possible[:] = 1
        return self.possible, {"action_mask": self.possible}

    def step(self, action: int) -> tuple[NDArray[np.int8], float, bool, bool, dict[str, Any]]:
        if action < self.secret:
            self.possible[: action + 1] = 0
        elif action > self.secret:
            self.possible[action:] = 0
        return self.possible, -1.0, action == self.secret, False, {"action_mask": self.possible}
