"""What `env.atari` does: Gymnasium's preprocessing of the games of ALE."""

import importlib
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec


def import_ale() -> None:
    """Registers the games, and keeps each from printing the emulator's banner."""
    ale = importlib.import_module("ale_py")
    ale.ALEInterface.setLoggerMode(ale.LoggerMode.Warning)


def is_game(spec: EnvSpec | None) -> bool:
    return spec is not None and "ale_py" in str(spec.entry_point)


def default_options(spec: EnvSpec | None) -> dict[str, Any]:
    # The preprocessing reads the screen by itself and drops the game's own observations, of which
    # the 128 bytes of RAM cost least.
    return {"frameskip": 1} | ({"obs_type": "ram"} if is_game(spec) else {})


class Preprocessing(gymnasium.wrappers.AtariPreprocessing):
    """Gives the same frames, but shrinks only the bands of the screen that have changed."""

    BANDS, SCREEN, SIDE = 42, (210, 160), 84  # five rows of the screen make two of a frame

    def __init__(self, env: gymnasium.Env[Any, Any], **options: Any) -> None:
        super().__init__(env, **options)
        self._screen = np.zeros(self.SCREEN, np.uint8).reshape(self.BANDS, -1)
        self._frame = np.zeros((self.SIDE, self.SIDE), np.uint8).reshape(self.BANDS, -1)
        self._cv2 = importlib.import_module("cv2")

    def _get_obs(self) -> Any:
        if self.obs_buffer[0].shape != self.SCREEN:
            return super()._get_obs()  # type: ignore[no-untyped-call]
        last, before = self.obs_buffer
        screen = np.maximum(last, before, out=last).reshape(self.BANDS, -1)
        (changed,) = (screen.view(np.uint64) != self._screen.view(np.uint64)).any(1).nonzero()
        if changed.size:
            bands = self._screen[changed] = screen[changed]
            self._frame[changed] = self._cv2.resize(
                bands.reshape(-1, self.SCREEN[1]),
                (self.SIDE, self.SIDE // self.BANDS * changed.size),
                interpolation=self._cv2.INTER_AREA,
            ).reshape(changed.size, -1)
        return self._frame.reshape(self.SIDE, self.SIDE).copy()


def preprocess(env: gymnasium.Env[Any, Any], time_limit: int | None) -> gymnasium.Env[Any, Any]:
    game: Any = env.unwrapped
    # The wrapper takes the size of its screen buffers from this space.
    env.observation_space = gymnasium.spaces.Box(0, 255, game.ale.getScreenDims(), np.uint8)
    can_idle = game.get_action_meanings()[0] == "NOOP"  # a few board games cannot
    env = Preprocessing(env, noop_max=30 if can_idle else 0)
    return gymnasium.wrappers.TimeLimit(env, time_limit) if time_limit else env
