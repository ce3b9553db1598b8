"""The step of Kaldi's trainers: l2 regularisation, max-change and the orthonormal constraint."""

import ctypes
from collections.abc import Callable
from typing import Any, Optional

import torch

from ._library import Handle, call
from ._natural_gradient import NaturalGradientLinear
from ._workspace import address_of, as_matrix, place_of, refuse_capture, workspace_for

_PAGE_FLOATS = 1024
_LAYER_OPTIONS = ("max_change", "l2_regularize", "learning_rate_factor", "orthonormal_constraint")


class _Group(ctypes.Structure):
    _fields_ = (("num_pages", ctypes.c_int32), ("max_change", ctypes.c_float))


class _Updater:
    """The flat buffers in which the library limits a change, and each parameter's part of them."""

    def __init__(self, groups: list[dict[str, Any]], device: torch.device) -> None:
        sizes = [sum(parameter.numel() for parameter in group["params"]) for group in groups]
        pages = [-(-size // _PAGE_FLOATS) for size in sizes]
        listed = (_Group * len(groups))(*map(_Group, pages, (one["max_change"] for one in groups)))
        self.workspace = workspace_for(device)
        self.handle = Handle.make("updater", "create", self.workspace.pointer, listed, len(groups))
        size = sum(pages) * _PAGE_FLOATS
        self.change, self.step = torch.zeros(2, size, dtype=torch.float32, device=device)
        self.changes: dict[torch.Tensor, torch.Tensor] = {}
        self.steps: dict[torch.Tensor, torch.Tensor] = {}
        for number, group in enumerate(groups):
            first = sum(pages[:number]) * _PAGE_FLOATS
            for parameter in group["params"]:
                if parameter.dtype != torch.float32 or parameter.device != device:
                    raise ValueError(
                        f"A parameter is {parameter.dtype} on {parameter.device}; keep all in "
                        "float32 on one device, and autocast."
                    )
                part = slice(first, first := first + parameter.numel())
                self.changes[parameter] = self.change[part].view(parameter.shape)
                self.steps[parameter] = self.step[part].view(parameter.shape)


class NaturalGradientSGD(torch.optim.Optimizer):
    """Steps as nnet3-chain-train does, for a loss that is summed over the minibatch.

    Each module with parameters of its own becomes a group, whose change has its own limit. A
    NaturalGradientLinear gives its group its options; the others get `max_change` and
    `l2_regularize` from here. A constraint acts on one step in `constraint_period`.

    It works on PyTorch's current stream, and does not wait for the GPU. `change_norm` is the last
    change's norm before `max_param_change`. If that is not finite, the change was dropped.
    """

    def __init__(
        self,
        model: torch.nn.Module,
        lr: float,
        *,
        max_param_change: float = 2.0,
        momentum: float = 0.0,
        max_change: float = 0.75,
        l2_regularize: float = 0.0,
        constraint_period: int = 4,
    ) -> None:
        if not isinstance(model, torch.nn.Module):
            raise TypeError("Give the model, not its parameters: the limits are for each layer.")
        if not (lr >= 0 and constraint_period >= 1):
            raise ValueError("lr must be at least 0, and constraint_period at least 1.")
        self.max_param_change, self.momentum = max_param_change, momentum
        self.constraint_period = constraint_period
        self.change_norm: Optional[torch.Tensor] = None
        self._layers = [one for one in model.modules() if isinstance(one, NaturalGradientLinear)]
        self._updater: Optional[tuple[object, _Updater]] = None  # with what it was made for
        groups, seen = [], set()
        for module in model.modules():
            own = [one for one in module.parameters(recurse=False) if one not in seen]
            seen.update(own)
            names = _LAYER_OPTIONS if isinstance(module, NaturalGradientLinear) else ()
            if own:
                groups.append({"params": own, **{name: getattr(module, name) for name in names}})
        defaults = dict(zip(_LAYER_OPTIONS, (max_change, l2_regularize, 1.0, 0.0)), lr=lr, step=0)
        super().__init__(groups, defaults)

    def __getstate__(self) -> dict[str, Any]:
        names = "max_param_change", "momentum", "constraint_period", "change_norm", "_layers"
        return {**super().__getstate__(), **{name: vars(self)[name] for name in names}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """load_state_dict() calls this too."""
        super().__setstate__({**state, "_updater": None})

    def _updater_for(self, device: torch.device) -> _Updater:
        purpose = place_of(device), [group["max_change"] for group in self.param_groups]
        if self._updater is None or self._updater[0] != purpose:
            updater = _Updater(self.param_groups, device)
            for parameter, state in self.state.items():
                if "change" in state:
                    state["change"] = updater.changes[parameter].copy_(state["change"])
            self._updater = purpose, updater
        return self._updater[1]

    def step(self, closure: Optional[Callable[[], Any]] = None, l2_scale: float = 1.0) -> Any:
        """The loss gains `l2_scale` times each group's l2_regularize times its squared norm.

        Kaldi's trainers give it the minibatch's number of sequences, over the number of jobs.
        """
        with torch.enable_grad():
            loss = closure() if closure else None
        device = self.param_groups[0]["params"][0].device
        refuse_capture(device, "NaturalGradientSGD.step()")
        updater = self._updater_for(device)
        with torch.no_grad():
            self._add_changes(updater, l2_scale)
            self.change_norm = updater.step.new_empty(())
            limits = map(ctypes.c_float, (self.max_param_change, self.momentum))
            buffers = map(address_of, (updater.step.zero_(), updater.change, self.change_norm))
            call("updater_apply", updater.handle.pointer, *limits, *buffers)
            torch._foreach_add_(list(updater.steps), list(updater.steps.values()))
        self._constrain(updater.workspace)
        self._learn(updater.workspace, device)
        return loss

    def _add_changes(self, updater: _Updater, l2_scale: float) -> None:
        alike: dict[tuple[float, float], list[torch.Tensor]] = {}  # share a few launches
        for group in self.param_groups:
            rates = float(group["lr"] * group["learning_rate_factor"]), group["l2_regularize"]
            for parameter in group["params"]:
                if parameter.grad is not None:
                    alike.setdefault(rates, []).append(parameter)
                    if self.momentum:
                        self.state[parameter]["change"] = updater.changes[parameter]
        for (rate, l2), parameters in alike.items():
            changes = [updater.changes[parameter] for parameter in parameters]
            torch._foreach_add_(changes, [parameter.grad for parameter in parameters], alpha=-rate)
            if l2:
                torch._foreach_add_(changes, parameters, alpha=-2 * rate * l2 * l2_scale)

    def _constrain(self, workspace: Handle) -> None:
        """The groups take turns by their own count, so replicas agree and checkpoints resume."""
        for number, group in enumerate(self.param_groups):
            group["step"] += 1
            weight, scale = group["params"][0], group["orthonormal_constraint"]
            is_due = (group["step"] + number) % self.constraint_period == 0
            if scale and is_due and weight.grad is not None:
                if weight.ndim != 2 or not weight.is_contiguous():
                    raise ValueError("orthonormal_constraint needs a contiguous matrix of weights.")
                arguments = ctypes.c_float(scale), as_matrix(weight)
                call("constrain_orthonormal", workspace.pointer, *arguments)

    def _learn(self, workspace: Handle, device: torch.device) -> None:
        pointers = [
            layer.preconditioner.handle.pointer
            for layer in self._layers
            if layer.weight.grad is not None and layer.preconditioner.device == device
        ]
        listed = (ctypes.c_void_p * len(pointers))(*pointers)
        call("preconditioners_learn", workspace.pointer, listed, len(pointers))
