"""No command destroys what it cannot make again."""

import fcntl
import json
import os
import re
import resource
import shutil
import signal
import subprocess

import pytest
from conftest import ROOT, state_of

WAGE = "gymnasium:hazards:Wage"
FALLING = 'optimizer.learning_rate={"schedule": "linear", "from": 0.01, "to": 0}'


def start_endless_run(troupe, out="run"):
    config = troupe.config(
        WAGE, "stop.steps=1e9", "metrics.every_steps=10", options={"pause": 1e-3}
    )
    process = troupe.start("train", *config, "--out", out)
    troupe.wait_until(troupe.log)
    return process


def test_a_resume_that_takes_no_step_writes_nothing(troupe):
    troupe.train(WAGE, "evaluation.every_steps=50")
    before = state_of(troupe.run)
    again = "train", "config.json", "--out", "run", "--resume-if-exists"
    assert troupe("resume", "run").stdout == "run\n"
    troupe(*again, "--set", "evaluation.every_steps=50", "--set", "threads=7")
    for command in (("resume", "run"), again):
        refusal = troupe(*command, "--set", "env.options.pay=3", status=2).stderr
        assert "env.options.pay" in refusal and "already met stop.steps" in refusal
    # Here the environment fails at its first step.
    more = "--set", "stop.steps=200", "--set", "env.max_restarts=0"
    troupe("resume", "run", *more, "--set", "env.options.pause=-1", status=1)
    assert state_of(troupe.run) == before


@pytest.mark.parametrize("name", ["run_v1", "replay_v1"])
def test_a_finished_run_of_the_first_release_is_left_alone(troupe, name):
    shutil.copytree(ROOT / "tests/fixtures" / name, troupe.run)
    before = state_of(troupe.run)
    troupe("resume", "run")
    assert state_of(troupe.run) == before


def test_a_run_that_was_killed_as_it_ended_gets_its_last_evaluation_and_summary(troupe):
    troupe.train(WAGE, "evaluation.every_steps=1000")
    for name in ("summary.json", "evaluations.jsonl"):
        (troupe.run / name).unlink()
    troupe("resume", "run")
    assert troupe.summary()["stop_reason"] == "steps"
    assert [line["steps"] for line in troupe.log("evaluations")] == [100]


@pytest.mark.parametrize("evidence", [".saved", "summary.json", "the logs"])
def test_a_run_that_has_lost_its_checkpoints_keeps_its_logs(troupe, evidence):
    period = 30 if evidence == "the logs" else 0
    troupe.train(WAGE, f"checkpoint.every_steps={period}", "metrics.every_steps=10")
    shutil.rmtree(troupe.run / "checkpoints")
    for name in {".saved", "summary.json"} - {evidence}:
        (troupe.run / name).unlink()
    before = state_of(troupe.run)
    assert "lost its last checkpoint" in troupe("resume", "run", status=2).stderr
    assert state_of(troupe.run) == before


def test_a_run_that_was_killed_before_its_first_checkpoint_starts_over(troupe):
    start_endless_run(troupe).kill()
    troupe.started[-1].wait()
    troupe("resume", "run", "--set", "stop.steps=30")
    assert [line["steps"] for line in troupe.log()] == [10, 20, 30]


def test_a_run_follows_its_folder_and_leaves_the_old_name_to_another(troupe):
    first = start_endless_run(troupe)
    troupe.run.rename(troupe.folder / "old")
    troupe.train(WAGE)
    second = state_of(troupe.run)
    first.send_signal(signal.SIGTERM)
    assert f"troupe resume {troupe.folder / 'old'}" in troupe.finish(first, 143).stderr
    assert state_of(troupe.run) == second
    troupe.run = troupe.folder / "old"
    assert int(troupe.checkpoint("last")["steps"]) == troupe.summary()["steps"] > 0


def test_the_lock_is_of_the_kind_that_network_file_systems_share(troupe):
    """That is a POSIX lock on a regular file."""
    process = start_endless_run(troupe)
    with (troupe.run / ".lock").open("w") as lock:
        with pytest.raises(BlockingIOError):
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        process.send_signal(signal.SIGTERM)
        troupe.finish(process, 143)
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert "in use" in troupe("resume", "run", status=1).stderr


def test_a_process_that_locks_only_the_folder_keeps_a_resume_out(troupe):
    """As release 0.1 does."""
    troupe.train(WAGE)
    folder = os.open(troupe.run, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert "in use" in troupe("resume", "run", "--set", "stop.steps=200", status=1).stderr
    os.close(folder)


def test_a_new_run_leaves_the_staging_folder_of_a_process_with_its_id_alone(troupe):
    config = troupe.config(WAGE)
    script = 'mkdir .troupe-$$.partial; echo theirs > .troupe-$$.partial/mark; exec "$@"'
    command = [
        "sh",
        "-c",
        script,
        "sh",
        ROOT / "build/bin/troupe",
        "train",
        *config,
        "--out",
        "run",
    ]
    subprocess.run(command, cwd=troupe.folder, env=troupe.environment, check=True)
    assert len(list(troupe.folder.glob(".troupe-*/mark"))) == 1
    assert not (troupe.run / "mark").exists()


def test_an_option_that_a_resume_adds_is_a_change(troupe):
    troupe.train(WAGE, "evaluation.every_steps=50")
    notices = troupe(
        "resume", "run", "--set", "stop.steps=200", "--set", "env.options.pay=-2"
    ).stderr
    assert "env.options.pay" in notices
    scores = [float(troupe.checkpoint(name)["score"]) for name in ("best-1", "best")]
    assert scores == [5, -10]
    older = troupe("eval", "run", "--weights", "best-1").stderr
    assert "trained with env.options.pay at null, and the run now has -2" in older


def test_replay_drops_the_steps_of_another_task(troupe):
    agent = 'agent={"type": "dqn", "warmup_steps": 20, "batch_size": 8, "gamma": 0}'
    small = "metrics.every_steps=100", "network.hidden=[4]", "normalize.rewards=false"
    troupe.train(WAGE, agent, "stop.steps=2000", *small)
    troupe("resume", "run", "--set", "stop.steps=4000", "--set", "env.options.pay=3")
    # With the old steps among them, half would pay 1, and the value would be near 2.
    assert troupe.log()[-1]["value"] == pytest.approx(3, abs=0.05)


def test_a_longer_run_stretches_a_rate_that_falls_to_zero(troupe):
    troupe.train(WAGE, FALLING, "metrics.every_steps=10")
    before = state_of(troupe.run)
    by_time = "--set", "stop.steps=null", "--set", "stop.seconds=9"
    assert "learning_rate.steps" in troupe("resume", "run", *by_time, status=2).stderr
    assert state_of(troupe.run) == before
    troupe("resume", "run", "--set", "stop.steps=400")
    rates = [line["learning_rate"] for line in troupe.log()[10:]]
    assert rates == pytest.approx([0.01 * (1 - step / 400) for step in range(100, 400, 10)])


def test_a_run_ends_when_its_rate_has_fallen_to_zero(troupe):
    troupe.train(WAGE, FALLING, "optimizer.learning_rate.steps=40")
    assert (troupe.summary()["steps"], troupe.summary()["stop_reason"]) == (40, "learning_rate")


def test_a_first_value_cannot_change_in_a_resume(troupe):
    troupe.train_built_in("pendulum_sac", "run", "stop.steps=20")
    more = "resume", "run", "--set", "stop.steps=40", "--set", "agent.temperature=0.1"
    assert "only the first value" in troupe(*more, status=2).stderr
    troupe(*more, "--set", "agent.learn_temperature=false", status=0)


def test_a_lost_config_comes_back_from_the_checkpoint(troupe):
    troupe.train(WAGE, options={"pay": 2})
    config = json.loads((troupe.run / "config.json").read_text())
    (troupe.run / "config.json").unlink()
    assert troupe.score()["mean_return"] == 10
    troupe("resume", "run", "--set", "stop.steps=110")
    config["stop"]["steps"] = 110
    assert json.loads((troupe.run / "config.json").read_text()) == config


def test_a_damaged_best_is_named_and_kept(troupe):
    troupe.train(WAGE, "evaluation.every_steps=50")
    (troupe.run / "checkpoints/best.safetensors").write_text("rubbish")
    assert (
        "best.safetensors is damaged" in troupe("resume", "run", "--set", "stop.steps=110").stderr
    )
    assert (troupe.run / "checkpoints/best.safetensors.damaged").read_text() == "rubbish"


def test_closed_standard_streams_send_no_message_into_a_file(troupe):
    config = troupe.config(WAGE, "metrics.every_steps=50")
    process = troupe.start("train", *config, "--out", "run", preexec_fn=lambda: os.closerange(0, 3))
    troupe.finish(process)
    assert [line["steps"] for line in troupe.log()] == [50, 100]
    assert not any(b"troupe:" in content for content, _ in state_of(troupe.run).values())


@pytest.mark.parametrize(
    "command, theirs",
    [
        (["plot", "run", "--out"], b"<!doctype html>"),
        (["export", "run", "--onnx"], b"\x08\x08\x12\x07pytorch"),
    ],
)
def test_an_output_replaces_only_one_like_it(troupe, command, theirs):
    troupe.train(WAGE)
    for name in ("theirs", "ours.partial"):
        (troupe.folder / name).write_bytes(theirs)
    troupe(*command, "theirs", status=2)
    troupe(*command, "ours")
    troupe(*command, "ours")
    assert [(troupe.folder / x).read_bytes() for x in ("theirs", "ours.partial")] == [theirs] * 2


def test_memory_does_not_grow_with_lines_that_the_disk_has_yet_to_take(troupe):
    def peak_bytes(steps):
        config = {
            "env": {"id": "CartPole-v1"},
            "agent": {"type": "a3c", "rollout_steps": 1},
            "actors": {"count": 1, "envs_each": 1},
            "network": {"hidden": [1]},
            "metrics": {"every_steps": 1},
            "stop": {"steps": steps},
        }
        (troupe.folder / "config.json").write_text(json.dumps(config))
        command = "time", "-f%M", ROOT / "build/bin/troupe", "train", "config.json"
        done = subprocess.run(command, cwd=troupe.folder, capture_output=True, check=True)
        return 1024 * int(done.stderr.split()[-1])

    assert peak_bytes(100_000) - peak_bytes(5000) < 50 * 100_000


@pytest.mark.parametrize("name, width", [("steps", 1), ("steps.gz", 300_000)])
def test_a_recording_keeps_its_whole_episodes(troupe, name, width):
    """The wide episodes are too long to be held back, so a part of the broken one is written."""
    troupe.train("gymnasium:hazards:Breaks", "network.hidden=[1]", options={"width": width})
    flags = "--out", name, "--episodes", "5", "--set", "env.options.episode=4"
    notices = troupe("record", "run", *flags, "--set", "env.max_restarts=0", status=1).stderr
    assert "has the 3 episodes" in notices and "the licence ran out" in notices
    cloning = 'agent={"type": "bc", "batch_size": 1}', f"data.files={name}", 'stop={"epochs": 1}'
    settings = *cloning, "actors=null", "network.hidden=[1]", "data.min_after_dequeue=1"
    config = troupe.config("gymnasium:hazards:Breaks", *settings, options={"width": width})
    troupe("train", *config, "--out", "clone")
    assert json.loads((troupe.folder / "clone/summary.json").read_text())["steps"] == 3 * 5

    before = state_of(troupe.folder / "clone")
    troupe("resume", "clone")
    troupe("resume", "clone", "--set", "optimizer.learning_rate=0.5", status=2)
    assert state_of(troupe.folder / "clone") == before

    (troupe.folder / name).unlink()
    assert "recorded 5 episodes" in troupe("record", "run", *flags).stderr, "after a restart"


def test_a_recording_that_fills_the_disk_keeps_the_episodes_that_fit(troupe):
    troupe.train("gymnasium:hazards:Breaks", "network.hidden=[1]", options={"width": 2000})
    troupe("record", "run", "--out", "one", "--episodes", "1")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))

    notices = troupe("record", "run", "--out", "some", status=1, preexec_fn=limit).stderr
    episodes = int(re.search(r"has the (\d+) episodes", notices)[1])
    one, some = ((troupe.folder / name).stat().st_size for name in ("one", "some"))
    assert episodes > 10 and some == episodes * one


def test_the_default_rate_follows_the_length_of_the_run(troupe):
    def rate():
        return json.loads((troupe.run / "config.json").read_text())["optimizer"]["learning_rate"]

    falling = {"schedule": "linear", "from": 0.001, "to": 0, "start_step": 50_000}
    troupe.train_built_in("cartpole_impala", "run", "stop.steps=1000")
    assert rate() == falling | {"steps": 100_000}
    troupe("resume", "run", "--set", "stop.steps=120000")
    assert rate() == falling | {"steps": 120_000}
    troupe(
        "resume",
        "run",
        "--set",
        "stop.steps=null",
        "--set",
        f"stop.seconds={troupe.summary()['seconds'] + 2}",
    )
    assert rate() == 0.001
