"""Learning from datasets that the real Minari wrote, and from Troupe's own records."""

import json
import warnings

import minari
import numpy as np
import pytest
from methods import Homing
from minari.data_collector import EpisodeBuffer
from safetensors.numpy import load_file
from test_methods import SMALL, train

ENV, DATASET = "gymnasium:methods:Homing", "tests/mixed-v0"


def play(env, policy, seed):
    seen, steps = [env.reset(seed=seed)[0]], []
    while not steps or not steps[-1][2]:
        action = np.float32([np.clip(policy(seen[-1][0]), -2, 2)])
        observation, *outcome, _ = env.step(action)
        seen.append(observation)
        steps.append((action, *outcome))
    actions, rewards, terminations, truncations = map(list, zip(*steps, strict=True))
    return EpisodeBuffer(None, seed, None, seen, actions, rewards, terminations, truncations)


@pytest.fixture
def dataset(troupe, monkeypatch):
    """A third of its episodes head home with noise, and the others run off to the right."""
    folder = troupe.folder / "datasets"
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(folder))
    troupe.environment["MINARI_DATASETS_PATH"] = str(folder)
    env, random = Homing(), np.random.default_rng(0)
    good, bad = lambda x: random.normal(-4 * x, 0.7), lambda x: random.normal(1, 1)
    episodes = [play(env, bad if seed % 3 else good, seed) for seed in range(600)]
    with warnings.catch_warnings(action="ignore"):  # it asks for an author and the like
        minari.create_dataset_from_buffers(
            DATASET,
            episodes,
            observation_space=env.observation_space,
            action_space=env.action_space,
        )
    return folder / DATASET


def mean_return(troupe, run):
    return json.loads(troupe("eval", run, "--json").stdout)["mean_return"]


# The good policy scores about -0.14, and the bad one about -1.6.
def test_iql_beats_cloning_on_data_of_mixed_quality(troupe, dataset):
    for agent in "bc", "iql":
        train(troupe, ENV, agent, 600_000, SMALL, f"data.minari={DATASET}", out=agent)
    assert mean_return(troupe, "bc") < -0.6 < -0.25 < mean_return(troupe, "iql")


def test_an_epoch_has_each_step_once_with_its_own_values(troupe, dataset):
    settings = f"data.minari={dataset}", "stop.epochs=1", "agent.batch_size=100", SMALL
    train(troupe, ENV, "iql", 10**6, *settings)
    assert troupe.summary()["steps"] == 3600
    episodes = list(minari.load_dataset(DATASET).iterate_episodes())
    saved = load_file(troupe.run / "checkpoints/last.safetensors")
    seen = np.concatenate([each.observations[:-1] for each in episodes])
    np.testing.assert_allclose(saved["normalize/observation/mean"], seen.mean(0), rtol=1e-4)
    # Only the last step pays, so the returns so far are the rewards themselves.
    rewards = np.concatenate([each.rewards for each in episodes])
    np.testing.assert_allclose(saved["state/moments/return"][1], rewards.mean(), rtol=1e-5)


def test_demonstrations_are_learned_from_before_the_agent_has_played(troupe, dataset):
    few = "agent.warmup_steps=0", "agent.updates_per_step=100", "agent.batch_size=64", SMALL
    train(troupe, ENV, "sac", 30, *few, f"data.minari={DATASET}")
    assert mean_return(troupe, "run") > -0.4
    (dataset / "data/main_data.hdf5").unlink()  # they are in replay now
    troupe("resume", "run", "--set", "stop.steps=32")
    assert mean_return(troupe, "run") > -0.4


def test_iql_reads_troupes_own_records_with_discrete_actions(troupe):
    troupe.train_built_in("cartpole_fast", "teacher")
    troupe("record", "teacher", "--episodes", "30", "--sample", "--out", "steps.tfrecord")
    train(troupe, "CartPole-v1", "iql", 300_000, SMALL, "data.files=steps.tfrecord")
    assert mean_return(troupe, "run") > 200  # random play has 22


def test_a_dataset_that_is_missing_or_of_other_spaces_is_refused(troupe, dataset):
    for env, name, message in [
        (ENV, "tests/absent-v0", "neither a dataset's folder nor a local id"),
        ("Pendulum-v1", DATASET, "has the observations Box(f32[2])"),
    ]:
        assert message in train(troupe, env, "iql", 9, f"data.minari={name}", status=2).stderr
        assert not troupe.run.exists()


def test_a_run_that_read_a_dict_observation_opens_again(troupe):
    train(troupe, "Reach-v0", "ppo", 1, out="teacher")
    troupe("record", "teacher", "--episodes", "3", "--out", "steps.tfrecord")
    train(troupe, "Reach-v0", "bc", 300, "data.files=steps.tfrecord")
    troupe("resume", "run", "--set", "stop.steps=600")
    assert mean_return(troupe, "run") < 0
