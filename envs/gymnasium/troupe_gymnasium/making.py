"""Makes the environment that a config asks for."""

import hashlib
import importlib
import re
import sys
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from . import atari
from .failures import Refusal

Env = gymnasium.Env[Any, Any]

NO_LIMIT = 2**52
# Packages that register their environments only once they are imported.
REGISTRARS = {
    r"ALE/|\w+NoFrameskip-v\d": "ale_py",
    r"MiniGrid-|BabyAI-": "minigrid",
}


def find_maker(name: str) -> str | EnvSpec:
    """Gives a registered id, or a spec of its own for a name of the form MODULE:CLASS."""
    module_name, _, env_id = name.rpartition(":")
    if module_name:
        module = importlib.import_module(module_name)
        if env_id not in gymnasium.registry and callable(getattr(module, env_id, None)):
            return EnvSpec(env_id, getattr(module, env_id))
    for pattern, registrar in REGISTRARS.items():
        if re.match(pattern, env_id):
            importlib.import_module(registrar)
    return env_id


def wrap(env: Env, entry: Any) -> Env:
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
    module = importlib.import_module(module_name or "gymnasium.wrappers")
    if not callable(getattr(module, class_name, None)):
        raise Refusal(f"env.wrappers names {class_name}, which {module.__name__} does not have")
    wrapped: Env = getattr(module, class_name)(env, **entry.get("options", {}))
    return wrapped


def make_env(setup: dict[str, Any]) -> tuple[Env, int]:
    """Also gives the limit that Gymnasium puts on an episode's steps, or 0."""
    if setup["atari"]:
        atari.import_ale()
    maker = find_maker(setup["id"])
    # `troupe check` does what Gymnasium's checker would, which refuses much working code.
    options = {"disable_env_checker": True} | setup["options"]
    if "time_limit" in setup:
        options["max_episode_steps"] = setup["time_limit"] or NO_LIMIT
    if setup["atari"]:
        spec = gymnasium.registry.get(maker) if isinstance(maker, str) else maker
        if spec and not atari.is_game(spec) and ":" not in setup["id"]:
            raise Refusal(f"env.atari is for the games of ALE, and {spec.id} is none")
        # Beneath the preprocessing, Gymnasium's limit would count frames.
        time_limit = options.get("max_episode_steps") or (spec.max_episode_steps if spec else None)
        options = atari.default_options(spec) | options | {"max_episode_steps": NO_LIMIT}
    try:
        env = gymnasium.make(maker, **options)
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv) as error:
        advice = "if a module registers it, write gymnasium:MODULE:ID"
        if ":" in setup["id"]:
            advice = "nor does the module have a class of that name"
        raise Refusal(f"{str(error).rstrip('. ')} ({advice})") from None
    if setup.get("draws") and "rgb_array" in env.metadata.get("render_modes", ()):
        env.close()  # only now is it known that it takes this argument
        env = gymnasium.make(maker, **options | {"render_mode": "rgb_array"})

    if setup["atari"]:
        env = atari.preprocess(env, time_limit)
    else:
        time_limit = env.spec.max_episode_steps if env.spec else None
    for entry in setup["wrappers"]:
        env = wrap(env, entry)
    return env, int(time_limit or 0)


def digests_of(modules: list[str]) -> dict[str, str]:
    """Of each source file that has been imported from the packages of these modules."""
    packages = {module.partition(".")[0] for module in modules}
    digests = {}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in packages:
            file = Path(getattr(module, "__file__", None) or "")
            if file.suffix == ".py" and file.is_file():
                digests[name] = hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    return digests
