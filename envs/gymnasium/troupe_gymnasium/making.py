"""Makes the environment that a config asks for."""

import functools
import importlib
import importlib.util
import inspect
import random
import re
import sys
from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from . import atari
from .arguments import arguments_for, with_index
from .failures import Misuse, Refusal
from .sequences import PadSequences, has_set

Env = gymnasium.Env[Any, Any]

NO_LIMIT = 2**52
# Packages that register their environments only once they are imported.
REGISTRARS = {
    r"ALE/|\w+NoFrameskip-v\d": "ale_py",
    r"MiniGrid-|BabyAI-": "minigrid",
}


class MadeVector(Exception):
    """A function has turned out to make vector environments."""


class MadeGame(Exception):
    """A class or function has turned out to make games."""


def library_of(kind: type) -> str:
    """Which library's interface an environment of this class has."""
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    return (
        "pettingzoo"
        if "pettingzoo" in packages
        else "openspiel"
        if "pyspiel" in packages
        else "gymnasium"
    )


def seed_globals(seed: int) -> None:
    """For environments that draw from these, and not from their own `np_random`."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def spec_for(name: str, maker: Any) -> EnvSpec:
    if inspect.isclass(maker) and library_of(maker) == "gymnasium":
        return EnvSpec(name, cast(Any, maker))

    @functools.wraps(maker, updated=() if inspect.isclass(maker) else functools.WRAPPER_UPDATES)
    def make_single(**options: Any) -> Any:
        env = maker(**options)
        if isinstance(env, gymnasium.vector.VectorEnv):
            env.close()
            raise MadeVector
        if library_of(type(env)) != "gymnasium":
            raise MadeGame
        return env

    make_single.maker = maker  # type: ignore[attr-defined]
    return EnvSpec(name, make_single)


def find_maker(setup: dict[str, Any], given: Any) -> str | EnvSpec:
    """Gives a registered id, or a spec of its own for a name of the form MODULE:CLASS."""
    if setup["atari"]:
        atari.import_ale()
    module_name, _, env_id = setup["id"].rpartition(":")
    if callable(given):
        return spec_for(env_id, given)
    if module_name == "__main__":
        raise Misuse(
            "the Python program that trained it gave it as env=, and the run does not store it; "
            "in Python, give the same again, as in troupe.load(RUN, env=...)"
        )
    if module_name:
        module = importlib.import_module(module_name)
        if env_id not in gymnasium.registry and callable(getattr(module, env_id, None)):
            return spec_for(env_id, getattr(module, env_id))
    if setup["library"] != "gymnasium":
        return str(env_id)
    for pattern, registrar in REGISTRARS.items():
        if re.match(pattern, env_id):
            importlib.import_module(registrar)
    for registrar in REGISTRARS.values():  # for their other names, such as Pong-v4
        if env_id not in gymnasium.registry and importlib.util.find_spec(registrar):
            importlib.import_module(registrar)
    return str(env_id)


def creator_of(spec: EnvSpec | None) -> Any:
    entry_point = spec.entry_point if spec else None
    return load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point


def spec_of(maker: str | EnvSpec) -> EnvSpec | None:
    return gymnasium.registry.get(maker) if isinstance(maker, str) else maker


def wrap(env: Any, entry: Any, usual_module: str = "gymnasium.wrappers") -> Any:
    if isinstance(entry, str):
        entry = {"name": entry}
    if not (
        isinstance(entry, dict)
        and set(entry) <= {"name", "options"}
        and isinstance(entry.get("name"), str)
        and isinstance(entry.get("options", {}), dict)
    ):
        form = 'a name or {"name": ..., "options": {...}}'
        raise Refusal(f"each of env.wrappers must be {form}, not {entry!r}")
    module_name, _, class_name = entry["name"].replace(":", ".").rpartition(".")
    module = importlib.import_module(module_name or usual_module)
    if not callable(getattr(module, class_name, None)):
        raise Refusal(f"env.wrappers names {class_name}, which {module.__name__} does not have")
    wrapper = getattr(module, class_name)
    return wrapper(env, **arguments_for(wrapper, entry.get("options", {})))


def make_env(setup: dict[str, Any], maker: str | EnvSpec, index: int) -> tuple[Env, int]:
    """Also gives the limit that Gymnasium puts on an episode's steps, or 0."""
    spec = spec_of(maker)
    options = arguments_for(creator_of(spec), with_index(setup["options"], index))
    # `troupe check` does what Gymnasium's checker would, which refuses much working code.
    options = {"disable_env_checker": True} | options
    if "time_limit" in setup:
        options["max_episode_steps"] = setup["time_limit"] or NO_LIMIT
    if setup["atari"]:
        if spec and not atari.is_game(spec) and ":" not in setup["id"]:
            raise Refusal(f"env.atari is for the games of ALE, and {spec.id} is none")
        # Beneath the preprocessing, Gymnasium's limit would count frames.
        time_limit = options.get("max_episode_steps") or (spec.max_episode_steps if spec else None)
        options = atari.default_options(spec) | options | {"max_episode_steps": NO_LIMIT}
    try:
        env = gymnasium.make(maker, **options)
    except TypeError as error:
        if not setup["atari"] or "'frameskip'" not in str(error).partition(" was raised")[0]:
            raise
        raise Refusal("env.atari is for the games of ALE, and this takes no frameskip") from None
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv) as error:
        advice = "if a module registers it, write gymnasium:MODULE:ID"
        if isinstance(maker, str) and ":" in setup["id"]:
            advice = "nor does the module have a class of that name"
        raise Refusal(f"{str(error).rstrip('. ')} ({advice})") from None
    if setup.get("draws") and "rgb_array" in env.metadata.get("render_modes", ()):
        env.close()  # only now is it known that it takes this argument
        options["render_mode"] = "rgb_array"
        env = gymnasium.make(maker, **options)

    if setup["atari"]:
        env = atari.preprocess(env, time_limit)
    else:
        time_limit = env.spec.max_episode_steps if env.spec else None
    for entry in with_index(setup["wrappers"], index):
        env = wrap(env, entry)
    if setup["max_entities"] and has_set(env.observation_space):
        env = PadSequences(env, setup["max_entities"])
    return env, int(time_limit or 0)


def running_statistics_in(env: Any) -> str | None:
    """Names a wrapper around `env` whose statistics no checkpoint would hold."""
    modules = gymnasium.wrappers, gymnasium.wrappers.vector
    kinds = tuple(
        getattr(m, name) for m in modules for name in ("NormalizeObservation", "NormalizeReward")
    )
    while isinstance(env, gymnasium.Wrapper | gymnasium.vector.VectorWrapper):
        if isinstance(env, kinds) and cast(Any, env).update_running_mean:
            return type(env).__name__
        env = env.env
    is_sync = isinstance(env, gymnasium.vector.SyncVectorEnv)
    return running_statistics_in(env.envs[0]) if is_sync else None


def own_modules(named: list[str], folders: list[str]) -> dict[str, str]:
    """The file of each module that has been imported from the packages of those that the config
    names, or from the user's own folders."""
    packages = {module.partition(".")[0] for module in named} - {"__main__"}
    files = {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if not isinstance(file, str):
            continue
        package = name.partition(".")[0]
        starts = tuple(str(Path(folder, package)) for folder in folders)
        if (package in packages or str(Path(file)).startswith(starts)) and Path(file).is_file():
            files[name] = str(Path(file).absolute())
    return files
