"""rejax's PPO on gymnax's CartPole, as one compiled program. Compiling is not timed."""

import time

import jax
import rejax

from . import Request, Result, versions

STEPS = 409_600


def measure(request: Request) -> Result:
    ppo = rejax.PPO.create(
        env="CartPole-v1",
        agent_kwargs={"activation": "tanh"},
        num_envs=16,
        num_steps=128,
        num_epochs=4,
        num_minibatches=8,
        ent_coef=0,
        max_grad_norm=0.5,
        total_timesteps=STEPS,
        eval_freq=STEPS,
        skip_initial_evaluation=True,
    )
    key = jax.random.key(request.seed)
    train = jax.jit(ppo.replace(eval_callback=lambda *_: None).train).lower(key).compile()
    start = time.perf_counter()
    state, _ = jax.block_until_ready(train(key))
    seconds = time.perf_counter() - start
    _, returns = ppo.eval_callback(ppo, state, key)
    return Result(versions("rejax", "gymnax", "jax"), STEPS, seconds, float(returns.mean()))
