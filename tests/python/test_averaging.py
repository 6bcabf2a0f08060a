import json

import numpy as np
import onnxruntime
import pytest
from safetensors.numpy import load_file


def test_eval_predict_and_export_take_the_averaged_weights(troupe):
    network = 'network={"hidden": [5], "activation": "tanh", "shared": false}'
    run = troupe.train_built_in(
        "cartpole_a3c",
        "run",
        network,
        'normalize={"observations": false, "rewards": false}',
        "stop.steps=4000",
    )
    assert "no averaged weights" in troupe("eval", "run", "--weights", "swa", status=2).stderr
    troupe("resume", "run", "--set", "swa.start_step=0", "--set", "stop.steps=100000")

    tensors, seen = load_file(run / "checkpoints/last.safetensors"), np.float32([0.1, 0.2, 0, -0.3])

    def value(suffix):
        first, head = (
            [tensors[f"value/{x}/{y}{suffix}"] for y in ("weights", "bias")]
            for x in ("dense0", "head")
        )
        return (np.tanh(seen @ first[0] + first[1]) @ head[0] + head[1]).item()

    assert value("/swa") != pytest.approx(value(""), rel=0.01)
    request = json.dumps({"observation": seen.tolist()})
    scores = set()
    for weights, suffix in [("last", ""), ("swa", "/swa")]:
        answer = json.loads(troupe("predict", "run", "--weights", weights, stdin=request).stdout)
        troupe("export", "run", "--weights", weights, "--onnx", "policy.onnx")
        session = onnxruntime.InferenceSession(troupe.folder / "policy.onnx")
        exported = session.run(["value"], {"observation": seen[None]})[0].item()
        assert [answer["value"], exported] == pytest.approx([value(suffix)] * 2, rel=1e-4)
        scores.add(troupe("eval", "run", "--weights", weights, "--sample", "--json").stdout)
    assert len(scores) == 2


def test_a_later_start_drops_the_samples_before_it(troupe):
    settings = "actors.sync=lockstep", "stop.steps=9000"
    whole = troupe.train_built_in("cartpole_a3c", "whole", *settings, "swa.start_step=6000")
    run = troupe.train_built_in(
        "cartpole_a3c", "run", *settings, "swa.start_step=0", "stop.steps=4000"
    )
    troupe("resume", "run", "--set", "swa.start_step=6000", "--set", "stop.steps=9000")
    np.testing.assert_equal(*(load_file(x / "checkpoints/last.safetensors") for x in (run, whole)))
    late = troupe("train", run / "config.json", "--set", "swa.start_step=1e6")
    assert "the run stops before swa.start_step" in late.stderr
