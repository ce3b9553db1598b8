"""Checks keyword options, and puts them in the forms that the C API takes."""

import ctypes
import difflib
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Literal, Optional, Union

import numpy as np

from ._library import CortadoError, encode, null_ended

Channel = Union[int, Literal["mix"], None]
_CHANNEL_NUMBERS: dict[object, int] = {"mix": -1, None: -2}
_KINDS: dict[type, tuple[type, ...]] = {
    bool: (bool, np.bool_),
    int: (Integral,),
    float: (Real,),
    str: (str,),
}


class OptionError(CortadoError, TypeError):
    """An option that does not exist, or a value of the wrong type."""


def check(name: str, value: object, kind: type) -> None:
    if not isinstance(value, _KINDS[kind]) or (isinstance(value, bool) and kind is not bool):
        raise OptionError(f"{name} is {value!r}; give a value of the type {kind.__name__}.")


def _check_count(name: str, value: int) -> None:
    check(name, value, int)
    if not 0 <= value < 2**31:
        raise ValueError(f"{name} is {value}; give from 0 to {2**31 - 1}.")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(options: Mapping[str, object]) -> "ctypes.Array[ctypes.c_char_p]":
    return null_ended(f"{_flag(name)}={value}" for name, value in options.items())


def blame(error: CortadoError, given: Mapping[str, object], keywords: Iterable[str]) -> None:
    """Raises an OptionError if the library has refused the name or the type of a given flag."""
    for name, value in given.items():
        if str(error).startswith(f"Invalid option {_flag(name)};"):
            close = difflib.get_close_matches(name, keywords, 1)
            remedy = f"did you mean {close[0]}?" if close else "see help(cortado.Recognizer)."
            raise OptionError(f"There is no option {name}; {remedy}") from None
        if str(error).startswith(f"Invalid option {_flag(name)}="):
            raise OptionError(f"{name} is {value!r};{str(error).rpartition(';')[2]}") from None


class _Boost(ctypes.Structure):
    _fields_ = (("word", ctypes.c_char_p), ("boost", ctypes.c_float))


class StreamOptions(ctypes.Structure):
    _fields_ = (
        ("phrases", ctypes.POINTER(ctypes.c_char_p)),
        ("boosts", ctypes.POINTER(_Boost)),
        ("lm_weight", ctypes.POINTER(ctypes.c_float)),
        ("max_alternatives", ctypes.c_int32),
        ("wants_partial_words", ctypes.c_int32),
        ("channel", ctypes.c_int32),
    )

    def __init__(
        self,
        phrases: Optional[Iterable[str]] = None,
        boosts: Optional[Mapping[str, float]] = None,
        lm_weight: Optional[float] = None,
        alternatives: int = 0,
        channel: Channel = None,
        partial_words: bool = False,
    ) -> None:
        if phrases is not None:
            if isinstance(phrases, (str, bytes)) or not isinstance(phrases, Iterable):
                raise OptionError(f"phrases is {phrases!r}; give a list of strings.")
            listed = list(phrases)
            for phrase in listed:
                check("A phrase", phrase, str)
            self.phrases = null_ended(phrase.encode() for phrase in listed)
        if boosts is not None:
            if not isinstance(boosts, Mapping):
                raise OptionError(f"boosts is {boosts!r}; give a dict from words to numbers.")
            for word, boost in boosts.items():
                check("A boosted word", word, str)
                check(f"The boost of {word}", boost, float)
            pairs = (_Boost(encode(word.encode()), boost) for word, boost in boosts.items())
            self.boosts = (_Boost * (len(boosts) + 1))(*pairs)
        if lm_weight is not None:
            check("lm_weight", lm_weight, float)
            self.lm_weight = ctypes.pointer(ctypes.c_float(lm_weight))
        _check_count("alternatives", alternatives)
        check("partial_words", partial_words, bool)
        self.max_alternatives, self.wants_partial_words = alternatives, bool(partial_words)
        if channel is None or channel == "mix":
            self.channel = _CHANNEL_NUMBERS[channel]
        else:
            _check_count('channel, unless "mix",', channel)
            self.channel = channel
