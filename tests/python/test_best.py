"""The best checkpoint, numbered ones, and --weights."""

import json

import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file

HILL, WAGE = "gymnasium:hazards:Hill", "gymnasium:hazards:Wage"
# Two environments finish 20 episodes between lines, so episodes 41 to 60 of each fill two lines.
OVER_THE_HILL = "stop.steps=1000", "metrics.every_steps=100"


def kept(troupe):
    return sorted(path.stem for path in (troupe.run / "checkpoints").glob("*.safetensors"))


def steps_of(troupe, weights):
    troupe("export", "run", "--weights", weights, "--onnx", "policy.onnx")
    facts = onnx.load(troupe.folder / "policy.onnx").metadata_props
    return int({fact.key: fact.value for fact in facts}["steps"])


def test_without_evaluations_the_best_goes_by_the_newest_episodes_of_training(troupe):
    notices = troupe.train(HILL, *OVER_THE_HILL).stderr
    assert (troupe.summary()["best_steps"], troupe.summary()["best_score"]) == (600, 0)
    assert steps_of(troupe, "best") == 600
    # Episodes 91 to 100 pay 31 to 40 less, at each of 5 steps.
    assert "has come to -177.5, far below its best of 0 at step 600" in notices


def test_the_best_is_the_same_after_a_resume(troupe):
    config = troupe.config("CartPole-v1", "env.python_path=null", "metrics.every_steps=300")
    troupe("train", *config, "--out", "whole", "--set", "stop.steps=9000")
    whole = load_file(troupe.folder / "whole/checkpoints/best.safetensors")
    troupe("train", *config, "--out", "run", "--set", "stop.steps=3000")
    for steps in (6000, 9000):
        troupe("resume", "run", "--set", f"stop.steps={steps}")
    np.testing.assert_equal(load_file(troupe.run / "checkpoints/best.safetensors"), whole)


def test_a_better_score_from_before_a_resume_holds(troupe):
    assert "far below" not in troupe.train(HILL, *OVER_THE_HILL, "stop.steps=600").stderr
    troupe("resume", "run", "--set", "stop.steps=700")  # in new environments, at the hill's foot
    assert troupe.checkpoint("best")["steps"] == "600"


def test_the_episodes_of_an_earlier_task_score_nothing_after_a_resume(troupe):
    troupe.train(WAGE, "stop.steps=1e6", "stop.mean_return=5", "metrics.every_steps=10")
    harder = "env.options.pay=0.01", "env.options.length=20", "stop.steps=1000"
    troupe("resume", "run", *(word for each in harder for word in ("--set", each)))
    assert [troupe.summary()[x] for x in ("best_score", "mean_return")] == pytest.approx([0.2, 0.2])


def test_there_is_a_best_before_any_score(troupe):
    troupe.train(WAGE, options={"length": 0})
    assert troupe.checkpoint("best")["steps"] == "100"
    assert "score" not in troupe.checkpoint("best") and "best_score" not in troupe.summary()


@pytest.mark.parametrize("lower", [False, True])
def test_it_can_go_by_a_metric_of_the_agent(troupe, lower):
    settings = "evaluation.metric=loss", f"evaluation.lower_is_better={json.dumps(lower)}"
    troupe.train(HILL, *OVER_THE_HILL, *settings)
    wanted = (min if lower else max)(troupe.log(), key=lambda line: line["loss"])
    assert troupe.checkpoint("best")["steps"] == str(wanted["steps"])


def test_it_can_go_by_a_metric_of_the_evaluations(troupe):
    evaluation = {"every_steps": 500, "metric": "env/success", "lower_is_better": True}
    troupe.train_built_in(
        "corridor_ppo", "run", "evaluation=" + json.dumps(evaluation), "stop.steps=2e4"
    )
    wanted = min(reversed(troupe.log("evaluations")), key=lambda line: line["env/success"])
    assert troupe.summary()["best_steps"] == wanted["steps"]
    assert float(troupe.checkpoint("best")["score"]) == wanted["env/success"]
    refusal = troupe("check", "run/config.json", "--set", "evaluation.metric=success", status=2)
    assert "env/success" in refusal.stderr
    troupe("check", "run/config.json", "--set", "evaluation.metric=loss", status=2)


def test_evaluations_can_use_another_environment(troupe):
    settings = "evaluation.every_steps=50", "evaluation.env.options.pay=3"
    troupe.train(WAGE, *settings, options={"length": 4})
    troupe("resume", "run", "--set", "stop.steps=200")
    assert {line["mean_return"] for line in troupe.log("evaluations")} == {12}
    assert troupe.summary()["mean_return"] == troupe.score()["mean_return"] == 4
    assert "best-1" not in kept(troupe)
    troupe("resume", "run", "--set", "stop.steps=300", "--set", "env.options.length=2")
    assert troupe.log("evaluations")[-1]["mean_return"] == 6 and "best-1" in kept(troupe)

    by_id = "evaluation.every_steps=50", "evaluation.env=gymnasium:hazards:Solitary"
    assert (
        "Solitary"
        in troupe(
            "check", *troupe.config(WAGE, *by_id, "actors.envs_each=1", options={"pay": 2})
        ).stdout
    )
    unlike = troupe.config(WAGE, "evaluation.every_steps=50", "evaluation.env=CartPole-v1")
    assert "same shapes as env" in troupe("check", *unlike, status=2).stderr


@pytest.mark.parametrize("keep, steps", [(2, [90, 100]), ("all", [30, 60, 90, 100]), (0, [])])
def test_numbered_checkpoints_are_kept(troupe, keep, steps):
    troupe.train(WAGE, "checkpoint.every_steps=30", f"checkpoint.keep={keep}")
    assert kept(troupe) == sorted(["best", "last", "previous", *(f"step-{x}" for x in steps)])


def test_none_is_skipped_when_training_outruns_the_disk(troupe):
    settings = "env.python_path=null", "checkpoint.every_steps=10", "checkpoint.keep=all"
    troupe.train("CartPole-v1", *settings, "stop.steps=500")
    assert {f"step-{steps}" for steps in range(10, 501, 10)} <= set(kept(troupe))


def test_weights_names_any_checkpoint_or_a_file(troupe):
    raw = "normalize.observations=false", "normalize.rewards=false"  # so that a rate of 0 is still
    troupe.train(HILL, *OVER_THE_HILL, *raw, "checkpoint.every_steps=300", "checkpoint.keep=all")
    file = (troupe.run / "checkpoints/step-900.safetensors").rename(troupe.folder / "mine")
    choices = {"last": 1000, "previous": 900, "best": 600, "300": 300, "step-600": 600, file: 900}
    for weights, steps in choices.items():
        assert steps_of(troupe, weights) == steps
    assert "step-300" in troupe("eval", "run", "--weights", "step-30", status=2).stderr

    request = '{"observation": [0]}'
    early, late = (
        troupe("predict", "run", "--weights", x, stdin=request).stdout for x in ("300", file)
    )
    frozen = troupe.config(HILL, *raw, "optimizer.learning_rate=0")
    troupe("train", *frozen, "--out", "copy", "--from", "run", "--weights", "300")
    assert troupe("predict", "copy", stdin=request).stdout == early != late
    troupe("train", *frozen, "--weights", "best", status=2)

    troupe("train", *troupe.config(HILL, "network.activation=relu"), "--out", "other")
    assert "network.activation" in troupe("eval", "other", "--weights", file, status=2).stderr


def test_a_resume_without_a_best_keeps_the_weights_that_it_starts_from(troupe):
    troupe.train(HILL, *OVER_THE_HILL, "stop.steps=600", "checkpoint.every_steps=100")
    (troupe.run / "checkpoints/best.safetensors").unlink()
    troupe("resume", "run", "--set", "stop.steps=900")  # in new environments, at the hill's foot
    assert troupe.checkpoint("best")["steps"] == "600"


def test_going_back_to_an_earlier_checkpoint_replaces_no_later_one(troupe):
    troupe.train(WAGE, "checkpoint.every_steps=50", "checkpoint.keep=all")
    folder = troupe.run / "checkpoints"
    later = (folder / "step-100.safetensors").read_bytes()
    (folder / "last.safetensors").write_bytes((folder / "step-50.safetensors").read_bytes())
    troupe("resume", "run", "--set", "optimizer.learning_rate=0.5")
    assert (folder / "step-100-1.safetensors").read_bytes() == later
