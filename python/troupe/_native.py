"""Where the native parts are, and the form of what goes to them and comes back."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ._errors import ConfigError, Error

PREFIX = Path(__file__).parent / "native"

StrPath = str | os.PathLike[str]
Settings = Mapping[str, Any]


def to_json(value: Any) -> str:
    try:
        return json.dumps(value, default=_plain, allow_nan=False)
    except ValueError as error:
        raise ConfigError(f"a config cannot hold this: {error}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist") and not isinstance(value, type):  # NumPy's arrays and numbers
        return value.tolist()
    raise ValueError(
        f"{value!r:.200} has no JSON form; pass an environment's class as env=MyEnv, and such an "
        "argument of it with env=functools.partial(MyEnv, ...)"
    )


def to_path(path: StrPath | None) -> str | None:
    return None if path is None else os.path.expanduser(path)


def assignments(settings: Settings | None, prefix: str = "") -> Iterator[str]:
    """Gives each setting as --set takes it. A nested dict changes only the keys that it has, unless
    it is a schedule or stands under a dotted key."""
    if not isinstance(settings, Mapping | None):
        raise TypeError(f"settings must be a dict such as {{'stop.steps': 1000}}, not {settings!r}")
    for key, value in (settings or {}).items():
        if isinstance(value, Mapping) and value and "." not in key and "schedule" not in value:
            yield from assignments(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={to_json(value)}"


def result_of(kind: str, content: Any) -> Any:
    """Gives the result of a native call, or raises its error."""
    if kind == "result":
        return content
    raise {"ConfigError": ConfigError, "Error": Error}[kind](content)
