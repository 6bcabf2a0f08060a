"""The vector environments of ALE and EnvPool."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

TROUPE = Path(__file__).resolve().parents[2] / "build/bin/troupe"
ENVPOOL = {"id": "gymnasium:envpool:make_gymnasium", "vector": True}


@pytest.fixture
def play(tmp_path):
    """Trains for a moment, and gives what an evaluation with sampled actions prints."""

    def troupe(*arguments):
        variables = os.environ | {"TROUPE_PYTHON": sys.executable}
        return subprocess.check_output([TROUPE, *arguments], cwd=tmp_path, env=variables, text=True)

    def train_and_score(env, episodes, seeds=("1",)):
        config = {
            "env": env,
            "agent": {"type": "a3c"},
            "actors": {"count": 1, "envs_each": 3},
            "stop": {"steps": 30},
        }
        (tmp_path / "config.json").write_text(json.dumps(config))
        troupe("train", "config.json", "--out", "run")
        flags = "--json", "--sample", "--episodes", str(episodes)
        return [json.loads(troupe("eval", "run", *flags, "--seed", seed)) for seed in seeds]

    return train_and_score


@pytest.mark.parametrize(
    "env",
    [
        {"id": "gymnasium:ALE/SpaceInvaders-v5", "vector": True},
        {
            "id": "gymnasium:ALE/SpaceInvaders-v5",
            "vector": True,
            "options": {"autoreset_mode": "NextStep"},
        },
        ENVPOOL | {"options": {"task_id": "SpaceInvaders-v5", "reward_clip": True}},
    ],
)
def test_scores_are_not_clipped(play, env):
    (score,) = play(env, 6)
    # Each invader is worth 5 to 30 points, and a game lasts for hundreds of steps.
    assert all(x % 5 == 0 for x in score["returns"]) and score["mean_return"] > 50
    assert min(score["lengths"]) > 200


def test_envpool_invents_no_step_and_follows_the_seed(play):
    env = ENVPOOL | {"options": {"task_id": "CartPole-v1"}}
    first, again, other = play(env, 50, ["1", "1", "2"])
    # Every step of CartPole pays 1, and the step that only resets would pay 0.
    np.testing.assert_equal(first["returns"], first["lengths"])
    assert min(first["lengths"]) >= 8  # the pole cannot fall sooner
    assert first == again != other
