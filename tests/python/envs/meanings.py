"""Environments whose author meant more than their spaces say."""

import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Shelf(gymnasium.Env):
    """Pays 1 for each of six items, once. Only the mask in the observation shows which are left."""

    action_space = spaces.Discrete(6)
    observation_space = spaces.Dict(action_mask=spaces.MultiBinary(6), turn=spaces.Discrete(7))

    def reset(self, *, seed=None, options=None):
        self.left, self.turn = np.ones(6, np.int8), 0
        return {"action_mask": self.left, "turn": 0}, {}

    def step(self, action):
        reward, self.left[action] = int(self.left[action]), 0
        self.turn += 1
        return {"action_mask": self.left, "turn": self.turn}, reward, self.turn == 6, False, {}


class Reporter(gymnasium.Env):
    """Episodes of three steps. Every fourth succeeds, and only that has a `cost`, early on."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)
    episodes = 0

    def reset(self, *, seed=None, options=None):
        self.steps, self.episodes = 0, self.episodes + 1
        return 0, {}

    def step(self, action):
        self.steps += 1
        succeeds = self.episodes % 4 == 0
        info = {"steps": np.float32([self.steps]), "note": "text"}
        if self.steps == 1 and succeeds:
            info["cost"] = 7
        if self.steps == 3:
            info["is_success"] = np.bool_(succeeds)
        return 0, 0, self.steps == 3, False, info


class Spot(gymnasium.Env):
    """A bright square lies in the left or the right half. Naming the half pays 1, ten times."""

    action_space = spaces.Discrete(2)

    def __init__(self, shape=(12, 12, 3), height_axis=0):
        self.observation_space = spaces.Box(0, 255, shape, np.uint8)
        self.axes = height_axis, height_axis + 1

    def show(self):
        image = np.zeros(self.observation_space.shape, np.uint8)
        plane = np.moveaxis(image, self.axes, (0, 1))
        self.half = self.np_random.integers(2)
        y, x = self.np_random.integers(len(plane) - 1), self.half * (plane.shape[1] - 2)
        plane[y : y + 2, x : x + 2] = 255
        return image

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.show(), {}

    def step(self, action):
        reward, self.steps = int(action == self.half), self.steps + 1
        return self.show(), reward, self.steps == 10, False, {}


class Gauges(gymnasium.Env):
    """Two gauges that swing between two readings, around one that is stuck. Pays `pay` x action."""

    observation_space = spaces.Dict(
        gauges=spaces.Box(-np.inf, np.inf, (3,)), side=spaces.Discrete(2)
    )
    action_space = spaces.Discrete(2)

    def __init__(self, pay=3, seconds=0):
        self.pay, self.seconds = pay, seconds

    def show(self):
        side = self.steps % 2
        return {"gauges": np.float32([side / 4, 20, 5000 - 6000 * side]), "side": side}

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.show(), {}

    def step(self, action):
        time.sleep(self.seconds)
        self.steps += 1
        return self.show(), self.pay * int(action), self.steps == 4, False, {}
