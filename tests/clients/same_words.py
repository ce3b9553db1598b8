"""The C interface, libvosk.so and the server hear the words of exp/heard.txt in exp/model."""

import ctypes
import json
import os
import unittest
from array import array
from ctypes import POINTER, byref, c_char_p, c_float, c_int32, c_int64, c_uint64, c_void_p
from pathlib import Path

from served import TEXTS, WAVS, Server, chunks, form, samples

BUILD = Path(os.environ["CORTADO_BIN"]).parent
FOLDER = b"exp/model"
RATE = 8000
# In pieces that are not a whole number of frames.
RECORDINGS = [chunks(samples(path), 1234) for path in WAVS]


class AudioChunk(ctypes.Structure):
    _fields_ = (
        ("stream", c_uint64),
        ("samples", c_void_p),
        ("num_samples", c_int64),
        ("sample_rate", c_float),
        ("is_last", c_int32),
    )


def through_c(pieces):
    library = ctypes.CDLL(BUILD / "lib/libcortado.so")
    recognizer, stream = c_void_p(), c_uint64()
    assert library.cortado_recognizer_create(FOLDER, None, -1, byref(recognizer)) == 0
    assert library.cortado_stream_open(recognizer, byref(stream)) == 0
    for number, chunk in enumerate(pieces, 1):
        floats = array("f", array("h", chunk))
        audio = AudioChunk(stream, *floats.buffer_info(), RATE, number == len(pieces))
        assert library.cortado_recognizer_feed(recognizer, byref(audio), 1) == 0
    result = ctypes.create_string_buffer(256)  # a cortado_result, which begins with its text
    assert library.cortado_stream_next_result(recognizer, stream, result) == 0
    text = ctypes.cast(result, POINTER(c_char_p))[0].decode()
    library.cortado_recognizer_destroy(recognizer)
    return text


def through_vosk(pieces):
    library = ctypes.CDLL(BUILD / "lib/cortado-vosk/libvosk.so")
    library.vosk_model_new.restype = library.vosk_recognizer_new.restype = c_void_p
    library.vosk_recognizer_final_result.restype = c_char_p
    model = c_void_p(library.vosk_model_new(FOLDER))
    recognizer = c_void_p(library.vosk_recognizer_new(model, c_float(RATE)))
    for chunk in pieces:
        assert library.vosk_recognizer_accept_waveform(recognizer, chunk, len(chunk)) == 0
    return json.loads(library.vosk_recognizer_final_result(recognizer))["text"]


class InterfacesTest(unittest.TestCase):
    def test_c(self):
        self.assertEqual([through_c(pieces) for pieces in RECORDINGS], TEXTS)

    def test_vosk(self):
        self.assertEqual([through_vosk(pieces) for pieces in RECORDINGS], TEXTS)

    @unittest.skipUnless((BUILD / "bin/cortado-server").exists(), "the build has no Boost")
    def test_server(self):
        with Server() as server:
            replies = [server.upload(form(Path(path).read_bytes()))[1] for path in WAVS]
        self.assertEqual([reply["text"] for reply in replies], TEXTS)


unittest.main()
