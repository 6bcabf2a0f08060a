"""Shows a Sequence of entities as Troupe reads a set: padded, with a mask beside it."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from .failures import Misuse

WHOLE = "entities"  # the name of a Sequence that is the whole observation


def is_set(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Sequence) and space.feature_space.is_np_flattenable


def has_set(space: spaces.Space[Any]) -> bool:
    return is_set(space) or (isinstance(space, spaces.Dict) and any(map(has_set, space.values())))


class PadSequences(gymnasium.ObservationWrapper[Any, Any, Any]):
    def __init__(self, env: gymnasium.Env[Any, Any], most: int) -> None:
        super().__init__(env)
        self._most, self._is_whole = most, is_set(env.observation_space)
        own: Any = env.observation_space
        self._parts = {WHOLE: own} if self._is_whole else own
        self.observation_space = self._padded_space(self._parts)

    def observation(self, observation: Any) -> Any:
        return self._padded(self._parts, {WHOLE: observation} if self._is_whole else observation)

    def _padded_space(self, parts: Any) -> spaces.Dict:
        padded: list[tuple[str, spaces.Space[Any]]] = []
        for key, part in parts.items():
            if is_set(part):
                shape = self._most, spaces.flatdim(part.feature_space)
                padded.append((key, spaces.Box(-np.inf, np.inf, shape)))
                padded.append((f"{key}_mask", spaces.MultiBinary(self._most)))
            else:
                padded.append((key, self._padded_space(part) if has_set(part) else part))
        return spaces.Dict(padded)

    def _padded(self, parts: Any, values: Any) -> dict[str, Any]:
        padded = dict(values)
        for key, part in parts.items():
            if is_set(part):
                padded[key], padded[f"{key}_mask"] = self._pad(key, part, values[key])
            elif has_set(part):
                padded[key] = self._padded(part, values[key])
        return padded

    def _pad(self, key: str, space: spaces.Sequence, value: Any) -> tuple[Any, Any]:
        element = space.feature_space
        if not isinstance(element, spaces.Box):
            if space.stack:
                value = gymnasium.vector.utils.iterate(space.stacked_feature_space, value)
            value = [spaces.flatten(element, each) for each in value]
        count, width = len(value), spaces.flatdim(element)
        if count > self._most:
            raise Misuse(f"{key} has {count} elements, and env.max_entities is {self._most}")
        rows = np.zeros((self._most, width), np.float32)
        rows[:count] = np.reshape(value, (count, width))
        return rows, (np.arange(self._most) < count).astype(np.uint8)
