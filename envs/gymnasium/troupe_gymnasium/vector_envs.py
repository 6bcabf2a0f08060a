"""Vector environments, in any of Gymnasium's three reset modes.

Troupe wants an episode's last observation from the step that ends it, and the next one's first from
a reset of that place alone. Each place of its batch is played by one row of some vector.
"""

import sys
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from .exchange import Exchange
from .failures import Misuse, require_tuple
from .making import seed_globals
from .protocol import RESET, STEP, TERMINATED, TRUNCATED
from .vector_making import (
    DISABLED,
    NEXT_STEP,
    SAME_STEP,
    autoreset_mode,
    is_envpool,
    make_vector,
    own_time_limit,
    reset_rows,
    resets_rows,
    takes_size,
)
from .vector_results import Rows, find_masks, mask_of_row, write_final, write_metrics, write_rows

MOST_IDLE_ROWS = 2**16
IDLE = -1
UNBATCHED = (
    "troupe: this vector environment resets in the next step and cannot reset one row, so each "
    "environment gets a vector of its own; with the autoreset_mode SameStep or Disabled, all "
    "would step together"
)


class Vector:
    """One vector environment. `places` has the place that each of its rows plays, or IDLE."""

    def __init__(self, env: VectorEnv, places: Rows) -> None:
        self.env, self.mode, self.resets_rows = env, autoreset_mode(env), resets_rows(env)
        self.places = np.full(env.num_envs, IDLE)
        self.places[: len(places)] = places[: env.num_envs]
        self._is_envpool, self._is_seeded = is_envpool(env), False
        self._begun = np.zeros(env.num_envs, bool)  # the rows that SameStep has just reset
        self._last: tuple[Any, Any] = None, {}  # the observations and the info of the last step
        self._idle_actions: dict[int, Any] = {}  # by row, where a mask has a say

    def step(self, exchange: Exchange) -> None:
        (rows,) = (self.places != IDLE).nonzero()
        places = self.places[rows]
        result = self.env.step(exchange.actions.decode_batch(self._actions(exchange, rows)))
        require_tuple(result, "step", "observations, rewards, terminations, truncations, info")
        observations, rewards, terminated, truncated, info = result
        if self._is_envpool:
            rewards = info.get("reward", rewards)  # its games' own, even where it clips
        rewards, terminated, truncated = map(self._one_each, (rewards, terminated, truncated))
        terminated, truncated = terminated.astype(bool), truncated.astype(bool)
        np.asarray(exchange.rewards)[places] = rewards[rows]
        np.asarray(exchange.flags)[places] = (TERMINATED * terminated + TRUNCATED * truncated)[rows]
        self._last, ended = (observations, info), terminated | truncated

        if self.mode == SAME_STEP:
            self._begun = ended
            final = ended[rows]
            write_final(exchange, places[final], info, rows[final], terminated)
            places, rows = places[~final], rows[~final]
        write_rows(exchange, places, self.env, observations, info, rows, ended)
        write_metrics(exchange, places, info, rows)
        self._note_idle_masks(exchange, observations, info)
        if self.mode == DISABLED and (idle := ended & (self.places == IDLE)).any():
            self._note_idle_masks(exchange, *reset_rows(self.env, idle))

    def reset(self, exchange: Exchange) -> Rows:
        """Gives up, and returns, the places that it cannot reset without harm to the others."""
        live = self.places != IDLE
        wanted = live & (np.asarray(exchange.commands)[self.places] == RESET)
        exchange.metrics[self.places[wanted]] = np.nan
        np.asarray(exchange.flags)[self.places[wanted]] = 0
        # Without a final_info, the numbers in that step's info were the ended episodes'.
        self._write_first(exchange, wanted & self._begun, self._last, "final_info" in self._last[1])
        wanted &= ~self._begun
        places = self.places[wanted]
        if not wanted.any():
            return places
        if (wanted == live).all():
            self._write_first(exchange, wanted, self.reset_all(int(exchange.seeds[places[0]])))
        elif self.resets_rows:
            self._write_first(exchange, wanted, reset_rows(self.env, wanted))
        else:
            self.places[wanted] = IDLE
            self._note_idle_masks(exchange, *self._last)
            return places
        return places[:0]

    def reset_all(self, seed: int) -> Any:
        """Only the first is seeded, as is usual."""
        takes_seed = not self._is_seeded and not self._is_envpool
        self._is_seeded = True
        result = self.env.reset(seed=seed % 2**30) if takes_seed else self.env.reset()
        require_tuple(result, "reset", "observations, info")
        return result

    def _write_first(
        self, exchange: Exchange, wanted: NDArray[Any], shown: Any, has_metrics: bool = True
    ) -> None:
        (rows,), (observations, info) = wanted.nonzero(), shown
        if not rows.size:
            return
        places = self.places[rows]
        if self._is_envpool:  # it gives only the rows that it has reset
            (rows,) = wanted[info["env_id"]].nonzero()
            places = self.places[info["env_id"][rows]]
        else:
            self._note_idle_masks(exchange, observations, info)
        write_rows(exchange, places, self.env, observations, info, rows)
        if has_metrics:
            write_metrics(exchange, places, info, rows)

    def _note_idle_masks(self, exchange: Exchange, observations: Any, info: Any) -> None:
        if not exchange.masked or IDLE not in self.places:
            return
        masks = find_masks(self.env, observations, info, exchange.mask_is_inside)
        for row in np.flatnonzero(self.places == IDLE).tolist():
            if (mask := mask_of_row(masks, info, row)) is not None:
                self._idle_actions[row] = exchange.actions.any_action(mask)

    def _actions(self, exchange: Exchange, rows: Rows) -> NDArray[Any]:
        chosen: NDArray[Any] = exchange.chosen[self.places]
        if len(rows) < len(chosen):
            chosen[self.places == IDLE] = exchange.actions.any_action()
            for row, action in self._idle_actions.items():
                chosen[row] = action
        return chosen

    def _one_each(self, values: Any) -> NDArray[Any]:
        array = np.ravel(values)
        if len(array) != len(self.places):
            raise Misuse(f"step gave {len(array)} results for {len(self.places)} environments")
        return array


class VectorEnvs:
    def __init__(self, setup: dict[str, Any]) -> None:
        self.at_work = -1
        self.envs: list[VectorEnv] = []

        self._setup = setup
        self._vectors: list[Vector] = []
        self._random = np.random.default_rng(setup.get("seed", 0))
        self._is_seeded = False

    def make(self, maker: Any) -> None:
        self._maker, self.time_limit = maker, own_time_limit(self._setup, maker)
        places = np.arange(self._setup["envs"])
        while places.size:
            places = places[self._add(places).env.num_envs :]
        first = self._vectors[0]
        self.observation_space, self.action_space = (
            first.env.single_observation_space,
            first.env.single_action_space,
        )
        shape = self.observation_space.shape or ()
        if self._setup["atari"] and shape[:1] == (1,):  # Troupe stacks the frames
            self.observation_space = spaces.Box(0, 255, shape[1:], np.uint8)
        self._is_batched = first.resets_rows or first.mode != NEXT_STEP
        has_own_size = self._is_batched and not takes_size(self._setup, maker)
        self.own_size = first.env.num_envs if has_own_size else 0

    def try_reset(self) -> bool:
        """Says whether it gave a mask beside the observation."""
        if not self._is_batched:
            print(UNBATCHED, file=sys.stderr)
        observations, info = self._vectors[0].reset_all(0)
        return find_masks(self.envs[0], observations, info, False) is not None

    def render(self) -> Any:
        vector = next(each for each in self._vectors if 0 in each.places)
        frames: Any = vector.env.render()
        return None if frames is None else frames[list(vector.places).index(0)]

    def obey(self, exchange: Exchange) -> None:
        if STEP in exchange.commands:
            for vector in self._vectors:
                vector.step(exchange)
            return
        if not self._is_seeded:
            self._is_seeded = True
            seed_globals(int(exchange.seeds[0]))
        for vector in list(self._vectors):
            for place in vector.reset(exchange):
                self._add(np.array([place])).reset(exchange)

    def _add(self, places: Rows) -> Vector:
        index, seed = (
            self._setup.get("first_index", 0) + int(places[0]),
            int(self._random.integers(2**30)),
        )
        self.envs.append(make_vector(self._setup, self._maker, len(places), index, seed))
        self._vectors.append(Vector(self.envs[-1], places))
        if (len(self.envs) - 1) * (self.envs[-1].num_envs - len(places)) > MOST_IDLE_ROWS:
            raise Misuse(
                "its rows cannot be reset one by one, so each needs a vector of its own, and that "
                f"would leave over {MOST_IDLE_ROWS:,} rows idle; let it take num_envs"
            )
        return self._vectors[-1]
