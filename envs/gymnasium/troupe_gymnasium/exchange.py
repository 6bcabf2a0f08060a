"""The memory of a batch's commands and results. Every view of it is made once, beforehand."""

from typing import Any

import numpy as np

from .actions import ActionFormat
from .observations import ObservationFormat
from .protocol import HEADER, Connection, Kind


class Exchange:
    def __init__(
        self,
        setup: dict[str, Any],
        connection: Connection,
        seen: ObservationFormat,
        actions: ActionFormat,
        masked: bool,
    ) -> None:
        count = setup["envs"]
        self.actions, self.masked, self.mask_is_inside = actions, masked, seen.has_mask

        self.request = request = bytearray(HEADER.size + count * (8 + 4 * actions.parts + 1))
        self.expected_header = HEADER.pack(len(request) - HEADER.size, Kind.COMMANDS)
        self.seeds = np.ndarray(count, "<u8", request, HEADER.size)
        action_type = "<f4" if actions.continuous else "<i4"
        self.chosen = np.ndarray(
            (count, actions.parts), action_type, request, HEADER.size + 8 * count
        )
        self.commands = memoryview(request)[-count:]

        shared = setup["shared_bytes"]
        mask_size = actions.mask_size if masked else 0
        leaves_size = count * sum(leaf.size for leaf in seen.leaves)
        self.metric_names: list[str] = setup["metrics"]
        head = HEADER.size + (9 + 8 * len(self.metric_names)) * count
        self.reply = reply = memoryview(
            bytearray(head + (0 if shared else leaves_size + count * mask_size))
        )
        HEADER.pack_into(reply, 0, len(reply) - HEADER.size, Kind.RESULTS)
        self.rewards = reply[HEADER.size : HEADER.size + 8 * count].cast("d")
        self.metrics = np.ndarray(
            (count, len(self.metric_names)), "<f8", reply, HEADER.size + 8 * count
        )
        self.flags = reply[head - count : head]
        self.memory = memory = connection.map_shared_memory(shared) if shared else reply[head:]
        self.write = seen.writer(count, memory)
        self.write_rows = seen.rows_writer(count, memory)
        self.masks = np.ndarray((count, mask_size), np.uint8, memory, leaves_size if masked else 0)
