import json
import shutil
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from conftest import ROOT
from safetensors.numpy import load_file
from test_export import run_library

SECOND = {"id": "Pendulum-v1", "time_limit": 30}
SETTINGS = [
    "env.time_limit=20",
    "next_tasks=" + json.dumps([{"start_step": 4000, "env": SECOND}]),
    "optimizer={}",
    "metrics.every_steps=1000",
]


def train(troupe, out, agent, steps, *settings):
    chosen = {"type": agent} | ({"episodes": 3} if agent == "pathnet" else {})
    return troupe.train_built_in(
        "pendulum_a3c",
        out,
        *SETTINGS,
        "agent=" + json.dumps(chosen | {"rollout_steps": 5}),
        'actors={"count": 4, "envs_each": 2, "sync": "lockstep"}',
        f"stop.steps={steps}",
        *settings,
    )


def tensors(run):
    return load_file(run / "checkpoints/last.safetensors")


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("agent", ["pathnet", "ppo"])
def test_a_sequence_repeats_bit_for_bit_across_threads_and_resumes(troupe, agent):
    whole = train(troupe, "whole", agent, 8000, "threads=1")
    parts = train(troupe, "parts", agent, 2000, "threads=3")
    for steps in (4000, 4040, 8000):
        troupe("resume", "parts", "--set", f"stop.steps={steps}")
    np.testing.assert_equal(tensors(parts), tensors(whole))
    metrics = lines(whole / "metrics.jsonl")
    assert [(x["task"], x["mean_length"]) for x in metrics] == [(0, 20)] * 4 + [(1, 30)] * 4
    assert agent != "pathnet" or metrics[-1]["paths_replaced"] > metrics[3]["paths_replaced"] > 0
    changed = troupe("resume", "parts", "--set", "next_tasks.0.start_step=10", status=2)
    assert "cannot change in the tasks that have begun" in changed.stderr


def test_a_task_that_is_added_in_a_resume_is_as_if_it_had_been_planned(troupe):
    planned = train(troupe, "planned", "pathnet", 6000, "swa.start_step=0")
    for agent in ("a3c", "pathnet"):
        added = train(troupe, agent, agent, 3000, "next_tasks=null", "swa.start_step=0")
        troupe("resume", agent, "--set", SETTINGS[1], "--set", "stop.steps=6000")
        assert lines(added / "metrics.jsonl")[-1]["mean_length"] == 30
    np.testing.assert_equal(tensors(added), tensors(planned))
    refusal = troupe("train", planned / "config.json", "--from", planned, status=2)
    assert "add it to next_tasks in troupe resume" in refusal.stderr


@pytest.mark.parametrize("start_step", [4000, 10])
def test_an_added_task_that_is_due_begins_before_another_round(troupe, start_step):
    tasks = "next_tasks=" + json.dumps([{"start_step": start_step, "env": SECOND}])
    for agent in ("ppo", "pathnet"):
        added = train(troupe, agent, agent, 4000, "next_tasks=null")
        troupe("resume", agent, "--set", tasks, "--set", "stop.steps=4040")
        assert lines(added / "metrics.jsonl")[-1]["task"] == 1
    # Only PathNet keeps its environments' state when it gains a second task.
    np.testing.assert_equal(tensors(added), tensors(train(troupe, "planned", "pathnet", 4040)))


def test_a_resume_names_the_task_that_it_is_in(troupe):
    later = json.dumps([{"start_step": 200, "env": {"id": "BrickBreakerSmall-v0"}}])
    first = 'env={"id": "PaddleDuelSmall-v0"}'
    train(troupe, "run", "ppo", 400, first, f"next_tasks={later}", "normalize=null")
    resumed = troupe("resume", "run", "--set", "stop.steps=600")
    assert "resuming ppo on BrickBreakerSmall-v0" in resumed.stderr


def test_the_first_task_keeps_its_score_and_its_exports_exactly(troupe):
    def first_task(*flags):
        troupe("export", "run", "--onnx", "first.onnx", *flags)
        return (
            troupe("eval", "run", "--json", *flags).stdout,
            troupe("predict", "run", *flags, stdin='{"observation": [1, 0, 2]}').stdout,
            onnx.load(troupe.folder / "first.onnx").graph,
        )

    run = train(troupe, "run", "pathnet", 4000, "evaluation.every_steps=4000")
    before = first_task()
    assert "not trained on task 1" in troupe("eval", "run", "--task", "1", status=2).stderr
    troupe("resume", "run", "--set", "stop.steps=12000")
    assert first_task("--task", "0") == before
    assert all(new != old for new, old in zip(first_task(), before, strict=True))
    assert troupe.score()["mean_length"] == 30
    shorter = troupe("eval", "run", "--json", "--set", "env.time_limit=7")
    assert json.loads(shorter.stdout)["mean_length"] == 7

    # The second task's episodes are longer, so its scores are lower.
    assert [x["task"] for x in lines(run / "evaluations.jsonl")][:2] == [0, 1]
    best = troupe("eval", "run", "--json", "--weights", "best")
    assert json.loads(best.stdout)["mean_length"] == 30
    assert (run / "checkpoints/best-1.safetensors").exists()


def test_the_picture_shows_each_tasks_path(troupe):
    saved = tensors(train(troupe, "run", "pathnet", 6000))
    troupe("plot", "run", "--paths", "--out", "paths.svg")
    panels = ElementTree.parse(troupe.folder / "paths.svg").findall("{*}g")
    assert len(panels) == 2
    for task, panel in enumerate(panels):
        circles = panel.findall("{*}circle")
        places = sorted({(int(x.get("cx")), int(x.get("cy"))) for x in circles})
        coloured = {
            places.index((int(x.get("cx")), int(x.get("cy"))))
            for x in circles
            if x.get("fill") != "white" and x.get("opacity") is None
        }
        assert coloured == set(np.flatnonzero(saved[f"state/variant/{task}"]))
    train(troupe, "plain", "a3c", 100)
    assert "no paths" in troupe("plot", "plain", "--paths", "--out", "x.svg", status=2).stderr


def test_a_stored_run_of_version_1_answers_as_onnx_runtime_did_and_goes_on(troupe):
    """It is in its second task, and has a binary layer and an average."""
    shutil.copytree(ROOT / "tests/fixtures/pathnet_v1", troupe.run)
    stored = json.loads((troupe.run / "answers.json").read_text())
    requests = "".join(json.dumps({"observation": x}) + "\n" for x in stored["observations"])

    def actions(*flags):
        answers = troupe("predict", "run", *flags, stdin=requests).stdout.splitlines()
        return pytest.approx([json.loads(x)["action"][0] for x in answers], rel=1e-4, abs=1e-6)

    assert stored["last"] == actions() and stored["swa"] == actions("--weights", "swa")
    episode = [(np.array(x), None) for x in stored["observations"]]
    assert run_library(troupe.run / "policy", [episode])["action"].ravel() == actions()
    assert "new episode" not in troupe("resume", "run", "--set", "stop.steps=2000").stderr
    assert stored["first task"] == actions("--task", "0") and stored["last"] != actions()
