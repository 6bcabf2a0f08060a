"""Troupe and its peers on each workload, in turn. A result is the median ratio of the pairs.

Troupe is timed as a whole process, and a peer only while it trains. Peers that do not install from
PyPI are given by path. Each of rl-tools' is a program of its Pendulum examples, built for
benchmarking, which prints "Time: ...s" and may print "Final return: ...".
"""

import argparse
import os
import re
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from comparing import spread
from measuring import BIN, ROOT, run, train, write_row
from peer_runs import (
    AVX2_ONLY,
    CORES,
    instruction_set,
    note_version,
    processor,
    python_of,
    run_peer,
)

HERE = Path(__file__).parent
SB3 = "Stable-Baselines3"


@dataclass
class Measured:
    speed: float  # steps a second, or for a time to a solution, solutions a second
    megabytes: float
    score: float | None = None
    steps: int = 0
    versions: str = ""


Runner = Callable[[int], Measured]  # takes a seed


@dataclass
class Workload:
    name: str
    multiply_adds: float | None  # of the products of one step, without any that are made twice
    troupe: Runner
    peers: dict[str, list[Runner]]  # each one's ways to run, of which the fastest counts
    threads: int = CORES


def config_of(name: str) -> Path:
    return HERE / f"workloads/{name}.json"


def ours(name: str, settings: str, seed: int) -> Measured:
    plays = name.endswith("pendulum")  # as its peer does, at the end
    finished, summary = train(config_of(name), *settings.split(), f"seed={seed}", score=plays)
    return Measured(summary["steps"] / finished.seconds, finished.megabytes, summary["mean_return"])


def our_solution(seed: int) -> Measured:
    finished, summary = train(ROOT / "experiments/cartpole_fast.json", f"seed={seed}")
    assert summary["stop_reason"] == "mean_return", f"seed {seed} found no solution"
    return Measured(1 / finished.seconds, finished.megabytes, summary["mean_return"])


def our_pixel_learner(seed: int) -> Measured:
    settings = "network.type=a3c env.frame_stack=4 agent.rollout_steps=5 actors.envs_each=16"
    settings += " normalize.images=false normalize.rewards=false"
    request = f"1.5 {settings} actors.count=1 device=cpu optimizer.learning_rate=1e-5 seed={seed}"
    finished = run(BIN / "learner_benchmark", stdin=request)
    speed, parameters = finished.output.split()
    assert int(parameters) == 677_172
    return Measured(float(speed), finished.megabytes)


def python_peer(python: Path, peer: str, name: str, flags: str, seed: int) -> Measured:
    done = run_peer(python, peer, name, *flags.split(), f"--seed={seed}")
    result, solves = done.result, name == "solve-cartpole"
    speed = (1 if solves else result.steps) / result.seconds
    steps = result.steps + result.untimed_steps if peer in (SB3, "SBX") and not solves else 0
    return Measured(speed, done.megabytes, result.score, steps, result.versions)


def rl_tools(program: str, steps: int, threads: int, _seed: int) -> Measured:
    limits = (f"{name}_NUM_THREADS={threads}" for name in ("MKL", "OMP", "OPENBLAS"))
    finished = run("env", *limits, program)
    seconds = float(re.findall(r"^Time: ([\d.]+)s", finished.output, re.M)[-1])
    scores = re.findall(r"Final return: (\S+)", finished.output)
    return Measured(steps / seconds, finished.megabytes, float(scores[0]) if scores else None)


def workloads(paths: argparse.Namespace) -> list[Workload]:
    def python(name: str, *peers: str) -> dict[str, list[Runner]]:
        many = f"--threads={CORES}"
        ways = {"SBX": [""], "rejax": [""], "EnvPool alone": [many]}
        usual = ["--threads=1", many]
        if name in ("ppo-cheetah", "ppo-pong"):
            usual.append(f"{many} --processes")
            ways["SBX"].append("--processes")
        found = {p: paths.pufferlib_python if p == "PufferLib" else python_of(p) for p in peers}
        return {
            peer: [partial(python_peer, at, peer, name, way) for way in ways.get(peer, usual) if at]
            for peer, at in found.items()
        }

    def native(program: str | None, steps: int, most: int = CORES) -> dict[str, list[Runner]]:
        return {"rl-tools": [partial(rl_tools, program, steps, n) for n in {1, most} if program]}

    def against(name: str, multiply_adds: float, *peers: str) -> Workload:
        return Workload(name, multiply_adds, partial(ours, name, ""), python(name, *peers))

    def against_native(name: str, multiply_adds: float, program: str, steps: int) -> Workload:
        return Workload(name, multiply_adds, partial(ours, name, ""), native(program, steps))

    # A pass forward takes one multiply-add a weight, and one backward takes two.
    net, wide, cheetah = 4 * 64 + 64 * 64 + 64, 4 * 128 + 128 * 3, 17 * 64 + 64 * 64 + 64 * 4
    a3c_first, nature_first = 400 * 256 * 16, 400 * 256 * 32
    a3c = a3c_first + 81 * 256 * 32 + 2592 * 256
    nature = nature_first + 81 * 512 * 64 + 49 * 576 * 64 + 3136 * 512
    ppo, one_thread = paths.rl_tools_ppo, "threads=1 actors.count=1 actors.envs_each=4"
    return [
        against("ppo-cheetah", 26 * cheetah, SB3, "SBX", "Sample Factory", "EnvPool alone"),
        against("sac-cheetah", 256 * 16 * (23 * 256 + 256 * 256), SB3, "SBX"),
        against("ppo-pong", 13 * nature - 4 * nature_first, SB3, "SBX", "EnvPool alone"),
        against("ppo-lstm", 26 * (net + (64 + 256) * 1024), SB3),
        against("a2c-cartpole", 7 * net, SB3),
        against("ppo-cartpole", 26 * net, SB3, "rejax"),
        Workload(
            "ppo-pendulum, one thread",
            14 * net,
            partial(ours, "ppo-pendulum", one_thread),
            native(ppo, 74 * 4096, most=1),
            threads=1,
        ),
        against_native("ppo-pendulum", 14 * net, ppo, 74 * 4096),
        against_native("sac-pendulum", 1600 * net, paths.rl_tools_sac, 10_000),
        against("wide-cartpole", 4 * wide, "PufferLib"),
        Workload(
            "pixel-learner",
            3.2 * a3c - a3c_first,
            our_pixel_learner,
            python("pixel-learner", "PyTorch"),
        ),
        Workload("solve-cartpole", None, our_solution, python("solve-cartpole", SB3)),
    ]


@cache
def ceiling(threads: int) -> float:
    """The most multiply-adds a second that a large f32 product reaches."""
    product = "import numpy; a = numpy.ones((1536, 1536), 'f4')"
    timing = f"import timeit; print(min(timeit.repeat('a @ a', {product!r}, number=1, repeat=50)))"
    finished = run("env", f"OPENBLAS_NUM_THREADS={threads}", sys.executable, "-c", timing)
    return 1536**3 / float(finished.output)


def median(runs: list[Measured], field: str) -> float:
    return float(statistics.median(getattr(each, field) for each in runs))


def in_turns(workload: Workload, pairs: int) -> tuple[list[Measured], dict[str, list[Measured]]]:
    """All of a peer's ways run twice. The slower ones then drop out, unless they are close."""
    own: list[Measured] = []
    tried: dict[str, dict[Runner, list[Measured]]] = {
        peer: {way: [] for way in ways} for peer, ways in workload.peers.items()
    }
    for seed in range(1, pairs + 1):
        own.append(workload.troupe(seed))
        for peer, ways in tried.items():
            for way, runs in ways.items():
                runs.append(way(seed))
            if seed >= 2 and ways:
                least = 0.9 * max(median(runs, "speed") for runs in ways.values())
                tried[peer] = {w: runs for w, runs in ways.items() if median(runs, "speed") > least}
    return own, {
        peer: max(ways.values(), key=lambda runs: median(runs, "speed"), default=[])
        for peer, ways in tried.items()
    }


def cells_of(workload: Workload, own: list[Measured], theirs: list[Measured]) -> list[str]:
    def speed(runs: list[Measured]) -> str:
        if workload.multiply_adds is None:
            return f"{1 / median(runs, 'speed'):.3g} s"
        return f"{float(format(median(runs, 'speed'), '.3g')):,.0f}"

    work = workload.multiply_adds
    share = f"{work * median(own, 'speed') / ceiling(workload.threads):.0%}" if work else ""
    memory = "; ".join(f"{median(runs, 'megabytes'):,.0f}" for runs in (own, theirs) if runs)
    if not theirs:
        return [speed(own), "did not run", "", share, memory, ""]
    ratios = spread((a.speed / b.speed for a, b in zip(own, theirs, strict=True)), ".3g")
    if steps := theirs[0].steps:  # the peer stops sooner, so that is where returns are compared
        settings = f"stop.steps={steps}"
        own_scores = [ours(workload.name, settings, seed + 1) for seed in range(len(own))]
    else:
        own_scores = own
    scored = all(each.score is not None for each in own_scores + theirs)
    returns = [f"{median(runs, 'score'):.0f}" for runs in (own_scores, theirs) if scored]
    return [speed(own), speed(theirs), ratios, share, memory, "; ".join(returns)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", type=Path, help="the page whose rows to replace")
    parser.add_argument("--only", default="", help="a pattern for the workloads to run")
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--avx2", action="store_true", help="keep both sides from AVX-512")
    parser.add_argument("--rl-tools-ppo", metavar="PROGRAM")
    parser.add_argument("--rl-tools-sac", metavar="PROGRAM")
    parser.add_argument("--pufferlib-python", metavar="INTERPRETER", type=Path)
    arguments = parser.parse_args()
    os.environ |= {"TROUPE_PYTHON": sys.executable} | (AVX2_ONLY if arguments.avx2 else {})

    page, kind = arguments.write, instruction_set()
    note_version(page, kind, f"{processor()}; a ceiling of {ceiling(CORES) / 5e8:.0f} GFLOP/s")
    for workload in workloads(arguments):
        if not re.search(arguments.only, workload.name):
            continue
        own, others = in_turns(workload, arguments.pairs)
        for peer, theirs in others.items():
            cells = [f"`{workload.name}` against {peer}", *cells_of(workload, own, theirs)]
            print(*cells, sep=" | ", flush=True)
            if page:
                write_row(page, kind, cells)
            if theirs and theirs[0].versions:
                note_version(page, peer, theirs[0].versions)


if __name__ == "__main__":
    main()
