"""What `check`, the metrics and the warnings of training show of a run that will not learn."""

import re

import pytest
from conftest import ROOT

GAUGES = "gymnasium:meanings:Gauges"


def test_check_gives_the_range_of_each_input_and_how_it_is_read(troupe):
    raw = "normalize.observations=false", "normalize.rewards=false"
    report = troupe("check", *troupe.config(GAUGES, *raw)).stdout
    assert "observation.gauges is from -1000 to 5000, and is read unscaled" in report
    assert (
        "element 2 varies most, from -1000 to 5000, and element 0 least, from 0 to 0.25" in report
    )
    assert "1 of its 3 elements never varied" in report
    assert "observation.side is from 0 to 1, and is read one-hot" in report
    assert "from 0 to 3 a step, unscaled" in report

    report = troupe("check", *troupe.config(GAUGES, options={"pay": 0})).stdout
    assert "to 5000, and is standardised" in report and "always 0 a step, normalised" in report


@pytest.mark.parametrize("send", ["rollouts", "gradients"])
def test_check_names_a_network_without_a_gradient(troupe, send):
    arguments = "check", ROOT / "experiments/cartpole_a2c.json", "--set", f"actors.send={send}"
    assert "no gradient" not in troupe(*arguments).stderr
    notices = troupe(*arguments, "--set", "agent.value_weight=0").stderr
    assert "the network value got no gradient in 3 updates" in notices
    assert "network policy" not in notices


def test_check_waits_for_a_delayed_policy_but_not_for_the_warm_up(troupe):
    settings = "--set", "agent.policy_delay=7", "--set", "agent.warmup_steps=1000000"
    done = troupe("check", ROOT / "experiments/pendulum_td3.json", *settings)
    assert "updates       7 made" in done.stdout and "no gradient" not in done.stderr


def test_check_fails_where_training_would_diverge_at_once(troupe):
    config = troupe.config(GAUGES, "normalize.rewards=false", options={"pay": 1e30})
    done = troupe("check", *config, status=1)
    assert "diverged" in done.stderr and "is valid" not in done.stdout


def test_check_gives_up_on_the_updates_of_a_slow_environment(troupe):
    config = troupe.config(GAUGES, "agent.rollout_steps=100000", options={"seconds": 0.01})
    assert "0 made before 5 s ran out" in troupe("check", *config).stdout


@pytest.mark.parametrize("agent", ["a3c", "impala", "ppo"])
def test_explained_variance_tells_a_critic_that_learns_from_one_that_does_not(troupe, agent):
    # Without a discount the targets are the rewards, and the Shelf's are 1 whatever it sees.
    troupe.train("gymnasium:meanings:Shelf", f"agent.type={agent}", "agent.gamma=0")
    assert troupe.log()[-1]["explained_variance"] == 0

    # With one they follow from the turn, which it sees.
    troupe.run = troupe.folder / "discounted"
    config = troupe.config("gymnasium:meanings:Shelf", f"agent.type={agent}", "stop.steps=4000")
    troupe("train", *config, "--set", "metrics.every_steps=500", "--out", troupe.run)
    assert troupe.log()[-1]["explained_variance"] > 0.95


def warnings_of(troupe, env, options, *settings):
    usual = "agent.type=ppo", "agent.rollout_steps=64", "actors.envs_each=8", "stop.steps=40000"
    done = troupe.train(env, *usual, "optimizer.learning_rate=0.001", *settings, options=options)
    return re.findall("warning: (.*)", done.stderr)


SIGNAL = "gymnasium:awkward:Signal"


@pytest.mark.parametrize(
    ("options", "settings", "sign", "setting"),
    [
        ({}, ["optimizer.learning_rate=1e-7"], "does not move", "a higher optimizer.learning_rate"),
        (
            {},
            [
                "agent.type=dqn",
                "optimizer.learning_rate=1e-9",
                "agent.updates_per_step=0.02",
                "agent.final_epsilon=1",
            ],
            "does not move",
            "a higher optimizer.learning_rate",
        ),
        ({"base": -1e4, "hidden": True}, [], "a fixed amount dwarfs", "out of the rewards"),
        ({"pay": 0}, [], "no reward has ever varied", "a reward for progress"),
        ({"pay": 0, "base": -0.04}, [], "no reward has ever varied", "a reward for progress"),
        ({"hidden": True}, ["agent.gamma=0"], "critic explains nothing", "env.frame_stack"),
        (
            {"hidden": True},
            ["optimizer.learning_rate=1"],
            "entropy has collapsed",
            "a higher agent.entropy_weight",
        ),
        (
            {"reach": 1},
            ["network.initial_std=1000"],
            "actions sit at their bounds",
            "a lower network.initial_std",
        ),
    ],
)
def test_training_names_the_cause_of_a_stall_once(troupe, options, settings, sign, setting):
    (warning,) = warnings_of(troupe, SIGNAL, options, *settings)
    assert "the return has hardly risen" in warning and sign in warning and setting in warning


def test_training_says_when_no_episode_ends(troupe):
    options = {"length": 10**9, "base": 0, "wanted": 0}
    (warning,) = warnings_of(troupe, "gymnasium:awkward:Bonus", options)
    assert "no episode has ended" in warning and "env.time_limit" in warning


def test_the_signs_of_a_solved_task_bring_no_warning(troupe):
    assert warnings_of(troupe, SIGNAL, {}, "agent.gamma=0", "agent.entropy_weight=0") == []
    last = troupe.log()[-1]
    assert last["entropy"] < 0.03 and last["mean_return"] > 9.9

    # Nor do they where the return cannot rise, since the weights came trained.
    again = troupe("train", "run/config.json", "--from", "run", "--out", "again")
    assert "warning" not in again.stderr


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_rise_within_the_noise_of_the_returns_brings_no_warning(troupe, seed):
    # The mean can only go from -0.2 to 0.2, and the returns' deviation is about 1.
    settings = f"seed={seed}", "agent.entropy_weight=0", "stop.steps=24000"
    assert warnings_of(troupe, "gymnasium:awkward:Wager", {}, *settings) == []


def test_training_says_when_the_return_stays_far_below_its_best(troupe):
    rising = '{"schedule": "linear", "from": 0, "to": 300, "start_step": 10000}'
    settings = f"agent.entropy_weight={rising}", "metrics.every_steps=2000"
    (warning,) = warnings_of(troupe, SIGNAL, {"base": -0.5}, *settings)
    assert "far below its best" in warning and "optimizer.learning_rate" in warning
