"""Numbers in `info`, as the metrics of an episode."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .failures import Misuse

UNLISTED = "is_success"  # which is reported without being asked for


def note_metrics(info: Any, names: list[str], row: NDArray[np.float64]) -> None:
    """`row` keeps the newest value of each, so one may come at any step of the episode."""
    for column, name in enumerate(names):
        if name not in info:
            continue
        try:
            row[column] = math.nan if info[name] is None else float(np.asarray(info[name]).item())
        except (TypeError, ValueError):
            if name != UNLISTED:
                raise Misuse(f"info[{name!r}] is not one number, but {info[name]!r:.200}") from None
