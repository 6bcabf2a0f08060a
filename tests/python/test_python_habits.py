"""Ordinary Gymnasium code works, or is told what is wrong with it in its own terms."""

import json

import numpy as np
import pytest
from gymnasium import spaces
from hazards import MASKED


def test_lists_become_what_a_parameter_asks_for(troupe):
    options = {"weight": [1, 2], "path": [[1, 2]], "size": [3, 4], "rest": [5]}
    troupe.train("gymnasium:hazards:Wage", wrappers=[{"name": "hazards.Typed", "options": options}])


@pytest.mark.parametrize("kind", MASKED)
def test_masks_may_have_gymnasiums_own_forms(troupe, kind):
    troupe.train("gymnasium:hazards:Masked", options={"kind": kind})
    assert troupe.summary()["mean_return"] == 5


def test_a_2_in_the_mask_of_a_bit_allows_both_values(monkeypatch):
    from conftest import ROOT

    monkeypatch.syspath_prepend(ROOT / "envs/gymnasium")
    from troupe_gymnasium.actions import ActionFormat

    mask = ActionFormat(spaces.MultiBinary(3)).conform_mask(np.int8([2, 0, 1]))
    assert mask.tolist() == [1, 1, 1, 0, 0, 1]


def test_the_global_random_generators_are_seeded(troupe):
    def returns(out, seed):
        troupe("train", *troupe.config("gymnasium:hazards:Unseeded"), "--out", out, "--seed", seed)
        return json.loads((troupe.folder / out / "summary.json").read_text())["mean_return"]

    assert returns("a", "1") == returns("b", "1") != returns("c", "2")


@pytest.mark.parametrize("last", ["nan", "none"])
def test_what_comes_with_a_real_ending_need_be_no_observation(troupe, last):
    wrecked = "gymnasium:hazards:Wrecked"
    troupe.train(wrecked, "normalize.observations=true", frame_stack=2, options={"last": last})
    assert (troupe.summary()["mean_return"], troupe.summary()["restarts"]) == (5, 0)
    troupe("record", "run", "--out", "steps")
    # After a truncation it is learned from.
    config = troupe.config(wrecked, options={"last": last, "ending": "truncated"})
    assert "observation" in troupe("check", *config, status=1).stderr


def test_predict_takes_the_parts_that_the_network_leaves_out(troupe):
    troupe.train("gymnasium:hazards:Wordy")
    whole = {"observation": {"note": "hello", "pair": ["there", 1]}}
    seen = {"observation": {"pair": {"1": 1}}}
    answers = troupe("predict", "run", stdin=f"{json.dumps(whole)}\n{json.dumps(seen)}").stdout
    assert len(set(answers.splitlines())) == 1
    troupe("predict", "run", stdin='{"observation": {"note": "hello"}}', status=2)


@pytest.mark.parametrize(
    "name, options, agent, message",
    [
        ("Amounts", {}, "ppo", "is an integer Box, in which each whole number is a choice"),
        ("Amounts", {"high": 9}, "sac", "has Box(0, 9, (2,), int64), whose whole numbers"),
        ("Dated", {"habit": "bare"}, "ppo", "reset must return (observation, info)"),
        ("Dated", {"habit": "unseeded"}, "ppo", "reset(self, *, seed=None, options=None)"),
    ],
)
def test_a_fault_is_named_at_once(troupe, name, options, agent, message):
    env = f"gymnasium:hazards:{name}"
    notices = troupe.train(env, f"agent.type={agent}", options=options, status=2).stderr
    assert message in notices and "MultiDiscrete" not in notices and "restart" not in notices


@pytest.mark.parametrize(
    "name, message", [("LateMask", "give one in reset too"), ("FourValues", "step must return")]
)
def test_a_fault_that_would_come_again_is_worth_no_restart(troupe, name, message):
    notices = troupe.train(f"gymnasium:hazards:{name}", status=1).stderr
    assert message in notices and "restart" not in notices
    assert message in troupe("resume", "run", status=1).stderr
