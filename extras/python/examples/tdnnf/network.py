"""The recipes' factored TDNN. Tensors are by frame, sequence and feature."""

import functools
from typing import NamedTuple

import torch
from cortado.torch import NaturalGradientLinear

SUBSAMPLING = 3
DELTA_CONTEXT = 2
Linear = functools.partial(NaturalGradientLinear, l2_regularize=0.03, max_samples=4096)


class Shape(NamedTuple):
    idct: torch.Tensor  # turns MFCCs back into the filterbank
    ivector_dim: int
    width: int
    bottleneck: int
    prefinal: int
    strides: list[int]
    num_pdfs: int

    @property
    def context(self) -> int:
        """Input frames before the first output, and after the last."""
        return DELTA_CONTEXT + sum(self.strides)


class BatchNorm(torch.nn.BatchNorm1d):
    def __init__(self, dim: int) -> None:
        super().__init__(dim, eps=1e-3, affine=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x.flatten(0, 1)).view_as(x)


class Factored(torch.nn.Module):
    """Reads `reach` of its input's frames to each side, and gives one frame in `step`."""

    def __init__(self, shape: Shape, reach: int, step: int) -> None:
        super().__init__()
        self.reach, self.step = reach, step
        offsets = (-reach, 0) if reach else (0,)
        self.down = Linear(
            shape.width, shape.bottleneck, False, time_offsets=offsets, orthonormal_constraint=-1
        )
        self.up = Linear(shape.bottleneck * len(offsets), shape.width)
        self.norm = BatchNorm(shape.width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y, reach, step = self.down(x), self.reach, self.step
        if reach:
            y, x = torch.cat([y[:-reach:step], y[reach::step]], 2), x[reach:-reach:step]
        return torch.add(self.norm(self.up(y).relu()), x, alpha=0.66)


def head(shape: Shape, learning_rate_factor: float) -> torch.nn.Module:
    output = Linear(shape.prefinal, shape.num_pdfs, max_change=1.5, l2_regularize=0.015)
    output.learning_rate_factor = learning_rate_factor
    for parameter in output.parameters():
        torch.nn.init.zeros_(parameter)
    return torch.nn.Sequential(
        Linear(shape.prefinal, shape.width),
        torch.nn.ReLU(),
        BatchNorm(shape.width),
        Linear(shape.width, shape.prefinal, False, orthonormal_constraint=-1),
        BatchNorm(shape.prefinal),
        output,
    )


class Tdnnf(torch.nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        bins = len(shape.idct)
        self.register_buffer("idct", shape.idct)
        self.bin_norm, self.delta_norm = BatchNorm(bins), BatchNorm(3 * bins)
        layers = [Linear(3 * bins + shape.ivector_dim, shape.width), torch.nn.ReLU()]
        layers.append(BatchNorm(shape.width))
        # The last layer that needs every frame subsamples for those after it.
        last = max(n for n, stride in enumerate(shape.strides) if stride % SUBSAMPLING)
        for number, stride in enumerate(shape.strides):
            reach = stride // SUBSAMPLING if number > last else stride
            layers.append(Factored(shape, reach, SUBSAMPLING if number == last else 1))
        layers.append(Linear(shape.width, shape.prefinal, False, orthonormal_constraint=-1))
        self.body = torch.nn.Sequential(*layers)
        self.chain, self.xent = head(shape, 1), head(shape, 5)

    def forward(
        self, mfccs: torch.Tensor, ivectors: torch.Tensor, *masks: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Gives the chain and the cross-entropy scores. `masks` multiply the filterbank."""
        with torch.autocast(mfccs.device.type, enabled=False):
            x = functools.reduce(torch.mul, masks, self.bin_norm(mfccs @ self.idct.T))
        slope, bend = x[3:-1] - x[1:-3], x[:-4] + x[4:] - 2 * x[2:-2]
        x = self.delta_norm(torch.cat([x[2:-2], slope, bend], 2))
        x = self.body(torch.cat([x, 0.4 * ivectors.expand(len(x), -1, -1)], 2))
        return self.chain(x), self.xent(x).log_softmax(2)
