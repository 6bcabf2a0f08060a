"""Environments as people write them."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Untidy(gymnasium.Env):
    """Pays 1 for each of two parts of the action that matches what was shown, four times."""

    def __init__(self, pixels=1):
        print("making it")
        os.write(1, b"from C\n")
        self.observation_space = spaces.Dict(
            {
                "mission": spaces.Text(9),
                "wide": spaces.Box(-1, 1, (pixels,), np.float64),
                "pair": spaces.Tuple((spaces.Discrete(2, start=-1), spaces.Box(0, 1, (1,)))),
            }
        )
        self.action_space = spaces.Dict(
            {"left": spaces.Discrete(2, start=3), "right": spaces.MultiBinary(1)}
        )
        self.buffer = np.zeros(2 * pixels)

    def show(self):
        self.bits = self.np_random.integers(2, size=2)
        self.buffer[-2] = 2 * self.bits[0] - 1
        pair = [np.int8(self.bits[1] - 1), 0]
        return {"mission": "go", "pair": pair, "wide": self.buffer[::2]}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.show(), None

    def step(self, action):
        assert self.action_space.contains(action), action
        print(".", end="")
        self.steps += 1
        reward = int(action["left"] == 3 + self.bits[0]) + (action["right"] == self.bits[1])
        return self.show(), reward, np.bool_(self.steps == 4), 0, {1: threading.Lock(), "me": self}


class Plain(gymnasium.Env):
    """Shows a random number and pays 1, until `fault` strikes at its step `when`."""

    observation_space = spaces.Box(0, 1, (2,))
    action_space = spaces.Discrete(2)
    shared = 0.0

    def __init__(self, fault="", when=12):
        self.fault, self.when, self.steps = fault, when, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=None if self.fault == "unseeded" else seed)
        self.number = Plain.shared = self.np_random.random()
        return np.full(2, self.number), {"action_mask": [1, 1]}

    def step(self, action):
        self.steps += 1
        fault = self.fault if self.steps >= self.when else ""
        match fault:
            case "raise":
                raise KeyError("no such door")
            case "exit":
                sys.exit(3)
            case "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                time.sleep(3600)
            case "old_api":
                return np.zeros(2), 1, False, {}
        shown = {"nan": np.nan, "outside": 2, "shared": Plain.shared, "global": random.random()}
        masks = {"empty_mask": [0, 0], "long_mask": [1, 1, 1], "real_mask": [0.5, 1]}
        observation = np.full(3 if fault == "shape" else 2, shown.get(fault, self.number))
        return observation, 1, False, self.steps % 5 == 0, {"action_mask": masks.get(fault, [1, 1])}


class Meeting(Plain):
    """No step ends until `workers` processes are in one."""

    def __init__(self, workers):
        super().__init__()
        self.workers = workers

    def step(self, action):
        Path(f"arrived{os.getpid()}").touch()
        while len(list(Path().glob("arrived*"))) < self.workers:
            time.sleep(0.01)
        return super().step(action)


class Parent(Plain):
    """Starts a child that ignores polite signals, and notes both of their numbers."""

    observation_space = spaces.Box(0, 1, (5000,))

    def __init__(self, stuck=False):
        super().__init__()
        self.stuck = stuck
        self.child = subprocess.Popen(["sh", "-c", "trap '' HUP INT TERM; exec sleep 600"])

    def reset(self, *, seed=None, options=None):
        return np.zeros(5000), {}

    def step(self, action):
        Path(f"pid{os.getpid()}").touch()
        Path(f"pid{self.child.pid}").touch()
        time.sleep(3600 if self.stuck else 0.001)
        return np.zeros(5000), 0, False, False, {}

    def close(self):
        Path(f"closed{self.child.pid}").touch()


class Bonus(gymnasium.RewardWrapper):
    def __init__(self, env, amount):
        super().__init__(env)
        self.amount = amount

    def reward(self, reward):
        return reward + self.amount


gymnasium.register("Plain-v0", Plain, max_episode_steps=3)


class TwoStates(gymnasium.Env):
    """One step from state 0 to state 1, where it is cut short. Each state allows only its own
    number. Half the episodes start in state 1, which pays 1 and ends. So state 0 is worth gamma."""

    observation_space = action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(2))
        return self.state, {"action_mask": np.eye(2, dtype=bool)[self.state]}

    def step(self, action):
        return 1, self.state, self.state == 1, self.state == 0, {"action_mask": [0, 1]}


class Threaded(Plain):
    def __init__(self):
        super().__init__("raise")
        threading.Thread(target=time.sleep, args=(3600,)).start()
