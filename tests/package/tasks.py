import os
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Echo(gymnasium.Env):
    """Five steps, each with a signal from 0 to 2. Repeating it pays `pay`."""

    observation_space, action_space = spaces.Box(0, 1, (3,)), spaces.Discrete(3)

    def __init__(self, pay=1):
        self.pay, self.total = pay, 0

    def show(self):
        self.signal = self.np_random.integers(3)
        return np.eye(3, dtype=np.float32)[self.signal]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.turn = 0
        return self.show(), {}

    def step(self, action):
        reward, self.turn = self.pay * (action == self.signal), self.turn + 1
        self.total += 1
        return self.show(), reward, self.turn == 5, False, {}


class Failing(Echo):
    def __init__(self, how):
        super().__init__()
        self.how = how

    def step(self, action):
        if self.total == 30:
            if self.how == "hang":
                print("hanging")
                time.sleep(1000)
            if self.how == "crash":
                os.abort()
            raise ZeroDivisionError("the lever is off")
        return super().step(action)


class Board(gymnasium.Env):
    """Noise in a Dict, with a mask inside it and a part that no network can read."""

    observation_space = spaces.Dict(
        {
            "cells": spaces.Box(-1, 1, (2, 3)),
            "side": spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiBinary(2)]),
            "note": spaces.Text(3),
            "action_mask": spaces.MultiBinary(5),
        }
    )
    action_space = spaces.MultiDiscrete([2, 3], start=[0, -1])

    def show(self):
        observation = self.observation_space.sample()
        observation["action_mask"][[1, 3]] = 1
        return observation

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.turn = 0
        return self.show(), {}

    def step(self, action):
        self.turn += 1
        return self.show(), float(action[0] - action[1]) / 9, self.turn == 6, False, {}
