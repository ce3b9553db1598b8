"""The cases of align-test.sh that need recordings whose words have known times."""

import json
import os
import random
import re
import struct
import subprocess
import sys
import unittest
import wave
from pathlib import Path

sys.path.insert(0, os.environ["KALDI_ROOT"] + "/egs/synthetic/s5/local")
from language import WORDS
from make_speech import PRONUNCIATIONS, RATE, vowel


def write(name, *channels, rate=RATE):
    with wave.open(name, "wb") as audio:
        audio.setparams((len(channels), 2, rate, 0, "NONE", ""))
        samples = [round(sample) for frame in zip(*channels) for sample in frame]
        audio.writeframes(struct.pack(f"={len(samples)}h", *samples))


def speak(words, pauses):
    """The samples, and each word's start and end. `pauses` has seconds before some words."""
    samples, times = [], []
    for number, word in enumerate(words):
        samples += [0] * (600 + RATE * pauses.get(number, 0))
        start = len(samples)
        for formants in PRONUNCIATIONS[word]:
            samples += vowel(formants, 50, 1, rng)
        times.append((start / RATE, len(samples) / RATE))
    return [sample + 200 * rng.random() - 100 for sample in samples + [0] * 2000], times


def run(audio, text, *flags, model="model", status=0):
    command = ["cortado-align", *flags, model, audio, "-"]
    result = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    assert result.returncode == status, result.stderr
    return result.stdout.decode()


def align(audio, words, *flags, **options):
    found = json.loads(run(audio, " ".join(words), "--format=json", *flags, **options))["words"]
    assert [word["word"] for word in found] == words
    times = [word[end] for word in found for end in ("start", "end")]
    assert times == sorted(times)
    return found


rng = random.Random(1)
# Neighbours differ, or else an error in one would leave it open which is missing.
SAID = []
while len(SAID) < 400:
    SAID.append(rng.choice([word for word in WORDS if word not in SAID[-2:]]))
samples, TIMES = speak(SAID, {0: 20, 200: 70})
write("long.wav", samples)
SHORT = ["one", "two", "three", "four", "zero", "five"]
SHORT_SAMPLES, SHORT_TIMES = speak(SHORT, {})
write("short.wav", SHORT_SAMPLES)
write("empty.wav", [])


class AlignTest(unittest.TestCase):
    def expect_at(self, found, times):
        self.assertEqual(len(found), len(times))
        for word, (start, end) in zip(found, times):
            self.assertEqual(word["status"], "aligned", word)
            # The model marks each word by a few frames, anywhere in it.
            self.assertTrue(start < (word["start"] + word["end"]) / 2 < end + 0.03, (word, start))

    def test_true_transcript_with_or_without_a_lexicon(self):
        found = align("long.wav", SAID)
        self.expect_at(found, TIMES)
        self.assertEqual(align("long.wav", SAID, model="older"), found)

    def test_wrong_words_are_marked(self):
        written = []  # with a time or a status
        for i, word in enumerate(SAID):
            unlike = [w for w in WORDS if not set(PRONUNCIATIONS[w]) & set(PRONUNCIATIONS[word])]
            other = min(unlike, key=SAID[i - 1 : i + 2].count)
            wrong = {
                10: [(other, "not-found")],
                20: [("eleven", "unknown")],
                30: [(other, "not-found"), (word, TIMES[i])],
                35: [],
            }
            written += wrong.get(i % 40, [(word, TIMES[i])])
        passed = []
        for word, (_, expected) in zip(align("long.wav", [word for word, _ in written]), written):
            if (expected, word["status"]) == ("not-found", "aligned"):
                passed.append(word)
            elif isinstance(expected, str):
                self.assertEqual((word["status"], word["phones"]), (expected, []), word)
            else:
                self.expect_at([word], [expected])
        # This model's words can be two frames long, and its training depends on the device, so
        # a few of the 20 wrong words may fit between the true ones.
        self.assertLessEqual(len(passed), 2, passed)

    def test_passages_that_are_not_written(self):
        found = align("long.wav", SAID[60:150] + SAID[260:340])
        self.expect_at(found[2:88] + found[92:-2], TIMES[62:148] + TIMES[262:338])

    def test_a_passage_that_is_not_said(self):
        found = align("long.wav", SAID[:100] + random.Random(2).choices(WORDS, k=900) + SAID[100:])
        self.expect_at(found[:96] + found[1004:], TIMES[:96] + TIMES[104:])
        self.assertEqual({word["status"] for word in found[120:980]}, {"not-found"})

    def test_spelling(self):
        Path("more").write_text("ÜBER three1 three2\nl'oiseau five1_B five2_E\n", "utf-8")
        text = '\ufeff"One-TWO,\r\n\r\n «über»\tfour… —\r\nNought L\u2019Oiseau!'
        found = json.loads(run("short.wav", text, "--format=json", "--lexicon=more"))["words"]
        self.assertEqual([word["word"] for word in found], text[1:].split())
        self.assertEqual(found.pop(3)["status"], "unknown")
        self.expect_at(found, [(SHORT_TIMES[0][0], SHORT_TIMES[1][1]), *SHORT_TIMES[2:]])
        self.assertEqual([p["phone"] for p in found[0]["phones"]], ["one1", "one2", "two1", "two2"])

    def test_channels_and_rates(self):
        doubled = [sample for sample in SHORT_SAMPLES for _ in range(2)]
        write("stereo.wav", [200 * rng.random() for _ in doubled], doubled, rate=2 * RATE)
        self.expect_at(align("stereo.wav", SHORT), SHORT_TIMES)
        self.expect_at(align("stereo.wav", SHORT, "--channel=1"), SHORT_TIMES)
        found = align("stereo.wav", SHORT, "--channel=0", status=255)
        self.assertEqual({word["status"] for word in found}, {"not-found"})

    def test_formats_agree(self):
        words = ['"one"', "two", "nine", "three", "vier", "zero", "five", "nine"]
        found, text = align("short.wav", words), " ".join(words)
        phones = [phone for word in found for phone in word["phones"]]
        confidences = {"aligned": "1.00", "unknown": "0.10", "not-found": "0.00"}
        self.assertEqual({word["status"] for word in found}, set(confidences))
        self.assertTrue(
            found[4]["start"] < SHORT_TIMES[3][1] and found[4]["end"] > SHORT_TIMES[3][0]
        )

        def line(item, label):
            return f"short 1 {item['start']:.2f} {item['end'] - item['start']:.2f} {item[label]}"

        expected = [f"{line(word, 'word')} {confidences[word['status']]}" for word in found]
        self.assertEqual(run("short.wav", text).splitlines(), expected)
        expected = [line(phone, "phone") for phone in phones]
        self.assertEqual(run("short.wav", text, "--format=phone-ctm").splitlines(), expected)
        tiers = run("short.wav", text, "--format=textgrid").split('"IntervalTier"')[1:]
        self.assertEqual(len(tiers), 3)
        for tier, items, label in zip(tiers, (found, phones, found), ("word", "phone", "status")):
            intervals = re.findall(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "((?:[^"]|"")*)"\n', tier)
            starts, ends = ([float(interval[i]) for interval in intervals] for i in (0, 1))
            self.assertEqual([*starts, round(len(SHORT_SAMPLES) / RATE, 5)], [0, *ends])
            self.assertTrue(all(start < end for start, end in zip(starts, ends)))
            self.assertEqual(
                [(round(float(a), 2), name.replace('""', '"')) for a, _, name in intervals if name],
                [(item["start"], item[label]) for item in items],
            )


unittest.main()
