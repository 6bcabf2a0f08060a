"""Tells hindsight replay what a step would have given for other goals."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .failures import Refusal
from .making import Env

Goals = NDArray[Any]


def method_of(env: Env, name: str) -> Callable[..., Any] | None:
    try:
        method: Callable[..., Any] = env.get_wrapper_attr(name)
    except AttributeError:
        return None
    return method


class GoalFunction:
    """A method such as compute_reward. Many take only one goal at a time, and some of those give a
    wrong answer for several, so the first batch is tried both ways."""

    def __init__(self, env: Env, name: str) -> None:
        self._name, self._method = name, method_of(env, name)
        self._takes_batches: bool | None = None

    def __call__(self, achieved: Goals, desired: Goals) -> NDArray[Any]:
        if self._method is None:
            return np.zeros(len(achieved))
        if self._takes_batches:
            return self._at_once(self._method, achieved, desired)
        try:
            each = [self._method(*pair, {}) for pair in zip(achieved, desired, strict=True)]
        except NotImplementedError:  # as Gymnasium-Robotics' base class has it
            if self._name == "compute_reward":
                raise
            self._method = None
            return self(achieved, desired)
        except KeyError as error:
            raise Refusal(f"{self._name} reads {error}, but replay keeps no info") from None
        except (IndexError, ValueError) as error:  # as for an axis that only a batch has
            try:
                values = self._at_once(self._method, achieved, desired)
            except Exception:
                raise error from None
            self._takes_batches = True
            return values
        values = np.asarray(each, float).reshape(len(achieved))
        if self._takes_batches is None and len(achieved) > 1:
            try:
                together = self._at_once(self._method, achieved, desired)
                self._takes_batches = np.allclose(together, values, atol=1e-6)
            except Exception:
                self._takes_batches = False
        return values

    @staticmethod
    def _at_once(method: Callable[..., Any], achieved: Goals, desired: Goals) -> NDArray[Any]:
        infos = np.full(len(achieved), {})
        return np.asarray(method(achieved, desired, infos), float).reshape(len(achieved))


class GoalJudge:
    def __init__(self, env: Env) -> None:
        env.reset(seed=0)  # a method may read what only this sets
        self._space = env.observation_space["achieved_goal"]  # type: ignore[index]
        self._reward = GoalFunction(env, "compute_reward")
        self._terminated = GoalFunction(env, "compute_terminated")

    def answer(self, question: bytearray) -> bytes:
        """framework/bridge/python_goals.cpp gives the form of both."""
        goals = np.frombuffer(question, "<f4").astype(self._space.dtype)
        achieved, desired = goals.reshape(2, -1, *self._space.shape)
        rewards = self._reward(achieved, desired).astype("<f8")
        return rewards.tobytes() + self._terminated(achieved, desired).astype(bool).tobytes()
