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

    answers = predict(troupe, [episode])
    actions, values = answers["action"], answers["value"]
    np.testing.assert_allclose(actions[0], stored["action"], rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(values[0], stored["value"], rtol=1e-3, atol=1e-4)
    exported = run_library(troupe.run / "policy", [episode])["action"]
    np.testing.assert_allclose(exported.ravel(), actions.ravel(), rtol=1e-4, atol=1e-5)

    troupe.environment["PYTHONPATH"] = str(ROOT / "tests/python/envs")
    before = troupe.summary()
    assert "warning" not in troupe("resume", "run", "--set", "stop.steps=200").stderr
    assert troupe.summary()["updates"] > before["updates"] > 0


UNCHANGED = {"form": "clipped", "images": False}


def with_later_options(agent):
    """With the defaults of the options that 0.1 did not have."""
    later = {"target_kl": None, "her": False, "noise": "white", "random_warmup": True}
    return later | {"sequence_steps": None if agent["type"] == "ppo" else 16} | agent


def plain_config(troupe, name, *left_out):
    """Writes its config as a user would have, without the defaults that have changed."""
    shutil.copytree(ROOT / "tests/fixtures/agents_v1" / name, troupe.run)
    troupe.environment["PYTHONPATH"] = str(ROOT / "tests/python/envs")
    config = json.loads((troupe.run / "config.json").read_text())
    stored = json.loads(json.dumps(config))
    del config["normalize"], config["optimizer"]["learning_rate"], config["optimizer"]["epsilon"]
    for key in left_out:
        del config["agent"][key]
    config["stop"]["steps"] = 200
    (troupe.folder / "mine.json").write_text(json.dumps(config))
    return stored


@pytest.mark.parametrize(
    ("name", "left_out"),
    [
        ("ppo", ["gamma", "entropy_weight", "value_weight"]),
        ("rainbow", ["atoms", "min_return", "max_return", "n_step"]),
        ("sac", ["temperature"]),
    ],
)
def test_it_keeps_its_defaults_when_its_own_config_resumes_it(troupe, name, left_out):
    stored = plain_config(troupe, name, *left_out)
    troupe("train", "mine.json", "--out", "run", "--resume-if-exists")
    now = json.loads((troupe.run / "config.json").read_text())
    assert with_later_options(now["agent"]) == with_later_options(stored["agent"])
    assert now["optimizer"] == stored["optimizer"] | {"weight_decay": 0, "scopes": []}
    assert {"images": False} | now["normalize"] == stored["normalize"] | UNCHANGED


@pytest.mark.parametrize(("name", "left_out"), [("ppo", []), ("d4pg", ["atoms", "max_return"])])
def test_a_new_run_takes_its_weights_with_the_inputs_that_they_know(troupe, name, left_out):
    stored = plain_config(troupe, name, *left_out)
    for _ in range(2):
        troupe("train", "mine.json", "--from", "run", "--out", "next", "--resume-if-exists")
    now = json.loads((troupe.folder / "next/config.json").read_text())
    agent = with_later_options(now["agent"]) | {"random_warmup": True}
    assert agent == with_later_options(stored["agent"])
    assert now["normalize"]["observations"] == stored["normalize"]["observations"]
    assert now["normalize"]["rewards"] == stored["normalize"]["rewards"]

    # It is a new run, whose rate falls over however long it is made.
    longer = "--set", "stop.steps=1e6", "--set", "stop.mean_return=-1e9"
    troupe("train", "mine.json", "--from", "run", "--out", "next", "--resume-if-exists", *longer)
    now = json.loads((troupe.folder / "next/config.json").read_text())
    assert now["optimizer"]["learning_rate"]["steps"] == 1e6
