"""Tells Troupe of a batch of environments, and steps them as it commands."""

import json
import os
import sys
import traceback
from typing import Any

from . import protocol
from .actions import ActionFormat
from .exchange import Exchange
from .failures import refuse_in_a_new_run
from .game_envs import GameEnvs
from .goals import GoalJudge, method_of
from .making import (
    MadeGame,
    MadeVector,
    find_maker,
    own_modules,
    running_statistics_in,
    seed_globals,
)
from .observations import Json, ObservationFormat
from .pictures import picture_of
from .protocol import Connection, Kind
from .single_envs import IN_USE, SingleEnvs
from .vector_envs import VectorEnvs
from .vector_making import makes_vectors


class Batch:
    def __init__(self, setup: dict[str, Any], connection: Connection) -> None:
        self._setup, self._connection = setup, connection
        self._envs: SingleEnvs | VectorEnvs | GameEnvs = SingleEnvs(setup)
        self._judge: GoalJudge | None = None

    @property
    def at_work(self) -> int:
        """The environment that an exception is put down to, or -1."""
        return self._envs.at_work

    def start(self, given: Any = None) -> None:
        """Makes the environments, and says hello. `given` is what the calling Python program knows
        by the config's id, if that is a class or function."""
        setup = self._setup
        self._make(given)
        envs = self._envs
        spec = self._game_spec(envs) if isinstance(envs, GameEnvs) else self._spec(envs)
        hello = {"protocol": protocol.VERSION, "envs": setup["envs"], "spec": spec}
        self._connection.send(Kind.HELLO, json.dumps(hello).encode())
        if isinstance(envs, SingleEnvs) and setup.get("judges_goals"):
            self._judge = GoalJudge(envs.envs[0])
        elif isinstance(envs, GameEnvs):
            self._exchange, self._draws = envs.open_exchange(self._connection), setup.get("draws")
        else:
            seen, actions = self._formats
            self._exchange = Exchange(setup, self._connection, seen, actions, spec["action_masks"])
            self._draws = setup.get("draws") and envs.envs[0].render_mode == "rgb_array"

    def _spec(self, envs: SingleEnvs | VectorEnvs) -> Json:
        setup = self._setup
        actions = ActionFormat(envs.action_space)
        may_mask = setup["may_mask"] = setup["may_mask"] and not actions.continuous
        seen = ObservationFormat(envs.observation_space, may_mask and not setup["sees_mask"])
        self._formats = seen, actions
        masked = setup.get("action_masks")
        if masked is None:  # Troupe is only asking for the spaces
            self._refuse_running_statistics()
            masked = (envs.try_reset() or seen.has_mask) and may_mask
            self._report(seen, actions)
        return {
            "observation": seen.description,
            "action": actions.description,
            "time_limit": envs.time_limit,
            "action_masks": masked,
            "metrics": setup["metrics"],
        }

    def _game_spec(self, envs: GameEnvs) -> Json:
        if "action_masks" not in self._setup:
            self._report(envs.seats[0].seen, envs.seats[0].actions)
        return envs.spec()

    def answer(self) -> None:
        """Waits for one message of commands, and sends the results."""
        if self._judge:
            question = self._connection.receive(Kind.GOALS)
            return self._connection.send(Kind.RESULTS, self._judge.answer(question))
        exchange, connection = self._exchange, self._connection
        connection.fill(exchange.request)
        if not exchange.request.startswith(exchange.expected_header):
            raise ValueError("Troupe sent something other than commands")
        envs = self._envs
        envs.obey(exchange)
        if self._draws:
            picture = (
                envs.picture()
                if isinstance(envs, GameEnvs)
                else picture_of(envs.render(), envs.envs[0].metadata)
            )
            connection.send(Kind.PICTURE, picture)
        connection.send_whole(exchange.reply)

    def close(self) -> None:
        for env in self._envs.envs:
            IN_USE.discard(id(getattr(env, "unwrapped", env)))
            try:
                env.close()
            except Exception:
                traceback.print_exc()

    def _make(self, given: Any) -> None:
        setup = self._setup
        sys.path[:0] = setup["path"]
        for folder in filter(os.path.isdir, setup["folder"]):
            os.chdir(folder)
        if setup.get("draws") and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
            os.environ.setdefault("MUJOCO_GL", "egl")  # its default needs a window
        seed_globals(setup.get("seed", 0))
        maker = find_maker(setup, given)
        kind: type[VectorEnvs | GameEnvs] = (
            VectorEnvs if setup["library"] == "gymnasium" else GameEnvs
        )
        if kind is VectorEnvs and not makes_vectors(setup, maker):
            try:
                return self._envs.make(maker)
            except MadeVector:
                pass
            except MadeGame:
                kind = GameEnvs
        self._envs = kind(setup)
        self._envs.make(maker)

    def _report(self, seen: ObservationFormat, actions: ActionFormat) -> None:
        for part in seen.left_out:
            print(f"troupe: the agent will not see observation.{part}", file=sys.stderr)
        report = {
            "modules": own_modules(self._setup["modules"], self._setup["path"]),
            "actions": actions.declared,
            "is_vector": isinstance(self._envs, VectorEnvs),
            "vector_size": self._envs.own_size,
            "may_pause": self._setup.get("may_pause", False),
            "judges_goals": isinstance(self._envs, SingleEnvs)
            and method_of(self._envs.envs[0], "compute_reward") is not None,
        }
        self._connection.send(Kind.REPORT, json.dumps(report).encode())

    def _refuse_running_statistics(self) -> None:
        """Each process would have its own, and predict and exports none at all."""
        wrapper = running_statistics_in(self._envs.envs[0])
        if wrapper is None:
            return
        key = "normalize.rewards" if "Reward" in wrapper else "normalize.observations"
        fault = f"the statistics of the wrapper {wrapper} are not saved with the weights"
        advice = f"remove it, and set {key} to true"
        refuse_in_a_new_run(self._setup["new_run"], fault, advice, "scores differ from training's")
