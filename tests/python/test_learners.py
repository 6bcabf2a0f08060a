"""Several learners, under the real Open MPI."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cluster import free_port, slow_config
from conftest import ROOT
from safetensors.numpy import load_file

MPIRUN = "mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n"
SMALL = {
    "env": {"id": "Pendulum-v1", "time_limit": 11},
    "agent": {"type": "ppo", "rollout_steps": 8, "epochs": 2},
    "actors": {"count": 1, "envs_each": 3, "sync": "lockstep"},
    "network": {"hidden": [8]},
    "optimizer": {"type": "sgd", "learning_rate": 0.05},
    "stop": {"steps": 480},
}
REPLAY = {"type": "ddpg", "rollout_steps": 8, "warmup_steps": 96, "batch_size": 12}
ENDLESS = slow_config("lockstep") | {"actors": {"count": 1, "envs_each": 1, "sync": "lockstep"}}


@pytest.fixture
def job(troupe):
    """Starts a config on some learners. A second call with the same `out` resumes."""

    def start(config, learners, *flags, out="run", ranks=None):
        (troupe.folder / "config.json").write_text(json.dumps(config))
        train = "train", "config.json", "--out", out, "--resume-if-exists"
        command = ROOT / "build/bin/troupe", *train, "--learners", str(learners), *flags
        process = subprocess.Popen(
            [*MPIRUN, str(ranks or learners), *command],
            cwd=troupe.folder,
            env=troupe.environment,
            text=True,
            process_group=0,
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
        )
        troupe.started.append(process)
        return process

    return start


def tensors(troupe, run="run"):
    return load_file(troupe.folder / run / "checkpoints/last.safetensors")


def rank_process(mpirun, rank):
    children = Path(f"/proc/{mpirun.pid}/task/{mpirun.pid}/children").read_text().split()
    mark = f"OMPI_COMM_WORLD_RANK={rank}\0".encode()
    return next(int(x) for x in children if mark in Path(f"/proc/{x}/environ").read_bytes())


EMBEDDED = {
    "env": {"id": "gymnasium:methods:Lookup", "python_path": [str(ROOT / "tests/python/envs")]},
    "agent": SMALL["agent"] | {"target_kl": 1e-6},
}


@pytest.mark.parametrize("changes", [{}, {"agent": REPLAY}, EMBEDDED], ids=["ppo", "ddpg", "table"])
def test_two_learn_as_one_on_the_joined_batch(troupe, job, changes):
    config = SMALL | changes
    troupe.finish(job(config, 1, "--set", "actors.count=2", out="alone"))
    assert troupe.finish(job(config, 2)).stdout == "run\n"
    alone = tensors(troupe, "alone")
    for name, values in tensors(troupe).items():
        if values.dtype != np.uint8:
            np.testing.assert_allclose(values, alone[name], 1e-4, 1e-5, err_msg=name)


@pytest.mark.parametrize("changes", [{}, {"agent": REPLAY}], ids=["ppo", "ddpg"])
def test_two_resume_exactly(troupe, job, changes):
    config = SMALL | changes
    troupe.finish(job(config, 2, out="unbroken"))
    troupe.finish(job(config, 2, "--set", "stop.steps=240"))
    troupe.finish(job(config, 2))
    assert (troupe.summary()["learners"], troupe.summary()["steps"]) == (2, 480)
    resumed = tensors(troupe)
    for name, values in tensors(troupe, "unbroken").items():
        np.testing.assert_array_equal(resumed[name], values, name)

    for learners, steps in (3, 480 + 2 * 72), (1, 624 + 24):
        troupe.finish(job(config, learners, "--set", f"stop.steps={steps}"))
        assert (troupe.summary()["learners"], troupe.summary()["steps"]) == (learners, steps)


def test_they_divide_recorded_steps(troupe, job):
    troupe.finish(job(SMALL, 1, out="teacher"))
    troupe("record", "teacher", "--out", "steps.tfrecord", "--episodes", "10")
    config = {key: SMALL[key] for key in ("env", "network", "optimizer")} | {
        "agent": {"type": "bc", "batch_size": 10},
        "data": {"files": ["steps.tfrecord"]},
        "stop": {"epochs": 2},
    }
    troupe.finish(
        job(
            config,
            1,
            "--set",
            "agent.batch_size=20",
            "--set",
            "data.reproducible=true",
            out="alone",
        )
    )
    troupe.finish(job(config, 2))
    assert troupe.summary()["steps"] == 220
    for name, values in tensors(troupe, "alone").items():
        if values.dtype == np.float32:
            np.testing.assert_allclose(tensors(troupe)[name], values, 1e-4, 1e-5, err_msg=name)


@pytest.mark.parametrize(
    ("rank", "number"),
    [(0, signal.SIGTERM), (1, signal.SIGTERM), (1, signal.SIGKILL), (0, signal.SIGKILL)],
)
def test_the_end_of_one_ends_the_job_with_a_whole_checkpoint(troupe, job, rank, number):
    mpirun = job(ENDLESS | {"checkpoint": {"every_steps": 100}}, 2)
    troupe.wait_until(lambda: len(troupe.log()) > 25)
    os.kill(rank_process(mpirun, rank), number)
    mpirun.communicate(timeout=60)
    assert mpirun.returncode != 0
    saved = int(troupe.checkpoint("last")["steps"])
    if number == signal.SIGTERM:
        assert (troupe.summary()["stop_reason"], troupe.log()[-1]["steps"]) == ("signal", saved)
    assert saved >= 100
    troupe.finish(job(ENDLESS, 2, "--set", f"stop.steps={saved + 20}"))
    assert troupe.summary()["steps"] == saved + 20


def test_all_stop_when_the_time_is_up(troupe, job):
    troupe.finish(job(ENDLESS | {"stop": {"seconds": 0.5}}, 3))
    assert troupe.summary()["stop_reason"] == "seconds"
    assert int(troupe.checkpoint("last")["steps"]) == troupe.summary()["steps"] > 0


def test_rank_zero_reports_the_error_of_another(troupe, job):
    env = {"id": "gymnasium:hazards:FailsOnRankOne", "max_restarts": 0}
    config = ENDLESS | {"env": env | {"python_path": str(ROOT / "tests/python/envs")}}
    del config["plugins"]
    err = troupe.finish(job(config, 2), 1).stderr
    assert err.count("troupe: error: learner 1: environment 1") == 1
    assert "it broke here" in troupe.summary()["error"]
    assert int(troupe.checkpoint("last")["steps"]) == 20


def test_the_other_ranks_are_workers_of_the_learners(troupe, job):
    config = slow_config() | {"stop": {"steps": 400}}
    listen = "--listen", f"127.0.0.1:{free_port()}", "--worker-actors", "1"
    assert troupe.finish(job(config, 2, *listen, ranks=4)).stderr.count("the run is over") == 2
    summary = troupe.summary()
    assert summary["steps"] >= 400 and len(summary["workers"]) == 1
    # A job that is started again must not leave its workers waiting, whether it is over or fails.
    assert troupe.finish(job(config, 2, *listen, ranks=4)).stderr.count("the run is over") == 2
    assert troupe.summary() == summary
    refused = job(config, 2, *listen, "--set", "network.hidden=[3]", ranks=4)
    assert "network.hidden" in troupe.finish(refused, 2).stderr


@pytest.mark.parametrize(
    ("changes", "ranks", "flags", "message"),
    [
        ({}, 1, (), "needs 2 ranks"),
        ({}, 3, (), "add --listen"),
        ({}, 3, ("--listen", "127.0.0.1:4700"), "set actors.sync=async"),
        ({"agent": REPLAY | {"batch_size": 5}}, 2, (), "multiple of 2"),
    ],
)
def test_what_cannot_work_is_refused(troupe, job, changes, ranks, flags, message):
    assert message in troupe.finish(job(SMALL | changes, 2, *flags, ranks=ranks), 2).stderr
    assert not troupe.run.exists()
