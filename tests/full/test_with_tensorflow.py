"""Records pass both ways between Troupe and the real TensorFlow."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

TROUPE = Path(__file__).resolve().parents[2] / "build/bin/troupe"


def train(run, **config):
    path = run.with_suffix(".json")
    path.write_text(json.dumps(config))
    subprocess.run([TROUPE, "train", path, "--out", run], check=True)


def read(path, **features):
    dataset = tf.data.TFRecordDataset(str(path), "GZIP" if path.suffix == ".gz" else "")
    return tf.io.parse_example(next(iter(dataset.batch(10**6))), features)


@pytest.mark.parametrize("name", ["steps.tfrecord", "steps.tfrecord.gz"])
def test_tensorflow_reads_episodes_that_obey_the_carts_physics(tmp_path, name):
    train(tmp_path / "run", env={"id": "CartPole-v1"}, agent={"type": "ppo"}, stop={"steps": 1})
    record = [TROUPE, "record", tmp_path / "run", "--sample", "--episodes", "2000"]
    subprocess.run([*record, "--out", tmp_path / name], check=True)  # several gzip streams
    whole, real = tf.io.FixedLenFeature([], tf.int64), tf.io.FixedLenFeature([], tf.float32)
    steps = read(
        tmp_path / name,
        observation=tf.io.FixedLenFeature([4], tf.float32),
        **dict.fromkeys(["action", "is_first", "is_last", "is_terminal"], whole),
        **dict.fromkeys(["reward", "discount"], real),
    )
    steps = {key: value.numpy() for key, value in steps.items()}
    assert steps["is_first"].sum() == steps["is_terminal"].sum() == 2000
    assert (steps["is_first"][1:] == steps["is_last"][:-1]).all()

    acts = steps["is_last"][:-1] == 0
    before, after = steps["observation"][:-1][acts], steps["observation"][1:][acts]
    assert after[:, 0] == pytest.approx(before[:, 0] + 0.02 * before[:, 1], abs=1e-6)
    assert ((after[:, 1] > before[:, 1]) == steps["action"][:-1][acts]).all()
    assert (steps["reward"][:-1][acts] == 1).all()
    assert (steps["discount"][:-1][acts] == 1 - steps["is_terminal"][1:][acts]).all()


def test_tensorflow_decodes_pixels(tmp_path):
    env = {"id": "PaddleDuelSmall-v0", "frame_stack": 2}
    train(tmp_path / "run", env=env, agent={"type": "a3c"}, stop={"steps": 1})
    path = tmp_path / "pixels.tfrecord"
    subprocess.run([TROUPE, "record", tmp_path / "run", "--out", path], check=True)
    steps = read(path, observation=tf.io.FixedLenFeature([], tf.string))
    frames = tf.io.decode_raw(steps["observation"], tf.uint8).numpy()
    assert frames.shape[1] == 21 * 21
    assert (frames.max(axis=1) > 0).all()


def test_troupe_clones_a_rule_from_records_that_tensorflow_wrote(tmp_path):
    states = np.random.default_rng(0).normal(scale=[1, 1, 0.1, 1], size=(8000, 4))
    for shard, part in enumerate(np.split(states, 4)):
        with tf.io.TFRecordWriter(f"{tmp_path}/shard{shard}", "GZIP" * (shard % 2)) as writer:
            for state in part:
                push = int(state @ [0.03, 0.1, 3, 0.5] > 0)
                features = {
                    "obs": {"float_list": {"value": state}},
                    "push": {"int64_list": {"value": [push]}},
                }
                writer.write(tf.train.Example(features={"feature": features}).SerializeToString())
    data = {"files": f"{tmp_path}/shard*", "features": {"observation": "obs", "action": "push"}}
    run = tmp_path / "run"
    train(run, env={"id": "CartPole-v1"}, agent={"type": "bc"}, data=data, stop={"epochs": 30})
    assert json.loads(subprocess.check_output([TROUPE, "eval", run, "--json"]))["mean_return"] > 475
