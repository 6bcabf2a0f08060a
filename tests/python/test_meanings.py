"""The environment is read as its author meant it."""

import json
import shutil

import numpy as np
import onnx
import pytest
from conftest import ROOT
from test_export import predict, run_onnx

SHELF, REPORTER, SPOT = (f"gymnasium:meanings:{name}" for name in ("Shelf", "Reporter", "Spot"))


def test_a_mask_inside_the_observation_is_a_mask(troupe):
    troupe.train(SHELF)
    assert troupe.summary()["mean_return"] == 6
    assert set(troupe.score("--sample")["returns"]) == {6}
    requests = (
        {"observation": {"turn": 5, "action_mask": x.tolist()}} for x in np.eye(6, dtype=int)
    )
    answers = troupe("predict", "run", stdin="\n".join(map(json.dumps, requests))).stdout
    assert [json.loads(answer)["action"] for answer in answers.splitlines()] == [*range(6)]
    troupe("export", "run", "--onnx", "policy.onnx")
    inputs = onnx.load(troupe.folder / "policy.onnx").graph.input
    assert [each.name for each in inputs] == ["observation.turn", "action_mask"]


def test_numbers_in_info_become_metrics_over_the_episodes_that_have_them(troupe):
    # Each of the two environments plays 20 episodes.
    notices = troupe.train(REPORTER, "stop.steps=120", metrics=["cost", "steps", "typo"]).stderr
    assert "env.metrics has typo" in notices
    expected = {"env/is_success": 0.25, "env/cost": 7, "env/steps": 3}
    for figures in (troupe.summary(), troupe.log()[-1], troupe.score("--episodes", "8")):
        assert {key: figures[key] for key in figures if key.startswith("env/")} == expected

    # Its new environments end one episode each, without a cost.
    troupe("resume", "run", "--set", "stop.steps=130")
    assert (troupe.summary()["env/cost"], troupe.summary()["env/is_success"]) == (7, 10 / 42)
    others = "--set", 'env.metrics=["steps", "cost", "typo"]', "--set", "stop.steps=140"
    troupe("resume", "run", *others)
    assert troupe.summary()["env/steps"] == 3 and "env/cost" not in troupe.summary()


def test_a_metric_must_be_a_number_and_can_choose_the_best(troupe):
    refusal = troupe("check", *troupe.config(REPORTER, metrics=["note"]), status=1).stderr
    assert "info['note'] is not one number" in refusal
    troupe.train(REPORTER, "stop.steps=120", "evaluation.metric=env/is_success")
    assert troupe.summary()["best_score"] == 0.25


def test_a_worker_of_a_cluster_sends_absent_metrics(cluster):
    config = {
        "env": {
            "id": REPORTER,
            "metrics": ["cost"],
            "python_path": str(ROOT / "tests/python/envs"),
        },
        "agent": {"type": "a3c"},
        "actors": {"count": 0},
        "stop": {"steps": 2000},
    }
    shutil.copy(ROOT / "tests/python/envs/meanings.py", cluster.folder)
    learner = cluster.learner(config)
    cluster.worker("--allow", "meanings", plugin=None).ends()
    learner.ends()
    assert cluster.read("summary")["env/cost"] == 7


STACK = [{"name": "FrameStackObservation", "options": {"stack_size": 4}}]


@pytest.mark.parametrize(
    "keys, reading",
    [
        ({"wrappers": STACK}, "12x12 with 12 channels (env.layout chwc)"),
        ({"options": {"shape": [17, 8, 8], "height_axis": 1}}, "8x8 with 17 channels"),
        ({"options": {"shape": [8, 6, 7], "height_axis": 1}, "layout": "chw"}, "6x7 with 8"),
    ],
)
def test_an_image_is_read_over_its_own_axes_by_every_command(troupe, keys, reading):
    config = {"env": {"id": SPOT, "python_path": str(ROOT / "tests/python/envs")} | keys}
    config |= {"agent": {"type": "ppo"}, "stop": {"steps": 20000}}
    (troupe.folder / "config.json").write_text(json.dumps(config))
    assert reading in troupe("train", "config.json", "--out", "run").stderr
    assert reading in troupe("check", "run/config.json").stdout
    assert troupe.score()["mean_return"] > 9.5

    shape = json.loads((troupe.run / "config.json").read_text())["env"]["hello"]["spec"][
        "observation"
    ]["shape"]
    episode = [(np.random.default_rng(seed).integers(256, size=shape), None) for seed in range(3)]
    troupe("export", "run", "--onnx", "policy.onnx")
    exported = run_onnx(troupe.folder / "policy.onnx", [episode])["value"]
    np.testing.assert_allclose(exported, predict(troupe, [episode])["value"], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", ["board", "open_board", "stack", "mask"])
def test_a_run_of_the_first_release_keeps_its_reading(troupe, name):
    """The answers are those of release 0.1."""
    shutil.copytree(ROOT / "tests/fixtures/readings_v1" / name, troupe.run)
    troupe.environment["PYTHONPATH"] = str(ROOT / "tests/python/envs")
    stored = json.loads((troupe.run / "answers.json").read_text())
    answer = json.loads(troupe("predict", "run", stdin=json.dumps(stored["request"])).stdout)
    assert answer == pytest.approx(stored["answer"], rel=1e-4)
    assert "warning" not in troupe("resume", "run", "--set", "stop.steps=40").stderr
    troupe("eval", "run", "--episodes", "2")
