"""Milliseconds for a training step in plain PyTorch, on the networks and batches of steps.cpp.

Usage: python steps.py [cpu or cuda] [threads] [prefix of jobs]
"""

import math
import statistics
import sys
import time

import torch
from torch import Tensor, nn
from torch.nn import functional

CONTEXT, DIM, BINS, BOUND, CHANNELS = 13, 5, 8, 4.0, 16
KNOTS = 3 * BINS - 1


class Masked(nn.Linear):
    """Each output sees the inputs whose degree is no higher than its own."""

    def __init__(self, inputs: Tensor, outputs: Tensor) -> None:
        super().__init__(len(inputs), len(outputs))
        self.register_buffer("mask", (outputs[:, None] >= inputs).float())

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight * self.mask, self.bias)


def degrees(units: int) -> Tensor:
    return torch.arange(units) * DIM // units


def affine(z: Tensor, raw: Tensor) -> tuple[Tensor, Tensor]:
    shift, log_scale = raw.view(-1, DIM, 2).unbind(-1)
    log_scale = functional.softsign(log_scale)
    return (z - shift) * log_scale.exp(), log_scale


def spline(z: Tensor, raw: Tensor) -> tuple[Tensor, Tensor]:
    """The rational-quadratic spline of Durkan et al. (2019), with linear tails."""
    widths, heights, slopes = raw.view(-1, DIM, KNOTS).split(BINS, -1)
    xs, ys = (
        functional.pad(sizes.softmax(-1).cumsum(-1), (1, 0)) * 2 * BOUND - BOUND
        for sizes in (widths, heights)
    )
    slopes = functional.pad(slopes, (1, 1)).exp()
    inside = z.clamp(-BOUND, BOUND)
    low = (inside[..., None] >= xs[..., 1:-1]).sum(-1, keepdim=True)
    ends = torch.cat([low, low + 1], -1)
    (x0, x1), (y0, y1), (d0, d1) = (each.gather(-1, ends).unbind(-1) for each in (xs, ys, slopes))
    t, secant = (inside - x0) / (x1 - x0), (y1 - y0) / (x1 - x0)
    cross = t * (1 - t)
    divisor = secant + (d0 + d1 - 2 * secant) * cross
    y = y0 + (y1 - y0) * (secant * t**2 + d0 * cross) / divisor
    slope = (secant / divisor) ** 2 * (d1 * t**2 + 2 * secant * cross + d0 * (1 - t) ** 2)
    return y + (z - inside), slope.log()


class Transform(nn.Module):
    def __init__(self, units: int, has_spline: bool) -> None:
        super().__init__()
        self.context = nn.Linear(units, units)
        self.first = Masked(torch.arange(DIM) + 1, degrees(units))
        self.second = Masked(degrees(units), degrees(units))
        sizes = (2, KNOTS) if has_spline else (2,)
        self.heads = nn.ModuleList(Masked(degrees(units), degrees(DIM * n)) for n in sizes)

    def forward(self, z: Tensor, features: Tensor) -> list[Tensor]:
        hidden = functional.silu(self.first(z) + self.context(features))
        hidden = hidden + functional.silu(self.second(hidden))
        return [head(hidden) for head in self.heads]


class Summary(nn.Module):
    """Causal dilated convolutions, a gate and a mean."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv1d(CHANNELS if k else 1, CHANNELS, 3, dilation=2**k) for k in range(3)
        )
        self.gated = nn.Conv1d(CHANNELS, 2 * CHANNELS, 1)
        self.output = nn.Linear(CHANNELS, units)

    def forward(self, x: Tensor) -> Tensor:
        for k, layer in enumerate(self.layers):
            y = functional.silu(layer(functional.pad(x, (2 * 2**k, 0))))
            x = x + y if k else y
        gate, value = self.gated(x).chunk(2, 1)
        return self.output((functional.silu(gate) * value).mean(-1))


class Flow(nn.Module):
    def __init__(self, units: int, is_nsf: bool, has_series: bool) -> None:
        super().__init__()
        self.input = nn.Linear(CONTEXT, units)
        self.summary = Summary(units) if has_series else None
        self.gates = nn.ModuleList(nn.Linear(units, 2 * units) for _ in range(2))
        self.outputs = nn.ModuleList(nn.Linear(units, units) for _ in range(2))
        sizes = () if is_nsf else (2, KNOTS)
        self.margins = nn.ModuleList(nn.Linear(units, DIM * n) for n in sizes)
        self.transforms = nn.ModuleList(Transform(units, is_nsf or k == 1) for k in range(3))

    def forward(self, z: Tensor, context: Tensor, series: Tensor) -> Tensor:
        """The mean negative log-density, up to a constant."""
        features = self.input(context)
        if self.summary is not None:
            features = features + self.summary(series)
        for gates, output in zip(self.gates, self.outputs):
            gate, value = gates(features).chunk(2, -1)
            features = features + output(functional.silu(gate) * value)

        log_dets = []

        def apply(z: Tensor, parameters: list[Tensor]) -> Tensor:
            for bijection, raw in zip((affine, spline), parameters):
                z, log_det = bijection(z, raw)
                log_dets.append(log_det)
            return z

        z = apply(z, [head(features) for head in self.margins])
        for transform in self.transforms:
            z = apply(z, transform(z, features)).flip(-1)
        return (z**2 / 2 - sum(log_dets)).sum(-1).mean()


def step_milliseconds(flow: Flow, batch: int, length: int, device: str) -> float:
    shapes = ((DIM,), (CONTEXT,), (1, length))
    tables = [torch.randn(10 * batch, *shape, device=device) for shape in shapes]
    optimiser = torch.optim.AdamW(flow.to(device).parameters(), 1e-4)
    times: list[float] = []
    while len(times) < 10 or sum(times) < 1:
        start = time.perf_counter()
        rows = torch.randint(10 * batch, (batch,), device=device)
        optimiser.zero_grad()
        loss = flow(*(table[rows] for table in tables))
        loss.backward()
        nn.utils.clip_grad_norm_(flow.parameters(), 5)
        optimiser.step()
        assert math.isfinite(loss.item())  # which waits for the device, as our step does
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[5:])


def main(device: str = "cpu", threads: str = "1", prefix: str = "") -> None:
    torch.manual_seed(1)
    torch.set_num_threads(int(threads))
    jobs = [("nsf-512", 512, 4096, 0), ("cnn-2000", 40, 200, 2000)]
    jobs += [(f"maf-{units}", units, 200, 0) for units in (40, 128, 256, 512, 1024)]
    for name, units, batch, length in jobs:
        if name.startswith(prefix):
            flow = Flow(units, name.startswith("nsf"), length > 0)
            weights = sum(each.numel() for each in flow.parameters())
            taken = step_milliseconds(flow, batch, length, device)
            print(f"{name:9} {weights:9} weights   PyTorch on {device} {taken:9.3f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
