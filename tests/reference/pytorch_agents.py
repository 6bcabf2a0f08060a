"""A3C, IMPALA and PPO in PyTorch, each making ten rounds of updates from one recorded rollout."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, distributions
from torch.nn import functional
from vectors import encode, noise

STEPS, ENVS, ROUNDS = 4, 2, 10
Config = dict[str, Any]
Tensors = dict[str, Tensor]


def discounted_sums(errors: Tensor, factors: Tensor) -> Tensor:
    """The sum over k >= t of errors[k] times the product of factors[t..k-1], term by term."""
    steps = len(errors)
    return torch.stack(
        [sum(errors[k] * factors[t:k].prod(0) for k in range(t, steps)) for t in range(steps)]
    )


def gae(
    rewards: Tensor, values: Tensor, next_values: Tensor, ended: Tensor, gamma: float, lam: float
) -> Tensor:
    return discounted_sums(rewards + gamma * next_values - values, gamma * lam * (1 - ended))


def vtrace(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    ended: Tensor,
    ratios: Tensor,
    *settings: float,
) -> tuple[Tensor, Tensor]:
    gamma, lam, rho_clip, trace_clip = settings
    rhos = ratios.clamp(max=rho_clip)
    factors = gamma * lam * ratios.clamp(max=trace_clip) * (1 - ended)
    targets = values + discounted_sums(rhos * (rewards + gamma * next_values - values), factors)
    next_targets = next_values.clone()
    next_targets[:-1] = torch.where(ended[:-1] > 0, next_values[:-1], targets[1:])
    return targets, rhos * (rewards + gamma * next_targets - values)


class Network:
    """Makes each variable, under Troupe's name for it, when it is first used."""

    def __init__(self, task: str) -> None:
        self.task = task
        self.weights: Tensors = {}

    def variable(self, name: str, *shape: int) -> Tensor:
        if name not in self.weights:
            self.weights[name] = (0.5 * noise(*shape)).requires_grad_()
        return self.weights[name]

    def dense(self, x: Tensor, name: str, units: int) -> Tensor:
        weights = self.variable(f"{name}/weights", x.shape[-1], units)
        return x @ weights + self.variable(f"{name}/bias", units)

    def conv(self, x: Tensor, name: str, filters: int, padding: int) -> Tensor:
        weights = self.variable(f"{name}/filter", 3, 3, x.shape[1], filters).permute(3, 2, 0, 1)
        return functional.conv2d(x, weights, self.variable(f"{name}/bias", filters), 1, padding)

    def recurrent_features(self, seen: Tensors) -> Tensor:
        images = seen["observation"].flatten(0, 1).permute(0, 3, 1, 2) / 255.0
        x = functional.max_pool2d(self.conv(images.double(), "shared/image0", 2, 0).tanh(), 2)
        inner = self.conv(x.tanh(), "shared/image2/inner", 2, 1).tanh()
        x = (x + self.conv(inner, "shared/image2/outer", 2, 1)).permute(0, 2, 3, 1).flatten(1)
        x = self.dense(x, "shared/dense0", 3).tanh().unflatten(0, (-1, ENVS))
        cell = torch.nn.LSTMCell(3, 2)
        weights = {
            "weight_ih": self.variable("shared/lstm/weights", 3, 8).T,
            "weight_hh": self.variable("shared/lstm/recurrent", 2, 8).T,
            "bias_ih": self.variable("shared/lstm/bias", 8),
            "bias_hh": torch.zeros(8),
        }
        hidden, content = seen["memory/shared/lstm"][0].chunk(2, dim=1)
        outputs = []
        for step, first in zip(x, seen["first"], strict=True):
            before = (hidden * (1 - first[:, None]), content * (1 - first[:, None]))
            hidden, content = torch.func.functional_call(cell, weights, (step, before))
            outputs.append(hidden)
        return torch.stack(outputs)

    def __call__(self, seen: Tensors) -> tuple[list[Any], Tensor]:
        """Gives a distribution for each part of the action, and the values, over [steps, envs]."""
        if self.task == "pixels":
            policy = value = self.recurrent_features(seen)
        else:
            policy = self.dense(seen["observation"], "policy/dense0", 4).tanh()
            value = self.dense(seen["observation"], "value/dense0", 4).tanh()
        head = self.dense(policy, "policy/head", {"box": 2, "masked": 5}.get(self.task, 3))
        parts: list[Any]
        if self.task == "box":
            deviations = self.variable("policy/log_std", 2).exp()
            parts = [distributions.Normal(head[..., i], deviations[i]) for i in range(2)]
        elif self.task == "masked":
            allowed = head.masked_fill(seen["action_mask"] == 0, -torch.inf)
            parts = [distributions.Categorical(logits=x) for x in allowed.split([3, 2], dim=-1)]
        else:
            parts = [distributions.Categorical(logits=head)]
        return parts, self.dense(value, "value/head", 1)[..., 0]


def random_seen(task: str, steps: int) -> Tensors:
    seen = {"observation": noise(steps, ENVS, 3), "first": torch.zeros(steps, ENVS)}
    if task == "pixels":
        seen["observation"] = torch.randint(0, 256, (steps, ENVS, 6, 6, 1), dtype=torch.uint8)
        seen["memory/shared/lstm"] = noise(steps, ENVS, 4)
    if task == "masked":
        seen["action_mask"] = torch.randint(0, 2, (steps, ENVS, 5), dtype=torch.uint8)
        seen["action_mask"][..., [1, 4]] = 1
    return seen


class Problem:
    """A rollout in which one episode terminates, one is truncated, and one does both."""

    def __init__(self, task: str) -> None:
        self.network = Network(task)
        self.seen, self.finals = random_seen(task, STEPS + 1), random_seen(task, 1)
        self.rewards = noise(STEPS, ENVS)
        self.terminated = torch.tensor([[0.0, 0], [1, 0], [0, 0], [1, 0]])
        self.truncated = torch.tensor([[0.0, 0], [0, 0], [0, 1], [1, 0]])
        self.ended = torch.maximum(self.terminated, self.truncated)
        self.seen["first"][1:] = self.ended
        parts, _ = self.network(self.during())
        self.actions = torch.stack([part.sample() for part in parts], -1)
        self.actions = self.actions.round(decimals=3) if task == "box" else self.actions.int()
        self.log_probs = (self.evaluate()[0].detach() + 0.3 * noise(STEPS, ENVS)).round(decimals=3)

    def during(self) -> Tensors:
        return {name: column[:-1] for name, column in self.seen.items()}

    def evaluate(self) -> tuple[Tensor, Tensor, Tensor]:
        parts, values = self.network(self.during())
        log_probs = sum(part.log_prob(self.actions[..., i]) for i, part in enumerate(parts))
        return log_probs, sum(part.entropy() for part in parts), values

    @torch.no_grad()
    def episode(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        values = self.evaluate()[2]
        last = self.network({name: column[-1:] for name, column in self.seen.items()})[1]
        following = torch.cat([values[1:], last])
        following = torch.where(self.truncated > 0, self.network(self.finals)[1], following)
        return self.rewards, values, following * (1 - self.terminated), self.ended

    def losses(self, agent: Config) -> Iterable[Tensor]:
        """The loss of each update of one round."""
        episode: tuple[Tensor, Tensor, Tensor, Tensor] = self.episode()
        old_values, gamma = episode[1], agent["gamma"]
        for _ in range(agent.get("epochs", 1)):
            log_probs, entropy, values = self.evaluate()
            ratios = (log_probs - self.log_probs).exp()
            if agent["type"] == "impala":
                targets, advantages = vtrace(*episode, ratios.detach(), gamma, 1, 1, 1)
            else:
                advantages = gae(*episode, gamma, agent["gae_lambda"])
                targets = old_values + advantages
            gain, errors = log_probs * advantages, (targets - values) ** 2
            if agent["type"] == "ppo":
                advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
                gain = torch.min(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages)
                limit = agent["value_clip"]
                held = old_values + (values - old_values).clamp(-limit, limit)
                errors = torch.max(errors, (targets - held) ** 2)
            yield (agent["value_weight"] * errors - gain - agent["entropy_weight"] * entropy).mean()


def tensorflow_rmsprop(weights: list[Tensor], settings: Config) -> Callable[[], None]:
    """PyTorch has no such form, so this is the rule from TensorFlow's documentation."""
    slots = [(torch.ones_like(w), torch.zeros_like(w), torch.zeros_like(w)) for w in weights]

    @torch.no_grad()
    def step() -> None:
        for weight, (square, mean, momentum) in zip(weights, slots, strict=True):
            square.lerp_(weight.grad**2, 1 - settings["decay"])
            mean.lerp_(weight.grad, 1 - settings["decay"])
            spread = square - mean**2 if settings["centered"] else square
            change = settings["learning_rate"] * weight.grad / (spread + settings["epsilon"]).sqrt()
            weight -= momentum.mul_(settings["momentum"]).add_(change)

    return step


def make_step(weights: list[Tensor], settings: Config) -> Callable[[], Any]:
    rate = settings["learning_rate"]
    if settings["type"] == "adam":
        return torch.optim.Adam(weights, rate, eps=settings["epsilon"]).step
    if settings["type"] == "sgd":
        return torch.optim.SGD(weights, rate, settings["momentum"]).step
    if settings["form"] == "tensorflow":
        return tensorflow_rmsprop(weights, settings)
    extras = {key: settings[key] for key in ("momentum", "centered")}
    return torch.optim.RMSprop(weights, rate, settings["decay"], settings["epsilon"], **extras).step


def agent_case(name: str, task: str, agent: Config, optimizer: Config) -> Config:
    agent = {"gamma": 0.9, "value_weight": 0.5, "entropy_weight": 0.05, **agent}
    problem = Problem(task)
    named = problem.network.weights
    weights = list(named.values())
    step = make_step(weights, optimizer)
    record: Config = {"before": {key: encode(tensor) for key, tensor in named.items()}}
    for _ in range(ROUNDS):
        losses = []
        for loss in problem.losses(agent):
            losses.append(loss.item())
            total = loss * STEPS * ENVS if optimizer.get("loss") == "sum" else loss
            gradients = torch.autograd.grad(total, weights)
            last_gradients = dict(zip(named, map(encode, gradients), strict=True))
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.grad = gradient.clone()
            for group in [[w] for w in weights] if "clip" in optimizer else [weights]:
                torch.nn.utils.clip_grad_norm_(group, optimizer["clip_norm"])
            step()
        record.setdefault("loss", sum(losses) / len(losses))
        record.setdefault("gradients", last_gradients)

    layers = [
        {"type": "conv", "filters": 2},
        {"type": "max_pool"},
        {"type": "residual"},
        {"type": "dense", "units": 3},
    ]
    recurrent = {"layers": layers, "activation": "tanh", "memory": "lstm", "memory_units": 2}
    acted = (problem.actions, problem.log_probs, problem.rewards)
    return record | {
        "name": name,
        "config": {
            "env": {"id": "Reference", "options": {"task": task}},
            "agent": {"rollout_steps": STEPS, **agent},
            "network": {"type": "layers", **recurrent} if task == "pixels" else {"hidden": [4]},
            "optimizer": optimizer,
            "normalize": {"observations": False, "rewards": False},
            "actors": {"count": 1, "envs_each": ENVS},
            "stop": {"steps": 1},
        },
        "seen": {key: encode(column.flatten(0, 1)) for key, column in problem.seen.items()},
        "finals": {key: encode(column[0]) for key, column in problem.finals.items()},
        "acted": [encode(x.flatten(0, 1)) for x in (*acted, problem.terminated, problem.truncated)],
        "after": {key: encode(tensor) for key, tensor in named.items()},
    }


def agent_cases() -> list[Config]:
    plain = {"type": "rmsprop", "learning_rate": 0.01, "decay": 0.9, "epsilon": 0.01}
    plain |= {"form": "pytorch", "momentum": 0, "centered": False, "clip_norm": 0.5}
    centered = plain | {"momentum": 0.5, "centered": True}
    paper = plain | {"form": "tensorflow", "loss": "sum", "clip": "per_variable", "clip_norm": 2}
    adam = {"type": "adam", "learning_rate": 0.01, "epsilon": 1e-3, "clip_norm": 0.5}
    sgd = {"type": "sgd", "learning_rate": 0.05, "momentum": 0.9, "clip_norm": 100}
    n_step, with_gae = {"type": "a3c", "gae_lambda": 1}, {"type": "a3c", "gae_lambda": 0.8}
    ppo = {"type": "ppo", "gae_lambda": 0.8, "epochs": 3, "value_clip": 0.02}
    return [
        agent_case("a3c_discrete_rmsprop", "discrete", n_step, plain),
        agent_case("a3c_gaussian_centered_rmsprop", "box", with_gae, centered),
        agent_case("a3c_paper_settings", "discrete", n_step, paper),
        agent_case(
            "a3c_tensorflow_centered", "masked", with_gae, centered | {"form": "tensorflow"}
        ),
        agent_case("impala_gaussian_sgd", "box", {"type": "impala"}, sgd),
        agent_case("impala_pixels_lstm", "pixels", {"type": "impala"}, plain),
        agent_case("ppo_masked_adam", "masked", ppo, adam),
        agent_case("ppo_pixels_lstm", "pixels", ppo, adam),
    ]
