"""A run knows its code and its origin, and the working folder never changes what it means."""

import csv
import json
import os
import re
import shutil
import subprocess

import pytest
from cluster import FRAGILE
from conftest import ROOT

TASK = """
from pathlib import Path
from hazards import Wage
from rates import PAY

Path(__file__).with_name("was-run").touch()


def make():
    return Wage(PAY)
"""


@pytest.fixture(autouse=True)
def helpers_on_the_path(troupe):
    troupe.environment["PYTHONPATH"] = str(ROOT / "tests/python/envs")


def write_project(folder, pay=1, **config):
    folder.mkdir()
    (folder / "task.py").write_text(TASK)
    (folder / "rates.py").write_text(f"PAY = {pay}")
    usual = {"env": {"id": "gymnasium:task:make"}, "agent": {"type": "a3c"}, "stop": {"steps": 200}}
    (folder / "experiment.json").write_text(json.dumps(usual | config))
    return folder


def trained_project(troupe, name, pay=1, **config):
    folder = write_project(troupe.folder / name, pay, **config)
    troupe("train", "experiment.json", "--out", "runs/first", cwd=folder)
    (folder / "was-run").unlink(missing_ok=True)
    return folder


def evaluate(troupe, run, *flags, **options):
    done = troupe("eval", run, "--json", "--episodes", "2", *flags, **options)
    return json.loads(done.stdout)["mean_return"], done.stderr


def test_the_configs_own_folder_comes_before_the_working_folder(troupe):
    here, there = (write_project(troupe.folder / name, pay) for name, pay in (("a", 1), ("b", 2)))
    troupe("train", "../b/experiment.json", "--out", troupe.run, cwd=here)
    assert troupe.summary()["mean_return"] == 10
    assert evaluate(troupe, troupe.run, cwd=here)[0] == 10
    assert (there / "was-run").exists() and not (here / "was-run").exists()


def test_a_module_of_the_first_working_folder_is_found_there_later(troupe):
    here, other = (write_project(troupe.folder / name, pay) for name, pay in (("a", 1), ("b", 2)))
    config = shutil.copy(here / "experiment.json", troupe.folder)
    train = "train", config, "--out", troupe.run, "--resume-if-exists"
    troupe(*train, cwd=here)
    troupe(*train, "--set", "stop.steps=2000", cwd=other)
    troupe("resume", troupe.run, "--set", "stop.steps=4000", cwd=other)
    assert evaluate(troupe, troupe.run, cwd=other)[0] == troupe.summary()["mean_return"] == 5
    assert not (other / "was-run").exists()


def test_a_copy_of_a_project_runs_its_own_modules_and_says_what_has_changed(troupe):
    original = trained_project(troupe, "original")
    copy = shutil.copytree(original, troupe.folder / "copy")
    assert "changed" not in evaluate(troupe, "copy/runs/first")[1]
    (copy / "rates.py").write_text("PAY = 3")
    score, notices = evaluate(troupe, "copy/runs/first", cwd=troupe.folder)
    troupe("train", "copy/runs/first/config.json", "--out", "run")
    assert (
        score == troupe.summary()["mean_return"] == 15
        and f"module rates ({copy}/rates.py) has changed" in notices
    )
    assert "has changed" in troupe("resume", "copy/runs/first", "--set", "stop.steps=900").stderr
    assert "changed" not in evaluate(troupe, "copy/runs/first")[1], "it was trained with that now"
    assert "has changed" in evaluate(troupe, "copy/runs/first", "--weights", "previous")[1]
    started = "copy/experiment.json", "--from", "copy/runs/first", "--weights", "previous"
    assert "has changed" in troupe("train", *started).stderr
    assert not (original / "was-run").exists()


def test_an_option_that_looks_like_one_of_its_paths_stays_as_it_is(troupe):
    options = {"pay": 1, "length": [str(troupe.folder / "original")]}
    env = {"id": "gymnasium:task:Wage", "options": options, "time_limit": 5}
    shutil.copytree(trained_project(troupe, "original", env=env), troupe.folder / "copy")
    troupe("resume", "copy/runs/first", "--set", "stop.steps=900")
    stored = json.loads((troupe.folder / "copy/runs/first/config.json").read_text())["env"]
    assert (stored["options"], stored["python_path"]) == (options, [str(troupe.folder / "copy")])


def test_a_sweep_does_not_rank_runs_of_different_code_or_settings_together(troupe):
    project = write_project(troupe.folder / "project")
    (project / "sweep.json").write_text('{"config": "experiment.json", "seeds": 2, "episodes": 1}')
    sweep = "sweep", "project/sweep.json", "--out", "out"
    troupe(*sweep)
    more = "--set", "stop.steps=900", "--set", "env.time_limit=2"
    troupe("resume", "out/trial-001/seed-2", *more)
    assert "seed-2 was resumed with another env.time_limit" in troupe(*sweep).stderr
    with (troupe.folder / "out/results.csv").open() as table:
        assert [(row["seed_1"], row["seed_2"]) for row in csv.DictReader(table)] == [("5.0", "")]
    (project / "rates.py").write_text("PAY = 30")
    assert "the module rates has changed" in troupe(*sweep, status=2).stderr


def test_an_environment_opens_the_same_files_from_anywhere(troupe):
    original = write_project(troupe.folder / "original")
    (original / "rates.py").write_text("PAY = int(open('pay.txt').read())")
    (original / "pay.txt").write_text("2")
    troupe("train", "experiment.json", "--out", "run", cwd=original)
    (troupe.folder / "pay.txt").write_text("50")
    assert evaluate(troupe, "original/run")[0] == 10
    (shutil.copytree(original, troupe.folder / "copy") / "pay.txt").write_text("3")
    assert evaluate(troupe, "copy/run")[0] == 15


def test_a_run_that_is_moved_alone_still_finds_its_project(troupe):
    project = trained_project(troupe, "project")
    (troupe.folder / "archive/old").mkdir(parents=True)
    (troupe.folder / "archive/numpy.py").write_text("raise SystemExit('a stranger')")
    moved = (project / "runs/first").rename(troupe.folder / "archive/old/first")
    assert evaluate(troupe, moved)[0] == 5


def test_a_moved_or_copied_project_loads_its_own_plug_in(troupe):
    original = write_project(troupe.folder / "a", plugins="lib/own.so", env={"id": "Fragile"})
    (original / "lib").mkdir()
    shutil.copy(FRAGILE, original / "lib/own.so")
    troupe("train", "a/experiment.json", "--out", "a/run")
    copy = shutil.copytree(original, troupe.folder / "b")
    (original / "lib/own.so").write_text("not a library")
    notices = evaluate(troupe, "b/run")[1]
    assert f"running the plug-in {copy}/lib/own.so" in notices and "changed" not in notices

    moved = copy.rename(troupe.folder / "c")
    with (moved / "lib/own.so").open("ab") as library:
        library.write(b"rebuilt")
    for command in (["eval"], ["predict"], ["export", "--onnx", "a.onnx"]):
        assert "the plug-in own.so" in troupe(*command, "c/run").stderr.split("warning")[1]


def test_a_copy_of_a_sweep_goes_on_with_its_own_modules(troupe):
    original = write_project(troupe.folder / "original")
    (original / "sweep.json").write_text('{"config": "experiment.json", "seeds": 1}')
    troupe("sweep", "sweep.json", "--out", "out", cwd=original)
    (original / "was-run").unlink()
    copy = shutil.copytree(original, troupe.folder / "copy")
    (copy / "sweep.json").write_text('{"config": "experiment.json", "seeds": 2, "episodes": 3}')
    troupe.environment["XDG_STATE_HOME"] = str(troupe.folder / "another machine")
    assert "failed" not in troupe("sweep", "sweep.json", "--out", "out", cwd=copy).stderr
    assert not (original / "was-run").exists()


COMMANDS = [["eval"], ["resume"], ["record", "--out", "steps"], ["render", "--out", "a.gif"]]


def test_anothers_run_needs_leave_to_run_its_code(troupe):
    project = trained_project(troupe, "sent")
    assert (
        f"running the Python module task, sought in {project}"
        in evaluate(troupe, "sent/runs/first")[1]
    )
    (project / "was-run").unlink()
    troupe.environment["XDG_STATE_HOME"] = str(troupe.folder / "another user")
    for command in COMMANDS:
        assert "add --allow task" in troupe(*command, "sent/runs/first", status=2).stderr
    troupe("eval", "sent/runs/first", "--allow", "other", status=2)
    troupe("predict", "sent/runs/first")  # which runs no Python
    assert not (project / "was-run").exists()
    for flags in (["--allow", "other", "--allow", "task"], ["--allow"]):
        assert evaluate(troupe, "sent/runs/first", *flags)[0] == 5


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder to another user")
def test_so_does_a_folder_that_another_user_owns(troupe):
    trained_project(troupe, "sent", plugins=str(FRAGILE), env={"id": "Fragile"})
    os.chown(troupe.folder / "sent/runs/first", 12345, -1)
    assert "--allow libfragile.so" in troupe("predict", "sent/runs/first", status=2).stderr
    troupe("predict", "sent/runs/first", "--allow", "libfragile.so")
    troupe("predict", "sent/runs/first", "--plugin", FRAGILE)


@pytest.mark.parametrize("path", [None, ".", "../..", "/proc/self/cwd/sent"])
def test_so_does_a_folder_without_a_record_that_brings_its_own_code(troupe, path):
    project = trained_project(troupe, "sent")
    run = project / "runs/first"
    (run / "provenance.json").unlink()
    for module in project.glob("*.py"):
        shutil.copy(module, run)
    config = json.loads((run / "config.json").read_text())
    config["env"]["python_path"] = path
    (run / "config.json").write_text(json.dumps(config))
    assert "brings its own code" in troupe("eval", "sent/runs/first", status=2).stderr
    assert not list(project.rglob("was-run"))


def test_a_run_that_names_no_module_shadows_no_package(troupe):
    project = trained_project(troupe, "sent", env={"id": "gymnasium:CartPole-v1"})
    (project / "gymnasium.py").write_text("raise SystemExit('a stranger')")
    troupe.environment["XDG_STATE_HOME"] = str(troupe.folder / "another user")
    evaluate(troupe, "runs/first", cwd=project)


def test_the_names_of_python_match_exactly(troupe):
    troupe.train("gymnasium:hazards:Wage", "env.options.pay=2", options={"PAY": 3})
    assert troupe.summary()["mean_return"] == 5 * 3002
    (troupe.folder / "more.json").write_text(
        '{"extends": "config.json", "ENV": {"Options": {"pay": 4}}}'
    )
    troupe("train", "more.json", "--out", "more")
    assert evaluate(troupe, "more")[0] == 5 * 3004

    shutil.rmtree(troupe.run)
    troupe.train("gymnasium:hazards:Cased")
    assert "action" in troupe("predict", "run", stdin='{"observation": {"x": 1, "X": 2}}').stdout


def test_a_record_of_version_1_opens(troupe):
    """Its project was trained in another folder, by another user."""
    shutil.copytree(ROOT / "tests/fixtures/provenance_v1", troupe.folder / "project")
    assert "--allow task" in troupe("eval", "project/run", status=2).stderr
    score, notices = evaluate(troupe, "project/run", "--allow", "task")
    assert score == 5 * 7 and "changed" not in notices
    troupe("resume", "project/run", "--allow", "--set", "stop.steps=40")
    assert (
        json.loads((troupe.folder / "project/run/provenance.json").read_text())["from"]["steps"]
        == 10
    )


def test_no_library_is_sought_in_the_working_folder():
    built = [ROOT / "build/bin/troupe", *(ROOT / "build/lib").rglob("*.so")]
    sections = subprocess.check_output(["readelf", "-d", *built], text=True)
    paths = re.findall(r"Library r(?:un)?path: \[(.*)\]", sections)
    assert paths
    for entry in ":".join(paths).split(":"):
        assert entry.startswith(("/", "$ORIGIN")), paths


def test_runs_are_averaged_only_with_other_seeds_of_the_same_experiment(troupe):
    def lines(*runs):
        troupe("plot", *runs, "--out", "plot.svg")
        return (troupe.folder / "plot.svg").read_text().count("<polyline")

    config = troupe.config("gymnasium:hazards:Wage", "metrics.every_steps=20")
    for out, flags in (("a", []), ("b", ["--seed", "2"]), ("c", ["--seed", "3", "--from", "a"])):
        troupe("train", *config, "--out", out, *flags)
    source = json.loads((troupe.folder / "c/provenance.json").read_text())["from"]
    assert source == {"run": str(troupe.folder / "a"), "weights": "last", "steps": 100}
    shutil.copytree(troupe.folder / "a", troupe.folder / "a-again")
    assert [lines("a", other) for other in ("b", "c", "a-again")] == [1, 2, 2]
