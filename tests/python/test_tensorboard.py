"""TensorBoard's own reader must find in the event file what the logs hold."""

import json

import numpy as np
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

SETTINGS = [
    "metrics.every_steps=1000",
    "evaluation.every_steps=4000",
    "checkpoint.every_steps=3000",
]


def read(run):
    return EventAccumulator(str(run), size_guidance={"scalars": 0}).Reload()


def require_same_as_logs(run, events):
    expected = {}
    for file, prefix in [("metrics.jsonl", ""), ("evaluations.jsonl", "evaluation/")]:
        for line in map(json.loads, (run / file).read_text().splitlines()):
            for key, value in line.items():
                if key not in ("steps", "seconds") and value is not None:
                    expected.setdefault(prefix + key, []).append((line["steps"], np.float32(value)))
    assert {"mean_return", "loss", "env/accuracy", "evaluation/env/accuracy"} <= set(expected)
    tags = events.Tags()["scalars"]
    assert {tag: [(x.step, x.value) for x in events.Scalars(tag)] for tag in tags} == expected

    config = events.Tensors("config")[-1]
    assert events.SummaryMetadata("config").plugin_data.plugin_name == "text"
    shown = json.loads(config.tensor_proto.string_val[0])
    assert shown == json.loads((run / "config.json").read_text())


def test_it_reads_scalars_the_environments_metrics_and_the_config(troupe):
    run = troupe.train_built_in("pickorder_ppo", "run", "stop.steps=12000", *SETTINGS)
    require_same_as_logs(run, read(run))


def test_a_resume_from_an_older_checkpoint_leaves_no_step_twice(troupe):
    run = troupe.train_built_in("pickorder_ppo", "run", "stop.steps=12000", *SETTINGS)
    running = read(run)
    (run / "checkpoints/last.safetensors").unlink()
    (events,) = run.glob("events.out.tfevents.*")
    events.write_bytes(events.read_bytes()[:-7])
    troupe("resume", "run", "--set", "stop.steps=20000")
    require_same_as_logs(run, read(run))
    require_same_as_logs(run, running.Reload())


def test_it_reads_histograms_and_gradient_norms_also_after_a_resume(troupe):
    settings = "metrics.variables=true", "agent.type=a3c", "actors.sync=lockstep"
    run = troupe.train_built_in(
        "pendulum_ppo", "run", "stop.steps=800", "metrics.every_steps=1", *settings
    )
    troupe("resume", "run", "--set", "stop.steps=1600")
    events = EventAccumulator(str(run), size_guidance={"scalars": 0, "histograms": 0}).Reload()
    histograms = events.Histograms("weights/policy/dense1/weights")
    assert [each.step for each in histograms] == [line["steps"] for line in troupe.log()]

    weights = load_file(run / "checkpoints/last.safetensors")["policy/dense1/weights"].astype(float)
    counts, edges = np.histogram(weights, 30)
    last = histograms[-1].histogram_value
    assert last.bucket == counts.tolist() and last.num == weights.size
    np.testing.assert_allclose([last.min, *last.bucket_limit, last.sum], [*edges, weights.sum()])

    # Each line covers one update, whose whole norm is among the metrics.
    norms = [
        events.Scalars(x)[-1].value for x in events.Tags()["scalars"] if "gradient_norms/" in x
    ]
    np.testing.assert_allclose(np.linalg.norm(norms), troupe.log()[-1]["gradient_norm"], rtol=1e-4)
