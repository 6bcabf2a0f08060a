"""Workers that join a learner, and what each end refuses."""

import json
import shutil
import signal

import numpy as np
import pytest
from cluster import FRAGILE, TROUPE, slow_config, wait_for
from conftest import ROOT
from safetensors.numpy import load_file

PLUGINS = FRAGILE.parent
SMALL_REPLAY = ["agent.warmup_steps=100", "agent.buffer_size=5000", "stop.steps=400"]


def experiment(name):
    return {"extends": str(ROOT / f"experiments/{name}.json")}


def python_config(name, **keys):
    env = {"id": f"gymnasium:{name}", "python_path": str(ROOT / "tests/python/envs")} | keys
    return slow_config() | {"plugins": [], "env": env, "stop": {"steps": 200}}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("pendulum_ppo", ["stop.steps=9000"]),
        ("pickorder_ppo", ["network.memory=lstm", "actors.sync=pipelined"]),
        ("paddle_small_impala", ["env.time_limit=7", "env.frame_stack=3"]),
        ("paddle_small_xnor", []),
        ("navigation_a3c", []),
        ("games_pathnet", ["next_tasks.0.start_step=2000", "env.time_limit=9", "agent.episodes=2"]),
        ("cartpole_n_step_q", ["actors.send=gradients"]),
        ("cartpole_rainbow", SMALL_REPLAY),
        ("pendulum_sac", SMALL_REPLAY),
        ("connect_four_ppo", ["self_play.every_steps=500", "agent.rollout_steps=16"]),
        ("spread_builtin_mappo", ["policies.own.players=player_1", "agent.rollout_steps=16"]),
    ],
)
def test_remote_actors_give_the_same_bits_as_local_ones(troupe, cluster, name, settings):
    settings = [
        "actors.sync=lockstep",
        "actors.envs_each=4",
        "stop.steps=4000",
        "evaluation=null",
        *settings,
    ]
    worker = cluster.worker(actors=2, plugin=None)
    worker.says("waiting for a learner")
    learner = cluster.learner(experiment(name), "actors.count=0", *settings)
    local = troupe.train_built_in(name, "local", "actors.count=2", *settings)
    learner.ends()
    worker.ends(saying="the run is over")
    theirs, ours = (load_file(run / "checkpoints/last.safetensors") for run in (cluster.run, local))
    assert cluster.read("summary")["updates"] > 0
    for key in ours.keys() - {"state/actor/0", "state/actor/1"}:
        np.testing.assert_array_equal(theirs[key], ours[key], err_msg=key)


@pytest.mark.parametrize("sync", ["lockstep", "pipelined", "async"])
def test_workers_come_and_go_beside_a_local_actor_and_each_has_its_share(cluster, sync):
    cluster.security = []
    learner = cluster.learner(slow_config(sync), "actors.count=1")
    first, second = cluster.worker(actors=3), cluster.worker()
    learner.says("joined", 2)
    cluster.goes_on()
    first.signal(signal.SIGTERM)
    first.ends(143)
    learner.says("left: it was told to stop")
    cluster.goes_on()
    learner.signal(signal.SIGINT)
    learner.ends(130)
    second.ends()

    summary, (local,) = cluster.read("summary"), cluster.read("status")["actors"]
    stayed, left = summary["workers"]
    assert (stayed["present"], stayed["actors"], left["present"], left["actors"]) == (
        True,
        1,
        False,
        3,
    )
    assert stayed["name"].endswith(f"/{second.process.pid}")
    assert stayed["steps"] + left["steps"] + local["steps"] == summary["steps"]
    assert left["share"] == pytest.approx(left["steps"] / summary["steps"]) and left["steps"] > 0
    if sync != "async":
        assert stayed["mean_lag"] == pytest.approx(int(sync == "pipelined"), abs=0.1)
        assert {10, 25} <= set(np.diff([line["steps"] for line in cluster.metrics()]))


def test_a_snapshot_crosses_once_for_all_actors_and_pixels_are_compressed(cluster):
    settings = "actors.count=0", "actors.sync=lockstep", "stop.steps=3000", "actors.envs_each=2"
    learner = cluster.learner(experiment("paddle_impala"), *settings)
    cluster.worker(actors=4).ends()
    learner.ends()
    summary = cluster.read("summary")
    (worker,) = summary["workers"]
    snapshots = worker["bytes_to"] / (4 * summary["parameters"])
    assert snapshots == pytest.approx(summary["updates"], abs=0.5)
    assert worker["bytes_from"] / summary["steps"] < 84 * 84 / 10


def test_an_agent_with_its_own_actor_plays_on_a_worker(cluster):
    plugin = PLUGINS / "libown_actor.so"
    config = json.loads((ROOT / "docs/examples/own_actor/experiment.json").read_text())
    learner = cluster.learner(
        config | {"plugins": [str(plugin)]}, "actors.count=0", "stop.steps=20000"
    )
    cluster.worker(actors=2, plugin=plugin).ends()
    learner.ends()


def test_a_worker_loads_only_the_plug_in_that_it_was_given_and_only_the_same(cluster):
    learner = cluster.learner(slow_config(), "stop.steps=50")
    cluster.worker(plugin=None).ends(2, "needs the plug-in libfragile.so")
    other = cluster.folder / FRAGILE.name
    other.write_bytes(FRAGILE.read_bytes() + b"another build")
    cluster.worker(plugin=other).ends(2, "is not the same file as the learner's")
    learner.says("is not the same file")
    shutil.copy(FRAGILE, other)
    cluster.worker(plugin=other).ends()
    learner.ends()


def test_a_worker_imports_only_allowed_modules_and_from_its_own_folders(cluster, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(cluster.folder / "own"))
    (cluster.folder / "theirs").mkdir()
    marking = "from gymnasium import Wrapper\nopen('imported', 'a').write(__file__)\n"
    (cluster.folder / "theirs/marking.py").write_text(marking)
    config = python_config("shapes:Noise", wrappers=["RecordEpisodeStatistics", "marking.Wrapper"])
    config["env"]["python_path"] = [config["env"]["python_path"], "theirs"]
    learner = cluster.learner(config)
    learner.says("listening")
    (cluster.folder / "imported").unlink()

    cluster.worker().ends(2, "--allow shapes --allow marking")
    cluster.worker("--allow", "shapes", "--allow", "mark").ends(2, "--allow marking")
    both = "--allow", "shapes", "--allow", "marking"
    cluster.worker(*both).ends(
        2, "module shapes is missing; if it is your own, put its folder in PYTHONPATH"
    )
    assert not (cluster.folder / "imported").exists()

    own = cluster.folder / "own"
    own.mkdir()
    (own / "marking.py").write_text(marking)
    source = (ROOT / "tests/python/envs/shapes.py").read_text()
    (own / "shapes.py").write_text(source.replace('observation="vector"', 'observation="matrix"'))
    cluster.worker(*both).ends(2, "differs on this worker: its spec has the observation")
    (own / "shapes.py").write_text(source + "STALE = True\n")
    cluster.worker(*both).ends(2, "module shapes is not the same file as the learner's")
    (own / "shapes.py").write_text(source)
    cluster.worker(*both).ends()
    learner.ends()
    assert "theirs" not in (cluster.folder / "imported").read_text()


def test_a_worker_for_which_there_is_no_room_is_told_why(cluster):
    config = experiment("cartpole_dqn")
    cluster.learner(
        config, "actors.count=12", "actors.envs_each=100", *SMALL_REPLAY, "stop.steps=1e9"
    )
    cluster.worker().ends(
        2, "no room for 13 actors in all: agent.buffer_size would have to be 5200"
    )


def test_workers_hear_that_the_run_failed_or_give_up_waiting(cluster):
    cluster.worker("--wait", "0.3").ends(1, "no learner answered")
    learner = cluster.learner(slow_config())
    worker = cluster.worker()
    cluster.goes_on()
    shutil.rmtree(cluster.run / "checkpoints")
    (cluster.run / "checkpoints").write_text("so that no checkpoint can be written")
    learner.signal(signal.SIGTERM)
    worker.ends(1, "the run failed: cannot open")
    learner.ends(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "actors.count=0"], "nobody would play"),
        (["--listen", "4700"], "is not HOST:PORT"),
        (["--listen", "0.0.0.0:0"], "needs --certs"),
        (["--certs", "certs"], "requires --listen"),
        (["--listen", "127.0.0.1:0", "--certs", "absent"], "absent/ca.pem cannot be read"),
    ],
)
def test_a_wrong_command_leaves_no_run(cluster, arguments, message):
    config = ROOT / "experiments/cartpole_a3c.json"
    cluster.start(TROUPE, "train", config, "--out", "run", *arguments).ends(2, message)
    assert not cluster.run.exists()


@pytest.mark.parametrize("ending", [None, signal.SIGUSR1])
def test_one_command_line_under_mpirun_trains_is_preempted_and_resumes(cluster, ending):
    mpirun = "mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4"
    steps = 1 if ending is None else 3000  # the first is over before most ranks have joined
    command = (
        *mpirun,
        *cluster.training(slow_config(), f"stop.steps={steps}"),
        "--worker-actors",
        "1",
    )
    if ending is not None:
        job = cluster.start(*command)
        job.says("joined with", 3)
        cluster.goes_on(5)
        job.signal(ending)
        job.ends(128 + ending, "interrupted and saved")
    job = cluster.start(*command)
    job.ends(saying="training" if ending is None else "resuming")
    assert job.log().count("the run is over") == 3
    logged = [line["steps"] for line in cluster.metrics()]
    assert logged == sorted(set(logged)) and logged[-1] >= steps


def test_under_a_launcher_a_learner_without_workers_gives_up(cluster):
    ranks = "OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_SIZE=2"
    learner = cluster.start("env", *ranks, *cluster.training(slow_config()), "--wait", "0.2")
    wait_for(lambda: cluster.read("summary"))
    learner.signal(signal.SIGTERM)  # or else it would stay to tell the other rank
    learner.ends(1, "no worker has been here for 0.2 s")


@pytest.mark.parametrize("pmi", [{}, {"PMI_RANK": 1, "PMI_SIZE": 2}])
def test_a_rank_of_slurm_finds_the_first_node_of_its_step(cluster, pmi):
    ranks = pmi | {
        "SLURM_JOB_NODELIST": "127.0.0.[3-9]",
        "SLURM_PROCID": 1,
        "SLURM_STEP_NUM_TASKS": 2,
        "SLURM_STEP_NODELIST": "127.0.[0-1].[7,9],other",
    }
    cluster.address = f"0.0.0.0:{cluster.port}"
    variables = (f"{key}={value}" for key, value in ranks.items())
    rank = cluster.start("env", *variables, *cluster.training(slow_config()))
    rank.says(f"waiting for a learner at 127.0.0.7:{cluster.port}")
    rank.signal(signal.SIGTERM)
    rank.ends(0)
