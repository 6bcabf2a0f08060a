"""Ordinary environments, which are stepped one after another."""

import re
from typing import Any

import numpy as np

from .exchange import Exchange
from .failures import Refusal, refuse_in_a_new_run, require_tuple
from .making import Env, make_env, seed_globals
from .metrics import note_metrics
from .observations import MASK
from .protocol import RESET, STEP, TERMINATED, TRUNCATED

LATE_MASK = "step gives an action_mask and reset does not"
SHARED = "the function gives the same environment every time"
IN_USE: set[int] = set()  # the id of each environment that a batch of this process plays


def find_mask(env: Env, info: Any, observation: Any = None) -> Any:
    """From `observation` if that is given, from `info`, or else from `action_masks`, a method or an
    array. None if there is none."""
    if observation is not None:
        return observation[MASK]
    if isinstance(info, dict) and MASK in info:
        return info[MASK]
    try:
        masks = env.get_wrapper_attr("action_masks")
    except AttributeError:
        return None
    return masks() if callable(masks) else masks


def as_number(reward: Any) -> float:
    try:
        return float(np.asarray(reward).item())
    except (TypeError, ValueError):
        raise Refusal(f"the reward is not one number, but {reward!r:.200}") from None


class SingleEnvs:
    def __init__(self, setup: dict[str, Any]) -> None:
        self.at_work = -1  # the environment that an exception is put down to
        self.envs: list[Env] = []
        self.time_limit = self.own_size = 0
        self._setup = setup
        self._seeded: set[int] = set()
        self._watches_for_mask = True

    def make(self, maker: Any) -> None:
        for self.at_work in range(self._setup["envs"]):  # noqa: B020
            index = self._setup.get("first_index", 0) + self.at_work
            env, self.time_limit = make_env(self._setup, maker, index)
            if id(env.unwrapped) in IN_USE:
                advice = "make a new one in each call, as lambda: MyEnv() does"
                refuse_in_a_new_run(
                    self._setup["new_run"], SHARED, advice, "its episodes are mixed up"
                )
            IN_USE.add(id(env.unwrapped))
            self.envs.append(env)
        self.at_work = -1
        self.observation_space = self.envs[0].observation_space
        self.action_space = self.envs[0].action_space

    def try_reset(self) -> bool:
        """Says whether it gave a mask beside the observation."""
        return find_mask(self.envs[0], self._reset(0, 0)[1]) is not None

    def render(self) -> Any:
        return self.envs[0].render()

    def obey(self, exchange: Exchange) -> None:
        """The loop that all the time goes into."""
        envs, names, metrics = self.envs, exchange.metric_names, exchange.metrics
        rewards, flags, write, masked = (
            exchange.rewards,
            exchange.flags,
            exchange.write,
            exchange.masked,
        )
        chosen = exchange.actions.decode(exchange.chosen)
        for index, command in enumerate(exchange.commands):
            self.at_work = index
            if command == STEP:
                result: Any = envs[index].step(chosen[index])
                try:
                    observation, rewards[index], terminated, truncated, info = result
                except (TypeError, ValueError):
                    form = "observation, reward, terminated, truncated, info"
                    require_tuple(result, "step", form)
                    observation, reward, terminated, truncated, info = result
                    rewards[index] = as_number(reward)
                ended = (TERMINATED if terminated else 0) | (TRUNCATED if truncated else 0)
            elif command == RESET:
                observation, info = self._reset(index, int(exchange.seeds[index]))
                ended = 0
                metrics[index] = np.nan
            else:
                continue
            if isinstance(info, dict) and info and not info.keys().isdisjoint(names):
                note_metrics(info, names, metrics[index])
            flags[index] = ended
            try:
                write(index, observation)
            except Refusal:
                if not ended & TERMINATED:  # nothing is learned from what follows that
                    raise
            if masked and not ended & TERMINATED:  # after a truncation, values still use it
                mask = find_mask(
                    envs[index], info, observation if exchange.mask_is_inside else None
                )
                if mask is None and not ended:
                    raise Refusal("its info has no action_mask, as it had after a reset")
                exchange.masks[index] = 1 if mask is None else exchange.actions.conform_mask(mask)
            elif self._watches_for_mask and command == STEP:
                self._refuse_late_mask(info, masked)

    def _refuse_late_mask(self, info: Any, masked: bool) -> None:
        self._watches_for_mask = False
        if self._setup["may_mask"] and not masked and isinstance(info, dict) and MASK in info:
            advice = "give one in reset too, or set env.action_masks to false"
            refuse_in_a_new_run(self._setup["new_run"], LATE_MASK, advice, "the mask is ignored")

    def _reset(self, index: int, seed: int) -> Any:
        """Only the first is seeded, as is usual: for some emulators a seed means a slow reload."""
        if index in self._seeded:
            result = self.envs[index].reset()
        else:
            if not self._seeded:
                seed_globals(seed)
            self._seeded.add(index)
            try:
                result = self.envs[index].reset(seed=seed % 2**31)
            except TypeError as error:
                if not re.search(r"unexpected keyword argument '(seed|options)'", str(error)):
                    raise
                form = "reset(self, *, seed=None, options=None)"
                raise Refusal(f"reset must have the form {form}, but {error}") from None
        require_tuple(result, "reset", "observation, info")
        return result
