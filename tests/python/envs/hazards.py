"""Environments with which a careless framework loses data or reports a wrong score."""

import fcntl
import os
import random
import time

import gymnasium
import numpy as np
from gymnasium import spaces

ZERO = np.zeros(1, np.float32)


class Wage(gymnasium.Env):
    """Pays `pay` + 1000 `PAY` at each of `length` steps, whatever the action. 0 is no end."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, pay=1, PAY=0, length=5, pause=0):
        self.pay, self.length, self.pause = pay + 1000 * PAY, length, pause
        self.episodes = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.episodes = 0, self.episodes + 1
        return ZERO, {}

    def step(self, action):
        time.sleep(self.pause)
        self.steps += 1
        return ZERO, self.reward(), self.steps == self.length, False, {}

    def reward(self):
        return self.pay


class Hill(Wage):
    """The pay of a step falls by 1 for each episode before or after the 20 from number 41."""

    def reward(self):
        return -max(41 - self.episodes, self.episodes - 60, 0)


class Stairs(Wage):
    """Its episodes last 1, 2, 3 ... times `rise` steps."""

    def __init__(self, pay=1, rise=1):
        super().__init__(pay)
        self.rise = rise

    def reset(self, **arguments):
        self.length = (self.episodes + 1) * self.rise
        return super().reset(**arguments)


class Breaks(Wage):
    def __init__(self, episode=0, width=1):
        super().__init__()
        self.episode = episode
        self.observation_space = spaces.Box(0, 1, (width,))

    def reset(self, **arguments):
        super().reset(**arguments)
        return self.observation_space.sample(), {}

    def step(self, action):
        if self.episodes == self.episode and self.steps == 4:
            raise RuntimeError("the licence ran out")
        return self.observation_space.sample(), *super().step(action)[1:]


class Solitary(Wage):
    instances = 0

    def __init__(self):
        super().__init__()
        Solitary.instances += 1
        assert Solitary.instances == 1, "this process has one already"

    def close(self):
        Solitary.instances -= 1


class Exclusive(Wage):
    """Holds a file, as a simulator holds a port."""

    def __init__(self, number, file):
        super().__init__()
        assert file == f"port-{number + 0}"
        self.held = open(file, "w")  # noqa: SIM115
        fcntl.flock(self.held, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def close(self):
        self.held.close()


class Unseeded(Wage):
    def __init__(self):
        super().__init__(pay=random.random() + np.random.random())

    def reward(self):
        return self.pay + random.random() + np.random.random()


class Wrecked(Wage):
    """Its last observation is no observation."""

    def __init__(self, last, ending="terminated"):
        super().__init__()
        self.last, self.ending = {"nan": ZERO + np.nan, "none": None}[last], ending

    def step(self, action):
        _, reward, ends, _, info = super().step(action)
        flags = ends and self.ending == "terminated", ends and self.ending == "truncated"
        return self.last if ends else ZERO, reward, *flags, info


class Dated(Wage):
    def __init__(self, habit):
        super().__init__()
        self.observation_space = spaces.Box(0, 1, (2,))
        self.reset = {"bare": lambda **_: [0.0, 1.0], "unseeded": lambda: ([0.0, 1.0], {})}[habit]


class Amounts(Wage):
    def __init__(self, high=None):
        super().__init__()
        self.action_space = spaces.Box(0, high or np.inf, (2,), np.int64)


class Cased(Wage):
    observation_space = spaces.Dict(x=spaces.Discrete(2), X=spaces.Discrete(3))

    def reset(self, **arguments):
        return {"x": 1, "X": 2}, super().reset(**arguments)[1]

    def step(self, action):
        return {"x": 1, "X": 2}, *super().step(action)[1:]


class Wordy(Wage):
    observation_space = spaces.Dict(
        note=spaces.Text(5), pair=spaces.Tuple((spaces.Text(5), spaces.Discrete(3)))
    )

    def reset(self, **arguments):
        return {"note": "a", "pair": ("b", 2)}, super().reset(**arguments)[1]

    def step(self, action):
        return {"note": "a", "pair": ("b", 2)}, *super().step(action)[1:]


def only(*allowed):
    return np.int8(allowed)


# Each with a mask as the space's own `sample` takes it, which allows one action.
MASKED = {
    "grid": (
        spaces.MultiDiscrete([[2, 3], [3, 2]]),
        ((only(0, 1), only(0, 0, 1)), (only(1, 0, 0), only(0, 1))),
    ),
    "dict": (
        spaces.Dict([("z", spaces.Discrete(3)), ("a", spaces.MultiBinary(2))]),
        {"a": only(1, 0), "z": only(0, 1, 0)},
    ),
    "tuple": (spaces.Tuple((spaces.MultiBinary(1), spaces.Discrete(2))), (only(1), only(1, 0))),
    "bits": (spaces.MultiBinary(4), only(1, 0, 0, 1)),
    "attribute": (spaces.Discrete(4), only(0, 0, 1, 0)),
}


class Masked(Wage):
    """Pays 1 for the action that Gymnasium itself samples under the mask."""

    def __init__(self, kind):
        super().__init__()
        self.action_space, self.mask = MASKED[kind]
        self.info = {} if kind == "attribute" else {"action_mask": self.mask}
        if kind == "attribute":
            self.action_masks = self.mask

    def reset(self, **arguments):
        return super().reset(**arguments)[0], self.info

    def step(self, action):
        pair = action, self.action_space.sample(self.mask)
        self.pay = int(np.array_equal(*(spaces.flatten(self.action_space, x) for x in pair)))
        return *super().step(action)[:4], self.info


class LateMask(Wage):
    def step(self, action):
        return *super().step(action)[:4], {"action_mask": only(1, 0)}


class FourValues(Wage):
    def step(self, action):
        return ZERO, 1, False, {}


class Typed(gymnasium.Wrapper):
    def __init__(self, env, weight: np.ndarray, path: list[tuple[int, int]], size=(1, 1), rest=0):
        super().__init__(env)
        assert (weight @ weight, path, size, rest) == (5, [[1, 2]], (3, 4), [5])


def normalised():
    return gymnasium.wrappers.NormalizeReward(Wage())


class FailsOnRankOne(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    steps = 0

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.steps += 1
        if self.steps > 10 and os.environ["OMPI_COMM_WORLD_RANK"] == "1":
            raise RuntimeError("it broke here")
        return 0, 0, False, False, {}
