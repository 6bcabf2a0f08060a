"""The schema, as an independent validator reads it, must agree with Troupe's own reader."""

import json
import re

import jsonschema
import pytest
from conftest import ROOT

LEAST = {"env": {"id": "Pendulum-v1"}, "agent": {"type": "ppo"}, "stop": {"steps": 1}}


def validator(troupe, *arguments):
    schema = json.loads(troupe("schema", *arguments).stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_it_takes_every_shipped_config_and_what_runs_record(troupe):
    schema = validator(troupe)
    for path in (ROOT / "experiments").glob("*.json"):
        schema.validate(json.loads(re.sub(r"(?m)(^|\s)//.*$", "", path.read_text())))
    for name in ["pendulum_sac", "cartpole_dqn", "bricks_small_impala", "pendulum_ppo"]:
        run = troupe.train_built_in(name, name, "stop.steps=1")
        schema.validate(json.loads((run / "config.json").read_text()))
    troupe.train("gymnasium:research:Plain")
    schema.validate(json.loads((troupe.run / "config.json").read_text()))
    schema.validate({"$schema": "schema.json", "extends": "base.json", "agent": {"gamma": 0.5}})
    features = {"action_mask": "legal", "observation/camera": "image"}
    schema.validate({"extends": "base.json", "data": {"features": features}})


@pytest.mark.parametrize(
    "change",
    [
        {"sede": 1},
        {"seed": -1},
        {"seed": 1.5},
        {"stop": None},
        {"agent": {"type": "ppo", "gamma": 2}},
        {"agent": {"type": "sac", "epochs": 3}},
        {"agent": {"type": "pop"}},
        {"env": {"id": "Pendulum-v1", "options": {"length": 3}}},
        {"env": {"id": "Pendulum-v0"}},
        {"optimizer": {"learning_rate": {"schedule": "zigzag"}}},
        {"network": {"hidden": [0]}},
        {"network": {"type": "layers", "layers": [{"type": "dense", "unit": 3}]}},
    ],
    ids=str,
)
def test_it_refuses_what_troupe_refuses(troupe, change):
    schema = validator(troupe)
    assert schema.is_valid(LEAST) and not schema.is_valid(LEAST | change)
    (troupe.folder / "config.json").write_text(json.dumps(LEAST | change))
    troupe("check", "config.json", status=2)


def test_it_has_the_options_of_plug_ins(troupe):
    config = LEAST | {"env": {"id": "my_env", "options": {"radius": 0.2}}}
    assert not validator(troupe).is_valid(config)
    validator(troupe, "--plugin", ROOT / "build/test-plugins/libmy_env.so").validate(config)
