"""The GPU memory that Cortado itself holds, apart from PyTorch's."""

import ctypes
from typing import NamedTuple, Optional, Union

from ._library import Text, call, encode


class MemoryStats(NamedTuple):
    live_bytes: int
    held_bytes: int
    peak_live_bytes: int
    peak_held_bytes: int
    num_allocations: int


def set_allocator_options(
    *,
    proportion: Optional[float] = None,
    limit: Union[int, str, None] = None,
    reserve: Union[int, str, None] = None,
    cache: Optional[bool] = None,
    history: Optional[Text] = None,
) -> None:
    """As the --cuda-memory-* flags. Sizes are bytes or such as "2G", and 0 for none."""
    options = {
        "cuda-memory-proportion": proportion,
        "cuda-cache-memory": cache,
        "cuda-memory-limit": limit,
        "cuda-memory-reserve": reserve,
        "cuda-memory-history": history,
    }
    if reserve is not None:  # the old one must not stand in the way of the others
        call("set_option", b"cuda-memory-reserve", b"")
    for name, value in options.items():
        if value is not None:
            call("set_option", encode(name), encode(str(value)))


def select_gpu(card: int = 0) -> None:
    """Optional: the first loss on a CUDA tensor selects its card."""
    call("select_gpu", card)


def memory_stats() -> MemoryStats:
    def stat(name: str) -> int:
        value = ctypes.c_int64()
        call("memory_stat", encode(name), ctypes.byref(value))
        return value.value

    return MemoryStats(*map(stat, MemoryStats._fields))


def trim_memory(held_bytes: int = 0) -> None:
    """Returns unused memory to the driver, until at most so much is held."""
    call("trim_memory", ctypes.c_size_t(max(held_bytes, 0)))


def dump_memory_history(filename: Text) -> None:
    call("dump_memory_history", encode(filename))


def shutdown(reset_context: bool = False) -> None:
    """Releases all of it. A reset also destroys PyTorch's tensors on the card."""
    call("shutdown", int(reset_context))
