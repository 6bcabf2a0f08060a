"""Steps the environments of this process as Troupe commands."""

import json
import os
import random
import re
import sys
import traceback
from typing import Any, NoReturn

import numpy as np
from gymnasium import spaces

from . import protocol
from .actions import ActionFormat
from .failures import Misuse, Refusal
from .making import Env, make_env, own_modules, running_statistics_in
from .metrics import note_metrics
from .observations import ObservationFormat
from .pictures import picture_of
from .protocol import HEADER, RESET, STEP, TERMINATED, TRUNCATED, Connection, Kind

MASK = "action_mask"
LATE_MASK = "step gives an action_mask and reset does not"


def find_mask(env: Env, info: Any, observation: Any = None) -> Any:
    """From `observation` if that is given, from `info`, or else from `action_masks`, a method or an
    array. None if there is none."""
    if observation is not None:
        return observation[MASK]
    if isinstance(info, dict) and MASK in info:
        return info[MASK]
    try:
        masks = env.get_wrapper_attr("action_masks")
    except AttributeError:
        return None
    return masks() if callable(masks) else masks


def seed_globals(seed: int) -> None:
    """For environments that draw from these, and not from their own `np_random`."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def as_number(reward: Any) -> float:
    try:
        return float(np.asarray(reward).item())
    except (TypeError, ValueError):
        raise Refusal(f"the reward is not one number, but {reward!r:.200}") from None


def require_tuple(result: Any, method: str, names: str) -> None:
    """A bare observation may be a list of that length too, but its last number is no `info`."""
    if (
        not isinstance(result, tuple | list)
        or len(result) != names.count(",") + 1
        or isinstance(result[-1], int | float | np.number | np.ndarray)
    ):
        raise Misuse(f"{method} must return ({names}), but returned {result!r:.200}")


class Batch:
    def __init__(self, setup: dict[str, Any]) -> None:
        self.at_work = -1  # the environment that an exception is put down to
        self._setup = setup
        self._envs: list[Env] = []
        self._seeded: set[int] = set()
        self._mask_is_inside = False  # the observation

    def serve(self, connection: Connection) -> NoReturn:
        sys.path[:0] = self._setup["path"]
        for folder in filter(os.path.isdir, self._setup["folder"]):
            os.chdir(folder)
        if self._setup.get("draws") and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
            os.environ.setdefault("MUJOCO_GL", "egl")  # its default needs a window
        seed_globals(self._setup.get("seed", 0))
        time_limit = 0
        for self.at_work in range(self._setup["envs"]):  # noqa: B020
            env, time_limit = make_env(
                self._setup, self._setup.get("first_index", 0) + self.at_work
            )
            self._envs.append(env)
        self.at_work = -1
        actions = ActionFormat(self._envs[0].action_space)
        masked = self._setup.get("action_masks")
        may_mask = self._setup["may_mask"] = self._setup["may_mask"] and not actions.continuous
        observations = self._format_observations(may_mask and not self._setup["sees_mask"])
        if masked is None:  # Troupe is only asking for the spaces
            self._refuse_running_statistics()
            _, info = self._reset(0, 0)
            masked = may_mask and (
                self._mask_is_inside or find_mask(self._envs[0], info) is not None
            )
            for part in observations.left_out:
                print(f"troupe: the agent will not see observation.{part}", file=sys.stderr)
            modules = own_modules(self._setup["modules"], self._setup["path"])
            report = {"modules": modules, "actions": actions.declared}
            connection.send(Kind.REPORT, json.dumps(report).encode())

        spec = {
            "observation": observations.description,
            "action": actions.description,
            "time_limit": time_limit,
            "action_masks": masked,
            "metrics": self._setup["metrics"],
        }
        hello = {"protocol": protocol.VERSION, "envs": len(self._envs), "spec": spec}
        connection.send(Kind.HELLO, json.dumps(hello).encode())
        self._obey(connection, observations, actions, masked)

    def close(self) -> None:
        for env in self._envs:
            try:
                env.close()
            except Exception:
                traceback.print_exc()

    def _format_observations(self, may_take_mask: bool) -> ObservationFormat:
        """A mask inside the observation is no input of the network, unless there is no other."""
        space = self._envs[0].observation_space
        if may_take_mask and isinstance(space, spaces.Dict) and MASK in space.spaces:
            self._mask_is_inside = True
            others = [(key, part) for key, part in space.items() if key != MASK]
            space = spaces.Dict(others) if others else space
        return ObservationFormat(space)

    def _reset(self, index: int, seed: int) -> Any:
        """Only the first is seeded, as is usual: for some emulators a seed means a slow reload."""
        if index in self._seeded:
            result = self._envs[index].reset()
        else:
            if not self._seeded:
                seed_globals(seed)
            self._seeded.add(index)
            try:
                result = self._envs[index].reset(seed=seed % 2**31)
            except TypeError as error:
                if not re.search(r"unexpected keyword argument '(seed|options)'", str(error)):
                    raise
                form = "reset(self, *, seed=None, options=None)"
                raise Refusal(f"reset must have the form {form}, but {error}") from None
        require_tuple(result, "reset", "observation, info")
        return result

    def _refuse_running_statistics(self) -> None:
        """Each process would have its own, and predict and exports none at all."""
        wrapper = running_statistics_in(self._envs[0])
        if wrapper is None:
            return
        key = "normalize.rewards" if "Reward" in wrapper else "normalize.observations"
        fault = f"the statistics of the wrapper {wrapper} are not saved with the weights"
        advice = f"remove it, and set {key} to true"
        self._refuse_in_a_new_run(fault, advice, "scores differ from training's")

    def _refuse_in_a_new_run(self, fault: str, advice: str, effect: str) -> None:
        """A run that has been trained with the fault must still open."""
        if self._setup["new_run"]:
            raise Misuse(f"{fault}; {advice}")
        print(f"troupe: warning: {fault}, so {effect}", file=sys.stderr)

    def _obey(
        self, connection: Connection, seen: ObservationFormat, actions: ActionFormat, masked: bool
    ) -> NoReturn:
        """The loop that all the time goes into, so every view of a message is made beforehand."""
        envs, count = self._envs, len(self._envs)
        request = bytearray(HEADER.size + count * (8 + 4 * actions.parts + 1))
        expected = HEADER.pack(len(request) - HEADER.size, Kind.COMMANDS)
        seeds = np.ndarray(count, "<u8", request, HEADER.size)
        action_type = "<f4" if actions.continuous else "<i4"
        rows = np.ndarray((count, actions.parts), action_type, request, HEADER.size + 8 * count)
        commands = memoryview(request)[-count:]

        shared = self._setup["shared_bytes"]
        mask_size = actions.mask_size if masked else 0
        leaves_size = count * sum(leaf.size for leaf in seen.leaves)
        names = self._setup["metrics"]
        head = HEADER.size + (9 + 8 * len(names)) * count
        reply = memoryview(bytearray(head + (0 if shared else leaves_size + count * mask_size)))
        HEADER.pack_into(reply, 0, len(reply) - HEADER.size, Kind.RESULTS)
        rewards = reply[HEADER.size : HEADER.size + 8 * count].cast("d")
        metrics = np.ndarray((count, len(names)), "<f8", reply, HEADER.size + 8 * count)
        flags = reply[head - count : head]
        memory = protocol.map_shared_memory(shared) if shared else reply[head:]
        write = seen.writer(count, memory)
        masks = np.ndarray((count, mask_size), np.uint8, memory, leaves_size if masked else 0)

        watch_for_mask = self._setup["may_mask"] and not masked
        draws = self._setup["draws"] and envs[0].render_mode == "rgb_array"

        while True:
            connection.fill(request)
            if not request.startswith(expected):
                raise ValueError("Troupe sent something other than commands")
            chosen = actions.decode(rows)
            for index, command in enumerate(commands):
                self.at_work = index
                if command == STEP:
                    result: Any = envs[index].step(chosen[index])
                    try:
                        observation, rewards[index], terminated, truncated, info = result
                    except (TypeError, ValueError):
                        form = "observation, reward, terminated, truncated, info"
                        require_tuple(result, "step", form)
                        observation, reward, terminated, truncated, info = result
                        rewards[index] = as_number(reward)
                    ended = (TERMINATED if terminated else 0) | (TRUNCATED if truncated else 0)
                elif command == RESET:
                    observation, info = self._reset(index, int(seeds[index]))
                    ended = 0
                    metrics[index] = np.nan
                else:
                    continue
                if isinstance(info, dict) and info and not info.keys().isdisjoint(names):
                    note_metrics(info, names, metrics[index])
                flags[index] = ended
                try:
                    write(index, observation)
                except Refusal:
                    if not ended & TERMINATED:  # nothing is learned from what follows that
                        raise
                if masked and not ended & TERMINATED:  # after a truncation, values still use it
                    mask = find_mask(
                        envs[index], info, observation if self._mask_is_inside else None
                    )
                    if mask is None and not ended:
                        raise Refusal("its info has no action_mask, as it had after a reset")
                    masks[index] = 1 if mask is None else actions.conform_mask(mask)
                elif watch_for_mask and command == STEP:
                    watch_for_mask = False
                    if isinstance(info, dict) and MASK in info:
                        advice = "give one in reset too, or set env.action_masks to false"
                        self._refuse_in_a_new_run(LATE_MASK, advice, "the mask is ignored")
            if draws:
                connection.send(Kind.PICTURE, picture_of(envs[0]))
            connection.send_whole(reply)
