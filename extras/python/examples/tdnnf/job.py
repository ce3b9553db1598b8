"""One replica of the network, which learns from minibatches on a stream of its own."""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Optional

import torch
from cortado import ChainExample
from cortado.torch import ChainLoss, NaturalGradientSGD
from minibatches import Minibatch
from network import Tdnnf


class Replay:
    """The forward and the backward pass for one shape of minibatch, as two CUDA graphs.

    Launching a pass's thousand kernels one by one takes longer than running them.
    """

    def __init__(self, job: "Job", inputs: list[torch.Tensor]) -> None:
        self.inputs = inputs
        self._forward, self._backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        with self._capture(self._forward, job):
            outputs = job.forward(inputs)
        self.outputs = [output.detach() for output in outputs]
        self.derivs = [torch.empty_like(output) for output in outputs]
        with self._capture(self._backward, job):
            self.gradients = torch.autograd.grad(outputs, job.parameters, self.derivs)

    @staticmethod
    @contextlib.contextmanager
    def _capture(graph: torch.cuda.CUDAGraph, job: "Job") -> Iterator[None]:
        # In this mode the threads that prepare minibatches may go on pinning memory.
        graph.capture_begin(pool=job.pool, capture_error_mode="thread_local")
        yield
        graph.capture_end()

    def forward(self, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
        for kept, given in zip(self.inputs, inputs):
            kept.copy_(given, non_blocking=True)
        self._forward.replay()
        return [output.detach().requires_grad_() for output in self.outputs]

    def backward(self, derivs: Sequence[torch.Tensor]) -> Sequence[torch.Tensor]:
        for kept, given in zip(self.derivs, derivs):
            kept.copy_(given)
        self._backward.replay()
        return list(self.gradients)


class Job:
    def __init__(self, model: Tdnnf, den_fst: Path, device: torch.device) -> None:
        self.model, self.device = copy.deepcopy(model).to(device), device
        self.parameters = list(self.model.parameters())
        self.optimizer = NaturalGradientSGD(self.model, 0)
        self.chain_loss = ChainLoss(
            den_fst, leaky_hmm_coefficient=0.1, xent_regularize=0.1, apply_deriv_weights=False
        )
        self.on_gpu = device.type == "cuda"
        self.stream = torch.cuda.Stream() if self.on_gpu else None
        self.pool = torch.cuda.graph_pool_handle() if self.on_gpu else None
        self._replays: dict[torch.Size, Optional[Replay]] = {}
        self._sums: list[torch.Tensor] = []

    def on_its_stream(self) -> contextlib.AbstractContextManager[None]:
        return torch.cuda.stream(self.stream) if self.on_gpu else contextlib.nullcontext()

    def upload(self, minibatch: Minibatch) -> list[torch.Tensor]:
        return [tensor.to(self.device, non_blocking=True) for tensor in minibatch.inputs]

    def forward(self, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        with torch.autocast(self.device.type, torch.bfloat16, self.on_gpu, cache_enabled=False):
            return list(self.model(*inputs))

    def loss(self, outputs: Sequence[torch.Tensor], example: ChainExample) -> torch.Tensor:
        chain, xent = (output.transpose(0, 1) for output in outputs)
        loss = self.chain_loss(chain, example, xent)
        stats = self.chain_loss.stats
        assert stats is not None
        self._sums.append(torch.stack([stats.objective, stats.frames]))
        return loss

    def take_objective(self) -> float:
        """For each frame, over the losses since the last call. It waits for them."""
        if not self._sums:
            raise ValueError("An archive has too few chunks for a minibatch.")
        with self.on_its_stream():
            objective, frames = torch.stack(self._sums).sum(0).tolist()
        self._sums.clear()
        return float(objective / frames)

    def _replay_for(self, minibatch: Minibatch) -> Optional[Replay]:
        """A shape's first minibatch runs without graphs, which sets up what they need."""
        shape = minibatch.inputs[0].shape
        if self.on_gpu and shape in self._replays and not self._replays[shape]:
            self._replays[shape] = Replay(self, self.upload(minibatch))
        return self._replays.setdefault(shape, None)

    def learn(self, minibatch: Minibatch, num_jobs: int) -> None:
        with self.on_its_stream():
            if replay := self._replay_for(minibatch):
                outputs = replay.forward(minibatch.inputs)
                derivs = torch.autograd.grad(self.loss(outputs, minibatch.example), outputs)
                gradients = replay.backward(derivs)
            else:
                loss = self.loss(self.forward(self.upload(minibatch)), minibatch.example)
                gradients = torch.autograd.grad(loss, self.parameters)
            for parameter, gradient in zip(self.parameters, gradients):
                parameter.grad = gradient
            self.optimizer.step(l2_scale=minibatch.example.output_shape[0] / num_jobs)
