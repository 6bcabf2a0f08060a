"""Whole runs on a GPU: resident PPO in turns with JAX, and PPO from pixels.

Takes the path of the command, that of the experiments and, for a trial without a GPU, "cpu".
"""

import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TROUPE, EXPERIMENTS = sys.argv[1], Path(sys.argv[2])
DEVICE = sys.argv[3] if len(sys.argv) > 3 else "cuda"
TURNS = 3
RESIDENT_STEPS, PIXEL_STEPS = (60_000_000, 200_000) if DEVICE == "cuda" else (3_000_000, 10_000)
PIXELS = {
    "env": {"id": "PaddleDuel-v0", "frame_stack": 4},
    "agent": {"type": "ppo", "rollout_steps": 20, "minibatch_size": 640},
    "actors": {"count": 4, "envs_each": 32, "sync": "pipelined"},
    "network": {"type": "nature"},
    "normalize": {"images": False},
    "cuda": {"tf32": True},
}


def train(config: Path, steps: int, *settings: str) -> tuple[float, float]:
    """Steps a second from the first line of metrics to the last, and the last mean return."""
    changes = f"stop.steps={steps}", f"metrics.every_steps={steps // 10}", *settings
    flags = [word for each in changes for word in ("--set", each)]
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        command = TROUPE, "train", str(config), "--device", DEVICE, "--out", str(run), *flags
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stderr)
        first, *_, last = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    rate = (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])
    return rate, last.get("mean_return", float("nan"))


def train_in_jax(config: Path) -> tuple[float, float]:
    script = Path(__file__).with_name("jax_bricks.py")
    output = subprocess.check_output([sys.executable, script, config, str(RESIDENT_STEPS)])
    rate, score = map(float, output.split())
    return rate, score


def jax_has_device() -> bool:
    if importlib.util.find_spec("jax") is None:
        return False
    test = f"import jax; jax.devices('{DEVICE}')"
    return (
        subprocess.run([sys.executable, "-c", test], capture_output=True, check=False).returncode
        == 0
    )


def show(name: str, results: list[tuple[float, float]]) -> None:
    rates, scores = zip(*results, strict=True)
    spread = f"{min(rates):,.0f} to {max(rates):,.0f}"
    print(
        f"| {name} | {statistics.median(rates):,.0f} | {spread} | {statistics.median(scores):.1f} |"
    )


def main() -> int:
    bricks, has_peer = EXPERIMENTS / "bricks_resident.json", jax_has_device()
    ours, theirs = [], []
    for _ in range(TURNS):
        ours.append(train(bricks, RESIDENT_STEPS))
        theirs += [train_in_jax(bricks)] if has_peer else []
    print("| run | steps a second | range | last return |\n| --- | ---: | ---: | ---: |")
    show("resident PPO", ours)
    if has_peer:
        show("the same in JAX", theirs)
    with tempfile.TemporaryDirectory() as folder:
        paddle = Path(folder, "paddle.json")
        paddle.write_text(json.dumps(PIXELS))
        for acting in dict.fromkeys(["cpu", DEVICE]):
            results = [train(paddle, PIXEL_STEPS, f"actors.device={acting}") for _ in range(TURNS)]
            show(f"PPO from pixels, acting on {acting}", results)
    if not has_peer:
        print(f"{sys.executable} has no JAX for {DEVICE}")
        return 77
    ratios = [a[0] / b[0] for a, b in zip(ours, theirs, strict=True)]
    print(f"{statistics.median(ratios):.2f} times JAX ({min(ratios):.2f} to {max(ratios):.2f})")
    return 0


if __name__ == "__main__":
    sys.exit(main())
