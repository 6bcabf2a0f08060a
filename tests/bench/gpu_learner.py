"""The learner on a GPU: Troupe and PyTorch in turn, for the three convolutional networks.

Takes the path of gpu_benchmarks. PyTorch runs in the faster of its two memory layouts.
"""

import statistics
import subprocess
import sys

import pytorch_learner
import torch

PAIRS = 3
SECONDS = 0.15
TARGET = 1.5


class Troupe:
    def __init__(self, path: str) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([path], stdin=pipe, stdout=pipe, text=True)

    def measure(self, settings: list[str]) -> tuple[float, int]:
        """Gives samples a second, and the number of parameters."""
        assert self.process.stdin and self.process.stdout
        print(SECONDS, *settings, file=self.process.stdin, flush=True)
        rate, parameters = self.process.stdout.readline().split()
        return float(rate), int(parameters)


def fastest_peer(network: str, steps: int, envs: int, graphs: bool) -> pytorch_learner.Learner:
    peers = [pytorch_learner.Learner(network, steps, envs, last) for last in (False, True)]
    for peer in peers if graphs else []:
        peer.capture()
    return max(peers, key=lambda peer: peer.samples_per_second(SECONDS / 3))


def compare(troupe: Troupe, network: str, steps: int, envs: int, tf32: bool) -> str:
    pytorch_learner.configure(tf32)
    peers = [fastest_peer(network, steps, envs, graphs) for graphs in (False, True)]
    settings = [
        f"network.type={network}",
        f"agent.rollout_steps={steps}",
        f"actors.envs_each={envs}",
        f"cuda.tf32={str(tf32).lower()}",
        *("env.frame_stack=4", "actors.count=1", "actors.sync=pipelined"),
        "optimizer.learning_rate=1e-5",
    ]
    rows = []
    for _ in range(PAIRS):
        eager, graphs = (peer.samples_per_second(SECONDS) for peer in peers)
        ours, parameters = troupe.measure(settings)
        assert parameters == peers[0].parameters, "the networks differ"
        rows.append((eager, graphs, ours, ours / max(eager, graphs)))
    with_cudnn = troupe.measure([*settings, "cuda.convolutions=cudnn"])[0]
    *rates, ratio = (statistics.median(column) for column in zip(*rows, strict=True))
    cells = [f"`{network}`", str(steps * envs), "TF32" if tf32 else "f32"]
    cells += [f"{round(rate, -2):,.0f}" for rate in rates]
    cells.append(f"{ratio:.2f}x" + ("" if ratio >= TARGET else f" (under {TARGET}x)"))
    cells.append(f"{round(with_cudnn, -2):,.0f}")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    troupe = Troupe(sys.argv[1])
    card, cudnn = torch.cuda.get_device_name(), torch.backends.cudnn.version()
    print(f"samples a second on {card}, with PyTorch {torch.__version__} and cuDNN {cudnn}")
    print("| network | batch | precision | eager | graphs | Troupe | ratio | on cuDNN alone |")
    print("| --- | ---: | --- | ---: | ---: | ---: | ---: | ---: |")
    for tf32 in (False, True):
        for network in ("a3c", "nature", "impala"):
            for steps, envs in ((5, 16), (20, 32)):
                print(compare(troupe, network, steps, envs, tf32))
    troupe.process.communicate()


if __name__ == "__main__":
    main()
