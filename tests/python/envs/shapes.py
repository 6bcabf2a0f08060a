"""Environments that differ in their spaces and in how they draw. Their observations are noise."""

import gymnasium
import numpy as np
from gymnasium import spaces

OBSERVATIONS = {
    "vector": spaces.Box(2, 9, (5,)),
    "matrix": spaces.Box(-3, 3, (2, 3), np.float64),
    "counts": spaces.Box(-9, 9, (3,), np.int32),
    "discrete": spaces.Discrete(5),
    "multi_discrete": spaces.MultiDiscrete([3, 4]),
    "multi_binary": spaces.MultiBinary(4),
    "many": spaces.MultiDiscrete([3, 2000]),
    "entities": spaces.Dict(
        all=spaces.Box(-1, 2, (3, 2)), all_mask=spaces.MultiBinary(3), own=spaces.Discrete(2)
    ),
    "image": spaces.Box(0, 255, (36, 40, 3), np.uint8),
    "planes": spaces.Box(0, 255, (3, 12, 14), np.uint8),
    "real_image": spaces.Box(0, 1, (12, 14, 1)),
    "nested": spaces.Dict(
        camera=spaces.Box(0, 255, (12, 12, 1), np.uint8),
        pair=spaces.Tuple((spaces.Discrete(3), spaces.Box(-5, 1, (2,)))),
    ),
}
ACTIONS = {
    "discrete": spaces.Discrete(4),
    "multi_discrete": spaces.MultiDiscrete([3, 4]),
    "multi_binary": spaces.MultiBinary(3),
    "box": spaces.Box(np.float32([-2, 10]), np.float32([0.5, 30])),
    "box_matrix": spaces.Box(-1, 1, (2, 2)),
    "unbounded": spaces.Box(-np.inf, np.inf, (2,)),
}
CHOICES = {"discrete": [4], "multi_discrete": [3, 4], "multi_binary": [2, 2, 2]}


def draw_mask(action, random):
    parts = [random.random(count) < 0.6 for count in CHOICES[action]]
    for part in parts:
        part[random.integers(len(part))] = True
    return np.concatenate(parts)


class Noise(gymnasium.Env):
    def __init__(self, observation="vector", action="discrete", masks=False):
        self.observation_space, self.action_space = OBSERVATIONS[observation], ACTIONS[action]
        self.observation_space.seed(0)
        self.action, self.masks = action, masks

    def show(self):
        info = {"action_mask": draw_mask(self.action, self.np_random)} if self.masks else {}
        return self.observation_space.sample(), info

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.show()

    def step(self, action):
        observation, info = self.show()
        return observation, self.np_random.normal(), self.np_random.random() < 0.1, False, info


def painting(step, colourful):
    """A square that moves over a plain ground, or over one with thousands of colours."""
    y, x = np.mgrid[:48, :64]
    ground = [4 * x, 5 * y, x + y + 9 * step] if colourful else [x * 0 + 250, y * 0 + 251, y % 2]
    frame = np.stack(ground, axis=-1).astype(np.uint8)
    frame[10:20, 5 * step : 5 * step + 10] = (201, 33, 77)
    return frame


class Painter(gymnasium.Env):
    """Ends after six steps."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 10}
    observation_space = action_space = spaces.Discrete(2)

    def __init__(self, render_mode=None, colourful=False, fault="", fps=10):
        self.render_mode, self.colourful, self.fault = render_mode, colourful, fault
        self.metadata = Painter.metadata | {"render_fps": fps}

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, 1, self.steps == 6, False, {}

    def render(self):
        assert self.render_mode == "rgb_array"
        frame = painting(self.steps, self.colourful)
        return {"": frame, "none": None, "shrinks": frame[self.steps :]}[self.fault]


class Camera(Painter):
    """Cannot draw, but observes the painting, with its channels first."""

    metadata = {}
    observation_space = spaces.Box(0, 255, (3, 48, 64), np.uint8)

    def __init__(self):
        pass

    def reset(self, *, seed=None, options=None):
        super().reset()
        return painting(0, False).transpose(2, 0, 1), {}

    def step(self, action):
        _, *rest = super().step(action)
        return painting(self.steps, False).transpose(2, 0, 1), *rest
