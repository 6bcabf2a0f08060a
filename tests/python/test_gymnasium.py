"""Gymnasium environments in subprocesses."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

PLAIN = "gymnasium:research:Plain"


@pytest.mark.parametrize("pixels", [1, 600], ids=["through the socket", "through shared memory"])
def test_untidy_code_is_learned_and_its_prints_stay_out_of_the_results(troupe, pixels):
    settings = ("stop.steps=6000", "actors.envs_each=8", "optimizer.learning_rate=0.003")
    done = troupe.train("gymnasium:research:Untidy", *settings, options={"pixels": pixels})
    assert done.stdout == "run\n"
    assert all(text in done.stderr for text in ("making it", "from C", "observation.mission"))
    assert troupe.score()["mean_return"] == 8  # guessing scores 4


def test_options_wrappers_and_time_limits_come_from_the_config(troupe):
    wrappers = ["FlattenObservation", {"name": "research.Bonus", "options": {"amount": 0.5}}]
    troupe.train("gymnasium:research:Plain-v0", wrappers=wrappers)
    assert troupe.score()["mean_return"] == pytest.approx(1.5 * troupe.score()["mean_length"])
    for limit, longest in ((2, 2), (4, 4), (0, 5)):  # its own ends at every fifth step
        config = troupe.config("gymnasium:research:Plain-v0", time_limit=limit)
        troupe("train", *config, "--out", f"run{limit}")
        score = troupe("eval", f"run{limit}", "--json", "--episodes", "1").stdout
        assert json.loads(score)["mean_length"] == longest


def test_taxis_masks_keep_it_from_the_fine_for_a_wrong_pickup(troupe):
    troupe.train("gymnasium:Taxi-v4", "stop.steps=2000")
    assert -200 <= troupe.summary()["mean_return"] < 0  # random play without masks scores -770


def test_the_mask_of_a_final_observation_decides_its_value(troupe):
    settings = ("agent.type=dqn", "agent.gamma=0.9", "agent.warmup_steps=50", "stop.steps=2000")
    settings += ("agent.target_steps=50", "agent.updates_per_step=1", "network.hidden=[8]")
    troupe.train("gymnasium:research:TwoStates", *settings)
    troupe.environment["TROUPE_PYTHON"] = "false"  # the run has kept the spaces
    answer = troupe("predict", "run", stdin='{"observation": 0, "action_mask": [1, 0]}').stdout
    assert json.loads(answer)["value"] == pytest.approx(0.9, abs=0.02)


def test_an_environment_whose_spaces_have_changed_is_noticed(troupe):
    source = (Path(__file__).parent / "envs/research.py").read_text()
    module = troupe.folder / "research.py"
    module.write_text(source.replace("spaces.Discrete(2)\n", "spaces.Box(-1, 1)\n"))
    troupe.train(PLAIN, python_path=".")
    module.write_text(module.read_text().replace("Box(0, 1, (2,))", "Box(0, 9, (2,))"))
    done = troupe("eval", "run", "--json", "--set", "env.time_limit=1", "--episodes", "1")
    assert "has changed since the run began" in done.stderr
    assert json.loads(done.stdout)["mean_length"] == 1

    # Every action would now be twice what the policy learned.
    module.write_text(module.read_text().replace("Box(-1, 1)", "Box(-2, 2)"))
    assert "env.hello=null" in troupe("eval", "run", status=2).stderr
    troupe("eval", "run", "--set", "env.hello=null")


def test_masks_can_be_turned_off(troupe):
    troupe.train(PLAIN, options={"fault": "long_mask"}, action_masks=False, max_restarts=0)


def test_a_limit_among_the_options_can_change_in_a_resume_but_not_conflict(troupe):
    troupe.train("gymnasium:MountainCar-v0", options={"max_episode_steps": 5})
    troupe("resume", "run", "--set", "env.options.max_episode_steps=7", "--set", "stop.steps=200")
    assert troupe.score()["mean_length"] == 7
    assert "differs" in troupe("resume", "run", "--set", "env.time_limit=9", status=2).stderr


def test_a_thread_left_running_holds_up_no_restart_and_eval_restarts_too(troupe):
    troupe.train("gymnasium:research:Threaded", step_timeout_seconds=3)
    assert troupe.summary()["restarts"] == 4  # each environment process lasts 11 of the 50 steps
    assert "restarting (1 of 10)" in troupe("eval", "run", "--episodes", "8").stderr


def test_a_run_repeats_and_resumes_with_new_episodes(troupe):
    config = troupe.config("gymnasium:CartPole-v1", "stop.steps=1000")
    scores = []
    for name, seed in (("run", "1"), ("same", "1"), ("other", "2")):
        troupe("train", *config, "--out", name, "--seed", seed)
        scores.append(
            json.loads((troupe.folder / name / "summary.json").read_text())["mean_return"]
        )
    assert scores[0] == scores[1] != scores[2]
    assert "new episodes" in troupe("resume", "run", "--set", "stop.steps=1100").stderr


def test_a_slow_environment_is_the_bottleneck(troupe):
    troupe.train("gymnasium:research:Parent", "actors.envs_each=20", "stop.steps=1000")
    assert troupe.summary()["bottleneck"] == "environment"


def test_one_thread_waits_on_many_workers_at_once(troupe):
    settings = ("threads=1", "actors.count=3", "evaluation.every_steps=50", "evaluation.episodes=2")
    troupe.train("gymnasium:research:Meeting", *settings, options={"workers": 3}, max_restarts=0)
    assert troupe.summary()["stop_reason"] == "steps"


@pytest.mark.parametrize(
    ("fault", "headline", "detail"),
    [
        ("raise", "KeyError: 'no such door'", 'research.py", line'),
        ("exit", "SystemExit: 3", "sys.exit(3)"),
        ("kill", "killed by signal 9", ""),
        ("hang", "has not answered for 1 s", 'research.py", line'),
    ],
)
def test_a_worker_is_restarted_within_the_budget(troupe, fault, headline, detail):
    keys = {"options": {"fault": fault}, "step_timeout_seconds": 1, "max_restarts": 1}
    failed = troupe.train(PLAIN, status=1, **keys)
    notices, _, error = failed.stderr.partition("restarting (1 of 1)")
    assert "step 12 failed" in notices and headline in notices
    assert headline in error and detail in error
    assert troupe.summary()["steps"] == 40  # the whole rounds among twice 11 steps of two
    assert troupe.summary()["mean_return"] == 5  # no cut episode is counted
    troupe("resume", "run", "--set", "stop.steps=80")
    assert (troupe.summary()["steps"], troupe.summary()["restarts"]) == (80, 1)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("stuck", [False, True])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_troupe(troupe, number, stuck):
    config = troupe.config("gymnasium:research:Parent", "stop.steps=1e9", "actors.envs_each=1")
    process = troupe.start("train", *config, "--set", f"env.options={json.dumps({'stuck': stuck})}")
    troupe.wait_until(lambda: len(list(troupe.folder.glob("pid*"))) == 2)
    pids = [path.name[3:] for path in troupe.folder.glob("pid*")]
    maps = Path(f"/proc/{process.pid}/maps").read_text()
    assert "memfd:troupe" in maps and "/dev/shm" not in maps  # memory without a name
    assert all(map(is_running, pids))

    os.killpg(process.pid, number)  # as a terminal does
    done = troupe.finish(process, 130 if number == signal.SIGINT else -number)
    troupe.wait_until(lambda: not any(map(is_running, pids)))
    assert "KeyboardInterrupt" not in done.stderr
    if number == signal.SIGINT and not stuck:
        assert any((troupe.folder / f"closed{pid}").exists() for pid in pids)


@pytest.mark.parametrize(
    ("fault", "status", "finding"),
    [
        ("", 0, "steps/s"),
        ("outside", 0, "out of range"),
        ("unseeded", 0, "ignores its seed"),
        ("global", 0, "a global random generator"),
        ("shared", 0, "they share state"),
        ("nan", 1, "not finite"),
        ("shape", 1, "has the shape (3,), and its space (2,)"),
        ("old_api", 1, "step must return (observation, reward, terminated, truncated, info)"),
        ("empty_mask", 1, "action_mask"),
        ("long_mask", 1, "action_mask has 3 entries for 2 choices"),
        ("real_mask", 1, "action_mask must hold only 0 and 1"),
    ],
)
def test_check_finds(troupe, fault, status, finding):
    done = troupe("check", *troupe.config(PLAIN, options={"fault": fault}), status=status)
    assert finding in done.stdout + done.stderr
    assert fault or "warning" not in done.stderr


@pytest.mark.parametrize(
    ("env", "keys", "message"),
    [
        ("LunarLander-v3", {}, f"{sys.executable} -m pip install 'gymnasium[box2d]'"),
        ("ALE/Pong-v5", {"atari": True}, "pip install ale-py"),
        ("mine:Thing", {}, "env.python_path"),
        ("CartPol-v1", {}, "Did you mean: `CartPole`"),
        ("CartPole-v1", {"options": {"gravty": 1}}, "unexpected keyword argument 'gravty'"),
        ("CartPole-v1", {"wrappers": ["Nope"]}, "env.wrappers names Nope"),
    ],
)
def test_what_cannot_be_made_is_refused_before_a_run_folder_is(troupe, env, keys, message):
    assert message in troupe.train(f"gymnasium:{env}", status=2, **keys).stderr
    assert not troupe.run.exists()


def test_a_missing_interpreter_or_gymnasium_is_named(troupe):
    bare = troupe.folder / "python"
    troupe.environment["TROUPE_PYTHON"] = str(bare)
    assert "TROUPE_PYTHON" in troupe.train(PLAIN, status=2).stderr
    bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')  # without site-packages
    bare.chmod(0o755)
    assert "pip install gymnasium" in troupe.train(PLAIN, status=2).stderr


@pytest.mark.parametrize("name", ["taxi", "frozenlake", "blackjack"])  # the rest need more packages
def test_a_shipped_experiment_resolves_to_a_fixed_point(troupe, name):
    config = Path(__file__).resolve().parents[2] / f"experiments/{name}_ppo.json"
    troupe("train", config, "--out", "run", "--set", "stop.steps=1")
    troupe("train", "run/config.json", "--out", "again")
    first, again = (troupe.folder / run / "config.json" for run in ("run", "again"))
    assert first.read_text() == again.read_text()
