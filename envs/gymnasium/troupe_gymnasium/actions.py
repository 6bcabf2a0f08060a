"""Troupe's actions, as Gymnasium's. The parts of a Dict or Tuple lie side by side."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from .failures import Refusal
from .observations import Json, describe_leaf

# From [envs, parts], to something that gives each environment's action for its index.
Decoder = Callable[[NDArray[Any]], Any]


def leaves_of(space: spaces.Space[Any]) -> Iterator[spaces.Space[Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for part in space.values() if isinstance(space, spaces.Dict) else space.spaces:
            yield from leaves_of(part)
    else:
        yield space


def is_real(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Box) and np.dtype(space.dtype).kind == "f"


def limits_of(space: spaces.Space[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The lowest and highest value of each element."""
    if isinstance(space, spaces.Box):
        return np.ravel(space.low), np.ravel(space.high)
    if isinstance(space, spaces.Discrete):
        return np.ravel(space.start), np.ravel(space.start + space.n - 1)
    if isinstance(space, spaces.MultiDiscrete):
        return np.ravel(space.start), np.ravel(space.start + space.nvec - 1)
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(math.prod(space.shape), int), np.ones(math.prod(space.shape), int)
    raise Refusal(f"an agent cannot choose from {space!r:.200}; add a wrapper")


def decoder_for(space: spaces.Space[Any], first: int = 0) -> Decoder:
    """Each call gives new arrays, since an environment may keep or change its action."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        decoders = []
        for part in space.values() if isinstance(space, spaces.Dict) else space.spaces:
            decoders.append(decoder_for(part, first))
            first += sum(limits_of(leaf)[0].size for leaf in leaves_of(part))

        def decode_parts(rows: NDArray[Any]) -> Any:
            actions = zip(*(decode(rows) for decode in decoders), strict=True)
            if isinstance(space, spaces.Tuple):
                return list(actions)
            return [dict(zip(space.keys(), action, strict=True)) for action in actions]

        return decode_parts

    low, high = limits_of(space)
    columns, shape = slice(first, first + low.size), (-1, *(space.shape or ()))
    if is_real(space) and space.dtype != np.float32:  # a bound may lie between two f32 numbers
        return lambda rows: rows[:, columns].astype(space.dtype).clip(low, high).reshape(shape)
    return lambda rows: rows[:, columns].astype(space.dtype).reshape(shape)


class ActionFormat:
    def __init__(self, space: spaces.Space[Any]) -> None:
        leaves = list(leaves_of(space))
        low, high = map(np.concatenate, zip(*map(limits_of, leaves), strict=True))
        self.continuous = is_real(leaves[0])
        if any(is_real(leaf) != self.continuous for leaf in leaves):
            raise Refusal(f"the actions {space!r:.200} mix real and discrete parts; add a wrapper")
        self.parts = low.size
        self.decode = decoder_for(space)

        counts = (
            [] if self.continuous else [int(b) - int(a) + 1 for a, b in zip(low, high, strict=True)]
        )
        self.mask_size = sum(counts)
        self.description: Json | None = describe_leaf(space)
        if self.continuous and self.description is None:
            self.description = describe_leaf(spaces.Box(low, high, dtype=low.dtype))
        elif not self.continuous and (self.description is None or isinstance(space, spaces.Box)):
            starts = [int(start) for start in low]
            self.description = {"type": "multi_discrete", "counts": counts, "starts": starts}

    def conform_mask(self, mask: Any) -> NDArray[Any]:
        """A mask may come as one array for each part of the action."""
        try:
            flat = np.ravel(mask) if isinstance(mask, np.ndarray) else np.hstack(mask)
        except (TypeError, ValueError):
            raise Refusal(f"action_mask is not an array, but {mask!r:.200}") from None
        if flat.size != self.mask_size:
            raise Refusal(f"action_mask has {flat.size} entries for {self.mask_size} choices")
        if flat.dtype != bool and not set(flat.tolist()) <= {0, 1}:
            raise Refusal(f"action_mask must hold only 0 and 1, not {flat.tolist()!r:.200}")
        return flat
