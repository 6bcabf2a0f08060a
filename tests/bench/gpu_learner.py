"""The learner on a GPU: Troupe and PyTorch in turn, for the three convolutional networks.

Takes the path of learner_benchmark. PyTorch runs in the faster of its two memory layouts, eagerly
and with CUDA graphs. Troupe runs with each setting of cuda.convolutions.
"""

import statistics
import subprocess
import sys

import pytorch_learner
import torch

PAIRS = 3
SECONDS = 0.15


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


def fastest_peer(network: str, steps: int, envs: int, graphs: bool) -> pytorch_learner.GpuLearner:
    peers = [pytorch_learner.GpuLearner(network, steps, envs, last) for last in (False, True)]
    for peer in peers if graphs else []:
        peer.capture()
    return max(peers, key=lambda peer: peer.samples_per_second(SECONDS / 3))


def settings_for(network: str, steps: int, envs: int) -> list[str]:
    return [
        f"network.type={network}",
        "normalize.images=false",
        "normalize.rewards=false",
        f"agent.rollout_steps={steps}",
        f"actors.envs_each={envs}",
        *("env.frame_stack=4", "actors.count=1", "actors.sync=pipelined"),
        *("optimizer.learning_rate=1e-5", "device=cuda"),
    ]


def compare_precisions(troupe: Troupe) -> str:
    settings = settings_for("nature", 20, 32)
    ratios = []
    for _ in range(PAIRS):
        bf16, tf32 = (troupe.measure([*settings, f"cuda.{x}=true"])[0] for x in ("bf16", "tf32"))
        ratios.append(bf16 / tf32)
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    return f"`nature` at 640: bf16 is {statistics.median(ratios):.2f} times TF32 ({spread})"


def compare(troupe: Troupe, network: str, steps: int, envs: int, tf32: bool) -> str:
    pytorch_learner.configure(tf32)
    peers = [fastest_peer(network, steps, envs, graphs) for graphs in (False, True)]
    settings = [*settings_for(network, steps, envs), f"cuda.tf32={str(tf32).lower()}"]
    ours = [[*settings, f"cuda.convolutions={kind}"] for kind in ("cudnn", "own")]
    rows = []
    for _ in range(PAIRS):
        eager, graphs = (peer.samples_per_second(SECONDS) for peer in peers)
        measured = [troupe.measure(each) for each in ours]
        assert measured[0][1] == peers[0].parameters, "the networks differ"
        rates = [rate for rate, _ in measured]
        rows.append([eager, graphs, *rates, *(rate / max(eager, graphs) for rate in rates)])
    medians = [statistics.median(column) for column in zip(*rows, strict=True)]
    cells = [f"`{network}`", str(steps * envs), "TF32" if tf32 else "f32"]
    cells += [f"{round(rate, -2):,.0f}" for rate in medians[:4]]
    cells += [f"{ratio:.2f}x" for ratio in medians[4:]]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    troupe = Troupe(sys.argv[1])
    card, cudnn = torch.cuda.get_device_name(), torch.backends.cudnn.version()
    print(f"samples a second on {card}, with PyTorch {torch.__version__} and cuDNN {cudnn}")
    print(
        "| network | batch | precision | eager | graphs | cuDNN | own | cuDNN ratio | own ratio |"
    )
    print("| --- | ---: | --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for tf32 in (False, True):
        for network in ("a3c", "nature", "impala"):
            for steps, envs in ((5, 16), (20, 32)):
                print(compare(troupe, network, steps, envs, tf32))
    print(compare_precisions(troupe))
    troupe.process.communicate()


if __name__ == "__main__":
    main()
