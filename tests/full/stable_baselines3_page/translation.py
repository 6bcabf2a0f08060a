"""Makes configs from the tables of docs/stable-baselines3.md, so a wrong row fails a test."""

import inspect
import json
import math
import os
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import stable_baselines3 as sb3
import torch
from gymnasium.spaces import Box
from logging_env import Logging
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.utils import LinearSchedule

ROOT = Path(__file__).resolve().parents[3]
TROUPE = ROOT / "build/bin/troupe"
PAGE = (ROOT / "docs/stable-baselines3.md").read_text()
ALGORITHMS = ["PPO", "A2C", "DQN", "SAC", "TD3", "DDPG"]
SMALL = {"net_arch": [16, 8]}

torch.set_num_threads(1)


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
