"""Training, and what can be done with a run."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._call import Call, Callback
from ._errors import ConfigError
from ._makers import GYMNASIUM, Maker, Makers, name_env, require_maker
from ._native import Settings, StrPath, assignments, to_json, to_path

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ._policy import Policy

# "last", "previous", "best", "swa", the step of a kept checkpoint, or a checkpoint's file.
Weights = StrPath | int


def train(
    config: Mapping[str, Any] | StrPath,
    env: Maker | str | None = None,
    out: StrPath | None = None,
    on_metrics: Callback | None = None,
    on_evaluation: Callback | None = None,
    *,
    settings: Settings | None = None,
    start_from: "Run | StrPath | None" = None,
    weights: Weights = "last",
    resume_if_exists: bool = False,
    in_process: bool = False,
    progress: bool = True,
) -> "Run":
    """Trains as `troupe train` does, and gives the run.

    Ctrl-C, or an exception in a callback, saves the run before it is raised.

    Args:
        config: The experiment as a dict, or the path of its JSON file.
        env: Takes the place of the config's `env.id`. It is an id, or a class or function that
            makes a Gymnasium environment or vector environment from `env.options`.
        out: The run folder. By default it is a new one under runs/.
        on_metrics: Gets each line of metrics as a dict, on this thread. It may raise `Stop`.
        on_evaluation: The same for each evaluation, if the config asks for any.
        settings: Changes to the config, such as `{"agent.gamma": 0.9}`. A dotted key
            replaces its whole value, and nested dicts change only the keys that they have.
        start_from: A run whose weights to start with.
        weights: Which of that run's weights.
        resume_if_exists: Whether to go on with the run in `out`, if there is one.
        in_process: Whether Python environments run on this thread, where a debugger reaches them.
        progress: Whether to show a progress bar in a terminal or a notebook.

    Raises:
        ConfigError: The config is wrong. Nothing has been written.
        Error: The run has failed.
    """
    naming, makers = name_env(env)
    request = {
        "call": "train",
        "config": to_json(config) if isinstance(config, Mapping) else to_path(config),
        "settings": [*assignments(naming), *assignments(settings)],
        "run": to_path(out),
        "from": to_path(start_from),
        "weights": _name_of(weights),
        "resume_if_exists": resume_if_exists,
    }
    callbacks = {"on_metrics": on_metrics, "on_evaluation": on_evaluation}
    result = Call(request, callbacks, makers, in_process, progress).make()
    return Run(result["folder"], makers)


def load(folder: StrPath, env: Maker | None = None, *, allow: Sequence[str] = ()) -> "Run":
    """Opens a run folder. Nothing in it is unpickled.

    Args:
        folder: The run folder.
        env: The class or function that the run was trained with. It is needed only to evaluate or
            resume, and not if it is a class or function that can be imported, or that the running
            script or notebook has under the same name.
        allow: The plug-ins and Python modules that somebody else's run may load, as for --allow.
    """
    name = Run(folder).config["env"]["id"]
    if env is not None and not name.startswith(GYMNASIUM):
        raise ConfigError(f"the run's environment is {name}, which a Python one cannot replace")
    makers = {} if env is None else {name.removeprefix(GYMNASIUM): require_maker(env)}
    return Run(folder, makers, allow)


def _name_of(weights: Weights) -> str:
    return os.fspath(weights) if isinstance(weights, os.PathLike) else str(weights)


class Run:
    """A run folder, from `train` or `load`. Whatever is asked of it is read from the folder anew.

    Wherever `weights` are chosen, they are "last", "previous", "best", "swa", the step of a kept
    checkpoint, or a checkpoint's file. `task` picks one task of a run with `next_tasks`.
    """

    __module__ = "troupe"

    def __init__(
        self, folder: StrPath, makers: Makers | None = None, allow: Sequence[str] = ()
    ) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._makers = makers
        self._allowed = [allow] if isinstance(allow, str) else list(allow)

    @property
    def config(self) -> dict[str, Any]:
        """The config, with every default filled in."""
        return dict(self._read("config"))

    @property
    def summary(self) -> dict[str, Any]:
        """How the run ended, with keys such as `steps` and `mean_return`. Empty until it has."""
        return dict(self._read("summary"))

    def metrics(self) -> list[dict[str, Any]]:
        """Gives every line of metrics. `pandas.DataFrame` takes the list as it is."""
        return list(self._read("metrics"))

    def evaluations(self) -> list[dict[str, Any]]:
        """Gives the evaluations that were made during training."""
        return list(self._read("evaluations"))

    def plot(self, metric: str = "mean_return") -> str:
        """Gives the curve of a metric, as SVG text."""
        return str(self._read("plot", metric=metric))

    def resume(
        self,
        settings: Settings | None = None,
        *,
        steps: int | None = None,
        on_metrics: Callback | None = None,
        on_evaluation: Callback | None = None,
        in_process: bool = False,
        progress: bool = True,
    ) -> "Run":
        """Goes on from the last checkpoint, as `troupe resume` does, and gives this run.

        `steps` is a new `stop.steps`, which counts from the run's start. The rest is as in `train`.
        """
        changes = [*assignments(settings), *assignments({"stop.steps": steps} if steps else {})]
        request = self._request("resume", settings=changes)
        callbacks = {"on_metrics": on_metrics, "on_evaluation": on_evaluation}
        self.folder = Path(
            Call(request, callbacks, self._makers, in_process, progress).make()["folder"]
        )
        return self

    def evaluate(
        self,
        episodes: int = 100,
        *,
        weights: Weights = "last",
        sample: bool = False,
        seed: int | None = None,
        task: int | None = None,
        settings: Settings | None = None,
        in_process: bool = False,
        opponent: StrPath | None = None,
    ) -> dict[str, Any]:
        """Plays episodes, and gives what `troupe eval --json` prints.

        The result has `mean_return`, `std_return`, `mean_length`, `returns` and `lengths`. Actions
        are greedy unless `sample` is set. `settings` can change `env.options`, for example. In a
        game, `opponent` is another run or "random", and `players` has each player's results.
        """
        request = self._request("evaluate", weights, task, settings=list(assignments(settings)))
        request |= {"episodes": episodes, "sample": bool(sample), "seed": seed}
        request["opponent"] = opponent if opponent in (None, "random") else to_path(opponent or "")
        return dict(Call(request, makers=self._makers, in_process=in_process).make())

    def export(
        self,
        onnx: StrPath | None = None,
        policy: StrPath | None = None,
        *,
        weights: Weights = "last",
        sample: bool = False,
        task: int | None = None,
        player: str | None = None,
    ) -> None:
        """Writes the policy as an ONNX model, as a file for Troupe's C library, or as both.

        With `sample`, the ONNX model samples its actions from the inputs `temperature` and `noise`.
        In a game with several policies, `player` says whose.
        """
        if onnx is None and policy is None:
            raise ConfigError("say what to write: onnx=FILE, policy=FILE or both")
        Call(
            self._request(
                "export",
                weights,
                task,
                onnx=to_path(onnx),
                policy=to_path(policy),
                sample=sample,
                player=player,
            )
        ).make()

    def policy(
        self,
        weights: Weights = "last",
        *,
        seed: int | None = None,
        task: int | None = None,
        player: str | None = None,
    ) -> "Policy":
        """Loads a policy that acts on NumPy arrays. `seed` fixes what it samples. In a game with
        several policies, `player` says whose."""
        from ._policy import Policy

        seed = int.from_bytes(os.urandom(7), "little") if seed is None else seed
        return Policy(self._request("policy", weights, task, seed=seed, player=player))

    def weights(self, weights: Weights = "last") -> "dict[str, NDArray[np.float32]]":
        """Gives every variable by its name, the statistics of normalisation among them."""
        return self.policy(weights)._weights()

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"troupe.load({str(self.folder)!r})"

    def _repr_svg_(self) -> str | None:
        """A notebook shows the curve of the return, unless no episode has ended yet."""
        try:
            return self.plot()
        except ConfigError:
            return None

    def _request(
        self, call: str, weights: Weights = "last", task: int | None = None, **more: Any
    ) -> dict[str, Any]:
        chosen = {"weights": _name_of(weights), "task": task, "allow": self._allowed}
        return {"call": call, "run": self.folder} | chosen | more

    def _read(self, call: str, **more: Any) -> Any:
        return Call(self._request(call, **more)).make()
