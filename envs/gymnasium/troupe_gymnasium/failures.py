"""Turns an exception into what the user is told."""

import numbers
import shlex
import sys
import traceback
from pathlib import Path
from typing import Any

from .protocol import Connection

# The modules whose packages have other names.
PACKAGES = {
    "Box2D": "gymnasium[box2d]",
    "PIL": "pillow",
    "ale_py": "ale-py",
    "cv2": "opencv-python-headless",
    "minari": "minari[hdf5]",
    "mpe2": "mpe2",
    "mujoco": "gymnasium[mujoco]",
    "numpy": "gymnasium",
    "pettingzoo": "pettingzoo",
    "pygame": "pygame-ce",
    "pyspiel": "open_spiel",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


class Refusal(Exception):
    """A fault that its message explains, with no need of a traceback."""


class Misuse(Refusal):
    """A fault in how the environment is written, which no restart would mend."""


def missing_module(error: BaseException | None) -> str | None:
    """Looks through the errors that Gymnasium raises in the place of a failed import."""
    while error is not None and not isinstance(error, ModuleNotFoundError):
        error = error.__cause__
    return error.name if error else None


def describe(error: BaseException) -> str:
    """The first line says what happened. The environment's own traceback may follow."""
    if isinstance(error, Refusal):
        return str(error)
    module = missing_module(error)
    if module and "." not in module:
        command = shlex.join([sys.executable, "-m", "pip", "install", PACKAGES.get(module, module)])
        if module in {*PACKAGES, "gymnasium", "minigrid"}:
            advice = f"install it with: {command} (or set TROUPE_PYTHON to another interpreter)"
        else:
            advice = (
                f"if it is your own, put its folder in env.python_path, as it is in none of "
                f"{', '.join(dict.fromkeys(sys.path[:3]))}; if it is a package, try: {command}"
            )
        return f"the Python module {module} is missing; {advice}"

    trace = traceback.TracebackException.from_exception(error)
    ours = str(Path(__file__).parents[1])
    theirs = [frame for frame in trace.stack if not frame.filename.startswith(ours)]
    trace.stack[:] = theirs or trace.stack
    headline = f"{type(error).__name__}: {error}".splitlines()[0].removesuffix(": ")
    return f"{headline}\n{''.join(trace.format()).rstrip()}"


def report(connection: Connection, env: int, error: BaseException) -> None:
    connection.report_failure(env, describe(error), isinstance(error, Misuse))


def refuse_in_a_new_run(is_new: bool, fault: str, advice: str, effect: str) -> None:
    """A run that has been trained with the fault must still open."""
    if is_new:
        raise Misuse(f"{fault}; {advice}")
    print(f"troupe: warning: {fault}, so {effect}", file=sys.stderr)


def require_tuple(result: Any, method: str, names: str) -> None:
    """A bare observation may be a list of that length too, but its last number is no `info`."""
    if (
        not isinstance(result, tuple | list)
        or len(result) != names.count(",") + 1
        or isinstance(result[-1], numbers.Number)
        or hasattr(result[-1], "dtype")
    ):
        raise Misuse(f"{method} must return ({names}), but returned {result!r:.200}")
