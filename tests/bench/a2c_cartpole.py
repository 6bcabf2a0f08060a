"""A2C on CartPole: Troupe and Stable-Baselines3 in turn, with the same settings.

Both have separate 64-64 tanh networks, 16 environments of 5 steps, and one RMSProp update a round.
Troupe is timed as a whole process; Stable-Baselines3 only while it learns.
"""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import torch
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env

ROOT = Path(__file__).resolve().parents[2]
PAIRS = 5
TROUPE_STEPS = 1_000_000
PEER_STEPS = 24_000


def peer_speed(threads: int, steps: int = PEER_STEPS) -> float:
    torch.set_num_threads(threads)
    model = A2C("MlpPolicy", make_vec_env("CartPole-v1", n_envs=16), device="cpu")
    assert sum(parameter.numel() for parameter in model.policy.parameters()) == 9155
    start = time.perf_counter()
    model.learn(steps)
    return steps / (time.perf_counter() - start)


def troupe_run(steps: int, *settings: str) -> tuple[float, float]:
    """Gives steps a second and the peak memory in MB."""
    with tempfile.TemporaryDirectory() as run:
        command = ["time", "-f", "%M", str(ROOT / "build/bin/troupe"), "train"]
        command += [str(ROOT / "experiments/cartpole_a2c.json"), "--out", run]
        for setting in (f"stop.steps={steps}", *settings):
            command += ["--set", setting]
        start = time.perf_counter()
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        seconds = time.perf_counter() - start
        summary = json.loads((Path(run) / "summary.json").read_text())
    assert (summary["parameters"], summary["updates"]) == (9155, steps // 80)
    return steps / seconds, int(result.stderr.split()[-1]) * 1024 / 1e6


def main() -> None:
    peer_speed(1, 800)  # the first run pays for PyTorch's lazy set-up
    threads = max((1, 2), key=lambda count: peer_speed(count, PEER_STEPS // 2))
    print(f"Stable-Baselines3 is faster with {threads} thread(s)")
    ratios: list[tuple[float, float]] = []
    for _ in range(PAIRS):
        peer = peer_speed(threads)
        ours, alone = troupe_run(TROUPE_STEPS)[0], troupe_run(TROUPE_STEPS, "threads=1")[0]
        ratios.append((ours / peer, alone / peer))
        print(f"peer {peer:,.0f} steps/s, Troupe {ours:,.0f}, on one thread {alone:,.0f}")
    ratio, ratio_alone = (statistics.median(column) for column in zip(*ratios, strict=True))
    print(f"median ratio {ratio:.0f}x, on one thread {ratio_alone:.0f}x")
    short, long = (troupe_run(steps)[1] for steps in (TROUPE_STEPS, 10 * TROUPE_STEPS))
    print(f"peak memory {short:.1f} MB, and {long:.1f} MB over ten times the steps")


if __name__ == "__main__":
    main()
