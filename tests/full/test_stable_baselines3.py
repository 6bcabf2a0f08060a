"""docs/stable-baselines3.md against the real Stable-Baselines3.

The configs here are made from the page's own tables, so a wrong row fails a test.
"""

import importlib
import inspect
import json
import math
import os
import pkgutil
import re
import statistics
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sb3_contrib
import stable_baselines3 as sb3
import torch
from gymnasium.spaces import Box
from logging_env import Logging
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.utils import LinearSchedule

ROOT = Path(__file__).resolve().parents[2]
TROUPE = ROOT / "build/bin/troupe"
PAGE = (ROOT / "docs/stable-baselines3.md").read_text()
ALGORITHMS = ["PPO", "A2C", "DQN", "SAC", "TD3", "DDPG"]
SMALL = {"net_arch": [16, 8]}

torch.set_num_threads(1)
pytestmark = pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")


# Reading the page


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def table(title):
    """The rows under a heading, each a dictionary from the column's name to the cell."""
    section = re.search(rf"^#+ {re.escape(title)}\n(.*?)(?=^#|\Z)", PAGE, re.M | re.S)[1]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    names, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(names, row, strict=True)) for row in rows]


def rows_for(algorithm, *titles):
    rows = [row for title in titles for row in table(title)]
    return [row for row in rows if algorithm in (row.get("only for") or algorithm)]


def column_of_defaults(algorithm, total_timesteps):
    if algorithm == "DDPG":
        return column_of_defaults("TD3", total_timesteps) | {"agent.type": "ddpg"}
    names = {"true": True, "false": False, "total_timesteps": total_timesteps}
    return {
        quoted(row["key"])[0]: eval(quoted(row[algorithm])[0], names)
        for row in table("SB3's defaults")
        if row[algorithm]
    }


def special_value(algorithm, name):
    """The rows of special values for one argument, as SB3's arguments and Troupe's settings."""
    found = []
    for row in rows_for(algorithm, "Special values"):
        argument = quoted(row["in SB3"])[0]
        if argument.startswith(name + "="):
            classes = {"LinearSchedule": LinearSchedule, "RMSpropTFLike": RMSpropTFLike}
            pairs = (setting.split("=") for setting in quoted(row["in Troupe"]))
            found.append((eval(f"dict({argument})", classes), {k: json.loads(v) for k, v in pairs}))
    assert found, name
    return found


def arguments_of(model, total_timesteps):
    """The values that the page's formulas may name, as a model of SB3's holds them."""
    parameters = inspect.signature(type(model)).parameters
    values = {name: getattr(model, name) for name in parameters if hasattr(model, name)}
    policy, space = model.policy, model.action_space
    optimizer = policy.critic.optimizer if hasattr(policy, "critic") else policy.optimizer
    widths = policy.net_arch
    values |= {
        "total_timesteps": total_timesteps,
        "n_envs": model.n_envs,
        "net_arch": widths["pi"] if isinstance(widths, dict) else widths,
        "activation_fn": policy.activation_fn.__name__.lower(),
        "eps": optimizer.defaults["eps"],
        "rms_prop_eps": optimizer.defaults["eps"],
        "log_std_init": getattr(policy, "log_std_init", None),
        "half_range": float(space.high[0] - space.low[0]) / 2 if isinstance(space, Box) else None,
        "sigma": float(model.action_noise._sigma[0]) if model.action_noise else 0,
    }
    if "train_freq" in values:
        values["train_freq"] = model.train_freq.frequency
    for name in ("clip_range", "clip_range_vf"):
        if values.get(name):
            values[name] = values[name](1)
    return values


def by_the_formulas(model, total_timesteps):
    algorithm, values = type(model).__name__, arguments_of(model, total_timesteps)
    family = "PPO and A2C" if algorithm in ("PPO", "A2C") else "DQN, SAC, TD3 and DDPG"
    settings = {}
    for row in rows_for(algorithm, "Every algorithm", family):
        formula, key = quoted(row["in SB3"])[0], quoted(row["in Troupe"])[0]
        if key == "network.initial_std" and values["half_range"] is None:
            continue
        value = eval(formula, {"exp": math.exp} | values)
        if value is not None:
            settings[key] = round(value) if key.endswith("_steps") else value
    return settings


def translate(model, total_timesteps):
    defaults = column_of_defaults(type(model).__name__, total_timesteps)
    return defaults | by_the_formulas(model, total_timesteps)


def flatten(config, prefix=""):
    flat = {}
    for key, value in config.items():
        flat |= flatten(value, f"{prefix}{key}.") if type(value) is dict else {prefix + key: value}
    return flat


# Running both


def make(algorithm, env, n_envs=1, policy="MlpPolicy", **arguments):
    """A model of SB3's, on `Logging` with the options `env`."""
    envs = make_vec_env(Logging, n_envs, env_kwargs=env)
    return getattr(sb3, algorithm)(policy, envs, seed=1, device="cpu", **arguments)


def usual_env(algorithm):
    return {"choices": 3} if algorithm == "DQN" else {}


def command(*arguments):
    environment = os.environ | {"TROUPE_PYTHON": sys.executable, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [TROUPE, *arguments], env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


class Run:
    """A finished run of Troupe's with these settings, on `Logging` if `env` gives its options."""

    def __init__(self, parent, settings, env=None):
        folder = Path(tempfile.mkdtemp(dir=parent))
        self.path, self.logs = folder / "run", folder / "logs"
        self.logs.mkdir()
        config = {"threads": 1, "device": "cpu"}
        if env is not None:
            config["env"] = {
                "id": "gymnasium:logging_env:Logging",
                "python_path": str(Path(__file__).parent),
                "options": env | {"folder": str(self.logs)},
            }
        for key, value in settings.items():
            section, _, name = key.rpartition(".")
            if value is not None:
                (config.setdefault(section, {}) if section else config)[name] = value
        (folder / "config.json").write_text(json.dumps(config))
        command("train", folder / "config.json", "--out", self.path)

    def resume(self, steps):
        command("resume", self.path, "--set", f"stop.steps={steps}")

    def config(self):
        return flatten(json.loads((self.path / "config.json").read_text()))

    def summary(self):
        return json.loads((self.path / "summary.json").read_text())

    def last_metrics(self):
        return json.loads((self.path / "metrics.jsonl").read_text().splitlines()[-1])

    def actions(self):
        return read_actions(self.logs)

    def tensors(self):
        data = (self.path / "checkpoints/last.safetensors").read_bytes()
        body = 8 + struct.unpack_from("<Q", data)[0]
        tensors = {}
        for name, entry in json.loads(data[8:body]).items():
            if entry.get("dtype") == "F32":
                begin, end = entry["data_offsets"]
                values = np.frombuffer(data[body + begin : body + end], np.float32)
                tensors[name] = torch.tensor(values.reshape(entry["shape"]))
        return tensors


@pytest.fixture
def train(tmp_path):
    return lambda settings, env=None: Run(tmp_path, settings, env)


def read_actions(folder):
    """[steps, environments]"""
    return np.stack([np.loadtxt(x, ndmin=1) for x in folder.iterdir()], 1)


def paired_weights(model):
    """SB3's tensors under the names of Troupe's checkpoints, as views in Troupe's layout."""
    policy, pairs = model.policy, {}

    def add(scope, *modules, slot=""):
        layers = [x for each in modules for x in each.modules() if isinstance(x, torch.nn.Linear)]
        for i, layer in enumerate(layers):
            name = f"{scope}/head" if layer is layers[-1] else f"{scope}/dense{i}"
            pairs[f"{name}/weights{slot}"] = layer.weight.data.T
            pairs[f"{name}/bias{slot}"] = layer.bias.data

    if isinstance(model, sb3.PPO | sb3.A2C):
        add("policy", policy.mlp_extractor.policy_net, policy.action_net)
        add("value", policy.mlp_extractor.value_net, policy.value_net)
        if hasattr(policy, "log_std"):
            pairs["policy/log_std"] = policy.log_std.data
    elif isinstance(model, sb3.DQN):
        add("q", policy.q_net)
        add("q", policy.q_net_target, slot="/target")
    else:
        for i, critic in enumerate(policy.critic.q_networks):
            add(f"critic/{i}", critic)
            add(f"critic/{i}", policy.critic_target.q_networks[i], slot="/target")
        if isinstance(model, sb3.TD3):  # SAC's policy learns from random draws
            add("policy", policy.actor)
            add("policy", policy.actor_target, slot="/target")
    return pairs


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
    assert len(titles) == 7
    known = names_in_sb3() | {"max", "exp", "half_range", "False"}
    for row in (row for title in titles for row in table(title)):
        for code in quoted(row["in SB3"]):
            if code.startswith("model."):
                assert hasattr(sb3.PPO, code.removeprefix("model."))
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
    """Each script of the page as a model and its steps, with the config that follows it."""
    for script, config in re.findall(r"```python\n(.*?)```.*?```json\n(.*?)```", PAGE, re.S):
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


# The same weights from the same steps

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
