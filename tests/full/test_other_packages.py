"""Environments and wrappers of the packages that Gymnasium's users install."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

TROUPE = Path(__file__).resolve().parents[2] / "build/bin/troupe"
RESIZE = {"name": "ResizeObservation", "options": {"shape": [40, 48]}}


def troupe(folder, env, *arguments):
    config = {"env": env, "agent": {"type": "a3c"}, "stop": {"steps": 100}}
    (folder / "config.json").write_text(json.dumps(config))
    variables = {key: value for key, value in os.environ.items() if "DISPLAY" not in key}
    variables["TROUPE_PYTHON"] = sys.executable
    return subprocess.check_output([TROUPE, *arguments], cwd=folder, env=variables, text=True)


@pytest.mark.parametrize(
    "env, shape",
    [
        ({"id": "gymnasium:Pong-v4", "options": {"frameskip": [2, 5]}}, "210, 160, 3"),
        ({"id": "gymnasium:ALE/Pong-v5", "wrappers": [RESIZE]}, "40, 48, 3"),
        ({"id": "gymnasium:ALE/Backgammon-v5", "atari": True}, "84, 84"),
        ({"id": "gymnasium:ALE/VideoCheckers-v5", "atari": True}, "84, 84"),
    ],
)
def test_an_atari_game_is_found_and_takes_its_options(tmp_path, env, shape):
    assert shape in troupe(tmp_path, env, "check", "config.json")


def test_mujoco_draws_without_a_display(tmp_path):
    env = {"id": "gymnasium:Hopper-v5"}
    troupe(tmp_path, env, "train", "config.json", "--out", "run")
    troupe(tmp_path, env, "render", "run", "--out", "hopper.gif", "--steps", "3")
    assert (tmp_path / "hopper.gif").stat().st_size > 10_000
