"""Logs a run to MLflow. Needs: pip install mlflow

See it with: mlflow server --backend-store-uri sqlite:///mlflow.db
"""

from typing import Any

import mlflow
import troupe

CONFIG = {"env": {"id": "CartPole-v1"}, "agent": {"type": "ppo"}, "stop": {"steps": 100_000}}


def log(line: dict[str, Any]) -> None:
    numbers = {key: value for key, value in line.items() if value is not None}
    mlflow.log_metrics(numbers, step=line["steps"])


mlflow.set_tracking_uri("sqlite:///mlflow.db")
mlflow.set_experiment("troupe")
with mlflow.start_run():
    run = troupe.train(CONFIG, on_metrics=log)
    mlflow.log_params(run.config["agent"])
    mlflow.log_metric("final_return", run.evaluate()["mean_return"])
    run.export(onnx=run.folder / "policy.onnx")
    mlflow.log_artifact(str(run.folder / "policy.onnx"))
