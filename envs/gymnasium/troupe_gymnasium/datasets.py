"""Sends Troupe the episodes of a Minari dataset, in the form that data_section.cpp gives."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import minari
import numpy as np
from gymnasium import spaces

from . import protocol
from .actions import ActionFormat
from .failures import Refusal
from .observations import MASK, ObservationFormat
from .protocol import Connection, Kind


def open_dataset(name: str) -> Any:
    for folder in Path(name, "data"), Path(name):
        if (folder / "metadata.json").is_file():
            return minari.MinariDataset(folder)
    try:
        return minari.load_dataset(name, download=False)
    except (FileNotFoundError, ValueError):
        advice = f"minari download {name} may fetch it"
        raise Refusal(f"it is neither a dataset's folder nor a local id; {advice}") from None


def parts_of(space: spaces.Space[Any], actions: Any) -> Iterator[Any]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from parts_of(part, actions[key])
    else:
        yield np.reshape(actions, (len(actions), -1))


def send_dataset(setup: dict[str, Any], connection: Connection) -> None:
    dataset, masked = open_dataset(setup["dataset"]), setup["action_masks"]
    seen = ObservationFormat(dataset.observation_space, masked)
    actions = ActionFormat(dataset.action_space)
    spec = {"observation": seen.description, "action": actions.description}
    hello = {"protocol": protocol.VERSION, "envs": 1, "spec": spec}
    connection.send(Kind.HELLO, json.dumps(hello).encode())

    for episode in dataset.iterate_episodes():
        steps = len(episode.rewards)
        if steps == 0:
            continue
        chosen = np.hstack(list(parts_of(dataset.action_space, episode.actions)))
        leaves = bytearray((steps + 1) * sum(leaf.size for leaf in seen.leaves))
        rows = np.arange(steps + 1)
        seen.rows_writer(steps + 1, memoryview(leaves))(rows, episode.observations, rows)
        if masked:  # a dataset that did not keep them is taken to have allowed everything
            holder = episode.observations if seen.has_mask else episode.infos or {}
            masks = holder.get(MASK, np.ones((steps + 1, actions.mask_size)))
            leaves += np.asarray(masks, np.uint8).tobytes()
        body: list[bytes | bytearray] = [
            struct.pack("<q?", steps, episode.terminations[-1]),
            np.asarray(episode.rewards, "<f4").tobytes(),
            chosen.astype("<f4" if actions.continuous else "<i4").tobytes(),
            leaves,
        ]
        connection.send(Kind.RESULTS, b"".join(body))
    connection.send(Kind.RESULTS, b"")
