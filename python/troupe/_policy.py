"""A trained policy that acts on NumPy arrays. python/native/policy.cpp is the other side."""

from __future__ import annotations

import contextlib
import json
import math
import threading
import warnings
import weakref
from collections.abc import Mapping
from ctypes import CDLL, c_bool, c_char_p, c_double, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ConfigError
from ._native import PREFIX, result_of, to_json
from ._progress import Display

Floats = NDArray[np.float32]

_ABSENT = object()
_WHO_HAS = {
    "probabilities": "those are for choices, and gaussian is for continuous actions",
    "mean": "that is for continuous actions, and probabilities are for choices",
    "q_values": "only agents such as DQN have them",
    "value": "its agent gives none, or needs a field that only its critic sees",
}

_native = CDLL(str(PREFIX / "lib/troupe/libtroupe_python.so"))
for _name, _result, _arguments in [
    ("new", c_void_p, []),
    ("free", None, [c_void_p]),
    ("load", c_char_p, [c_void_p, c_char_p]),
    ("act", c_char_p, [c_void_p, c_int64, c_void_p, c_bool, c_double, c_bool]),
    ("weights", c_char_p, [c_void_p]),
    ("take", c_bool, [c_void_p, c_char_p, c_void_p, c_size_t]),
]:
    _function = getattr(_native, f"troupe_python_{_name}")
    _function.restype, _function.argtypes = _result, _arguments


class _Leaf:
    """One array of the observation."""

    def __init__(self, keys: list[str], shape: list[int], dtype: str) -> None:
        self.keys, self.shape = keys, tuple(shape)
        self.dtype = np.dtype(f"{dtype[0]}{int(dtype[1:]) // 8}")
        self.label = ".".join(["observation", *keys])

    def find_in(self, value: Any) -> Any:
        """Gives `_ABSENT` if the observation lacks it."""
        if (
            self.keys
            and isinstance(value, list)
            and value
            and isinstance(value[0], Mapping | tuple)
        ):
            found = [self.find_in(each) for each in value]
            return _ABSENT if any(each is _ABSENT for each in found) else found
        try:
            for key in self.keys:
                if not isinstance(value, Mapping | tuple):
                    raise ConfigError(
                        "the observation must be a dict or tuple of arrays, as its space is, or a "
                        f"list of those, and not {value!r:.200}"
                    )
                value = (
                    value[key] if isinstance(value, Mapping) and key in value else value[int(key)]
                )
        except ConfigError:
            raise
        except (LookupError, TypeError, ValueError):
            return _ABSENT
        return value

    def conform(self, value: Any) -> NDArray[Any]:
        """Gives an array of this leaf's shape, with or without an axis of rows before that."""
        array = _as_array(value, self.dtype, self.label)
        if self.shape not in (array.shape[1:], array.shape):
            raise ConfigError(
                f"{self.label} has the shape {array.shape}, and must have {self.shape}, with or "
                "without an axis of rows before that"
            )
        return array


def _as_array(value: Any, dtype: np.dtype[Any], label: str) -> NDArray[Any]:
    try:
        array = np.asarray(value, order="C")
    except ValueError:
        array = np.asarray(None)
    if array.dtype == dtype:
        return array
    if array.dtype.kind not in "biuf":
        raise ConfigError(f"{label} is not an array of numbers, but {value!r:.200}")
    if dtype.kind == "f":
        return array.astype(dtype)
    with np.errstate(invalid="ignore"):
        converted = array.astype(dtype)
    if (converted != array).any():
        raise ConfigError(f"{label} holds {array[converted != array].flat[0]}, which is no {dtype}")
    return converted


class Policy:
    """A trained policy, from `Run.policy`. Threads may share it, and take turns.

    Every method takes these:
        observations: A batch with the rows on its first axis, or a single observation, just as
            the environment gives it. For a Dict or Tuple space it is a dict or tuple of such
            arrays, or a list of single observations. Results have an axis of rows if these do.
        mask: 1 for each allowed choice and 0 for each forbidden one, [rows, choices]. It may also
            be in the observation, as "action_mask".
        state: What `act` gave at the step before, if the policy has a memory or stacks frames.
            None begins an episode in every row, and `state[row] = 0` begins one in that row.
    """

    __module__ = "troupe"

    def __init__(self, request: Mapping[str, Any]) -> None:
        self._handle = _native.troupe_python_new()
        if not self._handle:
            raise MemoryError
        weakref.finalize(self, _native.troupe_python_free, self._handle).atexit = False
        outcome = _native.troupe_python_load(self._handle, to_json(request).encode())
        loaded = result_of(*json.loads(outcome))
        for text in loaded["notices"]:
            Display().notice(text)
        self._leaves = [_Leaf(**leaf) for leaf in loaded["leaves"]]
        self._action_shape = tuple(loaded["action_shape"])
        self._choices: int = loaded["choices"]
        self._state_size: int = loaded["state_size"]
        self._has_masks: bool = loaded["has_masks"]
        self._addresses = (c_void_p * (len(self._leaves) + 2))()
        self._lock = threading.Lock()

    def act(
        self,
        observations: Any,
        mask: ArrayLike | None = None,
        state: Floats | None = None,
        sample: bool = False,
        *,
        temperature: float = 0,
    ) -> tuple[NDArray[Any], Floats | None]:
        """Gives the actions in the environment's units, and the next state or None.

        They are greedy by default. With `sample` it explores as it did at the end of training. With
        a `temperature` above 0 it samples from `probabilities`, or from `gaussian`, at that.
        """
        with self._lock:
            rows, state = self._run(observations, mask, state, sample, temperature)
            actions = self._take("action", rows + self._action_shape)
        return (actions.astype(np.int64) if self._choices else actions)[()], state

    def probabilities(
        self,
        observations: Any,
        mask: ArrayLike | None = None,
        state: Floats | None = None,
        *,
        temperature: float = 1,
    ) -> Floats:
        """Gives [rows, choices], with the parts of a MultiDiscrete action side by side.

        For an agent such as DQN, they are the softmax of the Q-values over the temperature.
        """
        with self._lock:
            # Without a temperature they are at 1, and no random number is used up.
            tempered = 0 if temperature == 1 else temperature or 1e-30
            rows, _ = self._run(observations, mask, state, temperature=tempered)
            return self._take("probabilities", (*rows, self._choices or 1))

    def q_values(
        self, observations: Any, mask: ArrayLike | None = None, state: Floats | None = None
    ) -> Floats:
        """Gives the return that an agent such as DQN expects of each choice, [rows, choices]."""
        with self._lock:
            rows, _ = self._run(observations, mask, state)
            return self._take("q_values", (*rows, self._choices or 1))

    def gaussian(self, observations: Any, state: Floats | None = None) -> tuple[Floats, Floats]:
        """Gives the mean and the standard deviation of continuous actions, in their own units."""
        with self._lock:
            shape = self._run(observations, None, state)[0] + self._action_shape
            return self._take("mean", shape), self._take("deviation", shape)

    def values(
        self, observations: Any, mask: ArrayLike | None = None, state: Floats | None = None
    ) -> Floats:
        """Gives the discounted return that the agent expects, [rows]."""
        with self._lock:
            return self._take("value", self._run(observations, mask, state, value=True)[0])

    def _weights(self) -> dict[str, Floats]:
        with self._lock:
            shapes = result_of(*json.loads(_native.troupe_python_weights(self._handle)))
            return {name: self._take(name, tuple(shape)) for name, shape in shapes.items()}

    def __reduce__(self) -> Any:
        raise TypeError(
            "a Policy cannot be copied or pickled; pass its Run, and call policy() on that"
        )

    def _run(
        self,
        observations: Any,
        mask: ArrayLike | None,
        state: Floats | None,
        sample: bool = False,
        temperature: float = 0,
        value: bool = False,
    ) -> tuple[tuple[int, ...], Floats | None]:
        """Gives the shape of the rows, which is () for a single observation, and the next state."""
        given = {}
        for place, leaf in enumerate(self._leaves):
            self._addresses[place] = None  # the native side knows which it can do without
            if (found := leaf.find_in(observations)) is not _ABSENT:
                given[leaf] = array = leaf.conform(found)
                self._addresses[place] = array.ctypes.data
        if not given:
            raise ConfigError(f"the observation lacks {'.'.join(self._leaves[0].keys)}")
        (first, array), *others = given.items()
        rows = array.shape[: array.ndim - len(first.shape)]
        for leaf, array in others:
            if array.shape != rows + leaf.shape:
                raise ConfigError(f"{leaf.label} and {first.label} differ in their rows")
        allowed = (
            None if mask is None and not self._has_masks else self._mask(observations, mask, rows)
        )
        state = self._next_state(state, rows) if self._state_size else None
        self._addresses[-2] = None if allowed is None else allowed.ctypes.data
        self._addresses[-1] = None if state is None else state.ctypes.data
        failure = _native.troupe_python_act(
            self._handle, math.prod(rows), self._addresses, sample, float(temperature), value
        )
        if failure:
            result_of(*json.loads(failure))
        return rows, state

    def _mask(self, observations: Any, mask: Any, rows: tuple[int, ...]) -> NDArray[Any] | None:
        if not self._choices:
            raise ConfigError("continuous actions cannot be masked")
        if mask is None:
            mask = _ABSENT
            with contextlib.suppress(ConfigError):
                mask = _Leaf(["action_mask"], [], "u8").find_in(observations)
        if mask is _ABSENT:
            text = "the policy was trained with action masks; without one, every action is allowed"
            warnings.warn(text, stacklevel=4)
            return None
        array = _as_array(mask, np.dtype(np.uint8), "the mask (the second argument)")
        shape = (*rows, self._choices)
        if array.shape[: len(rows)] != rows or array.size != math.prod(shape):
            raise ConfigError(f"the mask has the shape {array.shape}, and must have {shape}")
        return array

    def _next_state(self, state: Floats | None, rows: tuple[int, ...]) -> Floats:
        """The native side advances it in place, so the caller's is copied."""
        shape = (*rows, self._state_size)
        copy = (
            np.zeros(shape, np.float32) if state is None else np.array(state, np.float32, order="C")
        )
        if copy.shape != shape:
            raise ConfigError(f"the state has the shape {copy.shape}, and must have {shape}")
        return copy

    def _take(self, name: str, shape: tuple[int, ...]) -> Floats:
        array = np.empty(shape, np.float32)
        if not _native.troupe_python_take(
            self._handle, name.encode(), array.ctypes.data, array.size
        ):
            raise ConfigError(
                f"this policy has no {name}; {_WHO_HAS.get(name, 'its agent gives none')}"
            )
        return array
