"""What `troupe render` is sent of an environment that can draw."""

import struct
from typing import Any

import numpy as np

from .failures import Refusal


def picture_of(frame: Any, metadata: dict[str, Any], text: str | None = None) -> bytes:
    """A game has a text for `troupe play`, and then needs no frame."""
    pixels = np.asarray(np.zeros((0, 0), np.uint8) if frame is None and text is not None else frame)
    if pixels.ndim == 2:
        pixels = np.stack([pixels] * 3, axis=-1)
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or pixels.dtype.kind not in "iu":
        given = "None" if frame is None else f"{pixels.dtype} of shape {pixels.shape}"
        raise Refusal(f"render must return uint8 of shape (height, width, 3), but returned {given}")
    height, width, _ = pixels.shape
    rgb = pixels[..., :3].astype(np.uint8).tobytes()
    seconds = 1 / (metadata.get("render_fps") or 30)
    words = (text or "").encode(errors="replace")
    head = struct.pack("<iidQ", width, height, seconds, len(rgb))
    return head + rgb + struct.pack("<Q", len(words)) + words
