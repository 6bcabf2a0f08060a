"""The names, defaults, counts and exploration of the page, against the real Stable-Baselines3."""

import importlib
import inspect
import json
import pkgutil
import re
import statistics

import numpy as np
import pytest
import sb3_contrib
import stable_baselines3 as sb3
from logging_env import Logging
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise
from translation import (
    ALGORITHMS,
    PAGE,
    SMALL,
    by_the_formulas,
    column_of_defaults,
    command,
    flatten,
    make,
    paired_weights,
    quoted,
    read_actions,
    special_value,
    table,
    translate,
    usual_env,
)

pytestmark = pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")


def after_each_step(model, steps, read):
    values = []
    model.learn(steps, lambda *_: values.append(read()) or True)
    return values


# Names and defaults


def names_in_sb3():
    """Those of its classes and functions, and of their arguments."""
    names = set()
    for package in (sb3, sb3_contrib):
        for found in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
            if found.name.endswith("results_plotter"):  # it needs Matplotlib
                continue
            for name, value in vars(importlib.import_module(found.name)).items():
                if getattr(value, "__module__", None) != found.name:
                    continue
                function = value.__init__ if inspect.isclass(value) else value
                if inspect.isfunction(function):
                    names |= {name, *inspect.signature(function).parameters}
    return names | set(inspect.signature(sb3.PPO.learn).parameters) | set(sb3.PPO.policy_aliases)


def test_every_name_said_to_be_sb3s_exists():
    titles = re.findall(r"^#+ (.*)\n(?:[^#|\n].*\n|\n)*\|.* in SB3 \|", PAGE, re.M)
    assert len(titles) == 8
    known = names_in_sb3() | {"max", "exp", "half_range", "False", "pi", "vf"}
    owners = {"model": sb3.PPO, "PPO": sb3.PPO, "policy": sb3.PPO.policy_aliases["MlpPolicy"]}
    for row in (row for title in titles for row in table(title)):
        for code in quoted(row["in SB3"]):
            owner, _, method = code.partition(".")
            if owner in owners and method:
                assert hasattr(owners[owner], method)
            else:
                assert set(re.findall(r"\b[A-Za-z]\w*", re.sub('".*"', "", code))) <= known


def test_the_defaults_of_recurrent_ppo():
    rows = table("Environments and policies")
    stated = dict(re.findall(r"`(\w+)=(\d+)`", " ".join(row["in Troupe"] for row in rows)))
    real = {
        **inspect.signature(sb3_contrib.RecurrentPPO).parameters,
        **inspect.signature(RecurrentActorCriticPolicy).parameters,
    }
    names = ("n_steps", "batch_size", "lstm_hidden_size")
    assert stated == {name: str(real[name].default) for name in names}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_column_of_defaults_is_right_and_complete(algorithm, train):
    env, steps = usual_env(algorithm), 50
    model = make(algorithm, env)
    used = train(column_of_defaults(algorithm, steps) | {"stop.steps": steps}, env).config()
    expected = by_the_formulas(model, steps)
    expected.pop("agent.target_entropy", None)  # null in a run's config; it has a test of its own
    expected |= {"actors.count": 1, "actors.sync": "lockstep"}
    expected |= {"normalize.observations": False, "normalize.rewards": False}
    assert {key: used[key] for key in expected} == expected


def examples():
    """Each script that a config follows, as a model and its steps, with that config."""
    for script, config in re.findall(
        r"```python\n([^`]*)```(?:(?!```).)*```json\n(.*?)```", PAGE, re.S
    ):
        setup, steps = re.fullmatch(r"(.*)model\.learn\((\w+)\)\n", script, re.S).groups()
        names = vars(sb3) | {
            "make_vec_env": lambda _, n_envs=1: make_vec_env("CartPole-v1", n_envs)  # no Box2D
        }
        exec(setup, names)
        yield names["model"], int(steps), flatten(json.loads(config))


def test_the_examples_follow_the_tables(train):
    shown = list(examples())
    assert len(shown) == 2
    for model, steps, config in shown:
        expected = translate(model, steps)
        assert config["stop.steps"] == expected.pop("stop.steps")
        used = train(config | {"env.id": "CartPole-v1", "stop.steps": 1}).config()
        used["actors.envs_each"] *= used["actors.count"]
        used["actors.count"] = 1
        assert {key: used[key] for key in expected} == expected


@pytest.mark.parametrize("algorithm", ["PPO", "A2C", "DQN"])
def test_the_network_for_images_is_as_large(algorithm, train):
    [(arguments, special)] = special_value(algorithm, "policy")
    env = {"choices": 3, "image": True}
    arguments |= {"buffer_size": 10} if algorithm == "DQN" else {"n_steps": 64}
    model = make(algorithm, env, **arguments)
    network = model.q_net if algorithm == "DQN" else model.policy
    run = train(translate(model, 20) | special, env)
    assert run.summary()["parameters"] == sum(x.numel() for x in network.parameters())


# Counts and timing


@pytest.mark.parametrize(
    ("algorithm", "n_envs", "arguments", "shortfall"),
    [
        ("PPO", 3, {"n_steps": 50, "batch_size": 64, "n_epochs": 3}, 0),
        ("A2C", 4, {}, 0),
        ("DQN", 1, {}, 0),
        ("DQN", 4, {"train_freq": 8, "gradient_steps": 3, "learning_starts": 64}, 0),
        ("DQN", 1, {"train_freq": 64, "gradient_steps": 32}, 32),
        ("DQN", 1, {"train_freq": 16, "gradient_steps": 4, "learning_starts": 0}, 4),
        ("SAC", 2, {"train_freq": 5, "gradient_steps": 2}, 0),
        ("TD3", 2, {"train_freq": 5, "gradient_steps": -1}, 0),
    ],
)
def test_as_many_steps_and_updates(algorithm, n_envs, arguments, shortfall, train):
    env, updates = usual_env(algorithm), []
    model = make(algorithm, env, n_envs, policy_kwargs=dict(SMALL), **arguments)
    settings = translate(model, 250)
    if arguments.get("gradient_steps") == -1:
        settings |= special_value(algorithm, "gradient_steps")[0][1]
    optimizer = getattr(model, "critic", model.policy).optimizer
    optimizer.register_step_post_hook(lambda *_: updates.append(1))

    def check():
        assert run.summary()["steps"] == model.num_timesteps
        assert 0 <= len(updates) - run.summary()["updates"] <= shortfall

    model.learn(250)
    run = train(settings, env)
    check()
    run.resume(model.num_timesteps + 100)
    model.learn(100, reset_num_timesteps=False)
    check()


def test_a_long_target_period_is_the_same(train):
    env, burst, steps = {"choices": 3}, 16, 208
    arguments = {"train_freq": 8, "target_update_interval": 48, "learning_starts": burst}
    model = make("DQN", env, 2, **arguments)
    target = paired_weights(model)["q/head/bias/target"]
    theirs = after_each_step(model, steps, target.tolist)[7::8]

    run, ours = train(translate(model, steps) | {"stop.steps": burst}, env), []
    for end in range(burst, steps, burst):
        ours.append(run.tensors()["q/head/bias/target"].tolist())
        run.resume(end + burst)
    ours.append(run.tensors()["q/head/bias/target"].tolist())

    def gaps(targets):
        return np.diff([i for i in range(1, len(targets)) if targets[i] != targets[i - 1]]).tolist()

    assert gaps(ours) == gaps(theirs) != []


def test_the_callbacks_fall_due_at_the_steps_that_the_page_gives(tmp_path):
    model, values = make("A2C", {}, 4), {"n_envs": 4, "save_freq": 10, "eval_freq": 15}
    saving = CheckpointCallback(values["save_freq"], tmp_path / "saved")
    evaluating = EvalCallback(
        make_vec_env(Logging), eval_freq=values["eval_freq"], log_path=tmp_path, verbose=0
    )
    model.learn(120, [saving, evaluating])
    saved = sorted(int(re.search(r"\d+", x.name)[0]) for x in (tmp_path / "saved").iterdir())
    for section, steps in {
        "checkpoint": saved,
        "evaluation": evaluating.evaluations_timesteps,
    }.items():
        period = eval(re.search(rf"`{section}\.every_steps` is `(.*?)`", PAGE)[1], values)
        assert steps == list(range(period, 121, period))


# Exploration


def test_dqn_explores_as_much(train):
    env, steps = {"choices": 4, "still": True}, 12000
    arguments = {"exploration_fraction": 0.5, "exploration_final_eps": 0.2, "learning_starts": 2000}
    model = make("DQN", env, 4, learning_rate=0, train_freq=10, **arguments)
    rates = np.array(after_each_step(model, steps, lambda: model.exploration_rate))
    rates[: model.learning_starts // 4] = 1

    actions = train(translate(model, steps), env).actions()
    not_greedy = actions != statistics.mode(actions.ravel())
    # Each of 6 stretches has 2,000 steps, so 0.045 is four standard errors.
    expected = 0.75 * rates.reshape(6, -1).mean(1)
    assert not_greedy.reshape(6, -1).mean(1) == pytest.approx(expected, abs=0.045)


@pytest.mark.parametrize(
    ("algorithm", "arguments"),
    [
        ("A2C", {"policy_kwargs": {"log_std_init": -0.5}, "n_steps": 100}),
        ("TD3", {"action_noise": NormalActionNoise(np.zeros(1), np.full(1, 0.2))}),
    ],
)
def test_continuous_actions_spread_as_widely(algorithm, arguments, train, tmp_path):
    env, logs = {"bound": 4.0, "still": True}, tmp_path / "theirs"
    logs.mkdir()
    if algorithm == "TD3":
        arguments = arguments | {"train_freq": 100, "learning_starts": 0}
    model = make(algorithm, env | {"folder": logs}, learning_rate=0, **arguments).learn(3000)
    ours = train(translate(model, 3000), env).actions()
    assert ours.std() == pytest.approx(read_actions(logs).std(), rel=0.08)


# Learning


def test_the_zoos_dqn_learns(train):
    """SB3 takes minutes over the page's script, so its figures for seeds 1 to 5 are recorded here.

    It scored 116, 500, 500, 105 and 500 over 20 episodes, and its mean values were 78 to 93.
    The median here must reach about its worst score, without the values running away.
    """
    model, _, config = list(examples())[1]
    runs = [train(config | {"seed": seed}) for seed in range(1, 6)]
    scores = [json.loads(command("eval", x.path, "--json", "--episodes", "20")) for x in runs]
    assert statistics.median(score["mean_return"] for score in scores) > 100
    # With a reward of 1 a step, no true value is above 1 / (1 - gamma).
    assert statistics.median(run.last_metrics()["value"] for run in runs) < 1.5 / (1 - model.gamma)
