"""Games, each as one environment of all its players; docs/protocol.md has the layout."""

import importlib
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from . import protocol
from .actions import ActionFormat
from .arguments import arguments_for, with_index
from .exchange import Exchange
from .failures import Misuse, Refusal
from .game import ACTS, TERMINATED, TRUNCATED, WAITS, Game
from .making import library_of, seed_globals, wrap
from .metrics import note_metrics
from .observations import MASK, Json, ObservationFormat
from .protocol import Connection
from .single_envs import as_number


def make_game(setup: dict[str, Any], maker: str | EnvSpec, index: int) -> Game:
    def make(**more: Any) -> Any:
        options = with_index(setup["options"], index) | more
        if isinstance(maker, str):
            module = importlib.import_module(f"{__package__}.{setup['library']}_games")
            return module.make_registered(maker, options)
        create: Any = getattr(maker.entry_point, "maker", maker.entry_point)
        return create(**arguments_for(create, options))

    env = make()
    library = library_of(type(env))
    if library == "openspiel":
        from .openspiel_games import SpielGame

        return SpielGame(env)
    if library != "pettingzoo":
        raise Misuse(f"it made {env!r:.200}, which is no ParallelEnv, AECEnv or pyspiel.Game")
    from .pettingzoo_games import ParallelGame, TurnGame

    offered = getattr(env, "metadata", {}).get("render_modes", ())
    modes = [mode for mode in ("rgb_array", "ansi") if mode in offered]
    if modes and setup.get("draws") and "render_mode" not in setup["options"]:
        env.close()  # only now is it known that it takes this argument
        env = make(render_mode=modes[0])
    for entry in with_index(setup["wrappers"], index):
        env = wrap(env, entry, "pettingzoo.utils")
    return TurnGame(env) if hasattr(env, "agent_iter") else ParallelGame(env)


class Seat:
    """One player's part of the joint observations and actions."""

    def __init__(self, game: Game, player: int, may_mask: bool) -> None:
        self.name = game.names[player]
        self.actions = ActionFormat(game.action_spaces[player])
        self.may_mask = may_mask and not self.actions.continuous
        self.seen = ObservationFormat(game.observation_spaces[player], self.may_mask)

    def attach(self, envs: int, memory: memoryview) -> memoryview:
        """Takes the start of `memory` for its own, and gives the rest."""
        size = envs * sum(leaf.size for leaf in self.seen.leaves)
        self._write = self.seen.writer(envs, memory)
        shape = (envs, self.actions.mask_size if self.may_mask else 0)
        self._masks = np.ndarray(shape, np.uint8, memory[size:])
        return memory[size + self._masks.size :]

    def show(self, env: int, observation: Any, mask: Any, status: int) -> None:
        if observation is None and status == WAITS:
            return
        try:
            self._write(env, observation)
            if self.may_mask:
                mask = observation[MASK] if self.seen.has_mask else mask
                is_known = mask is not None and (status == ACTS or len(mask) > 0)
                self._masks[env] = self.actions.conform_mask(mask) if is_known else 1
        except Refusal as error:
            raise Refusal(f"{self.name}: {error}") from None


class GameEnvs:
    own_size = 0

    def __init__(self, setup: dict[str, Any]) -> None:
        self.at_work = -1  # the game that an exception is put down to
        self.envs: list[Game] = []
        self._setup = setup
        self._seeded: set[int] = set()

    def make(self, maker: str | EnvSpec) -> None:
        setup = self._setup
        if setup["atari"] or setup["vector"]:
            raise Misuse("env.atari and env.vector are not for games")
        for self.at_work in range(setup["envs"]):  # noqa: B020
            self.envs.append(make_game(setup, maker, setup.get("first_index", 0) + self.at_work))
        self.at_work = -1
        game = self.envs[0]
        masked = setup.get("action_masks")
        if masked is None:  # Troupe is only asking for the spaces
            self._reset(0, 0)
            acting = [player for player, status in enumerate(game.statuses) if status == ACTS]
            masked = setup["may_mask"] and (
                any(game.observe(player)[1] is not None for player in acting)
                or any(
                    isinstance(s, spaces.Dict) and MASK in s.spaces for s in game.observation_spaces
                )
            )
        self.seats = [Seat(game, player, masked) for player in range(len(game.names))]
        self._refuses_masks = setup["may_mask"] and not masked
        self._state = (
            None if game.state_space is None else ObservationFormat(game.state_space, False)
        )

    def spec(self) -> Json:
        players = {
            seat.name: {
                "observation": seat.seen.description,
                "action": seat.actions.description,
                "action_masks": seat.may_mask,
            }
            for seat in self.seats
        }
        state = self._state and self._state.description
        return {"players": players, "state": state, "metrics": self._setup["metrics"]}

    def open_exchange(self, connection: Connection) -> Exchange:
        count, players = len(self.envs), len(self.seats)
        formats = [seat.seen for seat in self.seats] + ([self._state] if self._state else [])
        size = 9 * players + sum(leaf.size for seen in formats for leaf in seen.leaves)
        size += sum(seat.actions.mask_size for seat in self.seats if seat.may_mask)
        edges = np.cumsum([0, *(seat.actions.parts for seat in self.seats)]).tolist()
        self._columns = list(map(slice, edges, edges[1:]))
        joint_action = ActionFormat(spaces.Box(-np.inf, np.inf, (edges[-1],)))
        joint = ObservationFormat(spaces.Box(0, 255, (size,), np.uint8), False)
        exchange = Exchange(self._setup, connection, joint, joint_action, False)

        self._rewards = np.ndarray((count, players), "<f8", exchange.memory)
        self._statuses = np.ndarray(
            (count, players), np.uint8, exchange.memory, 8 * count * players
        )
        memory = exchange.memory[9 * count * players :]
        for seat in self.seats:
            memory = seat.attach(count, memory)
        is_wanted = self._state and self._setup["observes_state"]
        self._write_state = self._state.writer(count, memory) if self._state and is_wanted else None
        return exchange

    def obey(self, exchange: Exchange) -> None:
        """The loop that all the time goes into."""
        seats, names, observes_all = self.seats, exchange.metric_names, self._setup["observes_all"]
        chosen = [
            seat.actions.decode(exchange.chosen[:, own])
            for seat, own in zip(seats, self._columns, strict=True)
        ]
        for index, command in enumerate(exchange.commands):
            self.at_work, game = index, self.envs[index]
            if command == protocol.STEP:
                game.step(
                    {
                        p: chosen[p][index]
                        for p, status in enumerate(game.statuses)
                        if status == ACTS
                    }
                )
            elif command == protocol.RESET:
                self._reset(index, int(exchange.seeds[index]))
                exchange.metrics[index] = np.nan
            else:
                continue
            statuses = game.statuses
            try:
                self._rewards[index] = game.rewards
            except (TypeError, ValueError):
                self._rewards[index] = [as_number(reward) for reward in game.rewards]
            self._statuses[index] = statuses
            is_over = ACTS not in statuses
            exchange.flags[index] = (
                protocol.TERMINATED if is_over and command == protocol.STEP else 0
            )
            for info in game.infos:
                if isinstance(info, dict) and info and not info.keys().isdisjoint(names):
                    note_metrics(info, names, exchange.metrics[index])
            for player, status in enumerate(statuses):
                if status != TERMINATED and (status != WAITS or (observes_all and not is_over)):
                    observation, mask = game.observe(player)
                    if mask is not None and self._refuses_masks:
                        advice = "give one in reset too, or set env.action_masks to false"
                        raise Misuse(
                            f"{seats[player].name} has an action_mask only after a step; {advice}"
                        )
                    seats[player].show(index, observation, mask, status)
            if self._write_state and (not is_over or TRUNCATED in statuses):
                self._write_state(index, game.state())

    def picture(self) -> bytes:
        return self.envs[0].picture()

    def _reset(self, index: int, seed: int) -> None:
        """Only the first is seeded, as in single_envs.py."""
        if not self._seeded:
            seed_globals(seed)
        self.envs[index].reset(None if index in self._seeded else seed % 2**31)
        self._seeded.add(index)
