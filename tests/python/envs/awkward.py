"""Easy tasks in awkward units, and tasks that cannot be learned."""

import gymnasium
import numpy as np
from gymnasium import spaces

UNIT = spaces.Box(-1, 1, (1,))


class OtherUnits(gymnasium.Wrapper):
    """A registered task, whose gauges read gain x value + offset, and which pays `pay` times."""

    def __init__(self, task, gain=1, offset=0, pay=1):
        super().__init__(gymnasium.make(task))
        self.observation_space = spaces.Box(-np.inf, np.inf, self.env.observation_space.shape)
        self.read, self.pay = lambda x: np.float32(x * np.array(gain) + offset), pay

    def reset(self, **arguments):
        seen, info = self.env.reset(**arguments)
        return self.read(seen), info

    def step(self, action):
        seen, reward, *endings = self.env.step(action)
        return self.read(seen), self.pay * reward, *endings


class Signal(gymnasium.Env):
    """Ten steps, each with a new signal of 0 or 1. Repeating it pays `base` + `pay`, else `base`.

    Beside the signal it shows `beside`, within `wobble` of itself. With `reach`, the action is a
    number within that of 0, and it pays for the nearness to 0.25 or 0.75.
    """

    observation_space, action_space = spaces.Box(-np.inf, np.inf, (5,)), spaces.Discrete(2)

    def __init__(self, pay=1, base=0, beside=0, wobble=0, reach=None, hidden=False):
        self.pay, self.base, self.beside, self.wobble = pay, base, beside, wobble
        self.hidden = hidden
        if reach:
            self.action_space = spaces.Box(-reach, reach, (1,))

    def show(self):
        others = self.beside * (1 + self.wobble * self.np_random.random())
        return np.float32([self.signal and not self.hidden, *[others] * 4])

    def next_signal(self):
        self.signal = int(self.np_random.random() < 0.5)
        return self.show()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.next_signal(), {}

    def step(self, action):
        if isinstance(self.action_space, spaces.Box):
            merit = max(0, 1 - abs(action.item() - 0.25 - self.signal / 2))
        else:
            merit = int(action == self.signal)
        self.steps += 1
        return self.next_signal(), self.base + self.pay * merit, self.steps == 10, False, {}


class Wager(Signal):
    """One step, which pays 1 or -1. Repeating the signal raises the odds of 1 from 20% to 60%."""

    def step(self, action):
        won = self.np_random.random() < (0.6 if action == self.signal else 0.2)
        return self.show(), 1 if won else -1, True, False, {}


class Faint(Signal):
    """The signal is the half of a picture in which a square of `mark` lies on `ground`."""

    def __init__(self, dtype, ground, mark, high=255):
        super().__init__()
        self.observation_space = spaces.Box(0, high, (3, 12, 12), np.dtype(dtype))
        self.ground, self.mark = ground, mark

    def show(self):
        picture = np.full((3, 12, 12), self.ground, self.observation_space.dtype)
        y, x = self.np_random.integers(10), 6 * self.signal + self.np_random.integers(4)
        picture[:, y : y + 3, x : x + 3] = self.mark
        return picture


class Bonus(gymnasium.Env):
    """Only the last of `length` steps pays: `base` less the action's distance from `wanted`."""

    observation_space, action_space = spaces.Discrete(2), UNIT

    def __init__(self, length, base, wanted):
        self.length, self.base, self.wanted = length, base, wanted

    def reset(self, *, seed=None, options=None):
        self.left = self.length
        return int(self.left == 1), {}

    def step(self, action):
        self.left -= 1
        reward = self.base - abs(action.item() - self.wanted) if self.left == 0 else 0
        return int(self.left == 1), reward, self.left == 0, False, {}
