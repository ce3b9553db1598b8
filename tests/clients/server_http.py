"""cortado-server's HTTP side, with nothing but the standard library."""

import http.client
import json
import re
import subprocess
import time
import unittest
from contextlib import ExitStack
from pathlib import Path

from served import (
    FORM,
    TEXTS,
    UPLOAD,
    WAVS,
    Server,
    answer,
    chunks,
    form,
    samples,
    upload_header,
    wait_for,
    wav,
)

BODY = form(Path(WAVS[0]).read_bytes())
HEARD = (200, {"text": TEXTS[0]})


def repeated(times, rate=8000):
    return form(wav(samples(WAVS[0]) * times, rate))


class HttpTest(unittest.TestCase):
    def assert_refused(self, response, status, text):
        self.assertEqual(response[0], status, response)
        self.assertIn(text, response[1]["error"]["message"])

    def test_load_generator(self):
        with Server("--io-threads=2", "--num-channels=20") as server:
            load = ["server-load", str(server.port), "scp:data/test/wav.scp"]

            def run(*flags, texts=""):
                command = [load[0], *flags, *load[1:], texts]
                return subprocess.run(command, capture_output=True, text=True)

            live = run(
                "--streams=10", "--rounds=4", "--speed=20", "--ramp-seconds=0", texts="ark,t:a"
            )
            self.assertIn("40 results delivered, 0 lost", live.stdout, live.stderr)
            self.assertEqual(
                Path("a").read_text().split(), Path("exp/heard.txt").read_text().split()
            )
            # A tenth of so small a process is a few hundred bytes for each connection.
            flags = "--streams=8 --churn=5000 --churn-seconds=0.1 --bad-share=0.5 --max-growth=0.1"
            churn = run(*flags.split())
            self.assertEqual(churn.returncode, 0, churn)
            self.assertEqual(server.metric("cortado_channels"), 0)
            self.assertEqual(server.metric("cortado_upload_bytes"), 0)
            self.assertLess(len(server.log().splitlines()), 8, server.log())
            crowd = run("--streams=30", "--ramp-seconds=0")
            self.assertNotEqual(crowd.returncode, 0)
            self.assertIn("20 results delivered, 10 lost", crowd.stdout)

    def test_ways_to_send(self):
        with Server() as server:
            kept = http.client.HTTPConnection("127.0.0.1", server.port)
            for body in BODY, iter(chunks(BODY, 999)):
                kept.request("POST", UPLOAD, body, FORM)
                response = kept.getresponse()
                self.assertEqual((response.status, json.load(response)), HEARD)
                self.assertFalse(response.will_close)
            with server.connect(upload_header(len(BODY), "Expect: 100-continue\r\n")) as asking:
                self.assertEqual(asking.recv(99), b"HTTP/1.1 100 Continue\r\n\r\n")
                asking.sendall(BODY)
                self.assertEqual(answer(asking), HEARD)
            self.assertEqual(server.request("GET", "/healthz?x").body, b"ok\n")
            with server.connect(b"HEAD / HTTP/1.0\r\n\r\n") as head:
                self.assertRegex(head.makefile("rb").read(), rb"(?s)^HTTP/1.1 200.*\r\n\r\n$")
        kept.close()

    def test_bad_requests(self):
        with Server() as server:
            self.assertEqual(server.request("GET", "/../exp/final.mdl").status, 404)
            self.assertEqual(server.request("GET", UPLOAD).getheader("Allow"), "POST")
            self.assertEqual(server.request("GET", "/", Cookie="x" * 100000).status, 413)
            self.assertEqual(server.request("POST", UPLOAD, b"{}").status, 400)
            with server.connect(b"\x16\x03\x01 hello\r\n\r\n") as stranger:
                self.assert_refused(answer(stranger), 400, "not valid HTTP")
            self.assert_refused(server.upload(BODY[:-9]), 400, "boundary")
            self.assert_refused(server.upload(b"--x--"), 400, "`file`")
            self.assert_refused(server.upload(repeated(1, 191999)), 400, "multiple of 25")
            name = str(Path(WAVS[0]).resolve())
            playlists = [
                f"ffconcat version 1.0\nfile {WAVS[0]}\n",
                f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\nfile://{name}\n#EXT-X-ENDLIST\n",
            ]
            for text in "", name, "touch ran |", *playlists:
                self.assert_refused(server.upload(form(text.encode())), 400, "file: ")
            self.assertFalse(Path("ran").exists())
            self.assertEqual(server.upload(BODY), HEARD)

    def test_sizes(self):
        limits = ["--max-upload-bytes=500000", "--max-total-upload-bytes=510000"]
        with Server(*limits, "--max-upload-seconds=10") as server:
            large = bytes(20 << 20)
            for body in large, iter([large]):
                self.assert_refused(server.upload(body), 413, "--max-upload-bytes")
            self.assert_refused(server.upload(repeated(10)), 413, "--max-upload-seconds")
            with server.connect(upload_header(500000)) as hog:
                self.assertEqual(server.upload(BODY), HEARD)
                hog.sendall(bytes(499999))
                wait_for(lambda: server.metric("cortado_upload_bytes") == 499999)
                self.assert_refused(server.upload(BODY), 503, "--max-total-upload-bytes")
            wait_for(lambda: server.upload(BODY) == HEARD)

    def test_slow_clients(self):
        with Server("--header-timeout=1", "--idle-timeout=1.5", "--upload-timeout=2") as server:
            starts = {"--header-timeout": b"GET / HT", "--idle-timeout": upload_header(999)}
            slow = {flag: server.connect(start) for flag, start in starts.items()}
            slow["--upload-timeout"] = server.connect(upload_header(999))
            self.assertEqual(server.upload(BODY), HEARD)
            while server.metric('cortado_refusals_total{reason="timeout"}') < 3:
                slow["--upload-timeout"].sendall(b"x")
                time.sleep(0.05)
            for flag, connection in slow.items():
                with connection:
                    self.assert_refused(answer(connection), 408, flag)

    def test_a_vanished_upload_is_dropped(self):
        with Server() as server:
            body = repeated(1000)
            with server.connect(upload_header(len(body)) + body):
                wait_for(lambda: server.metric("cortado_channels") == 1)
            wait_for(lambda: server.metric("cortado_upload_bytes") == 0)
            whole = len(body) / 16000
            self.assertLess(server.metric("cortado_upload_audio_seconds_total"), 0.99 * whole)

    def test_too_many_connections(self):
        # A GPU's driver would take most of so few descriptors.
        flags = "--use-gpu=no", "--header-timeout=99"
        with Server(*flags, shell="ulimit -n 80; ulimit -Sn 30") as server:
            self.assertIn("for up to 40 connections", server.log())
            with ExitStack() as stack:
                crowd = [stack.enter_context(server.connect()) for _ in range(100)]
                wait_for(lambda: "ulimit -n" in server.log())
                self.assert_refused(answer(crowd[40]), 503, "--max-connections")
                crowd[0].sendall(upload_header(len(BODY)) + BODY)
                self.assertEqual(answer(crowd[0]), HEARD)
            wait_for(lambda: server.upload(BODY) == HEARD)
            self.assertEqual(server.log().count("WARNING"), 1)

    def test_key_and_origins(self):
        Path("key").write_text("s3cr+t\n")
        with Server("--api-key-file=key", "--allowed-origins=https://friend.test") as server:
            key = {"Authorization": "Bearer s3cr+t"}
            self.assert_refused(server.upload(BODY), 401, "API key")
            self.assert_refused(server.upload(BODY, Authorization="Bearer s3cr"), 401, "API key")
            self.assertEqual(server.upload(BODY, **key), HEARD)
            statuses = [
                server.request("GET", path).status for path in ("/", "/healthz", "/metrics")
            ]
            self.assertEqual(statuses, [200, 200, 401])
            foe = server.upload(BODY, Origin="https://foe.test", **key)
            self.assert_refused(foe, 403, "--allowed-origins")
            preflight = server.request("OPTIONS", UPLOAD, Origin="https://friend.test")
            self.assertEqual(
                preflight.getheader("Access-Control-Allow-Origin"), "https://friend.test"
            )
            self.assertNotIn("s3cr", server.log())

    def test_a_port_in_use(self):
        with Server() as server:
            command = ["cortado-server", f"--port={server.port}", "exp/model"]
            second = subprocess.run(command, capture_output=True, text=True, timeout=60)
            self.assertRegex(second.stderr, re.compile(f"^ERROR.*{server.port}.*--port", re.M))

    def test_sigterm_lets_an_upload_finish(self):
        with Server("--stop-timeout=99") as server, ExitStack() as stack:
            start = upload_header(len(BODY)) + BODY[:99]
            finishing, stalled = (stack.enter_context(server.connect(start)) for _ in range(2))
            wait_for(lambda: server.metric("cortado_upload_bytes") == 2 * 99)
            server.process.terminate()
            wait_for(lambda: "Stopping" in server.log())
            finishing.sendall(BODY[99:])
            self.assertEqual(answer(finishing), HEARD)
            self.assertRaises(ConnectionRefusedError, server.connect)
            server.process.terminate()
            self.assert_refused(answer(stalled), 503, "stopping")


unittest.main()
