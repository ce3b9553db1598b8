"""cortado-server with the websockets and openai packages."""

import json
import logging
import socket
import unittest
from array import array
from contextlib import ExitStack

import openai
from served import PATIENCE, TEXTS, WAVS, Server, chunks, form, samples, wait_for, wav
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

EOF = '{"eof" : 1}'
SPEECH = samples(WAVS[0])
# Three sentences, with pauses that end segments.
TALK = b"".join(samples(path) + samples(path)[:800] * 50 for path in WAVS[:3])


def dial(server, path="/", **options):
    return connect(f"ws://127.0.0.1:{server.port}{path}", proxy=None, **options)


def receive(stream):
    return json.loads(stream.recv(PATIENCE))


def say(stream, audio=SPEECH, size=3200, end=EOF):
    """Waits for each reply, as Vosk's clients do."""
    replies = []
    for message in [*chunks(audio, size), end]:
        stream.send(message)
        replies.append(receive(stream))
    return replies


def heard(replies):
    return " ".join(reply["text"] for reply in replies if reply.get("text"))


def recognize(server, config=None, **how):
    with dial(server, "/any/path") as stream:
        if config:
            stream.send(json.dumps({"config": config}))
        return say(stream, **how)


class WebsocketTest(unittest.TestCase):
    def assert_closes(self, stream, code, text=""):
        error = receive(stream)["error"] if text else ""
        self.assertIn(text, error)
        with self.assertRaises(ConnectionClosed) as closed:
            receive(stream)
        self.assertEqual(closed.exception.rcvd.code, code)
        self.assertEqual(closed.exception.rcvd.reason, error[:123])

    def assert_not_admitted(self, status, *where, **options):
        with self.assertRaises(InvalidStatus) as refused:
            dial(*where, **options)
        self.assertEqual(refused.exception.response.status_code, status)

    def test_results(self):
        with Server() as server:
            replies = recognize(server, audio=TALK)
            self.assertEqual([reply["text"] for reply in replies if reply.get("text")], TEXTS[:3])
            self.assertTrue(any(reply.get("partial") for reply in replies))
            words = [word for reply in replies for word in reply.get("result", [])]
            self.assertEqual(" ".join(word["word"] for word in words), heard(replies))
            self.assertEqual(sorted(words, key=lambda word: word["start"]), words)
            for size in 333, len(TALK):
                self.assertEqual(heard(recognize(server, audio=TALK, size=size)), heard(replies))
            self.assertEqual(recognize(server, audio=b""), [{"text": ""}])

    def test_reset_and_eof(self):
        with Server() as server, dial(server) as stream:
            stream.send(b"")
            self.assertEqual(receive(stream), {"partial": ""})
            first = say(stream, SPEECH + b"\1", end='{"reset":1}')
            second = say(stream, end='{\n "eof": true }')
            self.assertEqual([heard(first), heard(second)], [TEXTS[0]] * 2)
            self.assertGreater(second[-1]["result"][0]["start"], len(SPEECH) / 16000)
            self.assert_closes(stream, 1000)

    def test_a_client_need_not_wait(self):
        with Server() as server, dial(server, max_queue=None) as stream:
            pieces = chunks(TALK, 1000)
            for message in *pieces, EOF:
                stream.send(message)
            replies = [json.loads(reply) for reply in stream]
            self.assertEqual(len(replies), len(pieces) + 1)
            self.assertEqual(heard(replies), " ".join(TEXTS[:3]))

    def test_config(self):
        with Server() as server:
            self.assertEqual(recognize(server, {"words": 0})[-1], {"text": TEXTS[0]})
            doubled = b"".join(SPEECH[i : i + 2] * 2 for i in range(0, len(SPEECH), 2))
            self.assertEqual(
                heard(recognize(server, {"sample_rate": 16e3}, audio=doubled)), TEXTS[0]
            )
            usual, heavy = (
                recognize(server, {"max_alternatives": 3, "lm_weight": weight})[-1]["alternatives"]
                for weight in (1, 2)
            )
            self.assertEqual(usual[0]["text"], TEXTS[0])
            self.assertGreater(usual[0]["confidence"], heavy[0]["confidence"])
            replies = recognize(server, {"partial_words": True})
            self.assertTrue(any(reply.get("partial_result") for reply in replies))
            word = TEXTS[0].split()[0]
            self.assertNotIn(word, heard(recognize(server, {"boosts": {word: -100}})).split())
            replies = recognize(server, {"phrase_list": [TEXTS[0], "eleven"]})
            self.assertEqual((heard(replies), replies[0]["unknown_words"]), (TEXTS[0], ["eleven"]))

    def test_environment(self):
        variables = {"VOSK_MODEL_PATH": "exp/model", "VOSK_SERVER_PORT": "0"}
        variables |= {"VOSK_ALTERNATIVES": "2", "VOSK_SHOW_WORDS": "", "VOSK_SAMPLE_RATE": "16000"}
        with Server("--sample-rate=8000", arguments=(), **variables) as server:
            best = recognize(server)[-1]["alternatives"][0]
            self.assertEqual((best["text"], sorted(best)), (TEXTS[0], ["confidence", "text"]))

    def test_bad_messages(self):
        configs = [
            ({"model": "exp/model"}, 1008, "cannot choose the model"),
            ({"sample_rate": 0}, 1008, "sample_rate"),
            ({"sample_rate": "fast"}, 1008, "sample_rate"),
            ({"max_alternatives": 1e99}, 1008, "max_alternatives"),
            ({"lm_weight": -1}, 1008, "LM weight"),
            ({"phrase_list": [1]}, 1008, "phrase_list"),
            ({"boosts": {"one": 1e300}}, 1008, "boost"),
            ({"boost": {}}, 1008, "it takes"),
            ({"phrase_list": ["one two", "one two"]}, 1009, "--max-phrase-words"),
        ]
        messages = [(json.dumps({"config": config}), *rest) for config, *rest in configs]
        messages += [(text, 1008, "text message") for text in ("", "eof", '{"eof":0}', "[" * 50000)]
        messages += [(bytes(size), 1009, "--max-message-bytes") for size in (50001, 9 << 20)]
        with Server("--max-phrase-words=3", "--max-message-bytes=50000") as server:
            for message, code, text in messages:
                with self.subTest(message[:50]), dial(server) as stream:
                    stream.send(message)
                    self.assert_closes(stream, code, text)
            self.assertEqual(heard(recognize(server, audio=TALK, size=50000)), " ".join(TEXTS[:3]))

    def test_full(self):
        with Server("--num-channels=2") as server, dial(server) as first:
            with dial(server) as vanishing:
                self.assert_not_admitted(503, server)
                self.assertEqual(server.upload(form(wav(SPEECH)))[0], 503)
                vanishing.send(TALK)
                vanishing.socket.shutdown(socket.SHUT_RDWR)
            wait_for(lambda: server.metric("cortado_channels") == 1)
            self.assertEqual([heard(recognize(server)), heard(say(first))], [TEXTS[0]] * 2)

    def test_a_silent_client_gets_its_words(self):
        with Server("--idle-timeout=1") as server, dial(server, ping_interval=0.2) as stream:
            stream.send(SPEECH)
            self.assertEqual(heard([receive(stream), receive(stream)]), TEXTS[0])
            self.assert_closes(stream, 1008, "--idle-timeout")

    def test_a_client_that_never_reads_is_dropped(self):
        with Server("--idle-timeout=1") as server, socket.socket() as deaf:
            deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            deaf.connect(("127.0.0.1", server.port))
            # Each reply repeats the long word.
            config = json.dumps({"config": {"boosts": {"x" * 500000: 1}}})
            with (
                dial(server, sock=deaf, max_queue=1) as stream,
                self.assertRaises(ConnectionClosed),
            ):
                logging.getLogger("websockets").setLevel(logging.CRITICAL)
                for _ in range(1000):
                    stream.send(config)
                    stream.send(b"")
            self.assertEqual(heard(recognize(server)), TEXTS[0])
            wait_for(lambda: server.metric("cortado_channels") == 0)

    def test_key_and_origins(self):
        with Server(CORTADO_API_KEY="a/b") as server:
            header = {"additional_headers": {"Authorization": "Bearer a/b"}}
            for way in header, {"path": "/?api_key=a%2Fb"}:
                with dial(server, **way) as stream:
                    self.assertEqual(heard(say(stream)), TEXTS[0])
            self.assert_not_admitted(401, server, "/?api_key=a")
            self.assert_not_admitted(403, server, origin="https://foe.test", **header)

    def test_sigterm(self):
        with Server("--stop-timeout=3") as server, dial(server) as ending, dial(server) as endless:
            endless.send(SPEECH)
            server.process.terminate()
            wait_for(lambda: "Stopping" in server.log())
            self.assertEqual(heard(say(ending)), TEXTS[0])
            self.assert_closes(ending, 1000)
            self.assertEqual(heard([receive(endless), receive(endless)]), TEXTS[0])
            self.assert_closes(endless, 1001, "stopping")
            server.process.wait(PATIENCE)


class OpenAiTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        stack = ExitStack()
        cls.addClassCleanup(stack.close)
        server = stack.enter_context(Server("--language=en", CORTADO_API_KEY="key"))
        direct = openai.DefaultHttpxClient(trust_env=False)
        cls.client = stack.enter_context(
            openai.OpenAI(base_url=f"{server.url}/v1", api_key="key", http_client=direct)
        )

    def transcribe(self, file=None, **fields):
        file = file or wav(TALK)
        return self.client.audio.transcriptions.create(model="whisper-1", file=file, **fields)

    def test_formats(self):
        text = " ".join(TEXTS[:3])
        usual = {"language": "en", "temperature": 0, "prompt": "", "stream": False}
        self.assertEqual(self.transcribe(**usual).text, text)
        self.assertEqual(self.transcribe(response_format="text"), text + "\n")
        cue = rf"00:00:00[,.]\d+ --> 00:00:0\d[,.]\d+\n{TEXTS[0]}\n"
        self.assertRegex(self.transcribe(response_format="srt"), f"^1\n{cue}")
        self.assertRegex(self.transcribe(response_format="vtt"), f"(?s)^WEBVTT.*{cue}")

    def test_verbose_json(self):
        plain = self.transcribe(response_format="verbose_json")
        openai.types.audio.TranscriptionVerbose.model_validate(plain.to_dict())
        self.assertEqual([segment.text for segment in plain.segments], TEXTS[:3])
        self.assertEqual((plain.language, plain.words), ("en", None))
        self.assertAlmostEqual(plain.duration, len(TALK) / 16000, 2)
        both = self.transcribe(
            response_format="verbose_json", timestamp_granularities=["word", "segment"]
        )
        self.assertEqual([word.word for word in both.words], plain.text.split())
        self.assertEqual(
            (both.segments, both.words[-1].end), (plain.segments, plain.segments[-1].end)
        )

    def test_refusals(self):
        for field, value in {
            "prompt": "Dear Sir",
            "temperature": 0.5,
            "stream": True,
            "language": "ko",
            "response_format": "diarized_json",
            "timestamp_granularities": ["word"],
            "include": ["logprobs"],
            "file": ('"é".wav', b"no audio"),
        }.items():
            with self.assertRaisesRegex(
                openai.BadRequestError, "wav" if field == "file" else field
            ):
                self.transcribe(**{field: value})
        with self.assertRaises(openai.AuthenticationError) as refused:
            self.client.with_options(api_key="other").audio.transcriptions.create(
                model="", file=b""
            )
        self.assertEqual(refused.exception.code, "unauthorized")

    def test_channels_are_mixed(self):
        on_the_right = b"".join(b"\0\0" + SPEECH[i : i + 2] for i in range(0, len(SPEECH), 2))
        halved = array("h", (sample // 2 for sample in array("h", SPEECH)))
        texts = [
            self.transcribe(file).text for file in (wav(on_the_right, channels=2), wav(halved))
        ]
        self.assertEqual(*texts)
        self.assertTrue(texts[0])

    def test_keywords_bring_out_faint_words(self):
        speech = array("h", b"".join(map(samples, WAVS[:12])))
        faint = wav(array("h", (sample // 16 for sample in speech)))
        plain, boosted = (
            self.transcribe(faint, extra_body=fields).text.split()
            for fields in ({}, {"keywords": TEXTS[:12]})
        )
        self.assertGreater(len(boosted), len(plain))


unittest.main()
