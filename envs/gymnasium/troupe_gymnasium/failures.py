"""Turns an exception into what the user is told."""

import shlex
import sys
import traceback
from pathlib import Path

# The modules whose packages have other names.
PACKAGES = {
    "Box2D": "gymnasium[box2d]",
    "PIL": "pillow",
    "ale_py": "ale-py",
    "cv2": "opencv-python-headless",
    "mujoco": "gymnasium[mujoco]",
    "numpy": "gymnasium",
    "pygame": "pygame-ce",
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

    report = traceback.TracebackException.from_exception(error)
    ours = str(Path(__file__).parents[1])
    theirs = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    report.stack[:] = theirs or report.stack
    headline = f"{type(error).__name__}: {error}".splitlines()[0].removesuffix(": ")
    return f"{headline}\n{''.join(report.format()).rstrip()}"
