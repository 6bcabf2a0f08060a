"""How a class or function of the caller's becomes the `env` of a config."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

# It makes a Gymnasium environment, or a vector environment.
Maker = Callable[..., Any]
# By the id that a config has for each, without its prefix.
Makers = Mapping[str, Maker]

PREFIX, MAIN = "gymnasium:", "__main__"


def name_env(env: Maker | str | None) -> tuple[dict[str, Any], Makers]:
    """Gives the settings that name it, and the maker itself unless other processes can import it.
    If they can, so can every command."""
    if env is None or isinstance(env, str):
        return {} if env is None else {"env.id": env}, {}
    root = import_root(require_maker(env))
    if root is None:
        own = getattr(getattr(env, "func", env), "__name__", type(env).__name__)
        name = f"{MAIN}:{re.sub(r'[^A-Za-z0-9_]', '', own) or 'env'}"
        return {"env.id": PREFIX + name}, {name: env}
    settings: dict[str, Any] = {"env.id": f"{PREFIX}{env.__module__}:{env.__name__}"}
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
    if module is None or file is None or module.__name__ == MAIN:
        return None
    if getattr(module, getattr(maker, "__name__", ""), None) is not maker:
        return None
    path = Path(os.path.abspath(file))
    parts = (path.parent if path.stem == "__init__" else path.with_suffix("")).parts
    names = tuple(module.__name__.split("."))
    return Path(*parts[: -len(names)]) if parts[-len(names) :] == names else None


def maker_for(name: str, given: Makers) -> Any:
    """What the caller has by an id without its prefix, and another process would lack, or None."""
    module, _, own_name = name.rpartition(":")
    if name in given or module == MAIN:
        return given.get(name) or getattr(sys.modules[MAIN], own_name, None)
    gymnasium = sys.modules.get("gymnasium")
    spec = gymnasium.registry.get(name) if gymnasium and not module else None
    return None if spec is None or str(spec.entry_point).startswith("gymnasium.") else spec
