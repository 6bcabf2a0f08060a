"""From the same steps, Troupe and Stable-Baselines3 reach the same weights."""

import math
from types import SimpleNamespace

import pytest
import stable_baselines3 as sb3
import torch
from gymnasium.spaces import Box
from logging_env import Logging
from stable_baselines3.common.logger import Logger
from translation import (
    SMALL,
    column_of_defaults,
    make,
    paired_weights,
    special_value,
    translate,
)

pytestmark = pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")


def start_alike(model, train, settings, env):
    """Gives the model the first weights of a run of Troupe's, and returns them."""
    first = train(settings | {"optimizer.learning_rate": 0}, env).tensors()
    for name, weights in paired_weights(model).items():
        if name != "policy/log_std":  # which the translation must get right by itself
            weights.copy_(first[name])
    return first


def disagreement(model, run, first):
    """The most by which a tensor differs between the two, as a share of how far SB3 moved it."""
    ours = run.tensors()
    return max(
        float((ours[name] - theirs).norm() / (theirs - first[name]).norm())
        for name, theirs in paired_weights(model).items()
    )


def learn_from_actions(model, actions):
    """Trains PPO or A2C as usual, but for taking the given actions in place of its own draws."""
    policy, rows = model.policy, iter(actions)

    def act(observations):
        chosen = torch.tensor(next(rows), dtype=torch.float32)
        chosen = chosen[:, None] if isinstance(model.action_space, Box) else chosen.long()
        values, log_probs, _ = policy.evaluate_actions(observations, chosen)
        return chosen, values, log_probs

    policy.forward = act
    model.learn(actions.size)


ON_POLICY = {"n_steps": 12, "gamma": 0.9, "gae_lambda": 0.8, "ent_coef": 0.3, "vf_coef": 0.7}
# A minibatch is the whole batch, as the two shuffle differently.
PPO_ARGUMENTS = ON_POLICY | {"batch_size": 24, "n_epochs": 6, "learning_rate": 0.01}


def compare_on_policy(train, model, env, special=None):
    settings = translate(model, 72) | (special or {})
    first = start_alike(model, train, settings, env)
    run = train(settings, env)
    learn_from_actions(model, run.actions())
    return disagreement(model, run, first)


@pytest.mark.parametrize("env", [{"choices": 3}, {}], ids=["discrete", "continuous"])
@pytest.mark.parametrize(
    ("algorithm", "arguments"),
    [
        ("PPO", PPO_ARGUMENTS | {"clip_range": 0.1}),
        ("PPO", PPO_ARGUMENTS | {"normalize_advantage": False, "max_grad_norm": 100}),
        ("PPO", PPO_ARGUMENTS | {"target_kl": 2e-3}),
        ("A2C", ON_POLICY),
        ("A2C", ON_POLICY | {"normalize_advantage": True, "rms_prop_eps": 1e-3}),
    ],
)
def test_ppo_and_a2c_reach_the_same_weights(algorithm, arguments, env, train):
    # The standard deviation is small because an action that was clipped cannot be replayed.
    policy = SMALL | {"log_std_init": -2.5}
    model = make(algorithm, env, 2, policy_kwargs=policy, **arguments)
    assert compare_on_policy(train, model, env) < 1e-3


@pytest.mark.parametrize("name", ["use_rms_prop", "optimizer_class"])
def test_a2cs_other_optimizers(name, train):
    [(arguments, special)] = special_value("A2C", name)
    env = {"choices": 3}
    if name == "optimizer_class":
        arguments = {"policy_kwargs": arguments, "learning_rate": 0.1}
    model = make("A2C", env, 2, **ON_POLICY, **arguments)
    assert compare_on_policy(train, model, env, special) < 1e-3


def test_a_schedule_is_one_rollout_behind_sb3s(train):
    [(arguments, special)] = special_value("A2C", "learning_rate")
    env, schedule = {"choices": 3}, arguments["learning_rate"]
    model = make("A2C", env, 2, learning_rate=lambda left: schedule(left + 1 / 3), **ON_POLICY)
    assert compare_on_policy(train, model, env, special) < 1e-3


def test_value_clipping_differs_only_by_taking_the_larger_error(train, monkeypatch):
    env, arguments = {"choices": 3}, PPO_ARGUMENTS | {"clip_range_vf": 0.05}
    assert compare_on_policy(train, make("PPO", env, 2, **arguments), env) > 0.05

    model, unclipped = make("PPO", env, 2, **arguments), []
    model.policy.value_net.register_forward_hook(lambda _, __, out: unclipped.append(out[:, 0]))

    def larger_error(returns, clipped):
        return torch.maximum((returns - clipped) ** 2, (returns - unclipped[-1]) ** 2).mean()

    monkeypatch.setattr(sb3.ppo.ppo, "F", SimpleNamespace(mse_loss=larger_error))
    assert compare_on_policy(train, model, env) < 1e-3


@pytest.mark.parametrize(
    ("n_envs", "arguments", "tolerance"),
    [
        (1, {}, 1e-3),
        (2, {"max_grad_norm": 0.5}, 1e-3),
        # The newest steps have shorter returns, and the two do not draw them equally often.
        (1, {"n_steps": 3, "learning_starts": 2048}, 0.02),
    ],
)
def test_dqn_reaches_the_same_weights_in_bursts(n_envs, arguments, tolerance, train):
    """All transitions are equal, so it does not matter which ones replay draws."""
    env = {"choices": 1, "still": True, "length": 10**6}
    arguments = {"learning_starts": 64, "learning_rate": 0.01, "gamma": 0.9} | arguments
    bursts = {"train_freq": 32, "gradient_steps": 16, "target_update_interval": 10}
    model = make("DQN", env, n_envs, policy_kwargs=SMALL, **bursts, **arguments)
    steps = model.learning_starts + 4 * 32 * n_envs
    settings = translate(model, steps)
    first = start_alike(model, train, settings, env)
    model.learn(steps)
    model.q_net_target.load_state_dict(model.q_net.state_dict())  # as its next steps would
    assert disagreement(model, train(settings, env), first) < tolerance


@pytest.mark.parametrize(
    ("algorithm", "arguments", "length"),
    [
        ("DDPG", {}, 7),
        ("TD3", {"policy_delay": 3, "target_policy_noise": 0}, 7),
        ("TD3", {"target_policy_noise": 0.7, "target_noise_clip": 0}, 7),
        ("SAC", {}, 1),  # the critics' target at an ending needs no random draw
    ],
)
def test_continuous_control_reaches_the_same_weights(algorithm, arguments, length, train):
    """Both make one burst of updates on the one step that Troupe played first."""
    env = {"bound": 2.0, "length": length}
    arguments = arguments | {"gradient_steps": 30, "tau": 0.1, "gamma": 0.8, "learning_starts": 1}
    model = make(algorithm, env, policy_kwargs=dict(SMALL), learning_rate=3e-3, **arguments)
    settings = translate(model, 2)
    first = start_alike(model, train, settings, env)
    run = train(settings, env)

    played, action = Logging(**env), run.actions()[0]
    seen, _ = played.reset()
    following, reward, ended, *_ = played.step(action)
    model.replay_buffer.add(seen, following, model.policy.scale_action(action), reward, ended, [{}])
    model.set_logger(Logger(None, []))
    model.train(model.gradient_steps, model.batch_size)
    assert disagreement(model, run, first) < 1e-3


def test_sacs_temperature_starts_and_moves_alike(train):
    """Adam's first steps have a fixed size, and go the way that the entropy's target says."""
    [auto, fixed] = special_value("SAC", "ent_coef")
    for arguments, special in [({}, {}), ({"target_entropy": 5}, {}), auto, fixed]:
        model = make("SAC", {}, learning_starts=10, learning_rate=1e-3, **arguments)
        settings = translate(model, 15) | special
        if "target_entropy" not in arguments:
            del settings["agent.target_entropy"]
        run = train(settings | {"metrics.every_steps": 1}, {})
        theirs = model.learn(15).logger.name_to_value["train/ent_coef"]
        assert run.last_metrics()["temperature"] == pytest.approx(theirs, rel=5e-4)


def test_sacs_default_target_entropy(train):
    settings = column_of_defaults("SAC", 101) | {"stop.steps": 101, "agent.temperature": 0.1}
    metrics = train(settings, {}).last_metrics()  # of one update
    # The loss is log(temperature) * (entropy - target).
    target = metrics["entropy"] - metrics["temperature/loss"] / math.log(0.1)
    assert target == pytest.approx(make("SAC", {}).target_entropy, abs=1e-4)
