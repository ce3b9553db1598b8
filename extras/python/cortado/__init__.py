"""Recognition, Kaldi's tables, chain examples and GPU memory. cortado.torch is for training."""

from ._library import CortadoError
from ._options import OptionError
from .examples import ChainExample, merge_chain_examples, read_chain_examples
from .memory import (
    MemoryStats,
    dump_memory_history,
    memory_stats,
    select_gpu,
    set_allocator_options,
    shutdown,
    trim_memory,
)
from .recognizer import Recognizer, Stream
from .results import Alternative, Segment, Transcript, Word
from .tables import TableIndex, TableWriter, forbid_commands, read_table

__all__ = [
    "Alternative",
    "ChainExample",
    "CortadoError",
    "MemoryStats",
    "OptionError",
    "Recognizer",
    "Segment",
    "Stream",
    "TableIndex",
    "TableWriter",
    "Transcript",
    "Word",
    "dump_memory_history",
    "forbid_commands",
    "memory_stats",
    "merge_chain_examples",
    "read_chain_examples",
    "read_table",
    "select_gpu",
    "set_allocator_options",
    "shutdown",
    "trim_memory",
]
