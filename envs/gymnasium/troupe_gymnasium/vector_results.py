"""Copies some rows of what a vector environment returned to their places in Troupe's batch."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from .exchange import Exchange
from .failures import Misuse, Refusal
from .metrics import note_metrics
from .observations import MASK

Rows = NDArray[np.intp]


def find_masks(env: VectorEnv, observations: Any, info: Any, is_inside: bool) -> Any:
    """Looks where it would for a single environment. None if there are none."""
    if is_inside:
        return observations[MASK]
    if MASK in info:
        return info[MASK]
    base: Any = env.unwrapped
    if hasattr(base, "action_masks"):
        return base.action_masks() if callable(base.action_masks) else base.action_masks
    if hasattr(base, "call") and all(base.call("has_wrapper_attr", "action_masks")):
        return base.call("action_masks")
    return None


def has_row(info: Any, key: str, row: int) -> bool:
    """Beside each key an info may have "_" + key, which says for which rows it holds."""
    return key in info and ("_" + key not in info or bool(info["_" + key][row]))


def mask_of_row(masks: Any, info: Any, row: int) -> Any:
    """`masks` is what `find_masks` gave. None if this row has none."""
    is_absent = masks is None or (masks is info.get(MASK) and not has_row(info, MASK, row))
    return None if is_absent else masks[row]


def write_metrics(exchange: Exchange, places: Rows, info: Any, rows: Rows) -> None:
    names = exchange.metric_names
    present = [name for name in names if name in info]
    for place, row in zip(places, rows, strict=True) if present else ():
        own = {name: info[name][row] for name in present if has_row(info, name, row)}
        note_metrics(own, names, exchange.metrics[place])


def write_rows(
    exchange: Exchange,
    places: Rows,
    env: VectorEnv,
    observations: Any,
    info: Any,
    rows: Rows,
    ended: NDArray[Any] | None = None,
) -> None:
    """`ended` says of each of the vector's rows whether it shows an episode's last observation."""
    if not rows.size:
        return
    exchange.write_rows(places, observations, rows)
    if not exchange.masked:
        return
    masks = find_masks(env, observations, info, exchange.mask_is_inside)
    for place, row in zip(places, rows, strict=True):
        if (mask := mask_of_row(masks, info, row)) is not None:
            exchange.masks[place] = exchange.actions.conform_mask(mask)
        elif ended is not None and ended[row]:
            exchange.masks[place] = 1
        else:
            raise Refusal("its info has no action_mask, as it had after a reset")


def write_final(
    exchange: Exchange, places: Rows, info: Any, rows: Rows, terminated: NDArray[Any]
) -> None:
    """For the rows that SameStep has reset, whose last observations are in the info."""
    if not rows.size:
        return
    final, final_info = info.get("final_obs"), info.get("final_info", info)
    if final is None:
        if not terminated[rows].all():  # nothing is learned from what follows a real ending
            raise Misuse(
                "with autoreset_mode SameStep, info must have final_obs after a truncation"
            )
    elif isinstance(final, dict | tuple):
        exchange.write_rows(places, final, rows)
    else:
        for place, row in zip(places, rows, strict=True):
            exchange.write(place, final[row])
    write_metrics(exchange, places, final_info, rows)
    for place, row in zip(places, rows, strict=True) if exchange.masked else ():
        mask = None
        if exchange.mask_is_inside and final is not None:
            mask = final[MASK][row] if isinstance(final, dict) else final[row][MASK]
        elif final_info is not info and has_row(final_info, MASK, row):
            mask = final_info[MASK][row]
        exchange.masks[place] = 1 if mask is None else exchange.actions.conform_mask(mask)
