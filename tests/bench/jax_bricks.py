"""experiments/bricks_resident.json in JAX: the peer of gpu_runs.py.

One compiled round plays a rollout and learns from it, with the same game, network, normalisation,
batch and epochs. It does less than Troupe in three ways: the game is in f32, a time limit counts as
an ending, and no metric but the return is kept.

Takes the config and the steps to time, and prints steps a second and the last mean return.
"""

import json
import re
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

ROWS, COLUMNS, WALL_TOP, BRICK_HEIGHT = 3, 7, 3 / 21, 2 / 21
BALL, PADDLE, FLOOR, BALL_SPEED, WIDEST, PADDLE_SPEED = 0.025, 0.1, 0.91, 0.045, 0.05, 0.06
TIME_LIMIT, LAMBDA, CLIP, VALUE_WEIGHT, ENTROPY_WEIGHT, CLIP_NORM = (
    2000,
    0.95,
    0.2,
    0.25,
    0.005,
    0.5,
)

CONFIG = json.loads(re.sub(r"//.*", "", Path(sys.argv[1]).read_text()))
AGENT = CONFIG["agent"]
ENVS, STEPS, GAMMA = CONFIG["actors"]["envs_each"], AGENT["rollout_steps"], AGENT["gamma"]
Tree = Any


class Game(NamedTuple):
    moving: Array  # x, y, dx, dy and the paddle
    bricks: Array
    steps: Array


def start(key: Array) -> Game:
    x, dx = jax.random.uniform(key, (2,))
    moving = jnp.array([0.1 + 0.8 * x, 0.45, WIDEST * (dx - 0.5), BALL_SPEED, 0.5])
    return Game(moving, jnp.ones(ROWS * COLUMNS, bool), jnp.int32(0))


def advance(position: Array, speed: Array, far_end: float) -> tuple[Array, Array]:
    inside = jnp.clip(position + speed, BALL, far_end)
    return 2 * inside - position - speed, jnp.where(inside == position + speed, speed, -speed)


def move(game: Game, choice: Array, key: Array) -> tuple[Game, Array, Array]:
    noise, restart = jax.random.split(key)
    x, y, dx, dy, paddle = game.moving
    shift = jnp.array([0, -PADDLE_SPEED, PADDLE_SPEED])[choice]
    paddle = jnp.clip(paddle + shift, PADDLE, 1 - PADDLE)
    (x, dx), (y, dy) = advance(x, dx, 1 - BALL), advance(y, dy, 1)
    brick = jnp.floor((y - WALL_TOP) / BRICK_HEIGHT) * COLUMNS + jnp.floor(x * COLUMNS)
    hit = game.bricks & (jnp.arange(ROWS * COLUMNS) == brick)
    dy = jnp.where(hit.any(), -dy, dy)
    offset = (x - paddle) / (PADDLE + BALL)
    aimed = WIDEST * (0.9 * offset + jax.random.uniform(noise, minval=-0.1, maxval=0.1))
    bounced = jnp.array([x, FLOOR, aimed, -BALL_SPEED, paddle])
    moving = jnp.where(y >= FLOOR, bounced, jnp.array([x, y, dx, dy, paddle]))
    game = Game(moving, game.bricks & ~hit, game.steps + 1)
    ends = ((y >= FLOOR) & (abs(offset) > 1)) | ~game.bricks.any() | (game.steps >= TIME_LIMIT)
    game = jax.tree.map(lambda new, old: jnp.where(ends, new, old), start(restart), game)
    return game, hit.any().astype(jnp.float32), ends


def observe(games: Game) -> Array:
    return jnp.concatenate([games.moving, games.bricks], axis=-1)


def merged(moments: Tree, rows: Array) -> Tree:
    count, mean, variance = moments
    share, gap = len(rows) / (count + len(rows)), rows.mean(0) - mean
    variance = (1 - share) * (variance + share * gap**2) + share * rows.var(0)
    return count + len(rows), mean + share * gap, variance


def network(weights: Tree, moments: Tree, seen: Array) -> tuple[Array, Array]:
    x = jnp.clip((seen - moments[1]) / jnp.sqrt(moments[2] + 1e-8), -10, 10)
    for matrix, bias in weights[:-2]:
        x = jnp.tanh(x @ matrix + bias)
    logits, value = (x @ matrix + bias for matrix, bias in weights[-2:])
    return jax.nn.log_softmax(logits), value[:, 0]


def loss(weights: Tree, moments: Tree, batch: Tree) -> Array:
    seen, actions, old, advantages, targets = batch
    log_probs, values = network(weights, moments, seen)
    ratios = jnp.exp((log_probs * jax.nn.one_hot(actions, 3)).sum(1) - old)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = jnp.minimum(ratios * advantages, jnp.clip(ratios, 1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(1)
    return (VALUE_WEIGHT * (targets - values) ** 2 - gain - ENTROPY_WEIGHT * entropy).mean()


def adam(learner: Tree, gradients: Tree, rate: Array) -> Tree:
    weights, first, second, count = learner
    norm = jnp.sqrt(sum((each**2).sum() for each in jax.tree.leaves(gradients)))
    scale, count = CLIP_NORM / jnp.maximum(norm, CLIP_NORM), count + 1
    first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * scale * g, first, gradients)
    second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * (scale * g) ** 2, second, gradients)

    def stepped(w: Array, m: Array, v: Array) -> Array:
        return w - rate * m / (1 - 0.9**count) / (jnp.sqrt(v / (1 - 0.999**count)) + 1e-5)

    return jax.tree.map(stepped, weights, first, second), first, second, count


@jax.jit
def one_round(state: Tree, rate: Array) -> tuple[Tree, Array]:
    learner, playing, moments, return_moments, key = state
    key, acting, dealing = jax.random.split(key, 3)

    def act(playing: Tree, key: Array) -> tuple[Tree, Tree]:
        games, discounted, score = playing
        seen, keys = observe(games), jax.random.split(key, ENVS + 1)
        log_probs, values = network(learner[0], moments, seen)
        actions = jax.random.categorical(keys[0], log_probs)
        games, rewards, ends = jax.vmap(move)(games, actions, keys[1:])
        discounted, score = GAMMA * discounted + rewards, score + rewards
        old = (log_probs * jax.nn.one_hot(actions, 3)).sum(1)
        kept = seen, actions, old, values, rewards, ends, discounted, score * ends
        return (games, discounted * ~ends, score * ~ends), kept

    playing, kept = jax.lax.scan(act, playing, jax.random.split(acting, STEPS))
    seen, actions, old, values, rewards, ends, discounted, scores = kept
    return_moments = merged(return_moments, discounted.ravel())
    last = network(learner[0], moments, observe(playing[0]))[1]
    discounts = GAMMA * ~ends
    errors = rewards / jnp.sqrt(return_moments[2] + 1e-8) - values
    errors += discounts * jnp.concatenate([values[1:], last[None]])

    def look_back(later: Array, step: Tree) -> tuple[Array, Array]:
        return (step[0] + LAMBDA * step[1] * later,) * 2

    advantages = jax.lax.scan(look_back, jnp.zeros(ENVS), (errors, discounts), reverse=True)[1]
    columns = seen, actions, old, advantages, advantages + values
    batch = jax.tree.map(lambda x: x.reshape(STEPS * ENVS, *x.shape[2:]), columns)

    def descend(learner: Tree, rows: Array) -> tuple[Tree, None]:
        gradients = jax.grad(loss)(learner[0], moments, jax.tree.map(lambda x: x[rows], batch))
        return adam(learner, gradients, rate), None

    for epoch in jax.random.split(dealing, AGENT["epochs"]):
        order = jax.random.permutation(epoch, STEPS * ENVS).reshape(-1, AGENT["minibatch_size"])
        learner = jax.lax.scan(descend, learner, order)[0]
    state = learner, playing, merged(moments, batch[0]), return_moments, key
    return state, scores.sum() / ends.sum()


def first_state(key: Array) -> Tree:
    sizes = [5 + ROWS * COLUMNS, *CONFIG["network"]["hidden"]]
    layers = [(*pair, 2**0.5) for pair in zip(sizes, sizes[1:], strict=False)]
    layers += [(sizes[-1], 3, 0.01), (sizes[-1], 1, 1)]
    weights = [
        (jax.nn.initializers.orthogonal(gain)(jax.random.fold_in(key, i), (a, b)), jnp.zeros(b))
        for i, (a, b, gain) in enumerate(layers)
    ]
    zeros, none = jax.tree.map(jnp.zeros_like, weights), jnp.zeros(())
    playing = jax.vmap(start)(jax.random.split(key, ENVS)), jnp.zeros(ENVS), jnp.zeros(ENVS)
    moments = none, jnp.zeros(sizes[0]), jnp.ones(sizes[0])
    return (weights, zeros, zeros, none), playing, moments, (none, none, none), key


def main() -> None:
    rounds = int(sys.argv[2]) // (STEPS * ENVS)
    rate = CONFIG["optimizer"]["learning_rate"]["from"]
    state = first_state(jax.random.key(1))
    jax.block_until_ready(one_round(one_round(state, rate)[0], rate))  # compiling is not timed
    began = time.perf_counter()
    for done in range(rounds):
        state, score = one_round(state, rate * (1 - done / rounds))
    score = float(score)
    print(rounds * STEPS * ENVS / (time.perf_counter() - began), score)


if __name__ == "__main__":
    main()
