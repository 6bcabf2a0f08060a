"""Pong on the real emulator."""

import json
import os
import subprocess
import sys
from pathlib import Path

import ale_py
import gymnasium
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
TROUPE = ROOT / "build/bin/troupe"


@pytest.fixture
def make_game(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "envs/gymnasium")
    from troupe_gymnasium.making import find_maker, make_env

    def make(name, **options):
        setup = {"id": name, "atari": True, "options": options, "wrappers": []}
        setup |= {"library": "gymnasium", "max_entities": 0}
        return make_env(setup, find_maker(setup, None), 0)

    return make


def test_a_time_limit_counts_steps_and_not_frames(make_game):
    game, limit = make_game("ALE/Pong-v5", max_episode_steps=40)
    game.reset(seed=1)
    assert limit == 40 and [game.step(0)[3] for _ in range(40)] == [False] * 39 + [True]


@pytest.mark.parametrize(
    "name", ["ALE/Pong-v5", "BreakoutNoFrameskip-v4", "ALE/Enduro-v5", "ALE/AirRaid-v5"]
)
def test_the_worker_sees_the_frames_of_plain_gymnasium(name, make_game):
    gymnasium.register_envs(ale_py)
    ours, _ = make_game(name)
    plain = gymnasium.wrappers.AtariPreprocessing(gymnasium.make(name, frameskip=1))
    np.testing.assert_equal(ours.reset(seed=3)[0], plain.reset(seed=3)[0])
    for action in np.random.default_rng(0).integers(4, size=200):
        np.testing.assert_equal(ours.step(action)[:4], plain.step(action)[:4])


@pytest.mark.parametrize("vector", [False, True])
def test_pong_trains_on_stacked_frames_and_reports_whole_unclipped_games(tmp_path, vector):
    def troupe(*arguments):
        variables = os.environ | {"TROUPE_PYTHON": sys.executable}
        return subprocess.check_output([TROUPE, *arguments], cwd=tmp_path, env=variables, text=True)

    config = {
        "env": {"id": "gymnasium:ALE/Pong-v5", "atari": True, "reward_clip": 0.1, "vector": vector},
        "agent": {"type": "impala"},
        "actors": {"envs_each": 2},
        "stop": {"steps": 6000},
    }
    (tmp_path / "pong.json").write_text(json.dumps(config))
    assert "Box(u8[84, 84])" in troupe("check", "pong.json")
    troupe("train", "pong.json", "--out", "run")
    assert json.loads((tmp_path / "run/config.json").read_text())["env"]["frame_stack"] == 4
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    # A beginner loses the game's 21 points, and wins hardly any, in 3,000 to 5,000 frames.
    assert -21 <= summary["mean_return"] < -17
    assert 750 <= summary["mean_length"] < 1250
