"""Gymnasium's observations, as Troupe's spaces and bytes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from .failures import Refusal

Json = dict[str, Any]
Writer = Callable[[int, Any], None]
# It takes places in Troupe's batch, a batch of observations, and the rows of that for those places.
RowsWriter = Callable[[NDArray[Any], Any, NDArray[Any]], None]

MASK = "action_mask"

# By NumPy's kind and item size. Networks compute in f32, so wider reals would only cost memory.
INTEGER_TYPES = {
    "b1": "u8", "u1": "u8", "i1": "i8", "u2": "u16", "i2": "i16", "i4": "i32",
}  # fmt: skip
NUMPY_TYPES = {
    "f32": "<f4", "u8": "u1", "i8": "i1", "u16": "<u2", "i16": "<i2", "i32": "<i4", "i64": "<i8",
}  # fmt: skip


def bounds(values: NDArray[Any]) -> float | list[float | None] | None:
    flat = np.ravel(values)
    shared = bool((flat == flat[0]).all())
    finite = [float(x) if math.isfinite(x) else None for x in (flat[:1] if shared else flat)]
    return finite[0] if shared else finite


def describe_leaf(space: spaces.Space[Any]) -> Json | None:
    """Gives None for a kind that Troupe does not have."""
    if isinstance(space, spaces.Box):
        dtype = np.dtype(space.dtype)
        name = "f32" if dtype.kind == "f" else INTEGER_TYPES.get(dtype.str[1:], "i64")
        shape = [int(size) for size in space.shape]
        limits = {"low": bounds(space.low), "high": bounds(space.high)}
        return {"type": "box", "shape": shape, "dtype": name, **limits}
    if isinstance(space, spaces.Discrete):
        return {"type": "discrete", "count": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        counts, starts = np.ravel(space.nvec).tolist(), np.ravel(space.start).tolist()
        return {"type": "multi_discrete", "counts": counts, "starts": starts}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "multi_binary", "shape": [int(size) for size in space.shape]}
    return None


@dataclass
class Leaf:
    keys: tuple[Any, ...]  # that lead to it from the whole observation
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        """In bytes, for one environment."""
        return math.prod(self.shape) * self.dtype.itemsize

    def conform(self, value: Any) -> NDArray[Any]:
        """For a value that has another form than its space says. Nothing may be lost."""
        label = ".".join(["observation", *map(str, self.keys)])
        try:
            array = np.asarray(value)
        except ValueError:
            array = np.asarray(None)
        if array.dtype.kind not in "biuf":
            raise Refusal(f"{label} is not an array of numbers, but {value!r:.200}")
        if np.squeeze(array).shape != tuple(n for n in self.shape if n != 1):
            raise Refusal(f"{label} has the shape {array.shape}, and its space {self.shape}")
        with np.errstate(all="ignore"):
            converted = array.astype(self.dtype)
        if self.dtype.kind != "f" and (converted != array).any():
            unfit = array[converted != array].flat[0]
            raise Refusal(f"{label} holds {unfit}, and its space has the type {self.dtype}")
        return converted.reshape(self.shape)

    def writer(self, memory: memoryview) -> Writer:
        """`memory` is this leaf's for all environments. The writer takes the whole observation."""
        rows = np.ndarray((len(memory) // self.size, *self.shape), self.dtype, memory)
        shape, dtype, conform, keys = self.shape, self.dtype, self.conform, self.keys
        safe = {dtype, np.dtype(np.float64)} if dtype.kind == "f" else {dtype}
        # What a Discrete observation usually is.
        whole = (int, np.int64) if shape == () and dtype == np.int32 else ()

        def write(env: int, value: Any) -> None:
            kind = type(value)
            if (
                value.shape == shape and (value.dtype is dtype or value.dtype in safe)
                if kind is np.ndarray
                else kind in whole and 0 <= value < 2**31
            ):
                rows[env] = value
            else:
                rows[env] = conform(value)

        def write_part(env: int, value: Any) -> None:
            write(env, self.part_of(value))

        return write_part if keys else write

    def rows_writer(self, memory: memoryview) -> RowsWriter:
        all_rows = np.ndarray((len(memory) // self.size, *self.shape), self.dtype, memory)

        def write(places: NDArray[Any], batch: Any, rows: NDArray[Any]) -> None:
            value = np.asarray(self.part_of(batch))
            if value.shape[1:] != self.shape or value.dtype != self.dtype:
                value = Leaf(self.keys, (*value.shape[:1], *self.shape), self.dtype).conform(value)
            all_rows[places] = value[rows]

        return write

    def part_of(self, value: Any) -> Any:
        try:
            for key in self.keys:
                value = value[key]
        except (LookupError, TypeError):
            path = ".".join(map(str, self.keys))
            raise Refusal(f"the observation lacks {path}, which its space has") from None
        return value


class ObservationFormat:
    """The parts of a Dict or Tuple that a network cannot read, such as text, are left out."""

    def __init__(self, space: spaces.Space[Any], may_take_mask: bool) -> None:
        """A mask inside the observation is no input of the network, unless there is no other."""
        self.has_mask = False
        if may_take_mask and isinstance(space, spaces.Dict) and MASK in space.spaces:
            self.has_mask = True
            others = [(key, part) for key, part in space.items() if key != MASK]
            space = spaces.Dict(others) if others else space
        self.leaves: list[Leaf] = []
        self.left_out: list[str] = []
        self.description = self._describe(space, ())
        if self.description is None:
            raise Refusal(f"a network cannot read the observations {space!r:.200}; add a wrapper")

    def _describe(self, space: spaces.Space[Any], keys: tuple[Any, ...]) -> Json | None:
        if isinstance(space, spaces.Dict | spaces.Tuple):
            items = space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
            described = {str(key): self._describe(part, (*keys, key)) for key, part in items}
            parts = {key: part for key, part in described.items() if part is not None}
            if isinstance(space, spaces.Tuple) and parts and len(parts) == len(described):
                return {"type": "tuple", "parts": list(parts.values())}
            return {"type": "dict", "parts": parts} if parts else None

        if space.shape is not None and 0 in space.shape:
            return None
        leaf = describe_leaf(space)
        if leaf is None:
            self.left_out.append(f"{'.'.join(map(str, keys))} ({type(space).__name__})")
        else:
            name = leaf.get("dtype", "u8" if leaf["type"] == "multi_binary" else "i32")
            self.leaves.append(Leaf(keys, space.shape or (), np.dtype(NUMPY_TYPES[name])))
        return leaf

    def writer(self, envs: int, memory: memoryview) -> Writer:
        return self._for_all_leaves(Leaf.writer, envs, memory)

    def rows_writer(self, envs: int, memory: memoryview) -> RowsWriter:
        return self._for_all_leaves(Leaf.rows_writer, envs, memory)

    def _for_all_leaves(self, make: Any, envs: int, memory: memoryview) -> Callable[..., None]:
        writers: list[Callable[..., None]] = []
        for leaf in self.leaves:
            writers.append(make(leaf, memory[: envs * leaf.size]))
            memory = memory[envs * leaf.size :]

        def write_all(*arguments: Any) -> None:
            for write in writers:
                write(*arguments)

        return writers[0] if len(writers) == 1 else write_all
