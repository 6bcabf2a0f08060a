"""The installed product, moved after it was installed, as the manual says to use it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", ROOT / "build", "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture
def shell(prefix, tmp_path):
    variables = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "TROUPE_PYTHON": sys.executable}
    # With relative paths, the cache serves an unchanged example in whatever folder a test gets.
    variables |= {"CCACHE_BASEDIR": str(tmp_path.parent), "CCACHE_NOHASHDIR": "1"}
    variables["CMAKE_CXX_COMPILER_LAUNCHER"] = "ccache"

    def run(script):
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=tmp_path,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "troupe: warning" not in done.stderr
        return done.stdout

    return run


def stop_reason(run):
    return json.loads((run / "summary.json").read_text())["stop_reason"]


def test_the_tree_refers_to_nothing_in_the_checkout(prefix):
    for path in prefix.rglob("*"):
        assert path.resolve().is_relative_to(prefix)
        if path.suffix == ".cmake":
            assert str(ROOT) not in path.read_text()
    assert str(ROOT) not in subprocess.check_output(["ldd", prefix / "bin/troupe"], text=True)
    assert (prefix / "share/troupe/experiments/cartpole_a3c.json").exists()


# Standing still scores about -25 at homing, and random play 22 at the pole.
@pytest.mark.parametrize(
    ("page", "mark"), [("environment", -4), ("agent", 200), ("op", 200), ("game", 0.9)]
)
def test_the_tutorial_works_as_written(shell, tmp_path, page, mark):
    """Runs its `sh` blocks, and applies its `diff` blocks, in order. A `console` must fail."""
    text = (ROOT / f"docs/tutorials/{page}.md").read_text()
    scores = []
    for kind, block in re.findall(r"^```(sh|diff|cpp|console)\n(.*?)^```", text, re.M | re.S):
        if kind == "sh":
            scores += re.findall(r'"mean_return": *([^,]+)', shell(block))
            continue
        if kind == "console":
            command, error = block.removeprefix("$ ").splitlines()
            assert error in shell(f"! ({command}) 2>&1")
            continue
        if kind == "cpp":
            (source,) = tmp_path.glob("*/*.cpp")
            assert " ".join(block.split()) in " ".join(source.read_text().split())
            continue
        name, *lines = block.splitlines(keepends=True)
        path = tmp_path / name.removeprefix("--- ").strip()
        old, new = ("".join(x[1:] for x in lines if x[0] in signs) for signs in (" -", " +"))
        assert path.read_text().count(old) == 1
        path.write_text(path.read_text().replace(old, new))
    assert scores and all(float(score) > mark for score in scores), scores
    if page == "game":
        command = "for each in 0 3 1000; do sticks/build/opponent sticks.policy $each; done"
        hard, middling, easy = map(int, re.findall(r"won (\d+)", shell(command)))
        assert hard > 950 and hard > middling > easy and abs(easy - 500) < 64


@pytest.mark.parametrize(
    "name", ["c_env", "own_actor", "own_main", "simulator", "python_env", "embedded_policy"]
)
def test_the_example_builds_and_learns(shell, prefix, tmp_path, name):
    shutil.copytree(prefix / "share/troupe/examples" / name, tmp_path, dirs_exist_ok=True)
    if name != "python_env":
        shell("cmake -S . -B build && cmake --build build")
    if name == "own_main":
        assert float(shell("build/own_main run").split()[1]) > 0.9
    elif name == "embedded_policy":
        shell("troupe train experiment.json --out run && troupe export run --policy policy")
        assert float(shell("build/embedded_policy policy").split()[1]) > 0.9  # it starts at -0.99
    elif name == "simulator":
        shell("""mkfifo notices
              troupe train experiment.json --out run --set env.id=external:127.0.0.1:0 2>notices &
              { read -r waiting; build/simulator 127.0.0.1 "${waiting##*:}"; cat; } <notices
              wait $!""")
        assert stop_reason(tmp_path / "run") == "mean_return"
    else:
        shell("troupe train experiment.json --out run")
        score = json.loads(shell("troupe eval run --json"))["mean_return"]
        # Random play scores under 0.5, -200, and -4.1; halving the range scores -3.27.
        assert score > {"c_env": 0.99, "own_actor": -180, "python_env": -3.9}[name]


@pytest.mark.parametrize("with_nvcc", [False, True])
def test_a_new_resident_environment_builds_and_learns(shell, prefix, tmp_path, with_nvcc):
    if with_nvcc and not (prefix / "lib/troupe/libtroupe_cuda.so").exists():
        pytest.skip("there is no CUDA toolkit")
    cache = (ROOT / "build/CMakeCache.txt").read_text()
    nvcc = re.search(r"CMAKE_CUDA_COMPILER:\w+=(.*)", cache)[1] if with_nvcc else "NOTFOUND"
    shell(f"""troupe new resident homing
          cmake -S homing -B homing/build -DCMAKE_CUDA_COMPILER={nvcc} && cmake --build homing/build
          troupe train homing/experiment.json --out run --device cpu --set stop.steps=400000""")
    assert (
        b"run_gpu_threads" in (tmp_path / "homing/build/libhoming.so").read_bytes()
    ) == with_nvcc
    assert json.loads(shell("troupe eval run --json"))["mean_return"] > -4
    if with_nvcc:
        shell("sed -i 's/TROUPE_HOST_DEVICE ResidentOutcome/ResidentOutcome/' homing/homing.cpp")
        refusal = shell("! cmake --build homing/build 2>&1")
        assert "calling a __host__ function" in refusal


def test_the_deb_depends_on_the_owner_of_each_library_that_it_needs(shell, tmp_path):
    shell(f"cpack --config '{ROOT}/build/CPackConfig.cmake' -D CPACK_COMPONENTS_ALL=main")
    shell("dpkg-deb --extract troupe_*.deb root")
    depends = set(re.findall(r"(?:^|, )([^ ,\n]+)", shell("dpkg-deb --field troupe_*.deb Depends")))
    headers = shell("objdump -p root/usr/bin/troupe $(find root -name '*.so*' -type f)")
    needed = {x for x in re.findall(r"NEEDED +(\S+)", headers) if not x.startswith("libtroupe")}
    assert any(name.startswith("libcaf_core") for name in needed)
    for name in needed:
        assert depends & set(re.findall(r"^[^:]+", shell(f"dpkg -S '*/{name}'"), re.M)), name
    shell("root/usr/bin/troupe train root/usr/share/troupe/experiments/cartpole_a3c.json --out run")
    assert stop_reason(tmp_path / "run") == "mean_return"


def test_the_curious_agent_starts_from_ppo_and_names_the_line_of_a_fault(shell, prefix, tmp_path):
    shutil.copytree(prefix / "share/troupe/examples/curiosity", tmp_path, dirs_exist_ok=True)
    shell("""cmake -S . -B build && cmake --build build
          troupe train experiment.json --out plain --set agent.type=ppo --set stop.steps=1""")
    told = shell("troupe train experiment.json --out run --from plain 2>&1")
    fresh = re.search(r"start anew: (.*)", told)[1].split(", ")
    assert {name.partition("/")[0] for name in fresh} == {"predictor", "random", "hope"}
    assert json.loads(shell("troupe eval run --json"))["mean_return"] > -150  # random play has -200

    requests = "".join(f'{{"observation": {x}}}\n' for x in ([-0.5, 0], [-1.2, 0.07]))
    (tmp_path / "requests").write_text(requests)
    usual, never = map(json.loads, shell("troupe predict run < requests").splitlines())
    assert never["output/novelty"] > 2 * usual["output/novelty"]

    source = tmp_path / "curiosity.cpp"
    sound, old = source.read_text(), "return mean(square("
    line = sound[: sound.index(old)].count("\n") + 1
    for fault, op in (
        ("seen.first + reshape(seen.first, {-1, 1})", "add"),
        ("log(seen.first - 2)", "log"),
        ("sqrt(0 * hope(seen))", "divide"),  # only in the gradient
    ):
        source.write_text(
            sound.replace(old, f"const Expr bad = {fault};\nreturn bad + mean(square(")
        )
        error = shell(f"cmake --build build && ! troupe train experiment.json --out {op} 2>&1")
        assert re.search(rf"op {op}\b.*\(at curiosity.cpp:{line}\)", error), error
