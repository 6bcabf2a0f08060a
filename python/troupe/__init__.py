"""Troupe: fast reinforcement learning, with a C++ core.

run = troupe.train({"agent": {"type": "ppo"}, "stop": {"steps": 100_000}}, env=MyEnv)
actions, state = run.policy().act(observations)
"""

from typing import TYPE_CHECKING

from ._errors import ConfigError, Error, Stop
from ._run import Run, load, train

if TYPE_CHECKING:
    from ._policy import Policy

__all__ = ["ConfigError", "Error", "Policy", "Run", "Stop", "load", "train"]


def __getattr__(name: str) -> object:
    """Importing these takes longer than many a run does, so it waits until they are used."""
    if name == "Policy":
        from ._policy import Policy

        return Policy
    if name == "__version__":
        from importlib.metadata import version

        return version("troupe-rl")
    raise AttributeError(f"module 'troupe' has no attribute {name!r}")
