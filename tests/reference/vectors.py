"""Tensors as the recorded vectors hold them."""

from typing import Any

import torch
from torch import Tensor


def noise(*shape: int) -> Tensor:
    """Normal numbers with three decimals, which keeps the records short."""
    return torch.randn(shape).round(decimals=3)


def encode(tensor: Tensor) -> dict[str, Any]:
    dtype = {torch.uint8: "u8", torch.int32: "i32"}.get(tensor.dtype, "f32")
    values = [float(f"{x:.7g}") for x in tensor.flatten().tolist()]
    return {"dtype": dtype, "shape": list(tensor.shape), "values": values}
