"""Environments for hindsight, sets, embeddings, mixed actions and curricula."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Bits(gymnasium.Env):
    """Flip bits until they are as desired. Its methods take one goal at a time, and would give one
    wrong number for a batch."""

    def __init__(self, size=10):
        bits = spaces.MultiBinary(size)
        self.observation_space = spaces.Dict(achieved_goal=bits, desired_goal=bits)
        self.action_space, self.size = spaces.Discrete(size), size

    def compute_terminated(self, achieved_goal, desired_goal, info):
        return np.array_equal(achieved_goal, desired_goal)

    def compute_reward(self, achieved_goal, desired_goal, info):
        return self.compute_terminated(achieved_goal, desired_goal, info) - 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bits, self.goal = self.np_random.integers(0, 2, (2, self.size), np.int8)
        self.steps = 0
        return {"achieved_goal": self.bits, "desired_goal": self.goal}, {}

    def step(self, action):
        self.bits[action] ^= 1
        self.steps += 1
        won = self.compute_terminated(self.bits, self.goal, {})
        seen = {"achieved_goal": self.bits, "desired_goal": self.goal}
        return seen, won - 1, won, self.steps == self.size + 2, {"is_success": won}


class OneStep(gymnasium.Env):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.draw()
        return self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.seen, float(self.reward(action)), True, False, {}


class Largest(OneStep):
    """Say the colour of the largest of some things. The set is sometimes empty."""

    thing = spaces.Dict(size=spaces.Box(0, 1), colour=spaces.Discrete(2))
    observation_space, action_space = spaces.Sequence(thing), spaces.Discrete(2)

    def draw(self):
        sizes = self.np_random.random((self.np_random.integers(6), 1), np.float32)
        return tuple({"size": size, "colour": self.np_random.integers(2)} for size in sizes)

    def reward(self, action):
        return not self.seen or action == max(self.seen, key=lambda x: x["size"])["colour"]


class Lookup(OneStep):
    """Forty of the states occur, and the right action for each can only be learned by heart."""

    action_space = spaces.Discrete(2)

    def __init__(self, states=100_000):
        self.observation_space = spaces.Discrete(states, start=5)
        self.used = 5 + np.random.default_rng(0).choice(states, 40, replace=False)

    def draw(self):
        self.place = self.np_random.integers(40)
        return self.used[self.place]

    def reward(self, action):
        return action == self.place % 2


class Gears(OneStep):
    """The sign of what it shows is the right gear, and 5 times that number the right speed."""

    observation_space = spaces.Box(-1, 1)
    action_space = spaces.Dict(gear=spaces.Discrete(3, start=-1), speed=spaces.Box(-5, 5))

    def draw(self):
        return self.np_random.uniform(-1, 1, 1).astype(np.float32)

    def reward(self, action):
        error = abs(action["speed"][0] / 5 - self.seen[0])
        return (action["gear"] == np.sign(self.seen[0])) - error


class Wage(OneStep):
    """Pays its option, whatever is done."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(2)

    def __init__(self, wage=0):
        assert isinstance(wage, int)
        self.wage = wage

    def draw(self):
        return 0

    def reward(self, action):
        return self.wage


class Homing(gymnasium.Env):
    """A point is paid minus its distance from 0. Only the end of an episode shows a good step."""

    observation_space, action_space = spaces.Box(-9, 9, (2,)), spaces.Box(-2, 2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.uniform(-2, 2), 0
        return np.float32([self.place, 0]), {}

    def step(self, action):
        self.place += action[0] / 4
        self.steps += 1
        ended = self.steps == 6
        return np.float32([self.place, self.steps]), -abs(self.place) * ended, ended, False, {}


class BitsInBatches(Bits):
    def __init__(self, scale=1):
        super().__init__(4)
        self.scale = scale

    def compute_reward(self, achieved_goal, desired_goal, info):
        return (achieved_goal == desired_goal).all(axis=1) - 1.0

    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, self.scale * reward, *rest


class StubbornBits(Bits):
    def compute_reward(self, achieved_goal, desired_goal, info):
        return np.array_equal(achieved_goal, self.goal) - 1
