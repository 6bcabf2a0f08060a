"""Records what PyTorch computes for ops, return estimators and whole updates.

Run it from the repository root, with PyTorch installed, to rewrite tests/reference/pytorch.json.
Everything here follows the papers' definitions in float64 and shares no code with Troupe.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from pytorch_agents import agent_cases, gae, vtrace
from torch import Tensor
from torch.nn import functional
from vectors import encode, noise

Case = dict[str, Any]


def op_case(op: str, function: Callable[..., Tensor], *inputs: Tensor, **attributes: Any) -> Case:
    for tensor in inputs:
        tensor.requires_grad_(tensor.is_floating_point())
    output = function(*inputs)
    arriving = noise(*output.shape)
    if output.requires_grad:
        output.backward(arriving)
    return {
        "op": op,
        "attributes": attributes,
        "inputs": [encode(tensor) for tensor in inputs],
        "output": encode(output),
        "arriving": encode(arriving),
        "gradients": [None if tensor.grad is None else encode(tensor.grad) for tensor in inputs],
    }


def conv(stride: int, padding: int) -> Callable[..., Tensor]:
    def function(image: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        pixels = image / 255.0 if image.dtype == torch.uint8 else image
        planes = pixels.double().permute(0, 3, 1, 2)
        result = functional.conv2d(planes, weights.permute(3, 2, 0, 1), bias, stride, padding)
        return result.permute(0, 2, 3, 1).relu()

    return function


def max_pool(image: Tensor) -> Tensor:
    return functional.max_pool2d(image.permute(0, 3, 1, 2), 3, 2, 1).permute(0, 2, 3, 1)


def lstm(sums: Tensor, recurrent: Tensor, state: Tensor, resets: Tensor) -> Tensor:
    """With identity input weights, the cell's input is the sums themselves."""
    units = recurrent.shape[0]
    cell = torch.nn.LSTMCell(4 * units, units, bias=False)
    weights = {"weight_ih": torch.eye(4 * units), "weight_hh": recurrent.T}
    state, states = state.detach(), []
    for step, reset in zip(sums.split(len(state)), resets.detach().split(len(state)), strict=True):
        before = (state * (1 - reset[:, None])).chunk(2, dim=1)
        state = torch.cat(torch.func.functional_call(cell, weights, (step, before)), dim=1)
        states.append(state)
    return torch.cat(states)


def op_cases() -> list[Case]:
    unary: dict[str, Callable[..., Tensor]] = {
        "negate": torch.neg,
        "abs": torch.abs,
        "square": torch.square,
        "exp": torch.exp,
        "tanh": torch.tanh,
        "sigmoid": torch.sigmoid,
        "relu": torch.relu,
        "elu": functional.elu,
        "softplus": functional.softplus,
        "log_softmax": lambda x: x.log_softmax(-1),
        "sum_squares": lambda x: x.square().sum(),
        "argmax": lambda x: x.argmax(-1).int(),
    }
    binary: dict[str, Callable[..., Tensor]] = {
        "add": torch.add,
        "subtract": torch.sub,
        "multiply": torch.mul,
        "divide": torch.div,
        "minimum": torch.minimum,
        "maximum": torch.maximum,
        "less": lambda x, y: (x < y).double(),
    }
    indices = torch.tensor([2, 0, 2], dtype=torch.int32)
    pixels = torch.randint(0, 256, (2, 8, 6, 2), dtype=torch.uint8)
    ties = torch.randint(0, 3, (1, 5, 4, 2)).double()
    resets = torch.tensor([0.0, 1, 0, 0, 1, 0, 0, 0])
    sliding = {"activation": "relu", "stride": 2}
    return [
        *(op_case(name, function, 3 * noise(2, 5)) for name, function in unary.items()),
        *(op_case(name, function, noise(5), noise(5)) for name, function in binary.items()),
        op_case("sqrt", torch.sqrt, noise(5).abs()),
        op_case("log", torch.log, noise(5).abs()),
        op_case("sum", lambda x: x.sum(1), noise(2, 3, 2), axis=1),
        op_case("slice", lambda x: x[:, 1:3], noise(2, 4), axis=1, begin=1, size=2),
        op_case("concat", lambda x, y: torch.cat([x, y], 1), noise(2, 1), noise(2, 3), axis=1),
        op_case("repeat", lambda x: x.expand(2, 3, 2), noise(2, 1, 2), axis=1, size=3),
        op_case("swap_axes", lambda x: x.transpose(1, 2), noise(2, 2, 3, 2), axis=1),
        op_case("gather", lambda x, i: x.detach()[i], noise(3, 2), indices),
        op_case("pick", lambda x, i: x[range(3), i], noise(3, 4), indices),
        op_case(
            "matmul", lambda a, b: a.T @ b.T, noise(3, 2), noise(4, 3), transpose_a=1, transpose_b=1
        ),
        op_case(
            "dense",
            lambda x, w, b: (x @ w + b).tanh(),
            *(noise(3, 4), noise(4, 2), noise(2)),
            activation="tanh",
        ),
        op_case(
            "conv2d",
            conv(2, 1),
            noise(2, 5, 6, 2),
            noise(3, 3, 2, 3),
            noise(3),
            padding=1,
            **sliding,
        ),
        op_case("conv2d", conv(2, 0), pixels, noise(4, 4, 2, 2), noise(2), padding=0, **sliding),
        op_case("max_pool", max_pool, noise(2, 5, 6, 2), size=3, stride=2, padding=1),
        op_case("max_pool", max_pool, ties, size=3, stride=2, padding=1),
        op_case("lstm", lstm, noise(8, 12), noise(3, 12), noise(2, 6), resets),
    ]


def return_case() -> Case:
    steps, envs = 7, 3
    rewards, values, next_values, log_probs, acting = (noise(steps, envs) for _ in range(5))
    terminated, truncated = ((torch.rand(steps, envs) < 0.2).double() for _ in range(2))
    ended = (terminated + truncated).clamp(max=1)
    next_values[:-1] = torch.where(ended[:-1] > 0, next_values[:-1], values[1:])
    next_values *= 1 - terminated
    episode = (rewards, values, next_values, ended)
    targets, advantages = vtrace(*episode, (log_probs - acting).exp(), 0.9, 0.95, 1.5, 0.8)
    tensors = {
        "rewards": rewards,
        "values": values,
        "next_values": next_values,
        "terminated": terminated,
        "truncated": truncated,
        "log_probs": log_probs,
        "acting_log_probs": acting,
        "gae_advantages": gae(*episode, 0.9, 0.8),
        "vtrace_targets": targets,
        "vtrace_advantages": advantages,
    }
    return {name: encode(tensor) for name, tensor in tensors.items()}


def main() -> None:
    torch.manual_seed(0)
    torch.set_default_dtype(torch.float64)
    records = {
        "pytorch": torch.__version__,
        "ops": op_cases(),
        "returns": return_case(),
        "agents": agent_cases(),
    }
    Path(__file__).with_name("pytorch.json").write_text(json.dumps(records, separators=(",", ":")))


if __name__ == "__main__":
    main()
