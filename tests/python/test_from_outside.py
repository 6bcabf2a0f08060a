"""Checks of the built executable that need another program."""

import json
import os
import platform
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open

ROOT = Path(__file__).resolve().parents[2]
TROUPE = ROOT / "build/bin/troupe"


def train_command(run, *settings):
    config = ROOT / "experiments/cartpole_a3c.json"
    changes = [word for setting in settings for word in ("--set", setting)]
    return [TROUPE, "train", config, "--out", run, "--set", "stop.mean_return=null", *changes]


def test_safetensors_opens_a_checkpoint_and_numpy_predicts_the_same(tmp_path):
    subprocess.run(train_command(tmp_path, "stop.steps=8000"), check=True)
    with safe_open(tmp_path / "checkpoints/last.safetensors", "numpy") as checkpoint:
        assert checkpoint.metadata()["format_version"] == "1"
        tensors = {name: checkpoint.get_tensor(name) for name in checkpoint.keys()}  # noqa: SIM118
    assert tensors["value/head/weights/rms"].shape == (64, 1)

    def forward(scope, x):
        x = (x - tensors["normalize/observation/mean"]) / tensors["normalize/observation/deviation"]
        x = x.clip(-10, 10)
        for layer in ("dense0", "dense1", "head"):
            x = x @ tensors[f"{scope}/{layer}/weights"] + tensors[f"{scope}/{layer}/bias"]
            x = x if layer == "head" else np.tanh(x)
        return x

    observations = np.random.default_rng(0).normal(size=(20, 4))
    requests = "".join(json.dumps({"observation": row.tolist()}) + "\n" for row in observations)
    output = subprocess.check_output([TROUPE, "predict", tmp_path], input=requests, text=True)
    answers = [json.loads(line) for line in output.splitlines()]
    assert [a["action"] for a in answers] == forward("policy", observations).argmax(1).tolist()
    values = forward("value", observations)[:, 0] * tensors["normalize/return/deviation"]
    assert [a["value"] for a in answers] == pytest.approx(values, abs=1e-4)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has several kernel builds")
def test_the_same_executable_trains_on_a_processor_without_avx512(tmp_path):
    valgrind = ["valgrind", "-q", "--tool=none"]  # its virtual processor has none
    devices = subprocess.check_output([*valgrind, TROUPE, "list", "devices"], text=True)
    assert "avx512" not in devices
    subprocess.run([*valgrind, *train_command(tmp_path, "stop.steps=400", "threads=1")], check=True)


def test_progress_is_rewritten_in_place_on_a_terminal(tmp_path):
    screen, terminal = pty.openpty()
    command = train_command(tmp_path, "stop.steps=1e9", "stop.seconds=1")
    subprocess.run(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True)
    os.set_blocking(screen, False)
    progress = os.read(screen, 65536).decode().split("\r\n")[2]  # after two notices
    assert progress.count("\r\x1b[Ksteps ") >= 2
    assert all(word in progress for word in ("return", "steps/s", "lag", "left"))


def test_cloning_takes_no_more_memory_for_ten_times_the_data(tmp_path):
    subprocess.run(train_command(tmp_path / "run", "stop.steps=1"), check=True)
    once, tenfold = tmp_path / "once", tmp_path / "tenfold"
    subprocess.run([TROUPE, "record", tmp_path / "run", "--episodes", "4000", "--out", once])
    tenfold.write_bytes(10 * once.read_bytes())

    def peak_kib(data):
        command = ["time", "-f", "%M", TROUPE, "train", ROOT / "experiments/cartpole_bc.json"]
        command += ["--out", f"{data}.run", "--set", f"data.files={data}", "--set", "stop.epochs=1"]
        command += ["--set", "data.reproducible=false", "--set", "data.min_after_dequeue=100"]
        return int(subprocess.run(command, capture_output=True, check=True).stderr.split()[-1])

    assert tenfold.stat().st_size > 40e6
    assert peak_kib(tenfold) < peak_kib(once) + 2048


def test_memory_is_small_and_flat_over_a_run_ten_times_as_long(tmp_path):
    def peak_kib(steps):
        settings = (f"stop.steps={steps}", "checkpoint.every_steps=50000")
        command = ["time", "-f", "%M", *train_command(tmp_path / str(steps), *settings)]
        return int(subprocess.run(command, capture_output=True, check=True).stderr.split()[-1])

    short, long = peak_kib(200_000), peak_kib(2_000_000)
    assert long < 50 * 1024
    assert long < short + 2048
