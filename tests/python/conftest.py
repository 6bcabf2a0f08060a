import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from cluster import Cluster
from safetensors import safe_open

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/python/envs"))


def state_of(folder):
    """Changes with any write to the files in a folder."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


class Troupe:
    """The built command, at work in a folder of its own."""

    def __init__(self, folder):
        self.folder, self.run = folder, folder / "run"
        self.environment = os.environ | {"TROUPE_PYTHON": sys.executable}
        self.started = []

    def start(self, *arguments, **options):
        """`options` are those of Popen."""
        usual = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | {"cwd": self.folder}
        process = subprocess.Popen(
            [ROOT / "build/bin/troupe", *arguments],
            env=self.environment,
            text=True,
            process_group=0,
            **usual | options,
        )
        self.started.append(process)
        return process

    def __call__(self, *arguments, status=0, stdin="", **options):
        return self.finish(self.start(*arguments, **options), status, stdin)

    def finish(self, process, status=0, stdin=""):
        out, err = process.communicate(stdin, timeout=120)
        assert process.returncode == status, err
        return subprocess.CompletedProcess(process.args, status, out, err)

    def config(self, env, *settings, **env_keys):
        """Writes a config of short rounds, and gives it with the settings as arguments."""
        config = {
            "env": {"id": env, "python_path": str(ROOT / "tests/python/envs")} | env_keys,
            "agent": {"type": "a3c", "rollout_steps": 5},
            "actors": {"count": 1, "envs_each": 2, "sync": "lockstep"},
            "optimizer": {"type": "adam", "learning_rate": 0.01},
            "stop": {"steps": 100},
        }
        if env.startswith("external:"):
            del config["env"]["python_path"], config["actors"]["envs_each"]
        (self.folder / "config.json").write_text(json.dumps(config))
        return ["config.json", *(word for each in settings for word in ("--set", each))]

    def train(self, env, *settings, status=0, **env_keys):
        return self(
            "train", *self.config(env, *settings, **env_keys), "--out", "run", status=status
        )

    def train_built_in(self, experiment, out, *settings):
        changes = (word for each in settings for word in ("--set", each))
        self("train", ROOT / f"experiments/{experiment}.json", "--out", out, *changes)
        return self.folder / out

    def write_run(self, name, lines, **config):
        """A run folder with only a config and these metrics."""
        folder = self.folder / name
        folder.mkdir(parents=True)
        (folder / "config.json").write_text(json.dumps({"env": {"id": "Toy"}} | config))
        with (folder / "metrics.jsonl").open("w") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)
        return folder

    def summary(self):
        return json.loads((self.run / "summary.json").read_text())

    def score(self, *flags):
        return json.loads(self("eval", "run", "--json", *flags).stdout)

    def log(self, name="metrics"):
        """The whole lines so far."""
        path = self.run / f"{name}.jsonl"
        return [json.loads(x) for x in path.read_text().split("\n")[:-1]] if path.exists() else []

    def checkpoint(self, name):
        """Its metadata."""
        with safe_open(self.run / f"checkpoints/{name}.safetensors", "numpy") as file:
            return file.metadata()

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.fixture
def troupe(tmp_path):
    command = Troupe(tmp_path)
    yield command
    for process in command.started:
        process.kill()
        process.wait()


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as made:
        yield made
