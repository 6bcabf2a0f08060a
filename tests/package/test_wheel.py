"""What the wheel holds, and what it needs."""

import importlib.metadata
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import troupe
from conftest import ROOT

PACKAGE = Path(troupe.__file__).parent
# What the manylinux standard lets a wheel expect of a system.
OF_THE_SYSTEM = r"(ld-linux.*|linux-vdso|lib(c|m|dl|rt|pthread|z|gcc_s|stdc\+\+))\.so"


def test_it_is_one_small_typed_wheel_that_needs_only_numpy():
    (wheel,) = (ROOT / "dist").glob("*.whl")
    assert re.fullmatch(
        rf"troupe_rl-{troupe.__version__}-py3-none-manylinux_2_35_\w+.whl", wheel.name
    )
    assert wheel.stat().st_size < 40e6 and (PACKAGE / "py.typed").exists()
    required = [x for x in importlib.metadata.requires("troupe-rl") if "extra ==" not in x]
    assert [re.match(r"\w+", x)[0] for x in required] == ["numpy"]


def test_it_brings_every_library_that_it_needs_with_its_licence():
    files = importlib.metadata.files("troupe-rl")
    licences = " ".join(file.name for file in files if "licenses" in file.parts)
    found = subprocess.check_output(["ldd", PACKAGE / "native/lib/troupe/troupe-call"], text=True)
    bundled = [line for line in found.splitlines() if not re.search(OF_THE_SYSTEM, line)]
    assert len(bundled) > 5 and all(sys.prefix in line for line in bundled)
    parts_of = {"libcaf_core": "libcaf", "libcaf_io": "libcaf", "libcrypto": "libssl"}
    for name in {re.match(r"\s*(\w+)", line)[1] for line in bundled} - {
        "libtroupe",
        "libtroupe_policy",
    }:
        assert f"{parts_of.get(name, name)}-dev.txt" in licences


def shell(script):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    return subprocess.check_output(
        ["bash", "-ec", script], env=os.environ | {"PATH": path}, text=True
    )


def test_its_command_sweeps_in_the_environments_own_python():
    sweep = {
        "config": {
            "env": {"id": "gymnasium:CartPole-v1"},
            "agent": {"type": "a3c"},
            "stop": {"steps": 200},
        },
        "seeds": [1, 2],
    }
    Path("base.json").write_text(json.dumps(sweep["config"]))
    Path("sweep.json").write_text(json.dumps(sweep | {"config": "base.json"}))
    subprocess.run(
        [Path(sys.executable).with_name("troupe"), "sweep", "sweep.json", "--out", "swept"],
        check=True,
    )
    assert len(list(Path("swept").rglob("summary.json"))) == 2


def test_a_plug_in_builds_against_it_and_trains_from_python():
    # The example has no hint of where Troupe is, so CMake finds it through the PATH.
    shell(
        f"cp -r {PACKAGE}/native/share/troupe/examples/my_env . && cmake -S my_env -B my_env/build"
    )
    shell("cmake --build my_env/build")
    run = troupe.train("my_env/experiment.json", settings={"stop.steps": 5000})
    assert run.evaluate(2)["episodes"] == 2 and run.weights()
