"""What `check` and the metrics show of a run that will not learn."""

import pytest
from conftest import ROOT

GAUGES = "gymnasium:meanings:Gauges"


def test_check_gives_the_range_of_each_input_and_how_it_is_read(troupe):
    report = troupe("check", *troupe.config(GAUGES)).stdout
    assert "observation.gauges is from -1000 to 5000, and is read unscaled" in report
    assert (
        "element 2 varies most, from -1000 to 5000, and element 0 least, from 0 to 0.25" in report
    )
    assert "1 of its 3 elements never varied" in report
    assert "observation.side is from 0 to 1, and is read one-hot" in report
    assert "from 0 to 3 a step, unscaled" in report

    both = "normalize.observations=true", "normalize.rewards=true"
    report = troupe("check", *troupe.config(GAUGES, *both, options={"pay": 0})).stdout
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
    done = troupe("check", *troupe.config(GAUGES, options={"pay": 1e30}), status=1)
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
