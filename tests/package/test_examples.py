"""The examples of the manual, as they are written."""

import re
import subprocess
import sys
from pathlib import Path

import mlflow
import nbclient
import nbformat
import pytest
import troupe
from conftest import ROOT

EXAMPLES = ROOT / "docs/examples/python"


def run_example(name):
    return subprocess.check_output([sys.executable, EXAMPLES / name], text=True)


def test_optuna_prunes_trials_and_finds_a_good_one():
    printed = run_example("tune_with_optuna.py")
    pruned = [
        run
        for run in map(troupe.load, Path("runs").iterdir())
        if run.summary["stop_reason"] == "signal"
    ]
    assert pruned and int(re.search(r"(\d+) pruned", printed)[1]) >= len(pruned)
    # Random play scores about -500 at Acrobot.
    assert float(re.search(r"best return (\S+)", printed)[1]) > -150


def test_mlflow_gets_every_line_and_the_policy():
    run_example("log_to_mlflow.py")
    client = mlflow.MlflowClient(f"sqlite:///{Path.cwd()}/mlflow.db")
    (logged,) = client.search_runs([client.get_experiment_by_name("troupe").experiment_id])
    (run,) = map(troupe.load, Path("runs").iterdir())
    history = client.get_metric_history(logged.info.run_id, "mean_return")
    assert [(x.step, x.value) for x in history] == [
        (x["steps"], x["mean_return"]) for x in run.metrics()
    ]
    assert [x.path for x in client.list_artifacts(logged.info.run_id)] == ["policy.onnx"]


def test_the_notebook_goes_from_a_class_to_an_onnx_file():
    notebook = nbformat.read(EXAMPLES / "custom_environment.ipynb", 4)
    nbclient.execute(notebook, cwd=Path.cwd())
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output["data"] for output in outputs if "data" in output]
    assert any('<progress value="1.0000">' in each.get("text/html", "") for each in shown)
    assert any("image/svg+xml" in each for each in shown)
    assert not [output.text for output in outputs if "warning" in output.get("text", "")]
    # The notebook's last cell drives to the dock with the ONNX model.
    assert "docked" in notebook.cells[-1].outputs[0].text


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/stable-baselines3.md"])
def test_the_python_of_a_page_runs(page):
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    ours = [block for block in blocks if "stable_baselines3" not in block]
    assert ours
    Path("page.py").write_text("\n".join(ours))
    subprocess.run([sys.executable, "page.py"], check=True)
