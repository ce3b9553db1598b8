"""Run by python-test.sh, in a folder where the synthetic recipe has run."""

import copy
import functools
import json
import pickle
import re
import subprocess
import unittest
import wave
from pathlib import Path

import cortado
import numpy as np
import torch
from cortado.torch import ChainLoss

MERGED = "ark:nnet3-chain-merge-egs --minibatch-size=4 ark:exp/cegs.ark ark:- |"
DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available()


def shell(command):
    done = subprocess.run(command, shell=True, check=True, capture_output=True, text=True)
    return done.stdout + done.stderr


class Tables(unittest.TestCase):
    def test_arrays_come_back(self):
        rng = np.random.default_rng(0)
        for dtype, shape in [("f4", (5, 3)), ("f8", (2, 7)), ("f4", (4,)), ("i4", (6,))]:
            arrays = {
                "a": (9 * rng.normal(size=shape[::-1])).astype(dtype).T,
                "é": np.zeros([0] * len(shape), dtype),
            }
            with cortado.TableWriter("ark,scp:t.ark,t.scp") as writer:
                for key, array in arrays.items():
                    writer[key] = array
            read = dict(cortado.read_table("ark:t.ark", dtype, len(shape)))
            index = cortado.TableIndex("scp:t.scp", dtype, len(shape))
            self.assertEqual(list(read), list(arrays))
            self.assertNotIn("b", index)
            for key, array in arrays.items():
                np.testing.assert_array_equal(read[key], array, strict=True)
                np.testing.assert_array_equal(index[key], array, strict=True)
            index.close()

    def test_the_programs_read_and_write_the_same(self):
        with cortado.TableWriter("ark:| copy-feats --compress ark:- ark:packed.ark") as writer:
            writer.write("a", [[1.0, 2.0], [3.0, 4.0]])
        np.testing.assert_allclose(
            cortado.TableIndex("ark:packed.ark")["a"], [[1, 2], [3, 4]], 1e-3
        )

    def test_faults_are_named(self):
        with self.assertRaisesRegex(cortado.CortadoError, "absent.ark"):
            list(cortado.read_table("ark:absent.ark"))
        full = self.assertRaisesRegex(cortado.CortadoError, "/dev/full")
        with full, cortado.TableWriter("ark:/dev/full") as writer:
            for values in ([[1]], [2**40], np.zeros((1, 1, 1)), ["x"]):
                self.assertRaisesRegex(ValueError, "utt", writer.write, "utt", values)
            writer.write("a", [1.0])
        self.assertRaises(ValueError, writer.write, "a", [1.0])
        with self.assertRaisesRegex(cortado.CortadoError, "cuda-memory-limit"):
            cortado.set_allocator_options(limit="lots")


class Loss(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        self.example = next(cortado.read_chain_examples(MERGED))
        self.loss = ChainLoss("lang/den.fst", leaky_hmm_coefficient=0.1, l2_regularize=0.01)

    def test_it_is_the_programs_objective(self):
        dim, pdfs = self.example.inputs["input"].shape[2], self.example.output_shape[2]
        weights = 0.02 * torch.randn(pdfs, dim + 1)
        rows = "\n".join(" ".join(map(str, row)) for row in weights.tolist())
        with open("weights.mat", "w") as file:
            file.write(f"[\n{rows} ]\n")
        with open("linear.config", "w") as file:
            file.write(
                f"input-node name=input dim={dim}\n"
                "component name=c type=AffineComponent matrix=weights.mat\n"
                "component-node name=c component=c input=input\n"
                "output-node name=output input=c\n"
            )
        log = shell(
            "nnet3-init linear.config - | nnet3-chain-compute-prob --leaky-hmm-coefficient=0.1 "
            f"- lang/den.fst '{MERGED}'"
        )
        expected = float(re.search(r"log-probability for 'output' is (\S+)", log)[1])
        for device in DEVICES:
            objective = frames = 0
            for example in cortado.read_chain_examples(MERGED):
                rows = [example.input_times["input"].index(t) for t in example.output_times]
                features = torch.from_numpy(example.inputs["input"][:, rows])
                self.loss((features @ weights[:, :-1].T + weights[:, -1]).to(device), example)
                objective += self.loss.stats.objective.item()
                frames += self.loss.stats.frames.item()
            self.assertAlmostEqual(objective / frames, expected, 3)

    def test_gradients_follow_the_loss_in_any_layout(self):
        loss = ChainLoss("lang/den.fst", l2_regularize=0.01, xent_regularize=0.3)
        values, direction = torch.randn(2, 2, *self.example.output_shape)
        layouts = [
            torch.clone,
            lambda x: x.transpose(0, 1).contiguous().transpose(0, 1),
            lambda x: torch.cat([x, x], 2)[:, :, : x.shape[2]],
        ]
        # The cross-entropy targets count as constants, so only the second loss has them.
        plain = ChainLoss("lang/den.fst", l2_regularize=0.01)
        ends = [
            plain(y, self.example) + loss(values[0], self.example, x)
            for y, x in (values + direction / 50, values - direction / 50)
        ]
        slope = 25 * (ends[0] - ends[1]).item()
        for device in DEVICES:
            for layout in layouts:
                y, x = (layout(part.to(device)).requires_grad_() for part in values)
                (2 * loss(y, self.example, x)).backward()
                gradient = torch.stack([y.grad, x.grad]).cpu()
                self.assertAlmostEqual((gradient * direction).sum().item() / 2, slope, delta=0.05)

    def test_wrong_tensors_are_refused_and_nan_is_flagged(self):
        good = torch.zeros(self.example.output_shape)
        for bad, remedy in [
            (good[1:], "shape"),
            (good.double(), "float"),
            (good.mT.contiguous().mT, "contig"),
        ]:
            self.assertRaisesRegex(ValueError, remedy, self.loss, bad, self.example)
        uneven = torch.cat([good, good], 1)[:, : good.shape[1]]
        self.assertRaisesRegex(cortado.CortadoError, "contiguous", self.loss, uneven, self.example)
        for device in DEVICES:
            broken = torch.full_like(good, torch.nan, device=device, requires_grad=True)
            self.loss(broken, self.example).backward()
            self.assertTrue(self.loss.stats.failed)
            self.assertFalse(broken.grad.any())
        self.assertIsNone(copy.deepcopy(self.loss).stats)

    @unittest.skipUnless(torch.cuda.is_available(), "no GPU")
    def test_it_keeps_to_the_callers_stream_and_gives_its_memory_back(self):
        values = torch.randn(self.example.output_shape)
        expected, on_gpu = self.loss(values, self.example).item(), values.cuda()
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(4):  # until each of its buffers exists
                self.loss(on_gpu, self.example)
            scores = torch.zeros_like(on_gpu)
            torch.cuda.synchronize()
            torch.cuda._sleep(10**9)
            scores.copy_(on_gpu)
            result = self.loss(scores, self.example)
            self.assertFalse(torch.cuda.current_stream().query())
            self.assertAlmostEqual(result.item(), expected, 2)
        cortado.dump_memory_history("history.tsv")
        self.assertIn("chain denominator", shell("cat history.tsv"))
        self.assertGreater(cortado.memory_stats().held_bytes, 0)
        self.loss.release()
        cortado.trim_memory()
        self.assertEqual(cortado.memory_stats().held_bytes, 0)
        cortado.set_allocator_options(reserve="64M")
        self.assertEqual(cortado.memory_stats().held_bytes, 64 << 20)
        cortado.set_allocator_options(reserve=0)
        cortado.shutdown()
        self.assertTrue(torch.equal(on_gpu.cpu(), values))


class Recognition(unittest.TestCase):
    """The folder `model` is the recipe's model, exported."""

    def setUp(self):
        self.files = [
            line.split(None, 1)[1] for line in shell("cat data/test/wav.scp").splitlines()
        ]
        self.texts = [line.partition(" ")[2] for line in shell("cat exp/heard.txt").splitlines()]

    def samples(self, number):
        with wave.open(self.files[number]) as file:
            return np.frombuffer(file.readframes(file.getnframes()), "<i2")

    def test_files_and_a_bad_one_among_them(self):
        for device in DEVICES:
            with cortado.Recognizer(
                "model", device, max_batch_size=8, cuda_use_tf32_compute=False
            ) as recognizer:
                self.assertEqual(recognizer.card, None if device == "cpu" else 0)
                *good, lost, piped = recognizer.transcribe([*self.files, "lost.wav", "touch x |"])
            self.assertEqual([transcript.text for transcript in good], self.texts)
            self.assertIn("lost.wav", lost.error)
            self.assertIn("Cannot open", piped.error)
            words = good[0].words
            self.assertEqual([word.word for word in words], self.texts[0].split())
            self.assertTrue(all(0 <= w.start < w.end and 0.5 < w.confidence <= 1 for w in words))
            Path("one.ark").write_bytes(b"key " + good[0].segments[0].lattice)
            best = shell("lattice-best-path ark:one.ark ark,t:- 2>/dev/null")
            self.assertEqual(len(best.split()), 1 + len(words))

    def test_streams(self):
        for device in DEVICES:
            recognizer = cortado.Recognizer("model", device, frames_per_chunk=9)
            audio, stream, partials = self.samples(0), recognizer.stream(), set()
            for first in range(0, len(audio), 777):
                self.assertEqual(stream.feed(audio[first : first + 777].tobytes()), [])
                partials.add(stream.partial)
            self.assertEqual(stream.finish()[0].text, self.texts[0])
            self.assertGreater(len(partials), 2)
            self.assertRaisesRegex(cortado.CortadoError, "last chunk", stream.feed, audio)
            self.assertEqual(recognizer.stream().finish()[0].text, "")

            good, bad, abandoned = (recognizer.stream() for _ in range(3))
            batch = {good: self.samples(1) / 32768, bad: np.full(9, np.nan), abandoned: audio}
            ended = recognizer.feed(batch, ending=[good])
            self.assertEqual(ended[good][0].text, self.texts[1])
            self.assertIn("NaN", ended[bad][0].error)
            self.assertRaisesRegex(cortado.CortadoError, "-8", recognizer.stream(-8).feed, audio)
            recognizer.close()
            self.assertRaises(ValueError, abandoned.feed, audio)

    def test_scores(self):
        table = (
            "ark:compute-mfcc-feats --config=conf/mfcc.conf scp:data/test/wav.scp ark:- | "
            "nnet3-compute --use-gpu=no --frame-subsampling-factor=3 exp/final.mdl ark:- ark:- |"
        )
        scores = [matrix for _, matrix in cortado.read_table(table)]
        for device in DEVICES:
            recognizer = cortado.Recognizer("model", device)
            for given in (scores, [torch.tensor(matrix, device=device) for matrix in scores]):
                self.assertEqual([t.text for t in recognizer.decode_scores(given)], self.texts)
            self.assertIn("columns", recognizer.decode_scores([scores[0][:, 1:]])[0].error)

    def test_options_of_one_stream(self):
        recognizer = cortado.Recognizer("model", "cpu", beam=30, lattice_beam=25)
        (plain,) = recognizer.transcribe([Path(self.files[0])])
        (listed,) = recognizer.transcribe(self.files[:1], alternatives=3)
        self.assertEqual(plain.alternatives, [])
        self.assertEqual(len({one.text for one in listed.alternatives}), 3)
        best, second, _ = listed.alternatives
        self.assertEqual([word.word for word in best.words], self.texts[0].split())
        self.assertGreater(best.score, second.score)
        (weighed,) = recognizer.transcribe(self.files[:1], alternatives=1, lm_weight=2)
        self.assertLess(weighed.alternatives[0].score, best.score)

        said = self.texts[0].split()[0]
        with self.assertLogs("cortado", "WARNING") as log:
            stream = recognizer.stream(boosts={said: -100, "né%s": 1}, partial_words=True)
        self.assertIn("né%s", log.output[0])
        self.assertEqual(stream.unknown_words, ["né%s"])
        stream.feed(self.samples(0))
        self.assertTrue(stream.partial)
        self.assertEqual([word.word for word in stream.partial_words], stream.partial.split())
        self.assertNotIn(said, stream.finish()[0].text.split())
        self.assertRaisesRegex(cortado.CortadoError, "lookahead", recognizer.stream, phrases=[said])

    def test_channels_and_rates(self):
        recognizer, speech = cortado.Recognizer("model", "cpu"), self.samples(0)
        rate = 3 * int(recognizer.sample_rate)
        spectrum = np.fft.rfft(speech)
        faster = (3 * np.fft.irfft(spectrum, 3 * len(speech))).astype(np.int16)
        stereo = np.stack([0 * faster, faster], 1)
        with wave.open("stereo.wav", "wb") as file:
            file.setparams((2, 2, rate, 0, "NONE", ""))
            file.writeframes(stereo.tobytes())
        self.assertEqual(recognizer.stream(rate).finish(faster)[0].text, self.texts[0])
        for channel, gain in (0, 0), (1, 1), ("mix", 0.5):
            (transcript,) = recognizer.transcribe(["stereo.wav"], channel=channel)
            (segment,) = recognizer.stream(rate, channel=channel).finish(stereo)
            (mono,) = recognizer.stream(rate).finish(faster * (gain / 32768))
            self.assertEqual((transcript.words, segment.words), (mono.words, mono.words))
        with self.assertLogs("cortado", "WARNING") as log:
            recognizer.transcribe(["stereo.wav"])
        self.assertIn("stereo.wav", log.output[0])
        self.assertIn("channel", recognizer.transcribe(["stereo.wav"], channel=2)[0].error)
        self.assertRaisesRegex(ValueError, "channel 2", recognizer.stream(channel=2).feed, stereo)
        self.assertRaisesRegex(ValueError, "one channel", recognizer.stream().feed, stereo)

    def test_results_as_json_and_as_tuples(self):
        (transcript,) = cortado.Recognizer("model").transcribe(self.files[:1], alternatives=2)
        read = json.loads(json.dumps(transcript.to_dict()))
        self.assertEqual(read["text"], self.texts[0])
        self.assertEqual(cortado.Word(**read["segments"][0]["words"][0]), transcript.words[0])
        self.assertEqual(read["alternatives"][0]["words"][0]["word"], transcript.words[0].word)
        self.assertEqual(len(transcript.segments[0]), 8)
        self.assertEqual(pickle.loads(pickle.dumps(transcript)).to_dict(), read)

    def test_a_transcript_has_the_best_joins_of_its_segments_alternatives(self):
        segments = [cortado.Segment("", 0, 0, [], b"", None, 0, False) for _ in range(3)]
        for segment, scores in zip(segments, [{"a": 0, "b": -1}, {"": -2}, {"c": 0, "d": -5}]):
            segment.alternatives = [cortado.Alternative(*pair, []) for pair in scores.items()]
        joined = cortado.Transcript(segments).alternatives
        self.assertEqual(joined, [("a c", -2, []), ("b c", -3, [])])

    def test_wrong_options_are_named(self):
        load = functools.partial(cortado.Recognizer, "model", "cpu")
        stream = load(**{"max-active": "900"}, beam="9", determinize_lattice=1).stream
        for call, options, message in [
            (load, {"bean": 1}, "no option bean; did you mean beam"),
            (load, {"flags": {"endpoint.rule9": 1}}, "no option endpoint.rule9"),
            (load, {"max_active": 1.5}, "max_active is 1.5; it takes"),
            (load, {"beam": [9]}, r"beam is \[9\]; it takes"),
            (stream, {"phrases": "one two"}, "list of strings"),
            (stream, {"boosts": ["one"]}, "dict"),
            (stream, {"boosts": {"one": "2"}}, "boost of one"),
            (stream, {"alternatives": True}, "alternatives"),
            (stream, {"channel": "left"}, "mix"),
        ]:
            self.assertRaisesRegex(cortado.OptionError, message, call, **options)

    def test_words_are_the_same_from_undeterminized_lattices(self):
        determinized, raw = (
            cortado.Recognizer("model", "cpu", determinize_lattice=choice).transcribe(
                self.files[:1]
            )[0]
            for choice in (True, False)
        )
        self.assertEqual(raw.words, determinized.words)
        self.assertNotEqual(raw.segments[0].lattice, determinized.segments[0].lattice)

    def test_what_is_missing_is_named(self):
        self.assertRaisesRegex(cortado.CortadoError, "online.conf", cortado.Recognizer, "lang")
        self.assertRaisesRegex(cortado.CortadoError, "bean", cortado.Recognizer, "model", bean=1)


if __name__ == "__main__":
    unittest.main()
