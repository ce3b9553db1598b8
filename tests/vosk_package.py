"""Run by vosk-test.sh, beside its folders: with `record` on Vosk's library, then on ours."""

import array
import contextlib
import ctypes
import json
import math
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import vosk

RATE = 8000
FOLDERS = [f"{kind}-v{n}" for kind in ("static", "lookahead", "embedded") for n in (1, 2)]
NUMBER = re.compile(r"-?\d+\.\d+")
# For what the package cannot call, or not wrongly.
C = ctypes.CDLL(str(Path(vosk.__file__).with_name("libvosk.so")))


def table(name):
    return dict(line.split(None, 1) for line in Path(name).read_text().splitlines())


def samples_of(name):
    with wave.open(name) as audio:
        return audio.readframes(audio.getnframes())


SPEECH = [samples_of(name) for name in table("data/test/wav.scp").values()]
WORDS = list(table("exp/heard.txt").values())
# Each recording begins with 60 ms of its noise alone.
PAUSE = SPEECH[0][:960] * 50


def handle(owner):
    return ctypes.c_void_p(int(vosk._ffi.cast("uintptr_t", owner._handle)))


def chunks(samples, size=1600):
    return [samples[first : first + size] for first in range(0, len(samples), size)]


def hear(recognizer, samples):
    """The results at endpoints, and the final one."""
    results = [recognizer.Result() for part in chunks(samples) if recognizer.AcceptWaveform(part)]
    return [*results, recognizer.FinalResult()]


def text_of(results):
    return " ".join(word for result in results for word in json.loads(result)["text"].split())


@contextlib.contextmanager
def logged():
    """A list that gets the text written to the standard error."""
    log, saved = [], os.dup(2)
    with tempfile.TemporaryFile("w+") as file:
        os.dup2(file.fileno(), 2)
        try:
            yield log
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            file.seek(0)
            log.append(file.read())


def replies():
    """What each library answers to the same calls."""
    answers = {}
    for folder in [*FOLDERS, "rescored"]:
        model = vosk.Model(folder)
        answers[f"{folder} words"] = [model.vosk_model_find_word(w) > 0 for w in ("one", "ten")]
        for alternatives, words, nlsml in [(0, 0, 0), (0, 1, 1), (1, 0, 0), (1, 1, 0), (1, 0, 1)]:
            recognizer = vosk.KaldiRecognizer(model, RATE)
            recognizer.SetMaxAlternatives(alternatives)
            recognizer.SetWords(words)
            recognizer.SetNLSML(nlsml)
            partial, result = recognizer.PartialResult, recognizer.Result
            final, reset = recognizer.FinalResult, recognizer.Reset
            steps = [partial, result, final, SPEECH[0], final, partial, result]
            steps += [SPEECH[1], final, SPEECH[0][:100], partial, result, final]
            if folder.endswith("v2") and not alternatives:
                steps += [SPEECH[0] + PAUSE, partial, result, partial, final]
                steps += [SPEECH[1] + PAUSE, reset, result, SPEECH[2], final]
            answers[f"{folder} {alternatives} {words} {nlsml}"] = [
                step() if callable(step) else recognizer.AcceptWaveform(step) < 0 for step in steps
            ]
    return answers


class VoskTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.static, cls.lookahead = vosk.Model("static-v2"), vosk.Model("lookahead-v2")

    @contextlib.contextmanager
    def assert_logs(self, pattern):
        with logged() as log:
            yield
        self.assertRegex(log[0], pattern)

    def assert_refused(self, pattern, make, *arguments):
        with self.assert_logs("ERROR.*" + pattern), self.assertRaisesRegex(Exception, "Failed"):
            make(*arguments)

    def test_replies_are_those_of_vosk(self):
        recorded = json.loads(Path("replies.json").read_text())
        for case, answers in replies().items():
            for step, (ours, theirs) in enumerate(zip(answers, recorded[case])):
                with self.subTest(case=case, step=step, ours=ours, theirs=theirs):
                    self.assertEqual(NUMBER.sub("#", str(ours)), NUMBER.sub("#", str(theirs)))
                    for a, b in zip(NUMBER.findall(str(ours)), NUMBER.findall(str(theirs))):
                        self.assertAlmostEqual(float(a), float(b), delta=0.05)

    def test_rescoring_changes_the_score_by_the_new_model(self):
        scores = []
        for model in (self.static, vosk.Model("rescored")):
            recognizer = vosk.KaldiRecognizer(model, RATE)
            recognizer.SetMaxAlternatives(3)
            recognizer.AcceptWaveform(SPEECH[0])
            scores.append(json.loads(recognizer.FinalResult())["alternatives"][0]["confidence"])
        expected = 0.9 * math.log(100) * len(WORDS[0].split())
        self.assertAlmostEqual(scores[0] - scores[1], expected, delta=0.05)

    def test_threads_share_a_model_that_outlives_its_handle(self):
        for folder in ("static-v1", "lookahead-v1"):
            model = vosk.Model(folder)
            recognizers = [vosk.KaldiRecognizer(model, RATE) for _ in SPEECH]
            del model
            with ThreadPoolExecutor(4) as threads:
                heard = list(threads.map(hear, recognizers, SPEECH))
            self.assertEqual(list(map(text_of, heard)), WORDS)

    def test_there_is_no_limit_on_recognizers(self):
        recognizers = [vosk.KaldiRecognizer(self.static, RATE) for _ in range(1000)]
        for recognizer in recognizers:
            recognizer.AcceptWaveform(SPEECH[0][:2])
        self.assertEqual(text_of(hear(recognizers[-1], SPEECH[0][2:])), WORDS[0])

    def test_a_child_of_fork_can_use_the_model(self):
        inherited = vosk.KaldiRecognizer(self.static, RATE)

        def child():
            self.assert_refused("fork", inherited.AcceptWaveform, SPEECH[0])
            recognizer = vosk.KaldiRecognizer(self.static, RATE)
            self.assertEqual(text_of(hear(recognizer, SPEECH[0])), WORDS[0])

        process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
        process.start()
        process.join(60)
        self.assertEqual(process.exitcode, 0)

    def test_a_script_may_end_while_a_daemon_thread_recognizes(self):
        script = f"""if True:
            import threading, time, vosk
            def listen(recognizer):
                while True:
                    recognizer.AcceptWaveform(bytes(range(256)) * 100)
                    recognizer.FinalResult()
            recognizer = vosk.KaldiRecognizer(vosk.Model("lookahead-v2"), {RATE})
            threading.Thread(target=listen, args=[recognizer], daemon=True).start()
            time.sleep(0.05)"""
        for _ in range(5):
            subprocess.run([sys.executable, "-c", script], check=True, timeout=60)

    def test_samples_may_be_shorts_floats_or_at_another_rate(self):
        shorts = array.array("h", SPEECH[0])
        for accept, samples in [
            (C.vosk_recognizer_accept_waveform_s, shorts),
            (C.vosk_recognizer_accept_waveform_f, array.array("f", shorts)),
        ]:
            recognizer = vosk.KaldiRecognizer(self.static, RATE)
            accept(handle(recognizer), samples.tobytes(), len(samples))
            self.assertEqual(text_of([recognizer.FinalResult()]), WORDS[0])
        doubled = array.array("h", (sample for sample in shorts for _ in range(2))).tobytes()
        recognizer = vosk.KaldiRecognizer(self.static, 2 * RATE)
        self.assertEqual(text_of(hear(recognizer, doubled)), WORDS[0])

    def test_partial_results_have_words_if_asked(self):
        recognizer = vosk.KaldiRecognizer(self.static, RATE)
        recognizer.SetPartialWords(True)
        recognizer.AcceptWaveform(SPEECH[0] + PAUSE)
        words = json.loads(recognizer.PartialResult())["partial_result"]
        self.assertEqual([word["word"] for word in words], WORDS[0].split())

    def test_segments_that_the_memory_budget_cuts_come_as_one(self):
        shutil.copytree("static-v2", "frugal")
        with open("frugal/conf/model.conf", "a") as settings:
            settings.write("--max-channel-mem=20000\n")
        recognizer = vosk.KaldiRecognizer(vosk.Model("frugal"), RATE)
        with self.assert_logs("WARNING.*was ended"):
            for part in chunks(b"".join(SPEECH) * 4 + PAUSE):
                recognizer.AcceptWaveform(part)
        partial = json.loads(recognizer.PartialResult())["partial"]
        self.assertEqual(text_of([recognizer.FinalResult()]), partial)
        # A cut may fall within a word.
        self.assertAlmostEqual(len(partial.split()), 4 * len(" ".join(WORDS).split()), delta=4)

    def test_a_grammar_restricts_a_lookahead_graph_until_it_is_emptied(self):
        allowed = next(word for word in ("zero", "one", "two", "six") if word not in WORDS[0])
        with self.assert_logs("WARNING.*eleven"):
            recognizer = vosk.KaldiRecognizer(self.lookahead, RATE, f'["{allowed} eleven"]')
        self.assertLessEqual(set(text_of(hear(recognizer, SPEECH[0])).split()), {allowed})
        recognizer.SetGrammar(json.dumps([WORDS[1]]))
        with self.assert_logs("ERROR.*vosk_recognizer_set_grm.*JSON array"):
            recognizer.SetGrammar('["one", 2]')
        self.assertEqual(text_of(hear(recognizer, SPEECH[1])), WORDS[1])
        recognizer.SetGrammar("[]")
        self.assertEqual(text_of(hear(recognizer, SPEECH[0])), WORDS[0])
        with self.assert_logs("WARNING.*static graph"):
            recognizer = vosk.KaldiRecognizer(self.static, RATE, json.dumps([allowed]))
        self.assertEqual(text_of(hear(recognizer, SPEECH[0])), WORDS[0])

    def test_the_endpointer_takes_modes_and_delays(self):
        def seconds_to_endpoint(setter, *values):
            recognizer = vosk.KaldiRecognizer(self.static, RATE)
            setter(handle(recognizer), *values)
            ends = map(recognizer.AcceptWaveform, chunks(SPEECH[0] + PAUSE * 3))
            return 0.1 * list(ends).index(1)

        def with_delays(*delays):
            setter = C.vosk_recognizer_set_endpointer_delays
            return seconds_to_endpoint(setter, *map(ctypes.c_float, delays))

        usual, longest = (
            seconds_to_endpoint(C.vosk_recognizer_set_endpointer_mode, mode) for mode in (0, 3)
        )
        self.assertGreater(longest, usual + 1)
        self.assertAlmostEqual(with_delays(9, 4, 20) - with_delays(9, 1, 20), 3, delta=0.5)
        self.assertAlmostEqual(with_delays(9, 9, 6), 6, delta=0.5)
        with self.assert_logs("ERROR.*no mode 4"):
            self.assertEqual(seconds_to_endpoint(C.vosk_recognizer_set_endpointer_mode, 4), usual)

    def test_nlsml_is_xml_whatever_the_words(self):
        shutil.copytree("static-v1", "marked")
        word, words = WORDS[0].split()[0], Path("marked/words.txt")
        words.write_text(words.read_text().replace(word, "<a&b>"))
        recognizer = vosk.KaldiRecognizer(vosk.Model("marked"), RATE)
        recognizer.SetMaxAlternatives(2)
        recognizer.SetNLSML(True)
        recognizer.AcceptWaveform(SPEECH[0])
        said = ElementTree.fromstring(recognizer.FinalResult()).findtext("interpretation/input")
        self.assertEqual(said, WORDS[0].replace(word, "<a&b>"))

    def test_batch_recognizers_queue_a_result_for_each_endpoint(self):
        vosk.GpuThreadInit()
        model = vosk.BatchModel("static-v2")
        recognizers = [vosk.BatchRecognizer(model, RATE) for _ in SPEECH]
        for recognizer, samples in zip(recognizers, SPEECH):
            for part in chunks(SPEECH[0] + PAUSE + samples):
                recognizer.AcceptWaveform(part)
            recognizer.FinishStream()
        model.Wait()
        for recognizer, words in zip(recognizers, WORDS):
            self.assertEqual(recognizer.GetPendingChunks(), 0)
            results = list(iter(recognizer.Result, ""))
            self.assertEqual(
                [w["word"] for w in json.loads(results[0])["result"]], WORDS[0].split()
            )
            self.assertEqual(text_of(results[1:]), words)

    def test_a_result_that_comes_just_before_a_pop_is_kept(self):
        model = vosk.BatchModel("lookahead-v2")
        recognizer = vosk.BatchRecognizer(model, RATE)
        C.vosk_batch_recognizer_set_nlsml(handle(recognizer), 1)
        C.vosk_batch_recognizer_front_result(handle(recognizer))
        recognizer.AcceptWaveform(SPEECH[0][:8000])
        recognizer.FinishStream()
        while recognizer.GetPendingChunks():
            time.sleep(0.01)
        C.vosk_batch_recognizer_pop(handle(recognizer))
        self.assertIn('<input mode="speech">' + WORDS[0].split()[0], recognizer.Result())

    def test_the_log_level_hides_the_warning_of_an_rnnlm(self):
        shutil.copytree("rescored", "neural")
        Path("neural/rnnlm").mkdir()
        Path("neural/rnnlm/final.raw").touch()
        for level, pattern in [(-2, r"\A\Z"), (-1, r"\AWARNING.*rnnlm.*\n\Z")]:
            vosk.SetLogLevel(level)
            with self.assert_logs(pattern):
                vosk.Model("neural")

    def test_failures_are_named(self):
        self.assert_refused("vosk_model_new.*absent", vosk.Model, "absent")
        self.assert_refused("vosk_spk_model_new.*speaker", vosk.SpkModel, "static-v2")
        self.assert_refused("JSON array", vosk.KaldiRecognizer, self.lookahead, RATE, "one two")
        for rate in (0, -1, math.nan, math.inf):
            self.assert_refused("rate", vosk.KaldiRecognizer, self.static, rate)
        with self.assert_logs("ERROR.*vosk_text_processor_new"):
            self.assertFalse(C.vosk_text_processor_new(b"tagger", b"verbalizer"))

    def test_a_recognizer_goes_on_after_faulty_audio(self):
        recognizer = vosk.KaldiRecognizer(self.static, RATE)
        noise = array.array("f", [math.nan] * RATE).tobytes()
        for samples, length in [(noise, RATE), (noise, -1), (None, 1)]:
            with self.assert_logs("ERROR.*accept_waveform_f"):
                status = C.vosk_recognizer_accept_waveform_f(handle(recognizer), samples, length)
            self.assertEqual(status, -1)
            self.assertEqual(text_of(hear(recognizer, SPEECH[0])), WORDS[0])

    def test_null_arguments_do_no_harm(self):
        names = set(re.findall(r"\0(vosk_[a-z_]+)(?=\0)", Path(C._name).read_text("latin-1")))
        self.assertGreater(len(names), 35)
        for name in filter(lambda name: not re.search("_free|_gpu_|_log_", name), names):
            with self.assert_logs("ERROR.*" + name):
                C[name](None, None, None)
        for name in filter(lambda name: name.endswith("_free"), names):
            C[name](None)


if __name__ == "__main__":
    vosk.SetLogLevel(-1)
    if sys.argv[1:] == ["record"]:
        Path("replies.json").write_text(json.dumps(replies()))
    else:
        unittest.main()
