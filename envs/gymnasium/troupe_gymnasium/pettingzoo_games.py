"""PettingZoo's two interfaces, as games. Its "agents" are Troupe's players."""

import functools
import importlib
from typing import Any

import pettingzoo
from pettingzoo.env_registry.exceptions import PettingZooRegistryError
from pettingzoo.utils.conversions import aec_to_parallel_wrapper

from .failures import Misuse, Refusal, require_tuple
from .game import ACTS, TERMINATED, TRUNCATED, WAITS, Game
from .observations import MASK
from .pictures import picture_of


def make_registered(env_id: str, options: dict[str, Any]) -> Any:
    """Prefers the parallel interface, with which the players act in one batch."""
    if env_id.startswith("mpe/"):
        importlib.import_module("mpe2")
    try:
        spec = pettingzoo.spec("parallel", env_id)
    except PettingZooRegistryError:
        try:
            spec = pettingzoo.spec("aec", env_id)
        except PettingZooRegistryError as error:
            advice = "for a class or function of your own, write pettingzoo:MODULE:NAME"
            raise Refusal(f"{str(error).rstrip('. ')} ({advice})") from None
    return pettingzoo.make(
        "aec" if spec in pettingzoo.aec_registry.values() else "parallel", spec, **options
    )


def mask_in(info: Any) -> Any:
    return info.get(MASK) if isinstance(info, dict) else None


class PettingZooGame(Game):
    def __init__(self, env: Any) -> None:
        if not getattr(env, "possible_agents", None):
            raise Misuse("it needs possible_agents, the list of all who can ever take part")
        self.env, self._agents = env, list(env.possible_agents)
        self._numbers = {agent: number for number, agent in enumerate(self._agents)}
        self.names = [str(agent) for agent in self._agents]
        self.observation_spaces = [env.observation_space(agent) for agent in self._agents]
        self.action_spaces = [env.action_space(agent) for agent in self._agents]
        self.state_space = getattr(env, "state_space", None) or getattr(
            env.unwrapped, "state_space", None
        )

    def _number_of(self, agent: Any) -> int:
        if agent not in self._numbers:
            raise Misuse(f"{agent!r} is to act, but possible_agents has only {self._agents!r:.200}")
        return self._numbers[agent]

    def _note(self, rewards: Any, terminations: Any, truncations: Any, infos: Any) -> None:
        agents = self._agents
        self.rewards = [rewards.get(agent, 0) for agent in agents]
        self.infos = [infos.get(agent) for agent in agents]
        self.statuses = [
            TERMINATED
            if terminations.get(agent)
            else TRUNCATED
            if truncations.get(agent)
            else WAITS
            for agent in agents
        ]

    def picture(self) -> bytes:
        """The text is for the player on turn, so there is none if several are."""
        mode = getattr(self.env, "render_mode", None)
        acting = [player for player, status in enumerate(self.statuses) if status == ACTS]
        text = f"{self.observe(acting[0])[0]}\n" if len(acting) == 1 else ""
        if mode == "ansi":
            text = f"{self.env.render()}\n"
        return (
            picture_of(self.env.render(), self.env.metadata, text)
            if mode == "rgb_array"
            else picture_of(None, {}, text)
        )


class ParallelGame(PettingZooGame):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        if type(env) is aec_to_parallel_wrapper:  # it asks for an observation a turn, and drops it
            env.aec_env.last = functools.partial(env.aec_env.last, observe=False)

    def reset(self, seed: int | None) -> None:
        result = self.env.reset(seed=seed)
        require_tuple(result, "reset", "observations, infos")
        self._seen, infos = result
        self._note({}, {}, {}, infos)
        self._ask_the_living()

    def step(self, moves: dict[int, Any]) -> None:
        result = self.env.step({self._agents[player]: move for player, move in moves.items()})
        require_tuple(result, "step", "observations, rewards, terminations, truncations, infos")
        self._seen = result[0]
        self._note(*result[1:])
        self._ask_the_living()
        for player in moves:
            if self._agents[player] not in result[1] and result[1].keys() - self._numbers.keys():
                names = f"{list(result[1])!r:.200}"
                raise Misuse(f"{self.names[player]} acted, but the rewards are for {names}")
            if self.statuses[player] == WAITS:  # it has left without a word
                self.statuses[player] = TERMINATED

    def _ask_the_living(self) -> None:
        for player in map(self._number_of, self.env.agents):
            self.statuses[player] = self.statuses[player] or ACTS

    def observe(self, player: int) -> tuple[Any, Any]:
        return self._seen.get(self._agents[player]), mask_in(self.infos[player])


class TurnGame(PettingZooGame):
    """The AEC interface. It selects an agent that has ended once more, which is no step here."""

    def reset(self, seed: int | None) -> None:
        self.env.reset(seed=seed)
        self._settle({})

    def step(self, moves: dict[int, Any]) -> None:
        self.env.step(*moves.values())
        self._settle(self.env.rewards)

    def _settle(self, rewards: Any) -> None:
        env = self.env
        self._note(rewards, env.terminations, env.truncations, env.infos)
        statuses = self.statuses
        self._last_seen = {}
        living = env.agents
        if any(statuses):
            self._last_seen = {
                player: env.observe(agent)
                for player, agent in enumerate(self._agents)
                if statuses[player] == TRUNCATED and agent in living
            }
            living = [agent for agent in living if not statuses[self._number_of(agent)]]
        if not living:
            return
        for _ in range(len(statuses) + 1):
            player = self._number_of(env.agent_selection)
            if statuses[player] == WAITS:
                statuses[player] = ACTS
                return
            env.step(None)
        raise Misuse(f"it goes on selecting {env.agent_selection!r}, who has ended")

    def observe(self, player: int) -> tuple[Any, Any]:
        agent = self._agents[player]
        if self.statuses[player] <= ACTS and agent in self.env.agents:
            return self.env.observe(agent), mask_in(self.env.infos.get(agent))
        return self._last_seen.get(player), mask_in(self.infos[player])
