"""A config's options, as the arguments that a Python class expects."""

import inspect
import re
from typing import Any

import numpy as np

INDEX = "${env_index}"


def with_index(value: Any, index: int) -> Any:
    """Puts an environment's own number in the place of INDEX, wherever that stands."""
    if isinstance(value, dict):
        return {key: with_index(inner, index) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_index(inner, index) for inner in value]
    if isinstance(value, str):
        return index if value == INDEX else value.replace(INDEX, str(index))
    return value


def as_tuples(value: Any) -> Any:
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value


def arguments_for(maker: Any, options: dict[str, Any]) -> dict[str, Any]:
    """JSON has only lists. One becomes a tuple or an array where the parameter asks for that, by
    its annotation or else by its default."""
    try:
        parameters = inspect.signature(maker).parameters
    except (TypeError, ValueError):  # as for a class that is written in C
        return options
    arguments = dict(options)
    for name, value in options.items():
        if not isinstance(value, list) or name not in parameters:
            continue
        parameter = parameters[name]
        annotated = parameter.annotation is not parameter.empty
        wanted = str(parameter.annotation if annotated else type(parameter.default))
        # The first that is named is the outermost, as in list[tuple[int, int]].
        kind = re.search(r"\b(list|sequence|iterable|tuple|ndarray)\b", wanted.lower())
        if kind and kind[1] == "tuple":
            arguments[name] = as_tuples(value)
        elif kind and kind[1] == "ndarray":
            arguments[name] = np.array(value)
    return arguments
