"""These tests run against the installed wheel, in an environment of its own."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "troupe"]

# A job in the background ignores Ctrl-C, and the scripts of the tests would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TROUPE_PYTHON", raising=False)


def config(steps=2000, env="CartPole-v1", **sections):
    """Short rounds in lockstep, so that a run is quick and repeats bit for bit."""
    usual = {
        "env": {"id": env} if isinstance(env, str) else env,
        "agent": {"type": "a3c", "rollout_steps": 5},
        "actors": {"count": 1, "envs_each": 4, "sync": "lockstep"},
        "optimizer": {"type": "adam", "learning_rate": 0.01},
        "metrics": {"every_steps": 200},
        "stop": {"steps": steps},
    }
    return usual | sections


def command(*arguments, stdin="", status=0):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    return done


def start_script(source, **options):
    """Runs it as a user's script, which can use `config` and the module `tasks`."""
    Path("script.py").write_text("import troupe, tasks\nfrom conftest import config\n" + source)
    variables = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    usual = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": variables, "text": True}
    return subprocess.Popen([sys.executable, "-u", "script.py"], **usual | options)


def run_script(source):
    """Gives what it prints, as JSON."""
    process = start_script(source)
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    return json.loads(out)
