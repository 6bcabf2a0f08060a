"""An environment without randomness, so that two libraries that act alike see the same steps."""

import uuid
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete


class Logging(gymnasium.Env):
    """Writes its actions to a file of its own in `folder`.

    It has `choices` actions, or with 0 one real action within `bound`. If it is `still`, it always
    shows the same observation. Episodes last `length` steps, and end and time out by turns.
    """

    def __init__(self, folder=None, choices=0, bound=1.0, still=False, length=7, image=False):
        self.action_space = Discrete(choices) if choices else Box(-bound, bound, (1,))
        self.observation_space = Box(0, 255, (44, 44, 1), np.uint8) if image else Box(-1, 1, (3,))
        self.still, self.length, self.steps = still, length, 0
        self.log = Path(folder, uuid.uuid4().hex) if folder else None

    def observe(self):
        if self.observation_space.dtype == np.uint8:
            return np.zeros(self.observation_space.shape, np.uint8)
        return np.sin(np.arange(1, 4) * (1 if self.still else self.steps + 1), dtype=np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        action = float(np.ravel(action)[0])
        if self.log:
            with open(self.log, "a") as file:
                print(action, file=file)
        reward = 1.5 + action * float(self.observe().flat[0])
        self.steps += 1
        episodes, rest = divmod(self.steps, self.length)
        over, ends = rest == 0, episodes % 2 == 1
        return self.observe(), reward, over and ends, over and not ends, {}
