"""Troupe and the best peer on each workload, in turn. A result is the median ratio of the pairs.

Troupe is timed as a whole process, and a peer only while it trains. Peers that do not install from
PyPI are given by path. Each of rl-tools' is a program of its Pendulum examples, built for
benchmarking, which prints "Time: ...s" and may print "Final return: ...".
"""

import argparse
import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import torch
from measuring import BIN, ROOT, run, train, write_section

HERE = Path(__file__).parent
CORES = len(os.sched_getaffinity(0))
PEER_STEPS = 20_480  # of Stable-Baselines3's timed runs
SPEED_HEADER = (
    "| workload | peer | Troupe's speed | peer's speed | ratio | lowest ratio | highest ratio "
    "| share of the ceiling |\n| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |\n"
)
OUTCOME_HEADER = (
    "| workload | Troupe's peak MB | peer's peak MB | Troupe's return | peer's return "
    "| Troupe's final return |\n| --- | ---: | ---: | ---: | ---: | ---: |\n"
)


@dataclass
class Measured:
    speed: float  # steps a second, or for a time to a solution, solutions a second
    megabytes: float
    score: float | None = None
    final_score: float | None = None  # if `score` is from a shorter run


def ours(name: str, *settings: str, seed: int) -> Measured:
    """The score is comparable to the peer's: of training at its last step, or of greedy play."""
    config, settings = HERE / f"workloads/{name}.json", (*settings, f"seed={seed}")
    finished, summary = train(config, *settings, score=True)
    result = Measured(
        summary["steps"] / finished.seconds, finished.megabytes, summary["mean_return"]
    )
    if name in ("a2c-cartpole", "ppo-cartpole"):
        early = train(config, *settings, f"stop.steps={PEER_STEPS}")[1]["mean_return"]
        result.score, result.final_score = early, result.score
    return result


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


def python_peer(python: str, name: str, threads: int) -> Measured:
    finished = run(python, HERE / "peers.py", name, str(threads))
    result = json.loads(finished.output)
    done = 1 if name == "solve-cartpole" else result["steps"]
    return Measured(done / result["seconds"], finished.megabytes, result["return"])


def rl_tools(program: str, steps: int, threads: int) -> Measured:
    limits = (f"{name}_NUM_THREADS={threads}" for name in ("MKL", "OMP", "OPENBLAS"))
    finished = run("env", *limits, program)
    seconds = float(re.findall(r"^Time: ([\d.]+)s", finished.output, re.M)[-1])
    scores = re.findall(r"Final return: (\S+)", finished.output)
    return Measured(steps / seconds, finished.megabytes, float(scores[0]) if scores else None)


@dataclass
class Workload:
    name: str
    flops: float | None  # of the products of one step, without any that are made twice
    troupe: Callable[..., Measured]
    peer_name: str
    peer: Callable[[int], Measured] | None  # takes its threads
    threads: int = CORES


def workloads(paths: argparse.Namespace) -> list[Workload]:
    def python(name: str, interpreter: str | None = sys.executable) -> partial[Measured] | None:
        return partial(python_peer, interpreter, name) if interpreter else None

    def native(program: str | None, steps: int) -> partial[Measured] | None:
        return partial(rl_tools, program, steps) if program else None

    # A pass forward takes two operations a weight, and one backward takes four.
    net, wide = 2 * (4 * 64 + 64 * 64 + 64), 2 * (4 * 128 + 128 * 3)
    pixels = 2 * (400 * 256 * 16 + 81 * 256 * 32 + 2592 * 256)
    sb3, ppo = "Stable-Baselines3", native(paths.rl_tools_ppo, 74 * 4096)
    one_thread = partial(ours, "ppo-pendulum", "threads=1", "actors.count=1", "actors.envs_each=4")

    def plain(name: str, flops: float, who: str, peer: partial[Measured] | None) -> Workload:
        return Workload(name, flops, partial(ours, name), who, peer)

    return [
        plain("a2c-cartpole", 7 * net, sb3, python("a2c-cartpole")),
        plain("ppo-cartpole", 26 * net, sb3, python("ppo-cartpole")),
        Workload("ppo-pendulum, one thread", 14 * net, one_thread, "rl-tools", ppo, 1),
        plain("ppo-pendulum", 14 * net, "rl-tools", ppo),
        plain("sac-pendulum", 1600 * net, "rl-tools", native(paths.rl_tools_sac, 10_000)),
        plain(
            "wide-cartpole", 4 * wide, "PufferLib", python("wide-cartpole", paths.pufferlib_python)
        ),
        Workload(
            "pixel-learner",
            3.2 * pixels - 2 * 400 * 256 * 16,
            our_pixel_learner,
            "PyTorch",
            python("pixel-learner"),
        ),
        Workload("solve-cartpole", None, our_solution, sb3, python("solve-cartpole")),
    ]


@cache
def ceiling(threads: int) -> float:
    """The most operations a second that a large f32 product reaches."""
    torch.set_num_threads(threads)
    matrix, times = torch.rand(1536, 1536), []
    for _ in range(100):
        start = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - start)
    return 2 * 1536**3 / min(times)


def medians(runs: list[Measured]) -> Measured:
    scores = [each.score for each in runs if each.score is not None]
    return Measured(
        statistics.median(each.speed for each in runs),
        statistics.median(each.megabytes for each in runs),
        statistics.median(scores) if scores else None,
    )


def table_line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |\n"


def compare(workload: Workload, pairs: int) -> tuple[str, str]:
    """Gives the workload's line in the table of speeds, and in that of memory and returns."""
    peer, solves = workload.peer, workload.flops is None
    own, theirs = [], []
    counts = sorted({1, workload.threads})
    for seed in range(1, pairs + 1):
        if peer:
            # A solution takes the peer so long that it tries one count a pair.
            tried = [counts[seed % len(counts)]] if solves else counts
            theirs.append(max(map(peer, tried), key=lambda each: each.speed))
        own.append(workload.troupe(seed=seed))

    def both(show: Callable[[Measured], str]) -> list[str]:
        return [show(medians(runs)) if runs else "-" for runs in (own, theirs)]

    ratios = sorted(a.speed / b.speed for a, b in zip(own, theirs, strict=False))
    ratio_cells = ["the peer did not run", "-", "-"]
    if ratios:
        median = statistics.median(ratios)
        ratio_cells = [f"**{median:.3g}x**", f"{ratios[0]:.3g}x", f"{ratios[-1]:.3g}x"]
    flops = workload.flops
    finals = [each.final_score for each in own if each.final_score is not None]
    speed = table_line(
        workload.name,
        workload.peer_name,
        *both(lambda m: f"{1 / m.speed:.3g} s" if solves else f"{float(f'{m.speed:.3g}'):,.0f}"),
        *ratio_cells,
        f"{flops * medians(own).speed / ceiling(workload.threads):.0%}" if flops else "-",
    )
    outcome = table_line(
        workload.name,
        *both(lambda m: f"{m.megabytes:,.0f}"),
        *both(lambda m: "-" if m.score is None else f"{m.score:.0f}"),
        f"{statistics.median(finals):.0f}" if finals else "-",
    )
    return speed, outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", type=Path, help="the page whose tables to replace")
    parser.add_argument("--only", default="", help="a pattern for the workloads to run")
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--rl-tools-ppo", metavar="PROGRAM")
    parser.add_argument("--rl-tools-sac", metavar="PROGRAM")
    parser.add_argument("--pufferlib-python", metavar="INTERPRETER")
    arguments = parser.parse_args()
    if arguments.only and arguments.write:
        parser.error("--write replaces whole tables, so it needs every workload")

    speeds, outcomes = SPEED_HEADER, OUTCOME_HEADER
    for workload in workloads(arguments):
        if re.search(arguments.only, workload.name):
            print(f"measuring {workload.name}", file=sys.stderr)
            speed, outcome = compare(workload, arguments.pairs)
            speeds += speed
            outcomes += outcome
    note = f"The ceiling was {ceiling(CORES) / 1e9:.0f} GFLOP/s on {CORES} cores.\n"
    text = f"{speeds}\n{note}\n{outcomes}"
    print(text, end="")
    if arguments.write:
        write_section(arguments.write, "workloads", text)


if __name__ == "__main__":
    main()
