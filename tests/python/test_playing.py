"""Every command plays the environment as training did, within the run's limits of time."""

import json
import shutil

import pytest
from cluster import FRAGILE
from conftest import ROOT

WAGE = "gymnasium:hazards:Wage"
ALONE = "actors.envs_each=1", "evaluation.every_steps=50"


def fragile(troupe, *settings, **options):
    plugin = f"plugins={FRAGILE}", "env.python_path=null"
    return troupe.config("Fragile", *plugin, *settings, options=options)


@pytest.mark.parametrize("python", [True, False])
def test_no_command_has_more_instances_in_a_process_than_training(troupe, python):
    config = (
        troupe.config("gymnasium:hazards:Solitary", *ALONE, "actors.count=2", max_restarts=0)
        if python
        else fragile(troupe, *ALONE, fault="company")
    )
    troupe("check", *config)
    troupe("train", *config, "--out", "run")
    assert troupe.log("evaluations")[-1]["episodes"] == 20
    assert troupe.score()["episodes"] == 100
    troupe("record", "run", "--out", "steps")


def test_each_instance_can_learn_its_own_number(troupe):
    options = {"number": "${env_index}", "file": "port-${env_index}"}
    settings = "actors.count=2", "evaluation.every_steps=50", "env.max_restarts=0"
    troupe.train("gymnasium:hazards:Exclusive", *settings, options=options)
    assert sorted(x.name for x in troupe.folder.glob("port-*")) == [f"port-{i}" for i in range(6)]
    troupe("check", "run/config.json")
    troupe("eval", "run")


def test_eval_gives_each_episodes_return_and_length(troupe):
    troupe.train("gymnasium:hazards:Stairs", "actors.envs_each=1", options={"pay": 2})
    result = troupe.score("--episodes", "4")
    assert (result["lengths"], result["returns"]) == ([1, 2, 3, 4], [2, 4, 6, 8])
    assert "cut_episodes" not in result


def test_eval_shows_progress(troupe):
    troupe.train(WAGE)
    done = troupe("eval", "run", "--episodes", "6", "--set", "env.options.pause=0.06")
    assert "of 6 | steps" in done.stderr and done.stdout.startswith("6 episodes")


@pytest.mark.parametrize("length, bound", [(0, 1000), (150, 1500)])
def test_an_episode_without_an_end_is_cut_by_the_lengths_of_training(troupe, length, bound):
    endless = (
        "evaluation.every_steps=400",
        "evaluation.episodes=2",
        "evaluation.env.options.length=0",
    )
    notices = troupe.train(WAGE, "stop.steps=400", *endless, options={"length": length}).stderr
    assert f"2 of 2 episodes had not ended after {bound} steps" in notices
    assert [troupe.log("evaluations")[0][x] for x in ("mean_length", "cut_episodes")] == [bound, 2]
    flags = "--episodes", "2", "--set", "env.options.length=0"
    assert (troupe.score(*flags)["lengths"], troupe.score(*flags)["cut_episodes"]) == (
        [bound] * 2,
        2,
    )
    assert "were cut" in troupe("record", "run", *flags, "--out", "steps").stderr
    limited = troupe.score(*flags, "--set", "env.time_limit=2000")
    assert limited["lengths"] == [2000] * 2 and "cut_episodes" not in limited


def test_all_evaluations_of_a_run_are_cut_at_one_length(troupe):
    """Training's episodes grow to 140 steps, which alone would raise it from 1,000 to 1,400."""
    evaluation = {"every_steps": 1000, "episodes": 1, "env": {"options": {"rise": 0}}}
    settings = "evaluation=" + json.dumps(evaluation), "actors.envs_each=1"
    troupe.train("gymnasium:hazards:Stairs", *settings, "stop.steps=1000")
    troupe("resume", "run", "--set", "stop.steps=10000")
    assert {line["mean_length"] for line in troupe.log("evaluations")} == {1000}


def test_the_last_evaluation_keeps_to_the_limit_of_time(troupe):
    """Left to itself it would take over half an hour."""
    settings = 'stop={"seconds": 3}', "evaluation.every_steps=1e6"
    notices = troupe.train(WAGE, *settings, options={"length": 0, "pause": 0.1}).stderr
    assert "waiting for the last evaluation" in notices and "cut short by stop.seconds" in notices
    assert troupe.summary()["stop_reason"] == "seconds" and not troupe.log("evaluations")


def test_an_environment_that_hangs_ends_every_command(troupe):
    troupe("train", *fragile(troupe), "--out", "run")
    settings = "env.options.fault=hang", "env.options.life=25", "env.step_timeout_seconds=0.5"
    flags = [word for each in settings for word in ("--set", each)]
    for command in (["eval", "run"], ["record", "run", "--out", "a"], ["check", "run/config.json"]):
        done = troupe(*command, *flags, status=1)
        assert "has not returned for 0.5 s" in done.stderr
    assert (troupe.folder / "a").stat().st_size > 0, "the two whole episodes"


def test_a_crash_in_a_plug_in_says_how_to_survive_it(troupe):
    done = troupe("train", *fragile(troupe, life=3), "--out", "run", status=-6)
    assert "env.isolated=true" in done.stderr


def test_check_calls_nothing_valid_that_fails(troupe):
    task = {"start_step": 50, "env": {"id": "Fragile", "options": {"fault": "throw", "life": 3}}}
    done = troupe("check", *fragile(troupe, f"next_tasks={json.dumps([task])}"), status=1)
    assert "boom" in done.stderr and "is valid" not in done.stdout


@pytest.mark.parametrize(
    "env, keys, advice",
    [
        (WAGE, {"wrappers": ["NormalizeObservation"]}, "normalize.observations"),
        ("gymnasium:hazards:normalised", {}, "normalize.rewards"),
    ],
)
def test_wrappers_with_running_statistics_are_refused(troupe, env, keys, advice):
    assert advice in troupe.train(env, status=2, **keys).stderr


def test_a_stored_run_with_such_a_wrapper_still_opens(troupe):
    shutil.copytree(ROOT / "tests/fixtures/agents_v1/sac", troupe.run)
    troupe.environment["PYTHONPATH"] = str(ROOT / "tests/python/envs")
    config = json.loads((troupe.run / "config.json").read_text())
    config["env"]["wrappers"] = ["NormalizeReward"]
    (troupe.run / "config.json").write_text(json.dumps(config))
    assert "scores differ from training's" in troupe("eval", "run").stderr


def test_an_export_names_what_it_leaves_out(troupe):
    wrappers = [{"name": "ReshapeObservation", "options": {"shape": [1, 1]}}]
    troupe.train(WAGE, wrappers=wrappers, action_repeat=2)
    notices = troupe("export", "run", "--policy", "policy").stderr
    assert "ReshapeObservation" in notices and "env.action_repeat of 2" in notices
