"""Simulators that connect to a run. The client here is written from docs/protocol.md alone."""

import json
import random
import socket
import struct
import time
from pathlib import Path

HELLO, COMMANDS, RESULTS, FAILURE = 2, 3, 4, 5
SPEC = {
    "observation": {"type": "discrete", "count": 2},
    "action": {"type": "discrete", "count": 2, "start": 7},
    "time_limit": 3,
    "metrics": ["answer"],
}


class Simulator:
    """Two environments that pay 1 for the action 7 + what they showed."""

    def __init__(self, port, spec=SPEC, host="127.0.0.1"):
        self.socket = socket.create_connection((host, port), timeout=120)
        self.stream = self.socket.makefile("rb")
        self.send(HELLO, json.dumps({"protocol": 1, "envs": 2, "spec": spec}).encode())

    def send(self, kind, body):
        self.socket.sendall(struct.pack("<II", len(body), kind) + body)

    def receive(self):
        try:
            header = self.stream.read(8)
        except ConnectionResetError:
            header = b""
        size, kind = struct.unpack("<II", header) if header else (0, None)
        return kind, self.stream.read(size)

    def play(self, messages=10**9):
        shown, coins = [0, 0], random.Random(1)
        for _ in range(messages):
            kind, body = self.receive()
            if kind is None:
                return
            assert kind == COMMANDS, body
            *_, first, second, command0, command1 = struct.unpack("<2Q2i2B", body)
            rewards = [first == 7 + shown[0], second == 7 + shown[1]]
            for env, command in enumerate((command0, command1)):
                shown[env] = coins.randrange(2) if command else shown[env]
            self.send(RESULTS, struct.pack("<2d2d2B2i", *rewards, 42, 42, 0, 0, *shown))

    def refusal(self):
        kind = COMMANDS
        while kind == COMMANDS:
            kind, body = self.receive()
        assert kind == FAILURE
        return body[4:].decode()


def port_of(process):
    notice = process.stderr.readline()
    while "waiting for simulators" not in notice:
        assert notice
        notice = process.stderr.readline()
    return int(notice.rpartition(":")[2])


def start_run(troupe, *settings, **keys):
    config = troupe.config("external:127.0.0.1:0", *settings, **keys)
    process = troupe.start("train", *config, "--out", "run")
    return process, port_of(process)


def test_a_batch_is_trained_then_scored_and_its_policy_answers_without_it(troupe):
    process, port = start_run(troupe, "stop.steps=4000")
    Simulator(port).play()
    troupe.finish(process)
    process = troupe.start("eval", "run", "--json")
    Simulator(port_of(process)).play()
    score = json.loads(troupe.finish(process).stdout)
    assert (score["mean_return"], score["env/answer"]) == (3, 42)
    troupe("predict", "run")


def test_strangers_and_misfits_are_turned_away_at_no_cost(troupe):
    process, port = start_run(
        troupe, max_restarts=0, hello={"protocol": 1, "envs": 2, "spec": SPEC}
    )
    callers = [socket.create_connection(("127.0.0.1", port)) for _ in range(100)]
    callers[-1].sendall(b"GET / HTTP/1.1\r\n\r\n")
    callers[-2].sendall(struct.pack("<II", 2**32 - 1, HELLO))
    misfit = Simulator(port, SPEC | {"action": {"type": "discrete", "count": 3}})
    assert "this run needs" in misfit.refusal()
    Simulator(port).play()
    troupe.finish(process)
    assert troupe.summary()["steps"] == 100


def test_one_that_breaks_the_protocol_or_hangs_is_told_why_and_replaced(troupe):
    process, port = start_run(troupe, step_timeout_seconds=1)
    wrong = Simulator(port)
    wrong.play(4)
    wrong.send(RESULTS, b"short")
    assert "5 bytes, but its spec calls for 42" in wrong.refusal()
    silent = Simulator(port)
    silent.play(4)
    assert "has not answered for 1 s" in silent.refusal()
    Simulator(port).play()
    troupe.finish(process)
    assert (troupe.summary()["steps"], troupe.summary()["restarts"]) == (100, 2)


def busy_ticks(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2].split()
    return int(fields[11]) + int(fields[12])


def test_waiting_for_a_simulator_takes_no_processor_time_and_can_be_interrupted(troupe):
    process, port = start_run(troupe)
    process.terminate()
    troupe.finish(process, -15)
    assert not troupe.run.exists()

    process, port = start_run(troupe)
    gone = Simulator(port)
    gone.play(20)
    gone.socket.shutdown(socket.SHUT_RDWR)
    while "restarting" not in (notice := process.stderr.readline()):
        assert notice
    before = busy_ticks(process)
    time.sleep(1)
    assert busy_ticks(process) - before <= 5  # of the 100 that one spinning thread would take
    process.terminate()
    troupe.finish(process, 143)
    assert troupe.summary()["steps"] > 0
