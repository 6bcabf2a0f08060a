"""Runs and a sweep that release 0.2 stored. Between them they have all that it added to formats."""

import json
import shutil

import numpy as np
import pytest
from conftest import ROOT
from safetensors.numpy import load_file
from test_export import require_same, run_library

WITH_ANSWERS = ["sets", "recurrent_replay", "embedding"]


@pytest.fixture(autouse=True)
def project(troupe):
    shutil.copytree(ROOT / "tests/fixtures/project_0_2", troupe.folder, dirs_exist_ok=True)


@pytest.mark.parametrize("name", WITH_ANSWERS)
def test_a_run_and_its_policy_file_answer_as_onnx_runtime_did(troupe, name):
    stored = json.loads((troupe.folder / name / "answers.json").read_text())
    expected = {key: np.array([values]) for key, values in stored["answers"].items()}
    requests = "".join(json.dumps({"observation": x}) + "\n" for x in stored["observations"])
    lines = troupe("predict", name, "--probabilities", stdin=requests).stdout.splitlines()
    answers = list(map(json.loads, lines))
    require_same({key: np.array([each[key] for each in answers]) for key in expected}, expected)

    if "value" in expected:
        expected["value"][:, 1::2] = 0  # as `run_library` asks for every other one
    episode = [(seen, None) for seen in stored["observations"]]
    require_same(run_library(troupe.folder / name / "policy", [episode]), expected)


@pytest.mark.parametrize(
    "name", [*WITH_ANSWERS, "resident", "self_play", "two_policies", "questions"]
)
def test_a_run_goes_on_with_all_of_its_state(troupe, name):
    def state():
        summary = json.loads((troupe.folder / name / "summary.json").read_text())
        return summary, load_file(troupe.folder / name / "checkpoints/last.safetensors")

    before, tensors = state()
    longer = f"stop.steps={before['steps'] + 1}"
    log = troupe("resume", name, "--allow", "--set", longer).stderr
    assert "warning" not in log
    assert ("new episodes" in log) == (name in WITH_ANSWERS), "only Python's cannot save"
    after, later = state()
    assert after["steps"] > before["steps"] and after["updates"] > before["updates"] > 0
    # Only a snapshot of the pool may have given way to a newer one.
    assert all(each.startswith("state/pool/") for each in tensors.keys() - later.keys())
    assert len(after.get("pool", [])) >= len(before.get("pool", []))


def test_a_numbered_checkpoint_opens(troupe):
    scores = [
        troupe("eval", "sets", "--allow", "--json", "--episodes", "2", "--weights", weights).stdout
        for weights in ("96", "last")
    ]
    assert json.loads(scores[0])["returns"] == json.loads(scores[1])["returns"]


def test_the_sweep_is_taken_up(troupe):
    stored = json.loads((troupe.folder / "sweep/plan.json").read_text())
    grid = {"agent.gamma": [0.9, 0.5]}
    sweep = {"config": stored["config"], "grid": grid, "seeds": 1, "episodes": 3}
    (troupe.folder / "sweep.json").write_text(json.dumps(sweep))
    log = troupe("sweep", "sweep.json", "--out", "sweep").stderr
    assert "trial-001, seed" not in log and "trial-002, seed" in log
    score = json.loads((troupe.folder / "sweep/trial-001/seed-1.evaluation.json").read_text())
    assert str(score["mean_return"])[:5] in (troupe.folder / "sweep/results.csv").read_text()
