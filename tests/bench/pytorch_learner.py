"""One round of A3C's learner in PyTorch: the peer of gpu_learner.py and workloads.py.

A round takes n-step returns from u8 frames, and makes one clipped RMSProp update. On a GPU it also
uploads the frames from pinned memory and downloads the weights. Both transfers overlap the update,
and the host waits for nothing but a free buffer.
"""

import time

import torch
from torch import Tensor, nn

ACTIONS = 3
GAMMA = 0.99


class Residual(nn.Module):
    def __init__(self, filters: int) -> None:
        super().__init__()
        self.inner = nn.Conv2d(filters, filters, 3, padding=1)
        self.outer = nn.Conv2d(filters, filters, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.outer(self.inner(x.relu()).relu_())


def image_layers(network: str) -> tuple[list[nn.Module], int, int]:
    """Gives the layers, the size of their result, and the width of the dense layer."""
    layers: list[nn.Module] = []
    if network == "impala":
        for channels, filters in ((4, 16), (16, 32), (32, 32)):
            layers += [nn.Conv2d(channels, filters, 3, padding=1), nn.MaxPool2d(3, 2, 1)]
            layers += [Residual(filters), Residual(filters)]
        return [*layers, nn.ReLU()], 11 * 11 * 32, 256
    shapes, size, width = {
        "a3c": ([(4, 16, 8, 4), (16, 32, 4, 2)], 9 * 9 * 32, 256),
        "nature": ([(4, 32, 8, 4), (32, 64, 4, 2), (64, 64, 3, 1)], 7 * 7 * 64, 512),
    }[network]
    for shape in shapes:
        layers += [nn.Conv2d(*shape), nn.ReLU(inplace=True)]
    return layers, size, width


class ActorCritic(nn.Module):
    def __init__(self, network: str, channels_last: bool) -> None:
        super().__init__()
        layers, size, width = image_layers(network)
        self.channels_last = channels_last
        self.images = nn.Sequential(*layers)
        self.dense = nn.Linear(size, width)
        self.policy = nn.Linear(width, ACTIONS)
        self.value = nn.Linear(width, 1)

    def forward(self, frames: Tensor) -> Tensor:
        """Frames arrive in the layout that the convolutions want, so nothing is transposed."""
        if self.channels_last:
            x = self.images(frames.view(-1, 84, 84, 4).permute(0, 3, 1, 2) / 255)
            x = x.permute(0, 2, 3, 1)
        else:
            x = self.images(frames.view(-1, 4, 84, 84) / 255)
        return self.dense(x.flatten(1)).relu_()


class Learner:
    def __init__(
        self, network: str, steps: int, envs: int, channels_last: bool, device: str
    ) -> None:
        self.steps, self.envs = steps, envs
        layout = torch.channels_last if channels_last else torch.contiguous_format
        self.net = ActorCritic(network, channels_last).to(device, memory_format=layout)
        self.weights = list(self.net.parameters())
        self.parameters = sum(weight.numel() for weight in self.weights)
        on_gpu = device == "cuda"
        self.optimizer = torch.optim.RMSprop(self.weights, 1e-5, foreach=True, capturable=on_gpu)

        shape = (steps + 1, envs, 84 * 84 * 4)
        self.frames = torch.randint(256, shape, dtype=torch.uint8, device=device)
        self.actions = torch.randint(ACTIONS, (steps * envs, 1), device=device)
        self.rewards = torch.randn(steps, envs, device=device)
        self.ended = (torch.rand(steps, envs, device=device) < 0.01).float()
        self.flat = torch.zeros(self.parameters, device=device)

    def update(self) -> None:
        features = self.net(self.frames[:-1])
        log_probs = self.net.policy(features).log_softmax(1)
        values = self.net.value(features).flatten()
        with torch.no_grad():
            discounts = GAMMA * (1 - self.ended)
            returns = [self.net.value(self.net(self.frames[-1])).flatten()]
            for step in reversed(range(self.steps)):
                returns.append(torch.addcmul(self.rewards[step], discounts[step], returns[-1]))
        errors = torch.cat(returns[:0:-1]) - values
        policy_loss = -(log_probs.gather(1, self.actions).flatten() * errors.detach()).mean()
        entropy = -(log_probs.exp() * log_probs).sum(1).mean()
        self.optimizer.zero_grad()
        (policy_loss + 0.25 * errors.square().mean() - 0.001 * entropy).backward()
        nn.utils.clip_grad_norm_(self.weights, 0.5, foreach=True)
        self.optimizer.step()
        with torch.no_grad():
            torch.cat([w.as_strided((w.numel(),), (1,)) for w in self.weights], out=self.flat)


class GpuLearner(Learner):
    def __init__(self, network: str, steps: int, envs: int, channels_last: bool) -> None:
        super().__init__(network, steps, envs, channels_last, "cuda")
        self.graph: torch.cuda.CUDAGraph | None = None
        self.host_frames = self.frames.cpu().pin_memory()
        self.staged = [self.frames.clone() for _ in range(2)]
        self.leaving = [self.flat.clone() for _ in range(2)]
        self.snapshot = torch.zeros(self.parameters).pin_memory()
        self.up, self.down = torch.cuda.Stream(), torch.cuda.Stream()
        self.downloaded = [torch.cuda.Event() for _ in range(2)]

    def capture(self) -> None:
        """From here on, the update replays as a CUDA graph."""
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(3):
                self.update()
        torch.cuda.synchronize()
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            self.update()

    def round(self, buffer: int) -> None:
        main = torch.cuda.current_stream()
        self.downloaded[buffer].synchronize()
        with torch.cuda.stream(self.up):
            self.staged[buffer].copy_(self.host_frames, non_blocking=True)
        main.wait_stream(self.up)
        self.frames.copy_(self.staged[buffer])
        if self.graph is None:
            self.update()
        else:
            self.graph.replay()
        self.leaving[buffer].copy_(self.flat)
        self.down.wait_stream(main)
        with torch.cuda.stream(self.down):
            self.snapshot.copy_(self.leaving[buffer], non_blocking=True)
            self.downloaded[buffer].record()

    def samples_per_second(self, seconds: float) -> float:
        for warming in range(4):
            self.round(warming % 2)
        torch.cuda.synchronize()
        rounds, start = 0, time.perf_counter()
        while time.perf_counter() - start < seconds:
            self.round(rounds % 2)
            rounds += 1
        torch.cuda.synchronize()
        return rounds * self.steps * self.envs / (time.perf_counter() - start)


def configure(tf32: bool) -> None:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = tf32
    torch.backends.cuda.matmul.allow_tf32 = tf32
