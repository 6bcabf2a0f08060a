"""A config of three keys learns a task whatever its units."""

import json

import pytest
from conftest import ROOT

FAR_OFF = {"gain": [1000, 100, 57.3, 0.01], "offset": [5000, 0, 90, 0]}


def three_keys(troupe, env, options, agent, steps, *settings, **env_keys):
    """Trains, and gives the greedy score."""
    env = {"id": f"gymnasium:awkward:{env}", "options": options} | env_keys
    env["python_path"] = str(ROOT / "tests/python/envs")
    config = {"env": env, "agent": {"type": agent}, "stop": {"steps": steps}}
    (troupe.folder / "config.json").write_text(json.dumps(config))
    changes = (word for each in settings for word in ("--set", each))
    troupe.notices = troupe("train", "config.json", "--out", "run", *changes).stderr
    return troupe.score("--episodes", "20")["mean_return"]


# Random play scores 22, and the best is 500.
@pytest.mark.parametrize(
    ("agent", "steps", "pay"),
    [("ppo", 80_000, 1000), ("a3c", 200_000, 0.001), ("dqn", 60_000, 1000)],
)
def test_cartpole_is_learned_in_other_units(troupe, agent, steps, pay):
    options = {"task": "CartPole-v1", "pay": pay} | FAR_OFF
    assert (
        three_keys(troupe, "OtherUnits", options, agent, steps, "actors.sync=lockstep") > 200 * pay
    )


# Random play scores -1200.
def test_sac_swings_a_pendulum_up_in_other_units(troupe):
    options = {"task": "Pendulum-v1", "gain": [1000, 0.01, 57.3], "offset": 90, "pay": 1000}
    assert (
        three_keys(troupe, "OtherUnits", options, "sac", 12_000, "network.hidden=[64, 64]") > -300e3
    )


@pytest.mark.parametrize("agent", ["ppo", "a3c", "dqn"])
@pytest.mark.parametrize("pay", [1e4, 1e-4])
def test_a_signal_is_found_beside_a_large_balance(troupe, agent, pay):
    options = {"pay": pay, "beside": 1e4, "wobble": 0.1}
    score = three_keys(troupe, "Signal", options, agent, 10_000 if agent == "dqn" else 40_000)
    assert score == pytest.approx(10 * pay)


def test_the_size_of_a_reward_at_the_end_of_a_long_episode_counts(troupe):
    options = {"length": 200, "base": 11, "wanted": 1}
    assert three_keys(troupe, "Bonus", options, "ppo", 200_000) > 10.95


def test_a_constant_input_is_no_cliff_and_one_in_other_units_is_counted(troupe):
    assert three_keys(troupe, "Signal", {"beside": 20}, "ppo", 20_000) == 10
    near = troupe("eval", "run", "--json", "--set", "env.options.beside=20.02")
    assert json.loads(near.stdout)["mean_return"] == 10
    assert json.loads(near.stdout)["far_inputs"] == 0 and "far outside" not in near.stderr

    far = troupe("eval", "run", "--json", "--episodes", "3", "--set", "env.options.beside=2000")
    assert json.loads(far.stdout)["far_inputs"] == 30
    assert "30 of 30 observations lay far outside what training saw" in far.stderr
    assert "element 1 of observation was 2000, and in training from 20 to 20" in far.stderr


def test_a_policy_that_needs_no_noise_keeps_its_aim(troupe):
    options = {"length": 1, "base": 0, "wanted": 0.3}
    settings = "optimizer.learning_rate=0.003", "network.hidden=[8]"  # as late in a long run
    assert three_keys(troupe, "Bonus", options, "ppo", 400_000, *settings) > -0.02
    late = troupe.log()[20:]
    assert min(line["mean_return"] for line in late) > -0.03
    assert max(line["kl"] for line in late) < 1


@pytest.mark.parametrize(
    ("options", "wrappers"),
    [
        ({"dtype": "float32", "ground": 128, "mark": 255}, []),
        ({"dtype": "float32", "ground": 1e-4, "mark": 2e-4, "high": 1}, []),
        ({"dtype": "uint8", "ground": 200, "mark": 203}, []),
        ({"dtype": "int32", "ground": 30_000, "mark": 0, "high": 65_535}, []),
        (
            {"dtype": "uint8", "ground": 128, "mark": 255},
            [{"name": "FrameStackObservation", "options": {"stack_size": 2}}],
        ),
    ],
)
def test_a_picture_is_learned_whatever_its_type_and_range(troupe, options, wrappers):
    layout = {"layout": "cchw"} if wrappers else {}
    assert three_keys(troupe, "Faint", options, "ppo", 30_000, wrappers=wrappers, **layout) > 9.8


def test_with_wide_bounds_it_names_the_setting_that_learns(troupe):
    three_keys(troupe, "Signal", {"reach": 100}, "ppo", 60_000)
    assert "a lower network.initial_std" in troupe.notices
    troupe.run.rename(troupe.folder / "first")
    assert (
        three_keys(troupe, "Signal", {"reach": 100}, "ppo", 60_000, "network.initial_std=0.01") > 9
    )


# All returns lie far beyond the papers' atoms. Untrained play earns about half of the `pay`, and
# the best is 22,000. With a long horizon, the unseen end of an episode would swamp the critic.
@pytest.mark.parametrize(
    ("agent", "options", "settings"),
    [
        ("d4pg", {"reach": 1}, ["agent.n_step=1", "agent.gamma=0.5"]),
        ("dqn", {}, ["agent.distributional=true"]),
    ],
)
def test_the_atoms_follow_the_returns(troupe, agent, options, settings):
    options = options | {"base": 200, "pay": 2000}
    small = "network.hidden=[32, 32]", "agent.batch_size=64"
    assert (
        three_keys(
            troupe,
            "Signal",
            options,
            agent,
            40_000 if agent == "d4pg" else 15_000,
            *small,
            *settings,
        )
        > 21_000
    )
    # It does not see the time, so to it each step ends the episode with a chance of 0.1. The values
    # then rise towards 2200 / (1 - 0.9 x 0.99), which is 20,183.
    # For d4pg, 2,200 a step goes on with a discount of 0.5 and a chance of 0.9, which is 4,000.
    low, high = (3800, 4200) if agent == "d4pg" else (10_000, 20_200)
    assert low < troupe.log()[-1]["value"] < high


@pytest.mark.parametrize("bounds", [{}, {"max_return": 100}, {"min_return": -1, "max_return": 1}])
def test_a_run_reads_back_the_atoms_that_it_stored(troupe, bounds):
    agent = {"type": "dqn", "distributional": True} | bounds
    run = troupe.train_built_in(
        "cartpole_dqn", "run", f"agent={json.dumps(agent)}", "stop.steps=100"
    )
    stored = json.loads((run / "config.json").read_text())
    assert stored["normalize"]["rewards"] == (not bounds)
    assert stored["agent"]["min_return"] == (bounds.get("min_return", -10) if bounds else None)
    troupe("resume", "run", "--set", "stop.steps=200")
    assert json.loads((run / "config.json").read_text())["agent"] == stored["agent"]


def test_small_returns_are_shown_with_their_digits(troupe):
    options = {"pay": 0, "base": 1.25e-5}
    assert "return 0.000125" in troupe.train("gymnasium:awkward:Signal", options=options).stderr
    assert "return 0.000125" in troupe("eval", "run").stdout
