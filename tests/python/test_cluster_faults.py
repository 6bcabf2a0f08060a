"""Runs that go on through the faults of their machines and their network."""

import os
import random
import re
import signal
import time

import numpy as np
import pytest
from cluster import FRAGILE, TROUPE, Cluster, Wire, slow_config, wait_for
from conftest import ROOT

SCHEDULES = ["lockstep", "pipelined", "async"]


@pytest.fixture
def apart(tmp_path):
    if not Wire.is_possible():
        pytest.skip("network namespaces and TUN devices need root, and a kernel that allows them")
    with Wire() as wire, Cluster(tmp_path, wire) as cluster:
        yield cluster


def end_well(cluster, learner, *workers, earlier_steps=0):
    """Every step is some worker's, once. Fragile's episodes have ten steps, and a rollout five."""
    cluster.goes_on()
    learner.signal(signal.SIGINT)
    learner.ends(130)
    for worker in workers:
        worker.ends()
    summary = cluster.read("summary")
    rows = [*summary["workers"], summary.get("earlier_workers", {"steps": 0})]
    assert sum(each["steps"] for each in rows) == summary["steps"] - earlier_steps
    assert summary["mean_length"] == 10
    logged = [line["steps"] for line in cluster.metrics()]
    assert logged == sorted(set(logged))
    return summary


@pytest.mark.parametrize("sync", SCHEDULES)
def test_killed_workers_leak_no_credit_and_no_memory(cluster, sync):
    # Here two lost credits would stop async for good.
    tight = ["actors.rollouts_per_batch=1", "actors.max_lag=1"] if sync == "async" else []
    learner = cluster.learner(slow_config(sync), *tight)
    workers, chance, marks = [], random.Random(1), []
    for joined in range(1, 41):
        workers.append(cluster.worker(actors=chance.randint(1, 3)))
        learner.says("joined with", joined)
        if len(workers) == 3:
            workers.pop(chance.randrange(3)).kill()
        marks.append((learner.megabytes(), learner.descriptors()))
    assert marks[-1][0] < marks[10][0] + 5 and marks[-1][1] <= marks[10][1] + 6
    for worker in workers:
        worker.kill()
    learner.says("no actor is left")
    summary = end_well(cluster, learner, cluster.worker())
    assert len(summary["workers"]) == 33 and summary["earlier_workers"]["seconds"] > 0
    # An actor that leaves takes at most half an episode with it.
    actors = sum(map(int, re.findall(r"joined with (\d+)", learner.log())))
    assert 0 <= summary["steps"] - 10 * summary["episodes"] <= 5 * actors


def test_a_frozen_worker_holds_lockstep_up_for_under_ten_seconds_and_comes_back(cluster):
    learner = cluster.learner(slow_config("lockstep"))
    healthy, frozen = cluster.worker(), cluster.worker()
    learner.says("joined with", 2)
    cluster.goes_on()
    frozen.signal(signal.SIGSTOP)
    learner.says("left: it was silent", seconds=10)
    cluster.goes_on()
    frozen.signal(signal.SIGCONT)
    learner.says("joined with", 3)
    assert len(end_well(cluster, learner, healthy, frozen)["workers"]) == 2


def test_a_worker_whose_output_is_stuck_plays_on(cluster):
    learner = cluster.learner(slow_config("lockstep"))
    healthy = cluster.worker()
    os.mkfifo(cluster.folder / "full")
    with open(os.open(cluster.folder / "full", os.O_RDWR | os.O_NONBLOCK), "wb", 0) as pipe:
        cluster.goes_on()
        while pipe.write(b"x"):
            pass
        join = f"exec {TROUPE} join {cluster.address} --certs certs --plugin {FRAGILE} 2> full"
        mute = cluster.start("sh", "-c", join)
        learner.says("joined with", 2)
        cluster.goes_on()
        assert all(
            each["steps"] > 0 for each in end_well(cluster, learner, healthy, mute)["workers"]
        )


def test_a_partition_heals(apart):
    learner = apart.learner(slow_config("pipelined"))
    workers = [apart.worker(actors=2) for _ in range(2)]
    learner.says("joined with", 2)
    apart.goes_on()
    apart.wire.loss = 1
    time.sleep(1)
    apart.wire.loss = 0
    apart.goes_on(500)
    assert "left:" not in learner.log()

    apart.wire.loss = 1
    learner.says("left: it was silent", 2, seconds=10)
    for worker in workers:
        worker.says("lost the learner")
    apart.wire.loss = 0
    learner.says("joined with", 4)
    end_well(apart, learner, *workers)


def test_with_delay_and_loss_it_learns_and_a_slow_worker_skips_snapshots(apart):
    apart.wire.delay, apart.wire.loss = 0.02, 0.03
    learner = apart.learner(
        slow_config(), "actors.count=1", "actors.max_lag=10000", "optimizer.learning_rate=0.003"
    )
    worker = apart.worker(actors=8)
    wait_for(lambda: apart.read("status").get("workers", [{}])[0].get("steps", 0) > 2000)
    wait_for(lambda: apart.read("status")["mean_return"] > 9)
    learner.signal(signal.SIGINT)
    learner.ends(130)
    worker.ends()
    summary = apart.read("summary")
    tally = summary["workers"][0]
    assert apart.wire.lost > 0 and tally["mean_lag"] > 2
    # One snapshot at most is on its way, and the round trip takes 40 ms.
    snapshots = tally["bytes_to"] / (4 * summary["parameters"])
    assert snapshots < min(tally["seconds"] / 0.04, summary["updates"] / 2)


def test_workers_find_a_learner_that_was_killed_and_resumed(cluster):
    config = slow_config() | {"checkpoint": {"every_steps": 200}}
    learner = cluster.learner(config)
    workers = [cluster.worker() for _ in range(2)]
    cluster.goes_on(500)
    learner.kill()
    for worker in workers:
        worker.says("lost the learner")
    learner = cluster.start(TROUPE, "resume", "run", "--listen", cluster.address, *cluster.security)
    learner.says("joined with", 2)
    saved = int(learner.log().split("from step ")[1].split(", resuming")[0].replace(",", ""))
    wait_for(
        lambda: all(
            each["steps"] > 0 for each in cluster.read("status").get("workers", [{"steps": 0}])
        )
    )
    end_well(cluster, learner, *workers, earlier_steps=saved)
    assert np.diff([line["steps"] for line in cluster.metrics()]).max() <= 20


@pytest.mark.parametrize(("fault", "message"), [("throw", "boom"), ("nan", "not finite")])
def test_a_worker_whose_actor_throws_starts_anew_and_in_the_end_gives_up(cluster, fault, message):
    learner = cluster.learner(slow_config("lockstep", fault=fault, life=23))
    cluster.worker().ends(1, "failed 5 times in a row")
    learner.says(message, 5)
    wait_for(lambda: cluster.read("status")["steps"] == 5 * 20)
    learner.signal(signal.SIGINT)
    learner.ends(130)


def test_restarts_on_a_worker_are_reported(cluster):
    learner = cluster.learner(
        slow_config(fault="throw", life=30), "env.max_restarts=9", "stop.steps=100"
    )
    cluster.worker().ends()
    learner.ends(saying="restarted environments: environment 0 (Fragile)")
    assert cluster.read("summary")["workers"][0]["restarts"] == 3


def test_divergence_that_only_a_worker_sees_fails_the_run(cluster):
    config = {"extends": str(ROOT / "experiments/pendulum_a3c.json")}
    optimizer = 'optimizer={"type": "sgd", "learning_rate": 100, "clip_norm": 0}'
    learner = cluster.learner(config, "actors.count=0", "actors.send=gradients", optimizer)
    cluster.worker().ends(1, "diverged")
    learner.ends(1, "diverged")


def test_rollouts_that_come_too_late_are_counted_and_warned_of(cluster):
    learner = cluster.learner(
        slow_config(), "actors.rollouts_per_batch=1", "actors.max_lag=1", "actors.count=1"
    )
    worker = cluster.worker()
    while "come too late" not in learner.log():
        worker.signal(signal.SIGSTOP)
        time.sleep(0.05)
        worker.signal(signal.SIGCONT)
        time.sleep(0.015)
        assert cluster.read("status").get("seconds", 0) < 100
    wait_for(lambda: cluster.read("status")["workers"][0]["dropped_rollouts"] > 12)


def test_more_workers_than_descriptors_leave_the_run_whole(cluster):
    learner = cluster.start("prlimit", "--nofile=64", *cluster.training(slow_config()))
    workers = [cluster.worker("--wait", "1") for _ in range(16)]
    learner.says("raise ulimit -n")
    wait_for(lambda: any(each.process.poll() == 1 for each in workers))
    end_well(cluster, learner)


def test_a_worker_whose_environment_hangs_leaves(cluster):
    learner = cluster.learner(
        slow_config("lockstep", fault="hang", life=8), "env.step_timeout_seconds=1"
    )
    cluster.worker().ends(1, "has not returned for 1 s")
    learner.says("left: environment 0 (Fragile) has not returned")


def test_a_slow_learner_holds_its_workers_back(cluster):
    config = slow_config(seconds=0) | {"network": {"hidden": [512, 512]}, "threads": 1}
    learner = cluster.learner(config, "agent.type=ppo", "agent.epochs=40", "actors.max_lag=3")
    workers = [cluster.worker(actors=8) for _ in range(2)]
    learner.says("joined with", 2)
    cluster.goes_on()
    before = [each.megabytes() for each in (learner, *workers)]
    summary_steps = cluster.read("status")["steps"]
    cluster.goes_on(max(summary_steps, 200))
    for member, megabytes in zip((learner, *workers), before, strict=True):
        assert member.megabytes() < megabytes + 30
    summary = end_well(cluster, learner, *workers)
    assert max(line["max_lag"] for line in cluster.metrics()) <= 3
    sent = sum(each["bytes_from"] for each in summary["workers"]) / (6 * 300 * 4)  # in rollouts
    assert sent < 1.1 * summary["steps"] / 5 + 16


def test_impala_solves_cartpole_on_workers_that_keep_being_killed(troupe, cluster):
    config = {"extends": str(ROOT / "experiments/cartpole_impala.json")}
    stop = 'stop={"steps": 3e6, "seconds": 300, "mean_return": 480}'
    learner = cluster.learner(config, "actors.count=0", stop)
    workers, chance = [cluster.worker() for _ in range(3)], random.Random(1)
    learner.says("joined with", 3)
    kills = 0
    while learner.process.poll() is None:  # it is over in seconds, so they die by its steps
        if any(line["steps"] > 25000 * (kills + 1) for line in cluster.metrics()[-1:]):
            workers.pop(chance.randrange(3)).kill()
            workers.append(cluster.worker())
            kills += 1
        time.sleep(0.01)
    learner.ends()
    assert learner.log().count("left:") >= 3
    assert cluster.read("summary")["stop_reason"] == "mean_return"
