"""A linear layer whose gradient is preconditioned by Kaldi's online natural gradient."""

import ctypes
from collections.abc import Sequence
from typing import Any, Optional

import numpy as np
import torch

from ._library import DTYPES, Array, Handle, call
from ._workspace import HALVES, address_of, as_matrix, is_capturing, workspace_for


class _Options(ctypes.Structure):
    _fields_ = (
        ("input_dim", ctypes.c_int32),
        ("output_dim", ctypes.c_int32),
        ("rank_in", ctypes.c_int32),
        ("rank_out", ctypes.c_int32),
        ("update_period", ctypes.c_int32),
        ("alpha", ctypes.c_float),
        ("num_samples_history", ctypes.c_float),
    )


class Preconditioner:
    """The Fisher estimates of one layer. They follow its gradient from device to device."""

    def __init__(self, options: _Options) -> None:
        self._options = options
        self._create(torch.device("cpu"))

    def _create(self, device: torch.device, allows_tf32: bool = False) -> None:
        workspace = workspace_for(device, allows_tf32)
        arguments = workspace.pointer, ctypes.byref(self._options)
        self.handle = Handle.make("preconditioner", "create", *arguments)
        self.device, self._workspaces = device, {workspace}

    def state(self) -> torch.Tensor:
        array = Array()
        call("preconditioner_get_state", self.handle.pointer, ctypes.byref(array))
        return torch.from_numpy(array.copy())

    def restore(self, state: torch.Tensor) -> None:
        values = np.ascontiguousarray(state.cpu().numpy(), np.float64)
        array = Array(values.ctypes.data, DTYPES.index(values.dtype), 1, (values.size,))
        call("preconditioner_set_state", self.handle.pointer, ctypes.byref(array))

    def apply(
        self, inputs: torch.Tensor, derivs: torch.Tensor, gradient: torch.Tensor, allows_tf32: bool
    ) -> None:
        device = gradient.device
        if device != self.device:
            if is_capturing(device):
                raise RuntimeError("Run a backward pass before capturing one.")
            state = self.state()
            self._create(device, allows_tf32)
            self.restore(state)
        workspace, count = workspace_for(device, allows_tf32), ctypes.c_int64()
        self._workspaces.add(workspace)
        call("preconditioner_scratch_floats", self.handle.pointer, len(inputs), ctypes.byref(count))
        scratch = gradient.new_empty(count.value)
        arguments = *map(as_matrix, (inputs, derivs, gradient)), address_of(scratch)
        captures = int(is_capturing(device))
        call("preconditioner_apply", self.handle.pointer, workspace.pointer, *arguments, captures)

    def __getstate__(self) -> tuple[_Options, torch.Tensor]:
        return self._options, self.state()

    def __setstate__(self, state: tuple[_Options, torch.Tensor]) -> None:
        self._options = state[0]
        self._create(torch.device("cpu"))
        self.restore(state[1])


def _aligned(cols: int) -> int:
    """Tensor cores need rows that start on 16 bytes."""
    return -(-cols // 4) * 4


def _parameter_gradients(
    layer: "NaturalGradientLinear", terms: list[torch.Tensor], derivs: torch.Tensor
) -> tuple[torch.Tensor, Optional[torch.Tensor]]:
    """The bias counts as the weights of one more input, which is always 1."""
    (rows, cols), width = layer.weight.shape, layer.in_features
    dim = cols + (layer.bias is not None)
    # An odd step takes from every sequence of a minibatch whose size is a power of two.
    step = -(-len(derivs) // layer.max_samples) | 1 if layer.max_samples else 1
    samples = layer.weight.new_empty(len(derivs[::step]), _aligned(dim) + _aligned(rows))
    inputs, outputs = samples[:, :dim], samples[:, _aligned(dim) :][:, :rows]
    gradient = layer.weight.new_empty(rows, _aligned(dim))[:, :dim]
    for first, term in zip(range(0, cols, width), terms):
        inputs[:, first : first + width] = term[::step]
        gradient[:, first : first + width] = derivs.T @ term
    outputs.copy_(derivs[::step])
    if layer.bias is not None:
        inputs[:, cols].fill_(1)
        gradient[:, cols] = derivs.sum(0, dtype=torch.float32)
    # An overflow shows in the gradient, whose step is then skipped. It must not last.
    samples.nan_to_num_(0, 0, 0)
    if len(samples):
        layer.preconditioner.apply(inputs, outputs, gradient, derivs.dtype in HALVES)
    bias_gradient = None if layer.bias is None else gradient[:, cols].contiguous()
    return gradient[:, :cols].contiguous(), bias_gradient


class _LinearFunction(torch.autograd.Function):
    """The sum over `spans` of those rows of the input times their block of the weights."""

    @staticmethod
    def forward(
        context: Any,
        rows: torch.Tensor,
        weight: torch.Tensor,
        bias: Optional[torch.Tensor],
        layer: "NaturalGradientLinear",
        spans: list[slice],
    ) -> torch.Tensor:
        weight, bias = weight.to(rows.dtype), None if bias is None else bias.to(rows.dtype)
        context.save_for_backward(rows, weight)
        context.layer, context.spans = layer, spans
        blocks = weight.split(layer.in_features, 1)
        output = torch.nn.functional.linear(rows[spans[0]], blocks[0], bias)
        for span, block in zip(spans[1:], blocks[1:]):
            output.addmm_(rows[span], block.T)
        return output

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, derivs: torch.Tensor) -> tuple[Optional[torch.Tensor], ...]:
        (rows, weight), layer, spans = context.saved_tensors, context.layer, context.spans
        row_derivs, gradients = None, (None, None)
        with torch.autocast(rows.device.type, enabled=False):
            if context.needs_input_grad[0] and len(spans) == 1:
                row_derivs = derivs @ weight
            elif context.needs_input_grad[0]:
                row_derivs = torch.zeros_like(rows)
                for span, block in zip(spans, weight.split(layer.in_features, 1)):
                    row_derivs[span].addmm_(derivs, block)
            if any(context.needs_input_grad[1:3]):
                gradients = _parameter_gradients(layer, [rows[span] for span in spans], derivs)
        return row_derivs, *gradients, None, None


class NaturalGradientLinear(torch.nn.Module):
    """As torch.nn.Linear, but backward() leaves the natural gradient in `weight` and `bias`.

    With several `time_offsets` it is a TDNN layer. The input's first dimension is then time, the
    output is shorter by the offsets' range, and `weight` has a block of columns for each offset.
    `max_samples` saves time by estimating the Fisher matrices from at most so many evenly spaced
    rows; the gradient still comes from all.

    The other options and the initial values are those of Kaldi's components. NaturalGradientSGD
    reads `max_change`, `l2_regularize`, `learning_rate_factor` and `orthonormal_constraint`.
    state_dict() includes the estimates, and waits for them.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        time_offsets: Sequence[int] = (0,),
        max_change: float = 0.75,
        l2_regularize: float = 0.0,
        learning_rate_factor: float = 1.0,
        orthonormal_constraint: float = 0.0,
        rank_in: Optional[int] = None,
        rank_out: Optional[int] = None,
        alpha: float = 4.0,
        num_samples_history: float = 2000.0,
        update_period: int = 4,
        max_samples: Optional[int] = None,
    ) -> None:
        super().__init__()
        if in_features < 1 or not time_offsets or (max_samples is not None and max_samples < 1):
            raise ValueError("Give positive in_features and max_samples, and some time_offsets.")
        self.in_features, self.out_features = in_features, out_features
        self.time_offsets, self.max_samples = tuple(time_offsets), max_samples
        self.max_change, self.l2_regularize = max_change, l2_regularize
        self.learning_rate_factor = learning_rate_factor
        self.orthonormal_constraint = orthonormal_constraint
        cols = in_features * len(time_offsets)
        rank_in = min(20, (cols + 1) // 2) if rank_in is None else rank_in
        rank_out = min(80, (out_features + 1) // 2) if rank_out is None else rank_out
        sizes = cols + bool(bias), out_features, rank_in, rank_out
        options = _Options(*sizes, update_period, alpha, num_samples_history)
        self.preconditioner = Preconditioner(options)
        self.weight = torch.nn.Parameter(torch.randn(out_features, cols) / cols**0.5)
        self.bias = torch.nn.Parameter(torch.randn(out_features)) if bias else None

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if self.weight.dtype != torch.float32:
            raise ValueError(f"The weights are {self.weight.dtype}; keep float32, and autocast.")
        shifts = [offset - min(self.time_offsets) for offset in self.time_offsets]
        is_short = max(shifts) and (inputs.ndim < 2 or len(inputs) <= max(shifts))
        if is_short or inputs.shape[-1:] != (self.in_features,):
            raise ValueError(
                f"The input has the shape {tuple(inputs.shape)}; it needs {self.in_features} "
                f"features last, and frames first for the offsets {self.time_offsets}."
            )
        if torch.is_autocast_enabled(inputs.device.type):
            inputs = inputs.to(torch.get_autocast_dtype(inputs.device.type))
        rows, shape = inputs.reshape(-1, self.in_features), list(inputs.shape[:-1])
        frame_rows = inputs.shape[1:-1].numel()
        count = len(rows) - max(shifts) * frame_rows
        spans = [slice(shift * frame_rows, shift * frame_rows + count) for shift in shifts]
        if shape:
            shape[0] -= max(shifts)
        output = _LinearFunction.apply(rows, self.weight, self.bias, self, spans)
        return output.view(*shape, self.out_features)

    def extra_repr(self) -> str:
        sizes = f"{self.in_features}, {self.out_features}, bias={self.bias is not None}"
        return f"{sizes}, time_offsets={self.time_offsets}"

    def get_extra_state(self) -> torch.Tensor:
        return self.preconditioner.state()

    def set_extra_state(self, state: torch.Tensor) -> None:
        self.preconditioner.restore(state)
