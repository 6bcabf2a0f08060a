"""Tunes PPO with Optuna, which ends poor trials early. Needs: pip install optuna"""

from typing import Any

import optuna
import troupe


def objective(trial: optuna.Trial) -> float:
    config = {
        "env": {"id": "Acrobot-v1"},
        "agent": {
            "type": "ppo",
            "gamma": 1 - trial.suggest_float("1 - gamma", 1e-3, 0.3, log=True),
        },
        "optimizer": {"learning_rate": trial.suggest_float("learning_rate", 1e-6, 1e-2, log=True)},
        "stop": {"steps": 100_000},
        "metrics": {"every_steps": 20_000},
    }

    def report(line: dict[str, Any]) -> None:
        if line["mean_return"] is not None:  # it is None until an episode has ended
            trial.report(line["mean_return"], line["steps"])
        if trial.should_prune():
            raise optuna.TrialPruned  # this stops the run, and reaches Optuna as it is

    run = troupe.train(config, on_metrics=report, progress=False)
    return float(run.evaluate(episodes=20)["mean_return"])


study = optuna.create_study(
    direction="maximize",
    sampler=optuna.samplers.TPESampler(seed=1),
    pruner=optuna.pruners.MedianPruner(n_startup_trials=3),
)
study.optimize(objective, n_trials=12)
pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
print(f"{len(pruned)} pruned; best return {study.best_value:.0f} with {study.best_params}")
