"""How a class or function of the caller's becomes the `env` of a config."""

import contextlib
import dataclasses
import importlib.util
import os
import pickle
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ._errors import ConfigError

# It makes a Gymnasium environment, or a vector environment.
Maker = Callable[..., Any]
# By the id that a config has for each, without its prefix.
Makers = Mapping[str, Maker]

GYMNASIUM, MAIN = "gymnasium:", "__main__"


def name_env(env: Maker | str | None) -> tuple[dict[str, Any], Makers]:
    """Gives the settings that name it, and the maker itself unless other processes can import it.
    If they can, so can every command."""
    if env is None or isinstance(env, str):
        return {} if env is None else {"env.id": env}, {}
    root = import_root(require_maker(env))
    if root is None:
        own = getattr(getattr(env, "func", env), "__name__", type(env).__name__)
        # Any other gets a name that no variable has, or a partial would be taken for its class.
        is_own = own.isascii() and getattr(sys.modules[MAIN], own, None) is env
        name = f"{MAIN}:{'' if is_own else 'given-'}{re.sub(r'[^A-Za-z0-9_]', '', own)}"
        return {"env.id": GYMNASIUM + name}, {name: env}
    settings: dict[str, Any] = {"env.id": f"{GYMNASIUM}{env.__module__}:{env.__name__}"}
    is_installed = root.name in ("site-packages", "dist-packages")
    return settings | ({} if is_installed else {"env.python_path": root}), {}


def require_maker(env: Maker) -> Maker:
    if not callable(env):
        raise TypeError(
            f"env must make an environment, since training needs several; pass the class, or a "
            f"function such as lambda: gymnasium.make(...), and not {env!r:.200}"
        )
    return env


def import_root(maker: Maker) -> Path | None:
    """The folder from which its module is imported, or None if it cannot be reached by name."""
    module = sys.modules.get(getattr(maker, "__module__", MAIN))
    file = getattr(module, "__file__", None)
    if module is None or file is None or module is sys.modules[MAIN]:
        return None
    if getattr(module, getattr(maker, "__name__", ""), None) is not maker:
        return None
    path = Path(os.path.abspath(file))
    parts = (path.parent if path.stem == "__init__" else path.with_suffix("")).parts
    names = tuple(module.__name__.split("."))
    return Path(*parts[: -len(names)]) if parts[-len(names) :] == names else None


def maker_for(name: str, given: Makers) -> Maker | None:
    """What the caller has by an id without its prefix, if another process could not import that."""
    module, _, own_name = name.rpartition(":")
    return given.get(name) or (
        getattr(sys.modules[MAIN], own_name, None) if module == MAIN else None
    )


def pickle_for(name: str, given: Makers) -> bytes:
    """All that an environment process must know of the caller: where it finds modules, the maker
    or None, and each id that is registered with Gymnasium. The last two are pickles themselves."""
    maker, registered = None, {}
    if importlib.util.find_spec("cloudpickle"):  # or else Gymnasium, which needs it, is missing too
        import cloudpickle

        main = sys.modules[MAIN]
        if main.__name__ != MAIN:  # as in a process that multiprocessing has spawned
            cloudpickle.register_pickle_by_value(main)
        try:
            maker = cloudpickle.dumps(maker_for(name, given))
        except Exception as error:
            raise ConfigError(
                f"the environment cannot be sent to another process: {error}; make such an object "
                "in its constructor, or pass in_process=True"
            ) from error
        for key, spec in list(getattr(sys.modules.get("gymnasium"), "registry", {}).items()):
            with contextlib.suppress(Exception):  # one that cannot be sent is seldom the one wanted
                own = maker_for(spec.entry_point, {}) if isinstance(spec.entry_point, str) else None
                registered[key] = cloudpickle.dumps(
                    dataclasses.replace(spec, entry_point=own) if own else spec
                )
    return pickle.dumps((list(map(os.path.abspath, sys.path)), maker, registered))
