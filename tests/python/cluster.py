"""A learner and its workers as real processes, and a network that can be made to misbehave."""

import collections
import contextlib
import ctypes
import fcntl
import json
import os
import random
import re
import select
import socket
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TROUPE = ROOT / "build/bin/troupe"
FRAGILE = ROOT / "build/test-plugins/libfragile.so"


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"it did not happen within {seconds} s"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def slow_config(sync="async", seconds=0.002, **options):
    """Rollouts of five steps that take 10 ms and hardly any processor time, with no end."""
    return {
        "plugins": [str(FRAGILE)],
        "env": {"id": "Fragile", "options": {"seconds": seconds} | options},
        "agent": {"type": "a3c", "rollout_steps": 5},
        "actors": {"count": 0, "envs_each": 1, "sync": sync},
        "network": {"hidden": [8]},
        "metrics": {"every_steps": 1},
        "stop": {"steps": 10**9},
    }


class Member:
    """One process, whose output goes to a file."""

    def __init__(self, command, folder, log):
        self.path = log
        environment = os.environ | {"TROUPE_PYTHON": sys.executable}
        with log.open("w") as file:
            self.process = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=file, stderr=file
            )

    def log(self):
        return self.path.read_text(errors="replace")

    def says(self, text, times=1, seconds=120):
        def has_said():
            ended = self.process.poll() is not None
            said = self.log().count(text) >= times
            assert said or not ended, self.log()
            return said

        wait_for(has_said, seconds)

    def ends(self, status=0, saying=""):
        assert self.process.wait(120) == status and saying in self.log(), self.log()

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1024 / 1e6

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))


class Cluster(contextlib.AbstractContextManager):
    """On loopback, or with the learner at one end of a wire and the workers at the other."""

    def __init__(self, folder, wire=None):
        self.folder, self.run, self.wire = folder, folder / "run", wire
        self.host, self.port = Wire.ADDRESSES[0] if wire else "127.0.0.1", free_port()
        self.address = f"{self.host}:{self.port}"
        self.members, self.started = [], 0
        self.start(TROUPE, "certs", "certs").ends()
        self.security = ["--certs", "certs"]

    def __exit__(self, *_):
        for member in self.members:
            member.kill()

    def start(self, *command):
        self.started += 1
        self.members = [each for each in self.members if each.process.poll() is None]
        self.members.append(Member(command, self.folder, self.folder / f"{self.started}.log"))
        return self.members[-1]

    def training(self, config, *settings):
        """The command, which also resumes."""
        (self.folder / "config.json").write_text(json.dumps(config))
        changes = (word for each in settings for word in ("--set", each))
        where = "--out", "run", "--resume-if-exists", "--listen", self.address
        return TROUPE, "train", "config.json", *where, *self.security, *changes

    def learner(self, config, *settings):
        return self.start(*self.at_end(0), *self.training(config, *settings))

    def worker(self, *flags, actors=1, plugin=FRAGILE):
        flags = "--actors", str(actors), *flags, *(("--plugin", plugin) if plugin else ())
        return self.start(*self.at_end(1), TROUPE, "join", self.address, *self.security, *flags)

    def at_end(self, end):
        return ("ip", "netns", "exec", self.wire.spaces[end]) if self.wire else ()

    def read(self, name):
        path = self.run / f"{name}.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def metrics(self):
        return [
            json.loads(line) for line in (self.run / "metrics.jsonl").read_text().split("\n")[:-1]
        ]

    def goes_on(self, steps=100, seconds=120):
        """Waits until it has made so many more."""
        wait_for(lambda: self.read("status"))
        goal = self.read("status")["steps"] + steps
        wait_for(lambda: self.read("status")["steps"] >= goal, seconds)

    def speed(self, seconds):
        before = self.read("status")
        time.sleep(seconds)
        after = self.read("status")
        return (after["steps"] - before["steps"]) / (after["seconds"] - before["seconds"])


class Wire(contextlib.AbstractContextManager):
    """Two network namespaces, between which this process carries each IP packet. It needs root."""

    ADDRESSES = "10.47.0.1", "10.47.0.2"

    @staticmethod
    def is_possible():
        probe = ["unshare", "--net", "ip", "tuntap", "add", "mode", "tun"]
        return os.geteuid() == 0 and subprocess.run(probe, capture_output=True).returncode == 0

    def __init__(self):
        self.delay, self.loss, self.lost = 0.0, 0.0, 0
        self.spaces = [f"troupe-{os.getpid()}-{end}" for end in range(2)]
        self.ends = [self.make_end(*each) for each in zip(self.spaces, self.ADDRESSES, strict=True)]
        self.closing = False
        self.thread = threading.Thread(target=self.carry)
        self.thread.start()

    def __exit__(self, *_):
        self.closing = True
        self.thread.join()
        for end, space in zip(self.ends, self.spaces, strict=True):
            os.close(end)
            subprocess.run(["ip", "netns", "delete", space], check=True)

    @staticmethod
    def make_end(space, address):
        def open_inside():
            set_interface, bare_ip_packets = 0x400454CA, 0x1001  # from linux/if_tun.h
            with open(f"/run/netns/{space}") as file:
                assert ctypes.CDLL(None).setns(file.fileno(), 0) == 0
            end = os.open("/dev/net/tun", os.O_RDWR)
            fcntl.ioctl(end, set_interface, struct.pack("16sH22x", b"wire", bare_ip_packets))
            return end

        subprocess.run(["ip", "netns", "add", space], check=True)
        with ThreadPoolExecutor(1) as thread:  # which alone enters the namespace
            end = thread.submit(open_inside).result()
        for command in (f"address add {address}/24 dev wire", "link set wire up mtu 9000"):
            subprocess.run(["ip", "-n", space, *command.split()], check=True)
        return end

    def carry(self):
        chance, under_way = random.Random(1), collections.deque()
        while not self.closing:
            wait = max(under_way[0][0] - time.monotonic(), 0) if under_way else 0.1
            for end in select.select(self.ends, [], [], wait)[0]:
                packet = os.read(end, 1 << 16)
                if chance.random() < self.loss:
                    self.lost += 1
                else:
                    under_way.append((time.monotonic() + self.delay, sum(self.ends) - end, packet))
            while under_way and under_way[0][0] <= time.monotonic():
                os.write(*under_way.popleft()[1:])
