"""The manual's job script on a Slurm of one node, which the test starts."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "python"))
from cluster import ROOT, TROUPE, Cluster, free_port, slow_config, wait_for  # noqa: E402


def slurm_conf(folder):
    host = socket.gethostname().split(".")[0]
    return f"""
        ClusterName=test
        SlurmctldHost={host}(127.0.0.1)
        SlurmctldPort={free_port()}
        SlurmdPort={free_port()}
        AuthType=auth/munge
        AuthInfo=socket={folder}/munge.socket,cred_expire=5
        StateSaveLocation={folder}/state
        SlurmdSpoolDir={folder}/spool
        SlurmctldPidFile={folder}/slurmctld.pid
        SlurmdPidFile={folder}/slurmd.pid
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        MpiDefault=none
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        SlurmdParameters=config_overrides
        SchedulerParameters=sched_interval=1,batch_sched_delay=0
        NodeName={host} NodeAddr=127.0.0.1 CPUs=64
        PartitionName=all Nodes=ALL Default=YES State=UP
    """


@pytest.mark.skipif(os.geteuid() != 0, reason="Slurm's daemons need root")
def test_a_requeued_job_saves_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", str(tmp_path / "slurm.conf"))
    monkeypatch.setenv("PATH", f"{TROUPE.parent}:/usr/sbin:{os.environ['PATH']}")
    (tmp_path / "slurm.conf").write_text(slurm_conf(tmp_path))
    (tmp_path / "munge.key").write_bytes(os.urandom(128))
    (tmp_path / "munge.key").chmod(0o600)
    (tmp_path / "config.json").write_text(json.dumps(slow_config() | {"stop": {"steps": 20000}}))

    def slurm(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    with Cluster(tmp_path) as cluster:
        script = re.search(
            r"```sh\n(#!/bin/bash.*?)```", (ROOT / "docs/cluster.md").read_text(), re.S
        )[1]
        # Four tasks of one core each, on loopback.
        for pattern, value in [
            (r"(ntasks=)\d+", 4),
            (r"(per-task=)\d+", 1),
            (r"(--listen )\S+", cluster.address),
        ]:
            script = re.sub(pattern, rf"\g<1>{value}", script)
        (tmp_path / "job.sh").write_text(script)
        files = (f"--{kind}-file={tmp_path}/munge.{kind}" for kind in ("key", "pid", "seed", "log"))
        cluster.start(
            "munged", "--foreground", "--force", f"--socket={tmp_path}/munge.socket", *files
        )
        wait_for((tmp_path / "munge.socket").exists)
        cluster.start("slurmctld", "-D")
        cluster.start("slurmd", "-D")
        wait_for(lambda: "idle" in slurm("sinfo"))

        job = slurm("sbatch", "--parsable", "job.sh").strip()
        try:
            wait_for(lambda: len(cluster.read("status").get("workers", [])) == 3)
            cluster.goes_on()
            slurm("scontrol", "requeue", job)
            wait_for(lambda: cluster.read("summary").get("stop_reason") == "signal")
            saved = cluster.read("summary")["steps"]
            wait_for(lambda: "JobState=COMPLETED" in slurm("scontrol", "show", "job", job))
        finally:
            slurm("scancel", job)

    log = (tmp_path / f"slurm-{job}.out").read_text()
    assert f"from step {saved:,}, resuming" in log
    assert cluster.read("summary")["stop_reason"] == "steps"
    assert [each["actors"] for each in cluster.read("summary")["workers"]] == [1, 1, 1]
