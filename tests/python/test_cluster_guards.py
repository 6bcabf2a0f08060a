"""Certificates, and strangers at the learner's port. Python's TLS stands in for another program."""

import contextlib
import random
import signal
import socket
import ssl
import struct
import subprocess

import pytest
from cluster import TROUPE, slow_config


def connect(cluster):
    return socket.create_connection((cluster.host, cluster.port), timeout=20)


def connect_with(cluster, identity, newest=ssl.TLSVersion.TLSv1_3):
    context = ssl.create_default_context(cafile=cluster.folder / "certs/ca.pem")
    context.check_hostname, context.maximum_version = False, newest
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    if identity:
        context.load_cert_chain(*(cluster.folder / f"{identity}.{x}" for x in ("pem", "key")))
    return context.wrap_socket(connect(cluster))


def all_from(connection):
    """Until it is closed."""
    received = b""
    with connection, contextlib.suppress(ConnectionError, ssl.SSLError):
        while piece := connection.recv(4096):
            received += piece
    return received


def test_certs_makes_private_keys_that_openssl_accepts_and_replaces_nothing(cluster):
    folder = cluster.folder / "certs"
    for role, purpose in [("learner", "sslserver"), ("worker", "sslclient")]:
        assert (folder / f"{role}.key").stat().st_mode & 0o777 == 0o600
        verify = f"openssl verify -x509_strict -CAfile ca.pem -purpose {purpose} {role}.pem"
        subprocess.run(verify.split(), cwd=folder, check=True)
    before = (folder / "ca.pem").read_bytes()
    cluster.start(TROUPE, "certs", "certs").ends(2, "exists")
    assert (folder / "ca.pem").read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("rm certs/ROLE.key", "ROLE.key cannot be read"),
        ("chmod 640 certs/ROLE.key", "chmod 600"),
        ("echo text > certs/ca.pem", "ca.pem is not a PEM certificate"),
        ("truncate -s 200 certs/ROLE.pem", "ROLE.pem is not a PEM certificate"),
        ("cp other/ROLE.key certs", "is not the unencrypted key"),
        (
            "openssl pkey -in other/ROLE.key -aes128 -passout pass:x -out certs/ROLE.key",
            "unencrypted",
        ),
        ("cp other/ca.pem certs", "is not valid for a ROLE"),
        (
            "openssl x509 -in other/ROLE.pem -signkey certs/ROLE.key -days -1 -out certs/ROLE.pem"
            " && cp certs/ROLE.pem certs/ca.pem",
            "is not valid for a ROLE",
        ),
    ],
)
@pytest.mark.parametrize("role", ["learner", "worker"])
def test_certificates_are_checked_at_the_start(cluster, role, damage, message):
    cluster.start(TROUPE, "certs", "other").ends()
    subprocess.run(damage.replace("ROLE", role), shell=True, cwd=cluster.folder, check=True)
    member = cluster.learner(slow_config()) if role == "learner" else cluster.worker()
    member.ends(2, message.replace("ROLE", role))
    assert not cluster.run.exists()


def test_only_a_worker_of_this_cluster_gets_past_tls(cluster):
    cluster.start(TROUPE, "certs", "other").ends()
    learner = cluster.learner(slow_config())
    learner.says("listening")
    for identity in (None, "other/worker", "certs/learner"):
        assert all_from(connect_with(cluster, identity)) == b""
    with pytest.raises((ssl.SSLError, ConnectionError)):
        connect_with(cluster, "certs/worker", ssl.TLSVersion.TLSv1_2)
    with connect_with(cluster, "certs/worker") as member:
        assert member.recv(64).startswith(b"TROUPECL")

    cluster.security = ["--certs", "other"]
    cluster.worker().ends(2, "its certificate is not one of this cluster's")
    cluster.security = []
    cluster.worker().ends(2, "it needs certificates")
    learner.says("it has no certificate")


def test_a_worker_with_certificates_does_not_join_a_learner_without(cluster):
    secure, cluster.security = cluster.security, []
    cluster.learner(slow_config()).says("listening")
    cluster.security = secure
    cluster.worker().ends(2, "it does not speak TLS")


def test_a_worker_cannot_pose_as_the_learner(cluster):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(
        cluster.folder / "certs/worker.pem", cluster.folder / "certs/worker.key"
    )
    with socket.create_server((cluster.host, cluster.port)) as server:
        worker = cluster.worker()
        with contextlib.suppress(OSError):
            context.wrap_socket(server.accept()[0], server_side=True)
        worker.ends(2, "its certificate is not one of this cluster's")


def test_another_version_is_named_at_both_ends(cluster):
    cluster.security, older = [], b"TROUPECLP0.0.0".ljust(64, b"\0")
    with socket.create_server((cluster.host, cluster.port)) as server:
        worker = cluster.worker()
        with server.accept()[0] as connection:
            connection.sendall(older)
            worker.ends(2, "it is Troupe 0.0.0, and this is")
    learner = cluster.learner(slow_config())
    learner.says("listening")
    with connect(cluster) as connection:
        connection.sendall(older)
        learner.says("it is Troupe 0.0.0, and this is")


@pytest.mark.parametrize("secure", [True, False])
def test_garbage_huge_lengths_and_silence_neither_stop_a_run_nor_keep_a_worker_out(cluster, secure):
    cluster.security = cluster.security if secure else []
    learner = cluster.learner(slow_config(), "actors.count=1")
    cluster.goes_on()
    before, noise = learner.megabytes(), random.Random(1)
    huge = struct.pack(">BxxxIQQQ", 2, 2**32 - 1, 0, 0, 0)
    for junk in [
        huge,
        b"\x16\x03\x01\xff\xff" * 9,
        b"T" * 64,
        *(noise.randbytes(999) for _ in range(50)),
    ]:
        with connect(cluster) as stranger:
            stranger.sendall(junk)

    # Even a peer that has proved itself cannot make it allocate, or crash it.
    for junk in [
        huge,
        *(bytes([kind, 0, 0, 0, 0, 0, 0, 40]) + noise.randbytes(999) for kind in range(9)),
    ]:
        member = connect_with(cluster, "certs/worker") if secure else connect(cluster)
        version = subprocess.check_output([TROUPE, "--version"]).split()[1]
        member.sendall((b"TROUPECL" + (b"T" if secure else b"P") + version).ljust(64, b"\0") + junk)
        all_from(member)
    learner.says("it announced a message of 4294967295 bytes")

    silent = [connect(cluster) for _ in range(300)]
    worker = cluster.worker()
    worker.says("joined")
    assert all_from(silent[0]) == b""
    cluster.goes_on()
    assert learner.megabytes() < before + 50
    assert learner.log().count("refused a connection") < 10
    learner.signal(signal.SIGINT)
    learner.ends(130)
    worker.ends()
    for connection in silent:
        connection.close()
