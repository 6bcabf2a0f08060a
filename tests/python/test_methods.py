"""Hindsight, memories, sets, embeddings, mixed actions and curricula, through the command."""

import json

import pytest
from safetensors.numpy import load_file


def train(troupe, env, agent, steps, *settings, status=0, out="run"):
    """With the agent's own defaults."""
    config = json.loads((troupe.folder / troupe.config(env)[0]).read_text())
    if not env.startswith("gymnasium:"):
        del config["env"]["python_path"]
    config = {"env": config["env"], "agent": {"type": agent}, "stop": {"steps": steps}}
    (troupe.folder / "config.json").write_text(json.dumps(config))
    changes = (word for each in settings for word in ("--set", each))
    return troupe("train", "config.json", "--out", out, *changes, status=status)


SMALL = "network.hidden=[32, 32]"


def test_hindsight_solves_a_sparse_task_that_plain_replay_does_not(troupe):
    for her, (least, most) in {"false": (0, 0.3), "true": (0.95, 1)}.items():
        settings = "network.hidden=[64, 64]", "agent.batch_size=64", "agent.gamma=0.95"
        train(troupe, "Reach-v0", "sac", 10_000, f"agent.her={her}", *settings, out=her)
        assert least <= json.loads(troupe("eval", her, "--json").stdout)["env/success"] <= most


def test_hindsight_asks_a_python_environment_for_rewards_and_endings(troupe):
    settings = "agent.her=true", "agent.gamma=0.9", "agent.exploration_steps=3000"
    train(troupe, "gymnasium:methods:Bits", "dqn", 20_000, *settings)
    assert troupe.score()["env/is_success"] > 0.9  # random play has about 0.01


def test_hindsight_takes_rewards_in_batches_only_but_not_in_other_units(troupe):
    env, her = "gymnasium:methods:BitsInBatches", "agent.her=true"
    train(troupe, env, "dqn", 4000, her, SMALL, "agent.exploration_steps=2000")
    assert troupe.score()["env/is_success"] > 0.9
    error = train(troupe, env, "dqn", 4000, her, "env.options.scale=100", status=1, out="scaled")
    assert "paid -100 for a step, but gives -1" in error.stderr
    error = train(troupe, "gymnasium:methods:StubbornBits", "dqn", 9000, her, status=1, out="own")
    assert "use the goal that it is given" in error.stderr


def test_a_run_goes_on_while_any_scope_has_a_rate(troupe):
    falling = '{{"schedule": "linear", "from": 0.001, "to": 0, "steps": {}}}'.format
    for rate, steps in {"0.001": 10_240, falling(6000): 6144, "0": 4096}.items():
        scopes = f'optimizer.scopes=[{{"name": "value", "learning_rate": {rate}}}]'
        main = f"optimizer.learning_rate={falling(3000)}"
        train(troupe, "CartPole-v1", "ppo", 10_000, main, scopes, out=str(steps))
        assert json.loads((troupe.folder / f"{steps}/summary.json").read_text())["steps"] == steps


def test_target_kl_does_not_count_the_lag_of_the_actors(troupe):
    """No step is small enough, so each of the 5 rounds takes its first and no other."""
    train(troupe, "Pendulum-v1", "ppo", 10_000, "agent.target_kl=1e-9", "actors.sync=pipelined")
    assert troupe.summary()["updates"] == 5


@pytest.mark.parametrize("memory", ["lstm", "gru", "min_gru"])
@pytest.mark.parametrize(("agent", "steps"), [("ppo", 100_000), ("dqn", 30_000)])
def test_each_memory_solves_the_corridor(troupe, agent, steps, memory):
    settings = "network.hidden=[32]", f"network.memory={memory}", "network.memory_units=32"
    train(troupe, "CueCorridor-v0", agent, steps, *settings)
    assert troupe.score()["env/success"] == 1


def test_a_sequence_is_read_as_a_set(troupe):
    told = train(troupe, "gymnasium:methods:Largest", "ppo", 60_000, "env.max_entities=6").stderr
    assert "as a set" in told
    assert "far outside" not in troupe("eval", "run").stderr
    assert troupe.score("--episodes", "500")["mean_return"] > 0.93  # the majority's colour has 0.82
    error = train(
        troupe, "gymnasium:methods:Largest", "ppo", 999, "env.max_entities=4", status=2, out="b"
    )
    assert "5 elements, and env.max_entities is 4" in error.stderr


def test_a_large_discrete_space_is_learned_by_its_rows(troupe):
    train(troupe, "gymnasium:methods:Lookup", "ppo", 20_000)
    assert troupe.score()["mean_return"] == 1
    slot = load_file(troupe.run / "checkpoints/last.safetensors")["policy/embedding/table/momentum"]
    assert slot.shape == (100_000, 16) and slot.any(axis=1).sum() == 40


@pytest.mark.parametrize(
    ("agent", "steps", "settings"),
    [("ppo", 40_000, []), ("sac", 5000, [SMALL, "agent.batch_size=64"])],
)
def test_actions_may_mix_discrete_and_real_parts(troupe, agent, steps, settings):
    train(troupe, "gymnasium:methods:Gears", agent, steps, *settings)
    assert troupe.score()["mean_return"] > 0.8  # either part alone gives at most 0.5
    gear, speed = json.loads(troupe("predict", "run", stdin='{"observation": [-0.6]}').stdout)[
        "action"
    ]
    assert gear == -1 and speed == pytest.approx(-3, abs=1)


def returns_by_task(troupe):
    return {line["task"]: line["mean_return"] for line in troupe.log() if line["mean_return"]}


@pytest.mark.parametrize("agent", ["a3c", "dqn"])
def test_a_task_begins_at_a_score(troupe, agent):
    tasks = [
        {"start_return": score, "env": {"id": "gymnasium:methods:Wage", "options": {"wage": wage}}}
        for score, wage in [(1, 2), (2.5, 3)]
    ]
    for task in tasks:
        task["env"]["python_path"] = json.loads((troupe.folder / troupe.config("")[0]).read_text())[
            "env"
        ]["python_path"]
    settings = "env.options.wage=1", f"next_tasks={json.dumps(tasks)}", "metrics.every_steps=20"
    train(troupe, "gymnasium:methods:Wage", agent, 1500, "actors.sync=lockstep", *settings)
    assert returns_by_task(troupe) == {0: 1, 1: 2}
    assert 100 <= max(line["steps"] for line in troupe.log() if line["task"] == 0) < 200
    refusal = troupe("resume", "run", "--set", "env.options.wage=5", status=2)
    assert "belongs to task 0, which is over" in refusal.stderr


def test_an_option_of_the_environment_follows_a_schedule(troupe):
    wage = {"schedule": "linear", "from": 1, "to": 7, "stages": 3}
    settings = f"env.options.wage={json.dumps(wage)}", "metrics.every_steps=20"
    train(troupe, "gymnasium:methods:Wage", "dqn", 600, *settings)
    assert [line["mean_return"] for line in troupe.log()] == [1] * 10 + [4] * 10 + [7] * 10
    troupe("resume", "run", "--set", "stop.steps=700")
    assert troupe.score()["mean_return"] == 7


REPLAY = "agent.warmup_steps=100", "agent.batch_size=32", "agent.updates_per_step=0.25", SMALL
ROLLOUTS = "agent.rollout_steps=10", "actors.envs_each=5", "actors.count=2", SMALL
LONGER = 'env.options.length={"schedule": "linear", "from": 2, "to": 6, "steps": 900}'


@pytest.mark.parametrize(
    ("env", "agent", "settings"),
    [
        ("Reach-v0", "tqc", [*REPLAY, "agent.her=true", "agent.noise=pink", "agent.n_step=2"]),
        ("Pendulum-v1", "td3", [*REPLAY, "network.memory=gru", "agent.prioritized=true"]),
        ("CueCorridor-v0", "dqn", [*REPLAY, "network.memory=min_gru", LONGER]),
        ("BestCoin-v0", "pqn", [*ROLLOUTS, "optimizer.type=muon"]),
        (
            "Pendulum-v1",
            "ppo",
            [*ROLLOUTS, "agent.target_kl=0.002", "agent.noise=ornstein_uhlenbeck"],
        ),
    ],
)
def test_it_resumes_exactly(troupe, env, agent, settings):
    train(troupe, env, agent, 1000, *settings, out="whole")
    train(troupe, env, agent, 500, *settings)
    troupe("resume", "run", "--set", "stop.steps=1000")
    whole, resumed = (
        load_file(troupe.folder / f"{x}/checkpoints/last.safetensors") for x in ("whole", "run")
    )
    assert {k: v.tobytes() for k, v in whole.items()} == {
        k: v.tobytes() for k, v in resumed.items()
    }


def test_from_takes_what_fits_and_says_what_it_left(troupe):
    train(troupe, "Pendulum-v1", "sac", 200, *REPLAY, out="first")
    changes = "network.hidden=[32, 8]", "optimizer.learning_rate=0", "stop.steps=1"
    flags = [word for each in changes for word in ("--set", each)]
    told = troupe("train", "config.json", "--from", "first", "--out", "run", *flags).stderr
    before, after = (
        load_file(troupe.folder / f"{x}/checkpoints/last.safetensors") for x in ("first", "run")
    )
    assert (before["policy/dense0/weights"] == after["policy/dense0/weights"]).all()
    assert "policy/dense0" not in told and told.count("policy/dense1/weights") == 2
    assert json.loads((troupe.run / "config.json").read_text())["agent"]["random_warmup"] is False


@pytest.mark.parametrize(
    ("env", "agent", "settings", "message"),
    [
        ("Pendulum-v1", "sac", ["agent.her=true"], "agent.her needs a Dict observation"),
        ("Reach-v0", "ppo", ["agent.her=true"], "the agent has replay"),
        ("Reach-v0", "sac", ["agent.her=true", "network.memory=gru"], "cannot go with a memory"),
        ("Reach-v0", "sac", ['agent.her={"goal": 2}'], "did you mean"),
        ("Reach-v0", "sac", ["network.memory=gru", "agent.batch_size=20"], "must divide"),
        ("Reach-v0", "sac", ['optimizer.scopes=[{"name": "actor"}]'], "scopes are policy, critic"),
        ("CueCorridor-v0", "ppo", [LONGER, "env.options.length.stages=1"], "from 2 to 100 stages"),
        ("CartPole-v1", "ppo", ["agent.noise=pink"], "all parts of the action are real"),
    ],
)
def test_what_cannot_work_is_refused(troupe, env, agent, settings, message):
    assert message in train(troupe, env, agent, 10, *settings, status=2).stderr


def test_the_users_own_config_resumes_a_run_whose_layout_was_chosen(troupe):
    (troupe.folder / "own.json").write_text(
        '{"env": {"id": "BestCoin-v0"}, "agent": {"type": "a3c"}}'
    )
    for steps in 1000, 3000:
        troupe(
            "train",
            "own.json",
            "--out",
            "run",
            "--resume-if-exists",
            "--set",
            f"stop.steps={steps}",
        )
    assert troupe.summary()["steps"] >= 3000
    assert "set" in json.loads((troupe.run / "config.json").read_text())["env"]["layout"].values()
