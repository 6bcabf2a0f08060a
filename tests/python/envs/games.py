"""Small games in PettingZoo's two interfaces."""

import random

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv


class Echo(ParallelEnv):
    """Each of twelve players sees its number, and is paid for saying it. Every dict is shuffled."""

    metadata = {}  # noqa: RUF012

    def __init__(self):
        self.possible_agents = [f"agent_{number}" for number in range(12)]

    def observation_space(self, agent):
        return spaces.Discrete(12)

    action_space = observation_space

    def each(self, value_of):
        return {f"agent_{n}": value_of(n) for n in random.sample(range(12), 12)}

    def reset(self, seed=None, options=None):
        self.agents = list(self.each(int))
        return self.each(int), self.each(lambda n: {})

    def step(self, actions):
        self.agents = []
        rewards = self.each(lambda n: float(actions[f"agent_{n}"] == n)) | {"common": 5}
        ended, cut = self.each(lambda n: True), self.each(lambda n: False)
        return self.each(int), rewards, ended, cut, self.each(lambda n: {})


class Relay(ParallelEnv):
    """Each step pays 1 to those who act. "early" acts in steps 1 and 2, and "late" in 2 to 5, with
    other spaces. It is cut short."""

    metadata = {}  # noqa: RUF012
    state_space = spaces.Box(0, 5, (1,))

    def __init__(self):
        self.possible_agents = ["early", "late"]

    def observation_space(self, agent):
        return spaces.Box(0, 5, (1 if agent == "early" else 2,))

    def action_space(self, agent):
        return spaces.Discrete(2, start=3) if agent == "early" else spaces.Box(10, 11, (2,))

    def state(self):
        return np.float32([self.steps])

    def seen(self, agents):
        return {a: np.full(self.observation_space(a).shape, self.steps, np.float32) for a in agents}

    def reset(self, seed=None, options=None):
        self.agents, self.steps = ["early"], 0
        return self.seen(self.agents), {}

    def step(self, actions):
        assert list(actions) == self.agents
        assert all(action in self.action_space(agent) for agent, action in actions.items())
        self.steps += 1
        self.agents = {1: ["early", "late"], 5: []}.get(self.steps, ["late"])
        ended, cut = {"early": self.steps == 2}, {"late": self.steps == 5}
        infos = {"late": {"steps": self.steps}}
        return self.seen({*actions, *self.agents}), dict.fromkeys(actions, 1), ended, cut, infos


class Turns(AECEnv):
    """a, a, b, c, b, c, b: each move pays 1 to all who are in play, and a ends after its second.
    The mask is in the info, and allows one move, and none to those who wait."""

    metadata = {}  # noqa: RUF012
    ORDER = "aabcbcb"

    def __init__(self, stuck=False):
        self.possible_agents, self.stuck = list("abc"), stuck

    def observation_space(self, agent):
        return spaces.Discrete(8)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def observe(self, agent):
        return self.moves

    def select(self):
        self.agent_selection = self.ORDER[self.moves % 7]
        allowed = np.arange(3) == (-1 if self.stuck and self.moves == 3 else self.moves % 3)
        self.infos = {
            a: {"action_mask": allowed & (a == self.agent_selection)} for a in self.agents
        }

    def reset(self, seed=None, options=None):
        self.agents, self.moves = list("abc"), 0
        self.rewards, self._cumulative_rewards = dict.fromkeys("abc", 0), dict.fromkeys("abc", 0)
        self.terminations, self.truncations = (dict.fromkeys("abc", False) for _ in range(2))
        self.select()

    def step(self, action):
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            return self._was_dead_step(action)
        assert action == self.moves % 3
        self.moves += 1
        self.rewards = dict.fromkeys(self.agents, 1)
        self.terminations = {a: a == "a" and self.moves == 2 for a in self.agents}
        self.truncations = dict.fromkeys(self.agents, self.moves == 7)
        self.select()
        self._deads_step_first()


def turns(**options):
    return Turns(**options)
