"""One task without randomness, as a single environment and as vector environments."""

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv


class Climb(gymnasium.Env):
    """Each action adds to the height. It ends at a height of 5, and is cut short after 4 steps.

    It reuses its buffer, and refuses a forbidden action and a step after the end.
    """

    observation_space = spaces.Dict({"height": spaces.Box(0, 9, (2,)), "turn": spaces.Discrete(5)})
    action_space = spaces.Discrete(3)

    def __init__(self):
        self.buffer, self.over = np.zeros(2, np.float32), True

    def show(self):
        self.buffer[:] = self.height, self.turn
        self.mask = np.array([self.turn != 2, 1, self.turn != 0], np.int8)
        info = {"action_mask": self.mask} | ({"peak": self.height} if self.turn == 2 else {})
        return {"height": self.buffer, "turn": self.turn}, info

    def reset(self, *, seed=None, options=None):
        self.height, self.turn, self.over = 0, 0, False
        return self.show()

    def step(self, action):
        assert not self.over and self.mask[action]
        self.height, self.turn = self.height + int(action), self.turn + 1
        terminated, truncated = self.height >= 5, self.turn == 4
        self.over = terminated or truncated
        observation, info = self.show()
        return observation, self.height - 2.0, terminated, truncated, info


class Copying(gymnasium.ObservationWrapper):
    """Gymnasium's vectors keep a final observation without copying it."""

    def observation(self, observation):
        return observation | {"height": observation["height"].copy()}


def sync(num_envs, mode):
    return SyncVectorEnv([lambda: Copying(Climb())] * num_envs, autoreset_mode=mode, copy=False)


def in_processes(num_envs, mode, **options):
    return AsyncVectorEnv([lambda: Copying(Climb())] * num_envs, autoreset_mode=mode, **options)


def of_three(mode):
    return sync(3, mode)


class Own(VectorEnv):
    """As one that is written in NumPy does, it resets every row whatever the options say."""

    single_observation_space, single_action_space = Climb.observation_space, Climb.action_space

    def __init__(self, num_envs, mode):
        self.num_envs, self.inner = num_envs, sync(num_envs, mode)
        self.metadata = {"autoreset_mode": mode}

    def reset(self, *, seed=None, options=None):
        return self.inner.reset(seed=seed)

    def step(self, actions):
        return self.inner.step(actions)


class Forgetful(gymnasium.vector.VectorWrapper):
    def __init__(self, num_envs, mode):
        super().__init__(sync(num_envs, mode))

    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=seed)


class Lucky(VectorEnv):
    """Episodes of two steps. Only every other one has a metric, which is the step of its end."""

    single_observation_space, single_action_space = spaces.Discrete(1), spaces.Discrete(2)
    metadata = {"autoreset_mode": "SameStep"}

    def __init__(self, num_envs):
        self.num_envs, self.zeros, self.steps = num_envs, np.zeros(num_envs, int), 0

    def reset(self, *, seed=None, options=None):
        return self.zeros, {}

    def step(self, actions):
        self.steps += 1
        info = {"is_success": self.zeros + self.steps} if self.steps % 4 == 2 else {}
        return self.zeros, self.zeros, self.zeros + (self.steps % 2 == 0), self.zeros, info


def normalized(num_envs):
    return gymnasium.wrappers.vector.NormalizeReward(sync(num_envs, "NextStep"))
