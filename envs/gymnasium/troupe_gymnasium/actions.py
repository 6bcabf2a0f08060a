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

MOST_CHOICES = 2**24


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
        if not is_real(space) and (
            not space.is_bounded() or (space.high.astype(float) - space.low >= MOST_CHOICES).any()
        ):
            raise Refusal(
                f"the action space {space!r:.200} is an integer Box, in which each whole number is "
                f"a choice; give it bounds less than {MOST_CHOICES:,} apart, or use a float Box"
            )
        return np.ravel(space.low), np.ravel(space.high)
    if isinstance(space, spaces.Discrete):
        return np.ravel(space.start), np.ravel(space.start + space.n - 1)
    if isinstance(space, spaces.MultiDiscrete):
        return np.ravel(space.start), np.ravel(space.start + space.nvec - 1)
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(math.prod(space.shape), int), np.ones(math.prod(space.shape), int)
    raise Refusal(f"an agent cannot choose from {space!r:.200}; add a wrapper")


def decoder_for(space: spaces.Space[Any], first: int = 0, batched: bool = False) -> Decoder:
    """Each call gives new arrays, since an environment may keep or change its action. With
    `batched`, a Dict or Tuple gives one dict or tuple of arrays, as a vector environment takes."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        decoders = []
        for part in space.values() if isinstance(space, spaces.Dict) else space.spaces:
            decoders.append(decoder_for(part, first, batched))
            first += sum(limits_of(leaf)[0].size for leaf in leaves_of(part))

        def decode_parts(rows: NDArray[Any]) -> Any:
            parts = tuple(decode(rows) for decode in decoders)
            if batched:
                return (
                    parts
                    if isinstance(space, spaces.Tuple)
                    else dict(zip(space.keys(), parts, strict=True))
                )
            actions = zip(*parts, strict=True)
            if isinstance(space, spaces.Tuple):
                return list(actions)
            return [dict(zip(space.keys(), action, strict=True)) for action in actions]

        return decode_parts

    low, high = limits_of(space)
    columns, shape = slice(first, first + low.size), (-1, *(space.shape or ()))
    if is_real(space) and space.dtype != np.float32:  # a bound may lie between two f32 numbers
        return lambda rows: rows[:, columns].astype(space.dtype).clip(low, high).reshape(shape)
    return lambda rows: rows[:, columns].astype(space.dtype).reshape(shape)


def flat_mask(space: spaces.Space[Any], mask: Any) -> NDArray[Any]:
    """Takes what the space's own `sample(mask=...)` does, or one array for all of its choices."""
    if mask is None:
        counts = (high - low + 1 for low, high in map(limits_of, leaves_of(space)))
        return np.ones(sum(int(each.sum()) for each in counts), bool)
    if isinstance(space, spaces.Dict) and isinstance(mask, dict):
        return np.hstack([flat_mask(part, mask[key]) for key, part in space.items()])
    if isinstance(space, spaces.Tuple) and isinstance(mask, tuple) and len(mask) == len(space):
        return np.hstack([flat_mask(*pair) for pair in zip(space.spaces, mask, strict=True)])
    flat = flatten(mask)
    is_short = isinstance(space, spaces.MultiBinary) and flat.size == math.prod(space.shape)
    if is_short and np.isin(flat, (0, 1, 2)).all():  # the value that a part must have, or 2 for any
        return np.stack([flat != 1, flat != 0], axis=-1).ravel()
    return flat


def flatten(nested: Any) -> NDArray[Any]:
    if isinstance(nested, tuple | list) and not np.isscalar(nested[0]):
        return np.hstack([flatten(inner) for inner in nested])
    return np.ravel(nested)


class ActionFormat:
    def __init__(self, space: spaces.Space[Any]) -> None:
        leaves = list(leaves_of(space))
        low, high = map(np.concatenate, zip(*map(limits_of, leaves), strict=True))
        self.continuous = any(map(is_real, leaves))  # a mixed action travels as reals
        self.parts = low.size
        self.decode = decoder_for(space)
        self.decode_batch = decoder_for(space, batched=True)
        self._low, self._high = low, high

        counts = (
            [] if self.continuous else [int(b) - int(a) + 1 for a, b in zip(low, high, strict=True)]
        )
        self.mask_size, self._counts = sum(counts), counts
        self._space = space
        self.description: Json | None = describe_leaf(space)
        # For messages, where Troupe's description is of another kind than the user's space.
        self.declared = f"{space!r:.200}" if self.description is None else ""
        if isinstance(space, spaces.Box) and not self.continuous:
            self.declared = (
                f"{space!r:.200}, whose whole numbers are choices unless it is a float Box"
            )
        if self.continuous and self.description is None:
            self.description = describe_leaf(spaces.Box(low, high, dtype=low.dtype)) or {}
            is_choice = [np.full(limits_of(leaf)[0].size, not is_real(leaf)) for leaf in leaves]
            if choices := np.flatnonzero(np.concatenate(is_choice)).tolist():
                self.description["choices"] = choices
        elif not self.continuous and (self.description is None or isinstance(space, spaces.Box)):
            starts = [int(start) for start in low]
            self.description = {"type": "multi_discrete", "counts": counts, "starts": starts}

    def any_action(self, mask: Any = None) -> NDArray[Any]:
        """Gives one that is allowed, for a row of a vector whose results nobody reads."""
        if mask is None:
            return np.asarray(np.clip(0, self._low, self._high))
        parts = np.split(self.conform_mask(mask), np.cumsum(self._counts)[:-1])
        return np.asarray(self._low + [np.argmax(part) for part in parts])

    def conform_mask(self, mask: Any) -> NDArray[Any]:
        """Gives a 0 or 1 for each choice of each part."""
        try:
            is_flat = isinstance(mask, np.ndarray) and mask.size == self.mask_size
            flat = np.ravel(mask) if is_flat else flat_mask(self._space, mask)
            if flat.dtype.kind not in "biuf":
                raise TypeError
        except (LookupError, TypeError, ValueError):
            raise Refusal(f"action_mask is not an array, but {mask!r:.200}") from None
        if flat.size != self.mask_size:
            raise Refusal(f"action_mask has {flat.size} entries for {self.mask_size} choices")
        if flat.dtype != bool and not set(flat.tolist()) <= {0, 1}:
            raise Refusal(f"action_mask must hold only 0 and 1, not {flat.tolist()!r:.200}")
        return flat
