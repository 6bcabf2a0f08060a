"""Makes vector environments, and knows the habits of ALE's and EnvPool's."""

import inspect
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper
from numpy.typing import NDArray

from . import atari
from .arguments import arguments_for, with_index
from .failures import Misuse
from .making import NO_LIMIT, creator_of, spec_of, wrap

NEXT_STEP, SAME_STEP, DISABLED = "NextStep", "SameStep", "Disabled"


def package_of(thing: Any) -> str:
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def is_envpool(env: VectorEnv) -> bool:
    return any(package_of(kind) == "envpool" for kind in type(env.unwrapped).__mro__)


def own_creator(maker: str | EnvSpec) -> Any:
    creator = creator_of(spec_of(maker))
    return getattr(creator, "maker", creator) if inspect.isfunction(creator) else creator


def parameters_of(creator: Any) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(creator).parameters)
    except (TypeError, ValueError):  # as for a class that is written in C
        return {}


def makes_vectors(setup: dict[str, Any], maker: str | EnvSpec) -> bool:
    """A function that takes no `num_envs` shows it only once it is called."""
    if setup["vector"] or isinstance(maker, str):
        return bool(setup["vector"])
    creator = own_creator(maker)
    if isinstance(creator, type):
        return issubclass(creator, VectorEnv)
    return "num_envs" in parameters_of(creator)


def takes_size(setup: dict[str, Any], maker: str | EnvSpec) -> bool:
    if "num_envs" in setup["options"] | getattr(own_creator(maker), "keywords", {}):
        return False
    if isinstance(maker, str):
        return True
    parameters = parameters_of(own_creator(maker))
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return "num_envs" in parameters or (setup["vector"] and takes_any)


def ale_options(setup: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """By default ALE clips rewards, and the true score is then lost."""
    for key in ("episodic_life", "life_loss_info", "reward_clipping"):
        if options.get(key):
            raise Misuse(f"with env.options.{key}, ALE would not report whole games' true scores")
    as_single = {"stack_num": 1, "use_fire_reset": False} if setup["atari"] else {}
    return {"reward_clipping": False, "autoreset_mode": SAME_STEP} | as_single | options


def make_vector(
    setup: dict[str, Any], maker: str | EnvSpec, size: int, index: int, seed: int
) -> VectorEnv:
    """It has `size` rows if its maker takes a size. `index` is the number of its first row."""
    creator = own_creator(maker)
    options = arguments_for(creator, with_index(setup["options"], index))
    if takes_size(setup, maker):
        options = options | {"num_envs": size}
    if "time_limit" in setup:
        options = options | {"max_episode_steps": setup["time_limit"] or NO_LIMIT}
    is_ale = atari.is_game(spec_of(maker)) or package_of(creator) == "ale_py"
    if is_ale:
        options = ale_options(setup, options)
    elif setup["atari"]:
        raise Misuse(f"env.atari is for the games of ALE, and {setup['id']} is none")
    if package_of(creator) == "envpool":  # which takes no seed in a reset
        options = {"seed": seed % 2**30} | options
    metadata = getattr(creator, "metadata", {})  # which on a wrapper's class is a property
    can_draw = isinstance(metadata, dict) and "rgb_array" in metadata.get("render_modes", ())
    if setup.get("draws") and can_draw and not is_ale:
        options = options | {"render_mode": "rgb_array"}

    env = gymnasium.make_vec(maker, **options) if isinstance(maker, str) else creator(**options)
    if not isinstance(env, VectorEnv):
        raise Misuse(f"it must make a gymnasium.vector.VectorEnv, and made {env!r:.200}")
    for entry in with_index(setup["wrappers"], index):
        env = wrap(env, entry, "gymnasium.wrappers.vector")
    return env


def autoreset_mode(env: VectorEnv) -> str:
    """The metadata comes second, since Gymnasium's own vectors share theirs with each other."""
    mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
    name = getattr(mode, "value", mode) or NEXT_STEP
    if name not in (NEXT_STEP, SAME_STEP, DISABLED):
        raise Misuse(f"its autoreset_mode is {mode!r:.200}, and must be one of AutoresetMode")
    base = env.unwrapped
    if name == NEXT_STEP and isinstance(base, AsyncVectorEnv) and not base.shared_memory:
        raise Misuse(
            "without shared_memory, an AsyncVectorEnv in NextStep mode resets a row twice; give it "
            "the autoreset_mode SameStep"
        )
    return str(name)


def own_time_limit(setup: dict[str, Any], maker: str | EnvSpec) -> int:
    """0 unless it is registered with one."""
    spec = spec_of(maker)
    limit = setup.get("time_limit", setup["options"].get("max_episode_steps"))
    return int(limit if limit is not None else (spec and spec.max_episode_steps) or 0)


def resets_rows(env: Any) -> bool:
    """Whether it is known to honour `reset_mask`. Others ignore it, and reset every row."""
    if autoreset_mode(env) == DISABLED:
        return True
    while isinstance(env, VectorWrapper) and package_of(env) == "gymnasium":
        env = env.env
    if isinstance(env, SyncVectorEnv | AsyncVectorEnv):
        return hasattr(env, "autoreset_mode")  # which came with the mask
    return not isinstance(env, VectorWrapper) and (is_envpool(env) or package_of(env) == "ale_py")


class ResetOptions(dict[str, Any]):
    """Notes whether anything has read from it."""

    was_read = False

    def __getattribute__(self, name: str) -> Any:
        if name in ("get", "pop", "copy", "items", "keys", "values"):
            self.was_read = True
        return super().__getattribute__(name)

    def __getitem__(self, key: str) -> Any:
        self.was_read = True
        return super().__getitem__(key)

    def __iter__(self) -> Iterator[str]:
        self.was_read = True
        return super().__iter__()


def reset_rows(env: VectorEnv, rows: NDArray[np.bool_]) -> Any:
    options = ResetOptions(reset_mask=rows.copy())
    result = env.reset(options=options)
    if not options.was_read:
        raise Misuse(
            "its reset must reset only the rows in options['reset_mask'], and ignores that"
        )
    return result
