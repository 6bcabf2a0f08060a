import csv
import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, state_of

BASE = {
    "env": {"id": "CartPole-v1"},
    "agent": {"type": "a3c"},
    "actors": {"sync": "lockstep"},
    "stop": {"steps": 3000},
}


def write(troupe, **sweep):
    (troupe.folder / "sweep.json").write_text(json.dumps({"config": BASE} | sweep))
    return "sweep", "sweep.json", "--out", "out"


def results(troupe):
    with (troupe.folder / "out/results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_grid_is_ranked_by_the_interquartile_mean_of_real_scores(troupe):
    grid = {"optimizer.learning_rate": [0, 0.003], "stop": {"steps": [40000]}}
    table = troupe(*write(troupe, grid=grid, seeds=5, episodes=7)).stdout.splitlines()
    rows = results(troupe)
    assert [row["optimizer.learning_rate"] for row in rows] == ["0.003", "0"]
    assert [line.split()[:2] for line in table[1:]] == [["1", "trial-002"], ["2", "trial-001"]]
    for row in rows:
        runs = [f"out/{row['trial']}/seed-{seed}" for seed in range(1, 6)]
        answers = [troupe("eval", run, "--json", "--episodes", "7").stdout for run in runs]
        scores = [json.loads(answer)["mean_return"] for answer in answers]
        assert [float(row[f"seed_{seed}"]) for seed in range(1, 6)] == scores
        assert float(row["interquartile_mean"]) == pytest.approx(np.mean(sorted(scores)[1:4]))
        # All 5^5 resamples give the exact bootstrap distribution.
        resamples = np.sort(np.array(scores)[np.indices([5] * 5).reshape(5, -1)], axis=0)
        edges = np.quantile(resamples[1:4].mean(axis=0), [0.015, 0.035, 0.965, 0.985])
        assert edges[0] - 1e-9 <= float(row["interval_low"]) <= edges[1] + 1e-9
        assert edges[2] - 1e-9 <= float(row["interval_high"]) <= edges[3] + 1e-9

    troupe("train", "out/best.json", "--out", "run", "--seed", "2")
    again = json.loads(troupe("eval", "run", "--json", "--episodes", "7").stdout)
    assert again["mean_return"] == float(rows[0]["seed_2"])


@pytest.mark.parametrize("sign", [1, -1])
def test_of_equal_scores_the_one_without_a_poor_seed_is_best(troupe, sign):
    sweep = {"grid": {"agent.gamma": [0.9, 0.99]}, "seeds": 4, "lower_is_better": sign < 0}
    command = write(troupe, config=BASE | {"stop": {"steps": 1}}, episodes=1, **sweep)
    troupe(*command)
    for trial, scores in [("001", [500, 100, 500, 500]), ("002", [500, 490, 500, 500])]:
        for seed, score in enumerate(scores, 1):
            path = troupe.folder / f"out/trial-{trial}/seed-{seed}.evaluation.json"
            path.write_text(
                json.dumps(json.loads(path.read_text()) | {"mean_return": sign * score})
            )
    troupe(*command)
    ranked = [(row["trial"], float(row["interquartile_mean"])) for row in results(troupe)]
    assert ranked == [("trial-002", sign * 500), ("trial-001", sign * 500)]
    assert json.loads((troupe.folder / "out/best.json").read_text())["agent"]["gamma"] == 0.99


def test_random_draws_follow_their_distributions_and_more_samples_keep_the_first(troupe):
    random = {
        "optimizer.learning_rate": {"log_uniform": [1e-6, 1e-2]},
        "agent.gamma": {"uniform": [0.5, 1]},
        "agent.rollout_steps": {"integer": [1, 3]},
        "network.hidden": [[4], [4, 4]],
    }
    quick = {"config": BASE | {"stop": {"steps": 1}}, "seeds": 1, "score": "steps"}
    troupe(*write(troupe, random=random, samples=5, **quick))
    first = results(troupe)
    log = troupe(*write(troupe, random=random, samples=100, lower_is_better=True, **quick)).stderr
    assert log.count(", seed 1: ") == 95
    rows = results(troupe)
    assert all(row | {"rank": 0} in [each | {"rank": 0} for each in rows] for row in first)
    scores = [float(row["seed_1"]) for row in rows]
    assert scores == sorted(scores) and scores[0] < scores[-1]

    rates, gammas = (np.sort([float(x[key]) for x in rows]) for key in list(random)[:2])
    for shares in ((np.log10(rates) + 6) / 4, 2 * gammas - 1):
        assert np.abs(shares - np.linspace(0.005, 0.995, 100)).max() < 0.19  # Kolmogorov, at 0.1%
    assert {row["agent.rollout_steps"] for row in rows} == {"1", "2", "3"}
    assert {row["network.hidden"] for row in rows} == {"[4]", "[4,4]"}


def test_failing_trials_are_survived_and_cells_are_no_formulas(troupe):
    troupe.config("gymnasium:research:Plain", max_restarts=0)
    grid = {"env.options.fault": ["kill", '=1+"é"', "nan"], "agent.gamma": [0.9, -1]}
    done = troupe(*write(troupe, config="config.json", grid=grid, seeds=1, episodes=1))
    best, *failed = results(troupe)
    assert (best["env.options.fault"], best["rank"], best["failure"]) == ('\'=1+"é"', "1", "")
    causes = [row["failure"] for row in failed]
    assert "killed by signal 9" in causes[0] and "agent.gamma must be" in causes[1]
    assert [row["agent.gamma"] for row in failed].count("-1") == 3
    assert done.stdout.count("failed") == 5


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_goes_on_to_the_same_results(troupe, ending):
    command = write(troupe, config=BASE | {"stop": {"steps": 400000}}, seeds=3, episodes=5)
    out = troupe.folder / "out"
    process = troupe.start(*command, "--threads", "1")
    metrics = out / "trial-001/seed-2/metrics.jsonl"
    troupe.wait_until(lambda: metrics.exists() and metrics.stat().st_size > 0)
    assert not (out / "trial-001/seed-3").exists()  # one thread is one run at a time
    process.send_signal(ending)
    troupe.finish(process, 130 if ending == signal.SIGINT else -9)

    assert "seed 1" not in troupe(*command).stderr
    resumed = results(troupe)
    out.rename(troupe.folder / "interrupted")
    troupe(*command)
    assert resumed == results(troupe)


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"gird": {}}, "did you mean"),
        ({"grid": {"agent.gama": [0.9]}}, "agent.gama"),
        ({"grid": {"agent.gamma": 0.9}}, "a list of values"),
        ({"grid": {"seed": [1, 2]}}, 'under "seeds"'),
        ({"grid": {key: list(range(11)) for key in "abc"}}, "limit of 1000 trials"),
        ({"random": {"agent.gamma": {"log_uniform": [0, 1]}}}, "above 0"),
        ({"random": {"agent.gamma": {"loguniform": [0.5, 1]}}}, "log_uniform"),
        ({"config": BASE | {"threads": 1000}}, "raise --threads"),
        ({"config": "absent.json"}, "absent.json"),
        ({"seeds": [1, 1]}, "all differ"),
    ],
)
def test_a_wrong_sweep_is_refused_before_anything_is_written(troupe, sweep, message):
    assert message in troupe(*write(troupe, **sweep), status=2).stderr
    assert not (troupe.folder / "out").exists()


def test_it_keeps_to_its_own_folder_and_config(troupe):
    command = write(troupe, seeds=1)
    assert "not a sweep's folder" in troupe(*command[:-1], ".", status=2).stderr
    troupe(*command)
    assert "another stop.steps" in troupe(*command, "--set", "stop.steps=5", status=2).stderr
    assert (
        "evaluation/mean_length"
        in troupe(*write(troupe, seeds=1, score="evaluation/mean_lenght"), status=2).stderr
    )


def test_a_stored_sweep_of_version_1_is_taken_up(troupe):
    shutil.copytree(ROOT / "tests/fixtures/sweep_v1", troupe.folder / "out")
    log = troupe(*write(troupe, grid={"agent.gamma": [0.5, 0.9]}, seeds=1, episodes=3)).stderr
    assert "trial-001, seed" not in log and "trial-002, seed" in log
    stored = json.loads((troupe.folder / "out/trial-001/seed-1.evaluation.json").read_text())
    (row,) = (row for row in results(troupe) if row["agent.gamma"] == "0.9")
    assert float(row["seed_1"]) == stored["mean_return"]
    added = json.loads((troupe.folder / "out/trial-002/experiment.json").read_text())
    assert added["normalize"] == {"form": "clipped", "observations": False, "rewards": False}
    assert added["optimizer"]["learning_rate"] == 0.001

    # Another kind of task has no earlier trial to follow, and no key of theirs may break it.
    grid = {"env.id": ["Pendulum-v1"], "stop.steps": [100]}
    log = troupe(*write(troupe, grid=grid, seeds=1, episodes=3)).stderr
    assert "trial-003 has newer defaults" in log and "cannot run" not in log


def test_the_shipped_sweep_runs(troupe):
    sweep = ROOT / "experiments/sweeps/a3c_learning_rate.json"
    troupe("sweep", sweep, "--out", "out", "--set", "stop.steps=100")
    assert len(results(troupe)) == 12


def test_a_run_that_misses_the_return_has_no_cost_of_reaching_it(troupe):
    config = BASE | {"stop": {"steps": 300000, "mean_return": 60}}
    grid = {"stop.steps": [100, 300000]}
    troupe(*write(troupe, config=config, grid=grid, seeds=1, score="steps", lower_is_better=True))
    reached, missed = results(troupe)
    assert (reached["stop.steps"], missed["failure"]) == (
        "300000",
        "it did not reach stop.mean_return",
    )


def test_paths_start_at_its_file_and_a_score_may_be_missing_from_a_trial(troupe):
    (troupe.folder / "inner").mkdir()
    shutil.copy(ROOT / "build/test-plugins/libfragile.so", troupe.folder / "inner")
    grid = {"plugins": ["libfragile.so"], "env.id": ["CartPole-v1", "Fragile"]}
    write(troupe, grid=grid, seeds=1, score="evaluation/env/right")
    (troupe.folder / "sweep.json").rename(troupe.folder / "inner/sweep.json")
    troupe("sweep", "inner/sweep.json", "--out", "out")
    assert [row["rank"] for row in results(troupe)] == ["1", ""]


def test_training_the_winner_for_longer_stretches_its_schedule(troupe):
    optimizer = {"learning_rate": {"schedule": "linear", "from": 1e-3, "to": 0}}
    troupe(*write(troupe, config=BASE | {"optimizer": optimizer}, seeds=1))
    assert "threads" not in json.loads((troupe.folder / "out/best.json").read_text())
    troupe("train", "out/best.json", "--set", "stop.steps=6000", "--out", "run")
    config = json.loads((troupe.run / "config.json").read_text())
    assert config["optimizer"]["learning_rate"]["steps"] == 6000 <= troupe.summary()["steps"]


def test_a_finished_sweep_loses_no_score(troupe):
    troupe(*write(troupe, seeds=2, episodes=3))
    for checkpoints in troupe.folder.glob("out/*/*/checkpoints"):
        shutil.rmtree(checkpoints)

    def stored():
        return {x: y for x, y in state_of(troupe.folder / "out").items() if x.suffix != ".log"}

    before = stored()
    assert "no checkpoint" in troupe(*write(troupe, seeds=2, episodes=4), status=1).stderr
    troupe(*write(troupe, seeds=2, episodes=3))
    assert stored() == before


def test_a_seed_that_was_trained_further_is_scored_again(troupe):
    command = write(troupe, seeds=1, episodes=3)
    troupe(*command)
    run = "out/trial-001/seed-1"
    troupe("resume", run, "--set", "stop.steps=40000")
    troupe(*command)
    steps = json.loads((troupe.folder / run / "summary.json").read_text())["steps"]
    now = json.loads(troupe("eval", run, "--json", "--episodes", "3").stdout)
    assert json.loads((troupe.folder / f"{run}.evaluation.json").read_text()) == now | {
        "steps": steps
    }
    assert float(results(troupe)[0]["seed_1"]) == now["mean_return"]


def test_a_sweep_follows_its_folder(troupe):
    process = troupe.start(*write(troupe, seeds=12), "--threads", "1")
    troupe.wait_until((troupe.folder / "out/trial-001/seed-1.evaluation.json").exists)
    process.send_signal(signal.SIGSTOP)
    troupe.wait_until(lambda: ") T" in Path(f"/proc/{process.pid}/stat").read_text())

    def is_idle(child):
        """A keeper that has only just been started does not have its name yet."""
        is_keeper = b"troupe-keeper" in Path(f"/proc/{child}/cmdline").read_bytes()
        return is_keeper or ") Z" in Path(f"/proc/{child}/stat").read_text()

    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    troupe.wait_until(lambda: all(map(is_idle, children)))  # they were given the old name
    (troupe.folder / "out").rename(troupe.folder / "moved")
    process.send_signal(signal.SIGCONT)
    troupe.finish(process)
    assert not (troupe.folder / "out").exists()
    assert len(list(troupe.folder.glob("moved/*/*.evaluation.json"))) == 12


def test_python_is_asked_once_about_the_environment_of_many_trials(troupe):
    (troupe.folder / "counted.py").write_text(
        "import gymnasium\n"
        "print('imported', file=open('imports', 'a'))\n"
        "make = lambda: gymnasium.make('CartPole-v1')\n"
    )
    config = BASE | {"env": {"id": "gymnasium:counted:make"}}
    search = {"agent.gamma": {"uniform": ["2", "3"]}}  # in quotes, and out of the option's range
    notices = troupe(*write(troupe, config=config, random=search), status=2).stderr
    assert notices.startswith("troupe: 10 trial(s)") and "from 0 to 1, not 2." in notices
    assert (troupe.folder / "imports").read_text() == "imported\n"
