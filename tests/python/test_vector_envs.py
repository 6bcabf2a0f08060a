"""A vector environment must give the learner the very steps that single environments do."""

import json
import shutil

import pytest
from safetensors.numpy import load_file

MODES = "NextStep", "SameStep", "Disabled"
# DQN learns from each transition's next observation, and A3C from each truncation's last one.
AGENTS = {
    "a3c": [],
    "dqn": ['agent={"type": "dqn", "warmup_steps": 40, "batch_size": 16, "updates_per_step": 0.2}'],
}


def learned(troupe, env, options, *settings):
    shutil.rmtree(troupe.run, ignore_errors=True)
    usual = "actors.envs_each=4", "stop.steps=400", 'env.metrics=["peak"]'
    done = troupe.train(f"gymnasium:vectors:{env}", *usual, *settings, options=options)
    tensors = load_file(troupe.run / "checkpoints/last.safetensors")
    weights = {name: x.tobytes() for name, x in tensors.items() if not name.startswith("state/")}
    figures = [troupe.summary()[key] for key in ("episodes", "mean_return", "env/peak")]
    assert figures[0] >= 100 and "restart" not in done.stderr
    return weights, figures, troupe.score("--episodes", "5", "--sample")


@pytest.mark.parametrize("agent", AGENTS)
def test_every_reset_mode_learns_the_same_bits_as_single_environments(troupe, agent):
    expected = learned(troupe, "Climb", {}, *AGENTS[agent])
    for mode in MODES:
        assert learned(troupe, "sync", {"mode": mode}, *AGENTS[agent]) == expected, mode


@pytest.mark.parametrize("settings", [[], ["env.time_limit=3"]], ids=["own limit", "shorter limit"])
@pytest.mark.parametrize(
    ("env", "modes"),
    [
        ("in_processes", MODES[:1]),
        ("Own", MODES[:2]),
        ("Forgetful", MODES[:1]),
        ("of_three", MODES),
    ],
)
def test_so_do_other_kinds_of_vector(troupe, env, modes, settings):
    expected = learned(troupe, "Climb", {}, *settings)
    for mode in modes:
        assert learned(troupe, env, {"mode": mode}, *settings) == expected, mode


def test_a_vector_that_ignores_the_reset_mask_is_found_out(troupe):
    done = troupe.train("gymnasium:vectors:Own", status=1, options={"mode": "Disabled"})
    assert "options['reset_mask'], and ignores that" in done.stderr


def test_a_metric_does_not_carry_over_into_the_next_episode(troupe):
    troupe.train("gymnasium:vectors:Lucky")
    # The episodes end at steps 2, 4, 6 and 8 of each of the two rows.
    assert troupe.score("--episodes", "8")["env/is_success"] == (2 + 6) / 2


def test_a_longer_time_limit_reaches_a_registered_vector(troupe):
    troupe.train("gymnasium:MountainCar-v0", vector=True, time_limit=230)
    assert troupe.score("--episodes", "2", "--sample")["lengths"] == [230, 230]


def test_a_vector_with_a_size_of_its_own_sets_the_default_actors(troupe):
    troupe.train("gymnasium:vectors:of_three", "actors=null", options={"mode": "SameStep"})
    actors = json.loads((troupe.run / "config.json").read_text())["actors"]
    assert (actors["count"], actors["envs_each"]) == (1, 3)


def test_a_registered_vector_is_made_on_request_and_says_if_it_is_not_batched(troupe):
    done = troupe.train("gymnasium:CartPole-v1", "stop.steps=400", vector=True)
    assert done.stderr.count("each environment gets a vector of its own") == 1
    # Every step of CartPole pays 1, and the step that only resets would pay 0.
    assert troupe.summary()["mean_return"] == troupe.summary()["mean_length"]


@pytest.mark.parametrize(
    ("env", "keys", "message"),
    [
        ("normalized", {}, "NormalizeReward are not saved with the weights"),
        (
            "in_processes",
            {"options": {"mode": "NextStep", "shared_memory": False}},
            "resets a row twice",
        ),
        ("Climb", {"vector": True}, "must make a gymnasium.vector.VectorEnv"),
        (
            "sync",
            {"options": {"mode": "Disabled"}, "action_repeat": 2, "action_masks": False},
            "action_repeat must be 1",
        ),
    ],
)
def test_what_cannot_work_is_refused(troupe, env, keys, message):
    assert message in troupe.train(f"gymnasium:vectors:{env}", status=2, **keys).stderr
