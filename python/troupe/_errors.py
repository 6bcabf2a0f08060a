"""The exceptions of the package."""


class Error(Exception):
    """A failure. Its message is the one that the `troupe` command would print."""

    __module__ = "troupe"


class ConfigError(Error, ValueError):
    """A wrong config or argument."""

    __module__ = "troupe"


class Stop(Exception):
    """Raise it in a callback to end training. The run is saved, and the call returns as usual."""

    __module__ = "troupe"
