"""Runs of format version 1, which between them have every kind of layer, head and critic."""

import json
import shutil

import numpy as np
import pytest
from conftest import ROOT
from test_export import predict, run_library


def arrays_in(value):
    if isinstance(value, dict):
        return {"camera": np.array(value["camera"]), "pair": tuple(value["pair"])}
    return np.array(value)


@pytest.mark.parametrize("name", ["ppo", "rainbow", "n_step_q", "sac", "td3", "d4pg"])
def test_it_answers_as_onnx_runtime_did_and_goes_on(troupe, name):
    shutil.copytree(ROOT / "tests/fixtures/agents_v1" / name, troupe.run)
    stored = json.loads((troupe.run / "answers.json").read_text())
    episode = [(arrays_in(seen), mask and np.array(mask)) for seen, mask in stored["steps"]]

    actions, values = predict(troupe, [episode])
    np.testing.assert_allclose(actions[0], stored["action"], rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(values[0], stored["value"], rtol=1e-3, atol=1e-4)
    exported = run_library(troupe.run / "policy", [episode], actions[0, 0].size)
    np.testing.assert_allclose(exported.ravel(), actions.ravel(), rtol=1e-4, atol=1e-5)

    troupe.environment["PYTHONPATH"] = str(ROOT / "tests/python/envs")
    before = troupe.summary()
    assert "warning" not in troupe("resume", "run", "--set", "stop.steps=200").stderr
    assert troupe.summary()["updates"] > before["updates"] > 0
