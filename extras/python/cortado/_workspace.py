"""Where the library works on PyTorch's tensors: their card, and its current stream."""

import ctypes
import weakref

import torch

from ._library import Handle

HALVES = (torch.bfloat16, torch.float16)
_workspaces: "weakref.WeakValueDictionary[object, Handle]" = weakref.WeakValueDictionary()


class _Matrix(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("rows", ctypes.c_int32),
        ("cols", ctypes.c_int32),
        ("stride", ctypes.c_int32),
    )


def as_matrix(tensor: torch.Tensor) -> object:
    """For float32 with adjacent columns."""
    rows, cols = tensor.shape
    return ctypes.byref(_Matrix(tensor.data_ptr(), rows, cols, max(tensor.stride(0), cols)))


def address_of(tensor: torch.Tensor) -> ctypes.c_void_p:
    return ctypes.c_void_p(tensor.data_ptr())


def place_of(device: torch.device) -> tuple[int, int]:
    """The card and the stream, as the C API takes them."""
    if device.type == "cuda":
        return device.index, torch.cuda.current_stream(device).cuda_stream
    if device.type != "cpu":
        raise ValueError(f"A tensor is on {device}; keep all on the CPU or on one GPU.")
    return -1, 0


def is_capturing(device: torch.device) -> bool:
    return bool(device.type == "cuda" and torch.cuda.is_current_stream_capturing())


def refuse_capture(device: torch.device, name: str) -> None:
    if is_capturing(device):
        raise RuntimeError(f"The work of {name} changes at each step; keep it out of CUDA graphs.")


def workspace_for(device: torch.device, allows_tf32: bool = False) -> Handle:
    """It is shared, and lasts for as long as someone holds it."""
    card, stream = place_of(device)
    workspace = _workspaces.get((card, stream, allows_tf32))
    if workspace is None:
        arguments = card, ctypes.c_void_p(stream), int(allows_tf32)
        workspace = Handle.make("workspace", "create", *arguments)
        _workspaces[card, stream, allows_tf32] = workspace
    return workspace
