"""OpenSpiel's games. Troupe draws the outcomes of chance, which are no steps."""

import importlib
import math
import random
from typing import Any

import numpy as np
import pyspiel
from gymnasium import spaces

from .failures import Refusal
from .game import ACTS, WAITS, Game
from .pictures import picture_of


def make_registered(name: str, options: dict[str, Any]) -> Any:
    if name.startswith("python_"):
        importlib.import_module("open_spiel.python.games")
    if name.partition("(")[0] not in pyspiel.registered_names():
        raise Refusal(f"OpenSpiel has no game {name}; pyspiel.registered_names() lists them")
    return pyspiel.load_game(name, options) if options else pyspiel.load_game(name)


class SpielGame(Game):
    def __init__(self, game: Any) -> None:
        kind = game.get_type()
        if kind.dynamics == pyspiel.GameType.Dynamics.MEAN_FIELD:
            raise Refusal("it is a mean-field game, in which a player faces a distribution")
        self._remembers = kind.provides_information_state_tensor
        if not self._remembers and not kind.provides_observation_tensor:
            raise Refusal("it has neither an information state tensor nor an observation tensor")
        self.env, self._random = game, random.Random()
        shape = (
            game.information_state_tensor_shape()
            if self._remembers
            else game.observation_tensor_shape()
        )
        count = game.num_players()
        self.names, self.infos = [f"player_{player}" for player in range(count)], []
        self.observation_spaces = [spaces.Box(-np.inf, np.inf, (math.prod(shape),))] * count
        self.action_spaces = [spaces.Discrete(game.num_distinct_actions())] * count

    def reset(self, seed: int | None) -> None:
        if seed is not None:
            self._random.seed(seed)
            kind = self.env.get_type()
            for key in {"seed", "rng_seed"} & set(
                kind.parameter_specification
            ):  # it draws by itself
                self.env = pyspiel.load_game(
                    kind.short_name, self.env.get_parameters() | {key: seed}
                )
        for _ in range(1000):  # chance alone may end a game, as in blackjack
            self._state, self._returns = self.env.new_initial_state(), [0.0] * len(self.names)
            self._settle()
            if ACTS in self.statuses:
                return

    def step(self, moves: dict[int, Any]) -> None:
        if self._state.is_simultaneous_node():
            players = range(len(self.names))
            self._state.apply_actions([int(moves.get(p, pyspiel.INVALID_ACTION)) for p in players])
        else:
            self._state.apply_action(int(*moves.values()))
        self._settle()

    def _settle(self) -> None:
        state = self._state
        while (player := state.current_player()) == pyspiel.PlayerId.CHANCE:
            outcomes, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(self._random.choices(outcomes, chances)[0])
        before, self._returns = self._returns, state.returns()
        self.rewards = [now - then for now, then in zip(self._returns, before, strict=True)]
        self.statuses = [WAITS] * len(before)
        if player >= 0:
            self.statuses[player] = ACTS
        elif not state.is_terminal():
            self.statuses = [ACTS if state.legal_actions(p) else WAITS for p in range(len(before))]

    def observe(self, player: int) -> tuple[Any, Any]:
        state = self._state
        seen = state.information_state_tensor if self._remembers else state.observation_tensor
        return np.array(seen(player)), np.array(state.legal_actions_mask(player), bool)

    def picture(self) -> bytes:
        """The text shows nothing that is hidden from the player on turn."""
        state, kind = self._state, self.env.get_type()
        if ACTS not in self.statuses:
            return picture_of(None, {}, f"{state}\n")
        if self.statuses.count(ACTS) > 1:
            return picture_of(None, {}, "")
        player = self.statuses.index(ACTS)
        text = ""
        if kind.information == pyspiel.GameType.Information.PERFECT_INFORMATION:
            text = str(state)
        elif kind.provides_information_state_string:
            text = state.information_state_string(player)
        elif kind.provides_observation_string:
            text = state.observation_string(player)
        moves = (f"{m}: {state.action_to_string(player, m)}" for m in state.legal_actions(player))
        return picture_of(None, {}, f"{text}\n{', '.join(moves)}\n")
