"""What Troupe needs of a game, whichever library it is written for."""

from abc import ABC, abstractmethod
from typing import Any

from gymnasium.spaces import Space

WAITS, ACTS, TERMINATED, TRUNCATED = range(4)


class Game(ABC):
    """After a reset or a step, `rewards`, `statuses` and `infos` say what it led to. Players go by
    their numbers, and the game is over when none of them acts."""

    env: Any
    names: list[str]
    observation_spaces: list[Space[Any]]
    action_spaces: list[Space[Any]]
    state_space: Space[Any] | None = None

    rewards: list[Any]
    statuses: list[int]
    infos: list[Any]

    @abstractmethod
    def reset(self, seed: int | None) -> None: ...

    @abstractmethod
    def step(self, moves: dict[int, Any]) -> None: ...

    @abstractmethod
    def observe(self, player: int) -> tuple[Any, Any]:
        """Its observation, and the mask that it has beside that. Either may be None."""

    def state(self) -> Any:
        return self.env.state()

    @abstractmethod
    def picture(self) -> bytes: ...

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()
