"""The chain (LF-MMI) loss for PyTorch, and the names of natural gradient."""

import ctypes
from typing import Any, NamedTuple, Optional

import torch

from ._library import Handle, Text, call, encode, null_ended
from ._natural_gradient import NaturalGradientLinear
from ._optimizer import NaturalGradientSGD
from ._workspace import HALVES, place_of, refuse_capture
from .examples import ChainExample

__all__ = ["ChainLoss", "ChainStats", "NaturalGradientLinear", "NaturalGradientSGD"]


class _Scores(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("sequence_step", ctypes.c_int64),
        ("frame_step", ctypes.c_int64),
    )


class ChainStats(NamedTuple):
    """Sums over a minibatch, as tensors on its device. Larger objectives are better."""

    objective: torch.Tensor
    l2_term: torch.Tensor
    xent_objective: torch.Tensor
    frames: torch.Tensor
    failed: torch.Tensor  # if so, the objective is -10 for each frame and has no gradient


def _scores(tensor: Optional[torch.Tensor]) -> object:
    if tensor is None:
        return None
    return ctypes.byref(_Scores(tensor.data_ptr(), tensor.stride(0), tensor.stride(1)))


def _widened(tensor: Optional[torch.Tensor]) -> Optional[torch.Tensor]:
    return tensor.float() if tensor is not None and tensor.dtype in HALVES else tensor


def _check(name: str, tensor: torch.Tensor, example: ChainExample, device: torch.device) -> None:
    if tuple(tensor.shape) != example.output_shape:
        raise ValueError(
            f"{name} has the shape {tuple(tensor.shape)}, but {example.key} needs "
            f"{example.output_shape}: sequences, frames and pdfs."
        )
    if tensor.dtype != torch.float32:
        raise ValueError(f"{name} is {tensor.dtype}; call float() on it.")
    if tensor.stride(2) != 1 and tensor.shape[2] > 1:
        raise ValueError(f"{name} does not have adjacent pdfs; call contiguous() on it.")
    if tensor.device != device or device.type not in ("cpu", "cuda"):
        raise ValueError(f"{name} is on {tensor.device}; keep all on the CPU or on one GPU.")


class _ChainFunction(torch.autograd.Function):
    """The derivatives come with the objective, and wait for backward() to scale them."""

    @staticmethod
    def forward(
        context: Any,
        output: torch.Tensor,
        xent_output: Optional[torch.Tensor],
        loss: "ChainLoss",
        example: ChainExample,
        wants_gradient: bool,
    ) -> torch.Tensor:
        derivs = [
            torch.empty_like(tensor) if wants_gradient and tensor is not None else None
            for tensor in (output, xent_output)
        ]
        stats = loss.compute(example, output, xent_output, *derivs)
        context.save_for_backward(*derivs)
        total = stats.objective + stats.l2_term + loss.xent_regularize * stats.xent_objective
        return -total.float()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: torch.Tensor) -> tuple[Optional[torch.Tensor], ...]:
        scaled = (None if deriv is None else deriv * -gradient for deriv in context.saved_tensors)
        return (*scaled, None, None, None)


class ChainLoss(torch.nn.Module):
    """Minus the chain objective, summed over a minibatch. The options are nnet3-chain-train's.

    It reads float32 scores where they are, and widens those of half precision. It works on
    PyTorch's current stream, and does not wait for the GPU. `stats` has the parts of the last
    loss. As in Kaldi, the cross-entropy targets come from `output` but count as constants in the
    gradient.
    """

    def __init__(
        self,
        den_fst: Text,
        *,
        leaky_hmm_coefficient: float = 1e-5,
        l2_regularize: float = 0.0,
        xent_regularize: float = 0.0,
        out_of_range_regularize: float = 0.01,
        apply_deriv_weights: bool = True,
    ) -> None:
        super().__init__()
        self.stats: Optional[ChainStats] = None
        self._den_fst, self._apply_deriv_weights = den_fst, apply_deriv_weights
        self._options = {
            "leaky-hmm-coefficient": leaky_hmm_coefficient,
            "l2-regularize": l2_regularize,
            "xent-regularize": xent_regularize,
            "out-of-range-regularize": out_of_range_regularize,
        }
        self._objectives: dict[tuple[int, int], Handle] = {}  # by card and stream

    @property
    def xent_regularize(self) -> float:
        return self._options["xent-regularize"]

    def forward(
        self,
        output: torch.Tensor,
        example: ChainExample,
        xent_output: Optional[torch.Tensor] = None,
    ) -> torch.Tensor:
        """Scores are by sequence, frame and pdf; `xent_output` has log probabilities."""
        if self.xent_regularize and xent_output is None:
            raise ValueError("xent_regularize needs an xent_output.")
        output, xent_output = _widened(output), _widened(xent_output)
        given = {"output": output, "xent_output": xent_output}
        tensors = {name: tensor for name, tensor in given.items() if tensor is not None}
        for name, tensor in tensors.items():
            _check(name, tensor, example, output.device)
        wants_gradient = torch.is_grad_enabled() and any(t.requires_grad for t in tensors.values())
        return _ChainFunction.apply(output, xent_output, self, example, wants_gradient)

    def compute(
        self, example: ChainExample, output: torch.Tensor, *others: Optional[torch.Tensor]
    ) -> ChainStats:
        """For the autograd function: `others` are the rest of cortado_chain_compute's scores."""
        refuse_capture(output.device, "ChainLoss")
        objective = self._objective_for(output)
        sums = torch.empty(5, dtype=torch.float64, device=output.device)
        scores = map(_scores, (output, *others))
        weighs, sums_at = int(self._apply_deriv_weights), ctypes.c_void_p(sums.data_ptr())
        call("chain_compute", objective.pointer, example.handle.pointer, weighs, *scores, sums_at)
        self.stats = ChainStats(sums[0], sums[1], sums[2], sums[3], sums.view(torch.int32)[8] != 0)
        return self.stats

    def _objective_for(self, output: torch.Tensor) -> Handle:
        card, stream = place_of(output.device)
        if (card, stream) not in self._objectives:
            flags = null_ended(f"--{name}={value}" for name, value in self._options.items())
            self._objectives[card, stream] = Handle.make(
                "chain",
                "create",
                encode(self._den_fst),
                output.shape[2],
                flags,
                card,
                ctypes.c_void_p(stream),
            )
        return self._objectives[card, stream]

    def release(self) -> None:
        """Frees its memory, for cortado.trim_memory() to return. The next call takes it again."""
        self._objectives.clear()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "stats": None, "_objectives": {}}
