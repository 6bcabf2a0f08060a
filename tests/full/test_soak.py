"""Half an hour of random faults. TROUPE_SOAK_SECONDS sets another length; -s shows the figures."""

import collections
import os
import random
import signal
import statistics
import sys
import time
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "python"))
from cluster import Cluster, Wire, slow_config  # noqa: E402

SECONDS = float(os.environ.get("TROUPE_SOAK_SECONDS", 1800))


class Storm:
    """Each fault is a method. The first worker is never killed, so its memory can be watched."""

    def __init__(self, cluster, config):
        self.cluster, self.config, self.chance = cluster, config, random.Random(1)
        self.learner = cluster.learner(config)
        self.workers = [cluster.worker(actors=2) for _ in range(4)]

    def worker_killed(self):
        self.workers.pop(self.chance.randrange(1, 4)).kill()
        self.workers.append(self.cluster.worker(actors=self.chance.randint(1, 4)))

    def process_frozen(self):
        member = self.chance.choice([self.learner, *self.workers])
        member.signal(signal.SIGSTOP)
        time.sleep(self.chance.uniform(1, 12))
        member.signal(signal.SIGCONT)

    def partition(self):
        self.cluster.wire.loss = 1
        time.sleep(self.chance.uniform(1, 12))
        self.cluster.wire.loss = 0

    def delay_and_loss(self):
        wire = self.cluster.wire
        wire.delay, wire.loss = self.chance.uniform(0, 0.1), self.chance.uniform(0, 0.1)
        time.sleep(5)
        wire.delay = wire.loss = 0

    def learner_killed(self):
        self.learner.kill()
        (self.cluster.run / "status.json").unlink()
        self.learner = self.cluster.learner(self.config)


@pytest.mark.skipif(not Wire.is_possible(), reason="network namespaces need root")
@pytest.mark.parametrize("sync", ["async", "lockstep"])
def test_a_long_run_under_random_faults_ends_well_with_flat_memory(tmp_path, sync):
    # Each environment also throws after 20,000 steps, which makes its worker start anew.
    config = slow_config(sync, seconds=0.005, fault="throw", life=20000)
    config |= {"checkpoint": {"every_seconds": 5}}
    config |= {"metrics": {"every_steps": 1000}, "optimizer": {"learning_rate": 0.003}}
    with Wire() as wire, Cluster(tmp_path, wire) as cluster:
        storm, faults, memory = Storm(cluster, config), collections.Counter(), []
        usual = [storm.worker_killed] * 6 + [
            storm.process_frozen,
            storm.partition,
            storm.delay_and_loss,
        ]
        start = time.monotonic()
        while (share := (time.monotonic() - start) / SECONDS) < 1:
            cluster.goes_on()
            memory.append((share, storm.learner.megabytes(), storm.workers[0].megabytes()))
            assert max(storm.learner.descriptors(), storm.workers[0].descriptors()) < 60
            # A new learner would hide a leak, so one lives through the last five sixths.
            fault = storm.chance.choice(
                usual + [storm.learner_killed] * (2 if share < 1 / 6 else 0)
            )
            faults[fault.__name__] += 1
            fault()

        time.sleep(15)
        cluster.goes_on()
        storm.learner.signal(signal.SIGINT)
        storm.learner.ends(130)
        for worker in storm.workers:
            worker.ends()
        summary, logged = cluster.read("summary"), [line["steps"] for line in cluster.metrics()]

    early, late = (
        [statistics.median(x[who] for x in memory if low < x[0] < low + 1 / 6) for who in (1, 2)]
        for low in (1 / 3, 5 / 6)
    )
    print(f"\n{sync}: {dict(faults)}, {summary['steps']:,} steps, return {summary['mean_return']}")
    print(f"MB of the learner and of a worker: {early} early, and {late} late")
    assert summary["mean_return"] > 9 and summary["mean_length"] == 10
    assert logged == sorted(set(logged))
    assert all(after < 1.1 * before for before, after in zip(early, late, strict=True))
