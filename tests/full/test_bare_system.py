"""The README and pip on a bare Debian 13, in a chroot under build-chroot/."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SYSTEM = ROOT / "build-chroot"
SCRIPT = """
import gymnasium, troupe
class Lever(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(3)
    reset, step = lambda self, **_: (0, {}), lambda self, action: (0, action, True, False, {})
run = troupe.train({"agent": {"type": "ppo"}, "stop": {"steps": 10000}}, Lever)
print(run.evaluate()["mean_return"])
"""

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="a chroot needs root")


def inside(script):
    """It has a /proc of its own, which goes when the command does."""
    enter = "unshare", f"--root={SYSTEM}", "--pid", "--fork", "--mount-proc"
    variables = {
        "PATH": "/usr/sbin:/usr/bin",
        "HOME": "/root",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": "/wheels",
    }
    return subprocess.check_output([*enter, "bash", "-ec", script], env=variables, text=True)


@pytest.fixture(scope="module", autouse=True)
def system():
    shutil.rmtree(SYSTEM, ignore_errors=True)
    subprocess.run(
        ["debootstrap", "--variant=minbase", "--include=python3-venv", "trixie", SYSTEM], check=True
    )
    download = (
        sys.executable,
        "-m",
        "pip",
        "download",
        "--only-binary=:all:",
        "--python-version=3.13",
    )
    subprocess.run(
        [*download, "-d", SYSTEM / "wheels", "gymnasium", "scikit-build-core"], check=True
    )
    (SYSTEM / "train.py").write_text(SCRIPT)
    subprocess.run(["git", "clone", "--quiet", ROOT, SYSTEM / "troupe"], check=True)
    yield
    shutil.rmtree(SYSTEM)


def score_after_installing(what):
    inside(f"python3 -m venv --clear /venv && /venv/bin/pip install --quiet {what} gymnasium")
    return float(inside("/venv/bin/python /train.py"))


def readme_commands():
    """All but the dashboard, which does not end."""
    commands = re.findall(
        r"^    (.*bin/troupe (?!watch).*)", (ROOT / "README.md").read_text(), re.M
    )
    return "\n".join(commands)


def test_the_wheel_needs_none_of_our_packages():
    assert inside("find /usr -name 'libcaf*' -o -name 'libfmt*' -o -name 'g++*'") == ""
    (wheel,) = (ROOT / "dist").glob("*.whl")
    shutil.copy(wheel, SYSTEM)
    assert score_after_installing(f"/{wheel.name}") == 2

    copy = re.search(r"^    (cp -r .*)", (ROOT / "docs/install.md").read_text(), re.M)[1]
    commands = readme_commands().replace("build/bin/", "")
    inside(f". /venv/bin/activate\nmkdir /work\ncd /work\n{copy}\n{commands}")
    assert (SYSTEM / "work/pendulum.onnx").exists()


def test_the_quickstart_needs_only_make():
    inside(f"apt-get install -y -qq make\ncd /troupe\nmake quickstart\n{readme_commands()}")
    (summary,) = SYSTEM.glob("troupe/runs/cartpole*/summary.json")
    assert json.loads(summary.read_text())["stop_reason"] == "mean_return"
    assert (SYSTEM / "troupe/pendulum.onnx").exists()


def test_pip_builds_it_from_a_git_url():
    inside("/troupe/scripts/install-packages build && apt-get install -y -qq git")
    assert score_after_installing("git+file:///troupe") == 2
