"""What a run accepts is closed to other users and machines until its user opens it."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys

import pytest
from cluster import TROUPE, Cluster, Wire, slow_config
from test_simulators import SPEC, Simulator, port_of, start_run

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@contextlib.contextmanager
def as_another_user():
    """A socket belongs to whoever made it."""
    socket.getaddrinfo("127.0.0.1", 0)  # imports a codec, which that user may be unable to read
    os.seteuid(12345)
    try:
        yield
    finally:
        os.seteuid(0)


@needs_root
@pytest.mark.parametrize("open_to", ["user", "machine"])
def test_another_users_simulator_needs_leave(troupe, open_to):
    process, port = start_run(troupe, **{"open_to": open_to} if open_to != "user" else {})
    with as_another_user():
        theirs = Simulator(port)
    if open_to == "user":
        assert "another user's program; env.open_to" in theirs.refusal()
    (Simulator(port) if open_to == "user" else theirs).play()
    troupe.finish(process)


@pytest.mark.parametrize("host, client", [("[::1]", "::1"), ("[::]", "127.0.0.1")])
def test_the_users_own_simulator_is_known_over_ipv6(troupe, host, client):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    process = troupe.start("train", *troupe.config(f"external:{host}:0"), "--out", "run")
    Simulator(port_of(process), host=client).play()
    troupe.finish(process)


GREET = """
import socket, struct, sys
peer = socket.create_connection((sys.argv[1], 5555), timeout=60)
peer.sendall(struct.pack("<II", len(sys.argv[2]), 2) + sys.argv[2].encode())
print(peer.recv(4096))
"""


@needs_root
@pytest.mark.parametrize("open_to", ["user", "machine", "network"])
def test_a_simulator_on_another_machine_needs_leave(troupe, open_to):
    with Wire() as wire, Cluster(troupe.folder, wire) as cluster:
        config = troupe.config("external:0.0.0.0:5555", open_to=open_to)
        learner = cluster.start(*cluster.at_end(0), TROUPE, "train", *config)
        learner.says("waiting for simulators")
        hello = json.dumps({"protocol": 1, "spec": SPEC})
        greet = *cluster.at_end(1), sys.executable, "-c", GREET, cluster.host, hello
        answer = subprocess.check_output(greet, text=True)
    assert ("on another machine" in answer) == (open_to != "network")


@needs_root
def test_without_certificates_a_learner_takes_only_its_users_workers(cluster):
    cluster.security = []
    learner = cluster.learner(slow_config())
    learner.says("listening for workers")
    with as_another_user():
        theirs = socket.create_connection((cluster.host, cluster.port), timeout=60)
    theirs.sendall(b"T")  # the learner then greets first, and a worker says the same
    greeting = theirs.recv(64, socket.MSG_WAITALL)
    theirs.sendall(greeting[1:])
    learner.says("it is another user's program")
    cluster.worker().says("joined")
    learner.signal(signal.SIGTERM)
    learner.ends(143)
