"""Records what PyTorch computes for layers, optimizers, and the losses of PQN, TQC and IQL.

Run it with PyTorch installed to rewrite tests/reference/methods.json. It shares no code with
Troupe, and uses PyTorch's own modules wherever there are any.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from pytorch_agents import Network
from torch import Tensor, distributions, func, nn
from torch.nn import functional
from vectors import encode, noise

Case = dict[str, Any]
FIRST = torch.tensor([0.0, 1, 0, 0, 1, 0, 0, 0])  # for four steps of two environments


def encoded(tensors: dict[str, Tensor]) -> Case:
    return {name: encode(tensor) for name, tensor in tensors.items()}


def layer_case(name: str, function: Callable[..., Tensor], x: Tensor, *fixed: Tensor) -> Case:
    """`function` takes a Network for its variables, then the inputs. Only x has a gradient."""
    network = Network("")
    output = function(network, x.requires_grad_(x.is_floating_point()), *fixed)
    arriving = noise(*output.shape)
    output.backward(arriving)
    sources = network.weights | ({"": x} if x.requires_grad else {})
    return {
        "name": name,
        "inputs": [encode(each) for each in (x, *fixed)],
        "variables": encoded(network.weights),
        "output": encode(output),
        "arriving": encode(arriving),
        "gradients": encoded({key: each.grad for key, each in sources.items()}),
    }


def unrolled(step: Callable[..., tuple[Tensor, Tensor]], x: Tensor, state: Tensor) -> Tensor:
    outputs = []
    for row, first in zip(x.split(2), FIRST.split(2), strict=True):
        output, state = step(row, state * (1 - first[:, None]))
        outputs.append(output)
    return torch.cat(outputs)


def gru(net: Network, x: Tensor, state: Tensor, _: Tensor) -> Tensor:
    weights = {
        "weight_ih": net.variable("it/weights", 4, 9).T,
        "bias_ih": net.variable("it/bias", 9),
        "weight_hh": net.variable("it/recurrent", 3, 9).T,
        "bias_hh": torch.cat([torch.zeros(6), net.variable("it/recurrent_bias", 3)]),
    }
    cell = nn.GRUCell(4, 3)
    return unrolled(lambda *both: (func.functional_call(cell, weights, both),) * 2, x, state)


def min_gru(net: Network, x: Tensor, state: Tensor, _: Tensor) -> Tensor:
    def step(row: Tensor, before: Tensor) -> tuple[Tensor, Tensor]:
        new, keep, mix = net.dense(row, "it", 9).chunk(3, 1)
        after = torch.lerp(torch.where(new >= 0, new + 0.5, new.sigmoid()), before, keep.sigmoid())
        return torch.lerp(row, after, mix.sigmoid()), after

    return unrolled(step, net.dense(x, "it/input", 3), state)


def attention(net: Network, x: Tensor, present: Tensor) -> Tensor:
    parts = ["query", "key", "value"]
    weights = {
        "in_proj_weight": torch.cat([net.variable(f"it/{p}/weights", 6, 6).T for p in parts]),
        "in_proj_bias": torch.cat([net.variable(f"it/{p}/bias", 6) for p in parts]),
        "out_proj.weight": net.variable("it/output/weights", 6, 6).T,
        "out_proj.bias": net.variable("it/output/bias", 6),
    }
    module = nn.MultiheadAttention(6, 2, batch_first=True)
    return func.functional_call(module, weights, (x, x, x, present == 0))[0]


def mixed(_: Network, x: Tensor, actions: Tensor) -> Tensor:
    """The parts are a choice of 3, a real, and a choice of 2."""
    of_three, of_two, mean, log_std = x.split([3, 2, 1, 1], 1)
    parts = [
        (distributions.Categorical(logits=of_three), torch.tensor([2, 0])),
        (distributions.Normal(mean[:, 0], log_std[:, 0].exp()), actions[:, 1]),
        (distributions.Categorical(logits=of_two), torch.tensor([0, 1])),
    ]
    return torch.cat([sum(p.log_prob(a) for p, a in parts), sum(p.entropy() for p, _ in parts)])


def layer_cases() -> list[Case]:
    plain = {
        "gelu": lambda x: functional.gelu(x, approximate="tanh"),
        "silu": functional.silu,
        "waves": lambda x: x.sin() + 2 * x.cos(),
        "powers": lambda x: x**3 + (x + 5) ** -2 + (x + 5) ** 0.7,
        "extremes": lambda x: x.amax(0) + x.amin(1).sum(0),
        "softmax": lambda x: x.softmax(-1),
        "sort": lambda x: x.sort().values,
        "products": lambda x: (x @ x.mT) @ x + x @ (x.mT @ x),
    }
    present = torch.tensor([[1.0, 0, 1, 1], [0, 0, 1, 0]])
    actions = torch.tensor([[2 / 3, 0.3, -0.5], [-2 / 3, -1.2, 0.5]])
    indices = torch.tensor([[4, 0], [4, 2], [0, 4]], dtype=torch.int32)
    return [
        *(layer_case(key, lambda _, x, f=f: f(x), noise(2, 3, 4)) for key, f in plain.items()),
        layer_case("gru", gru, noise(8, 4), noise(2, 3), FIRST),
        layer_case("min_gru", min_gru, noise(8, 4), noise(2, 3), FIRST),
        layer_case("attention", attention, noise(2, 4, 6), present),
        layer_case("mixed", mixed, noise(2, 7), actions),
        layer_case(
            "embedding",
            lambda net, i: functional.embedding(i, net.variable("it/table", 5, 3)),
            indices,
        ),
    ]


def optimizer_case(settings: Case, make: Callable[..., list[Any]], tolerance: float = 1e-5) -> Case:
    """Three steps down the same gradients."""
    shapes = {"a/weights": (34, 32), "a/bias": (3,), "b/weights": (3, 2)}
    weights = {name: noise(*shape) for name, shape in shapes.items()}
    record = {"settings": settings, "before": encoded(weights), "tolerance": tolerance}
    for each in weights.values():
        each.grad = noise(*each.shape)
    record["gradients"] = encoded({name: each.grad for name, each in weights.items()})
    optimizers = make(*weights.values())
    for _ in range(3):
        for optimizer in optimizers:
            optimizer.step()
    return record | {"after": encoded(weights)}


def optimizer_cases() -> list[Case]:
    def adamw(weights: Tensor, rate: float, decay: float) -> Any:
        return torch.optim.AdamW([weights], rate, eps=1e-5, weight_decay=decay)

    scoped = {"type": "adamw", "learning_rate": 0.1, "weight_decay": 0.5}
    scoped["scopes"] = [{"name": "b", "learning_rate": 0.3, "weight_decay": 0.2}]
    return [
        optimizer_case(
            scoped, lambda a, bias, b: [adamw(a, 0.1, 0.5), adamw(bias, 0.1, 0), adamw(b, 0.3, 0.2)]
        ),
        # PyTorch orthogonalises in bf16, which keeps two or three digits of steps of about 0.2.
        optimizer_case(
            {"type": "muon", "learning_rate": 0.1, "weight_decay": 0.5},
            lambda a, bias, b: [
                torch.optim.Muon([a], 0.1, 0.5, adjust_lr_fn="match_rms_adamw"),
                adamw(bias, 0.1, 0),
                adamw(b, 0.1, 0.5),
            ],
            0.01,
        ),
    ]


class Learner(Network):
    """Its target weights are half of its weights."""

    halved = False

    def variable(self, name: str, *shape: int) -> Tensor:
        weights = super().variable(name, *shape)
        return weights.detach() / 2 if self.halved else weights

    def mlp(self, scope: str, units: int, *inputs: Tensor, halved: bool = False) -> Tensor:
        self.halved = halved
        hidden = self.dense(torch.cat(inputs, 1), f"{scope}/dense0", 4).relu()
        return self.dense(hidden, f"{scope}/head", units)

    def record(self, task: str, agent: Case, inputs: dict[str, Tensor], **losses: Tensor) -> Case:
        """Each loss is named after the scope that it trains, or else is "all"."""
        gradients: dict[str, Tensor] = {}
        for scope, loss in losses.items():
            own = {k: w for k, w in self.weights.items() if scope == "all" or k.startswith(scope)}
            found = torch.autograd.grad(loss, list(own.values()), retain_graph=True)
            gradients |= dict(zip(own, found, strict=True))
        return {
            "config": {
                "env": {"id": "Reference", "options": {"task": task}},
                "agent": {"gamma": 0.9} | agent,
                "network": {"hidden": [4]},
                "optimizer": {"learning_rate": 0},
                "normalize": {"observations": False, "rewards": False},
                "stop": {"steps": 1},
            },
            "variables": encoded(self.weights),
            "inputs": encoded(inputs),
            "losses": {f"{k}/loss".removeprefix("all/"): v.item() for k, v in losses.items()},
            "gradients": encoded(gradients),
        }


def pqn_case() -> Case:
    net = Learner("")

    def values(x: Tensor) -> Tensor:
        sums = net.dense(x, "q/dense0", 4)
        scale = net.variable("q/dense0/norm/gain", 4), net.variable("q/dense0/norm/bias", 4)
        return net.dense(functional.layer_norm(sums, (4,), *scale).relu(), "q/head", 3)

    seen, rewards, actions = noise(5, 2, 3), noise(4, 2), torch.randint(0, 3, (4, 2, 1))
    terminated = torch.tensor([[0.0, 0], [1, 0], [0, 0], [0, 1]])
    best = values(seen).amax(-1).detach()
    returns = [best[4]]
    for t in reversed(range(4)):
        ahead = 0.6 * returns[0] + 0.4 * best[t + 1]
        returns.insert(0, rewards[t] + 0.9 * (1 - terminated[t]) * ahead)
    errors = values(seen[:4]).gather(-1, actions)[..., 0] - torch.stack(returns[:4])
    inputs = {"observation": seen[:4], "last/observation": seen[4], "action": actions.int()}
    inputs |= {"reward": rewards, "terminated": terminated}
    agent = {"type": "pqn", "lambda": 0.6, "rollout_steps": 4, "epochs": 1}
    return net.record("discrete", agent, inputs, all=(errors**2).mean() / 2) | {"width": 2}


def tqc_case() -> Case:
    """The policy has next to no noise, and its entropy next to no weight."""
    net = Learner("")
    with torch.no_grad():
        net.variable("policy/head/weights", 4, 4)[:, 2:] = 0
        net.variable("policy/head/bias", 4)[2:] = -12

    def policy(x: Tensor) -> Tensor:
        return net.mlp("policy", 4, x)[:, :2].tanh()

    def quantiles(*both: Tensor, halved: bool = False) -> Tensor:
        return torch.stack([net.mlp(f"critic/{i}", 5, *both, halved=halved) for i in range(3)], 1)

    seen, after, actions, rewards = noise(6, 3), noise(6, 3), noise(6, 2), noise(6)
    discounts, weights = torch.tensor([0.9, 0, 0.9, 0.81, 0.9, 0]), torch.linspace(0.5, 1, 6)
    kept = quantiles(after, policy(after), halved=True).flatten(1).topk(9, largest=False).values
    targets = (rewards[:, None] + discounts[:, None] * kept).detach()[:, None, None, :]
    own, targets = torch.broadcast_tensors(quantiles(seen, actions)[..., None], targets)
    levels = ((torch.arange(5) + 0.5) / 5)[:, None]
    pulls = (levels - (targets < own).double()).abs()
    losses = (pulls * functional.huber_loss(own, targets, reduction="none")).mean((1, 2, 3))
    inputs = {"observation": seen, "next/observation": after, "action": actions}
    inputs |= {"reward": rewards, "discount": discounts, "weight": weights}
    agent = {"type": "tqc", "critics": 3, "quantiles": 5, "batch_size": 6}
    agent |= {"learn_temperature": False, "temperature": 1e-9}
    critic, own_value = (weights * losses).mean(), quantiles(seen, policy(seen)).mean()
    return net.record("box", agent, inputs, critic=critic, policy=-own_value) | {"width": 6}


def iql_case(normalized: bool) -> Case:
    net = Learner("")
    seen, after, actions, rewards = noise(6, 3), noise(6, 3), noise(6, 2), noise(6)
    terminated = torch.tensor([0.0, 1, 0, 0, 0, 1])

    def critics(halved: bool) -> Tensor:
        return torch.cat(
            [net.mlp(f"critic/{i}", 1, seen, actions, halved=halved) for i in (0, 1)], 1
        )

    errors = critics(True).amin(1) - net.mlp("value", 1, seen)[:, 0]
    value_loss = (torch.where(errors > 0, 0.7, 0.3) * errors**2).mean()
    targets = rewards + 0.9 * (1 - terminated) * net.mlp("value", 1, after)[:, 0].detach()
    critic_loss = ((critics(False) - targets[:, None]) ** 2).mean()
    policy = distributions.Normal(
        net.mlp("policy", 2, seen), net.variable("policy/log_std", 2).exp()
    )
    merits = (errors / (errors**2).mean().sqrt() if normalized else errors).detach()
    policy_loss = -((3 * merits).exp().clamp(max=100) * policy.log_prob(actions).sum(1)).mean()
    inputs = {"observation": seen, "last/observation": after, "action": actions}
    inputs |= {"reward": rewards, "terminated": terminated}
    agent = {"type": "iql", "batch_size": 6, "beta": 3, "normalize_advantages": normalized}
    loss = value_loss + critic_loss + policy_loss
    return net.record("box", agent, inputs, all=loss) | {"width": 6}


def main() -> None:
    torch.manual_seed(0)
    torch.set_default_dtype(torch.float64)
    records = {
        "pytorch": torch.__version__,
        "layers": layer_cases(),
        "optimizers": optimizer_cases(),
        "agents": [pqn_case(), tqc_case(), iql_case(False), iql_case(True)],
    }
    Path(__file__).with_name("methods.json").write_text(json.dumps(records, separators=(",", ":")))


if __name__ == "__main__":
    main()
