"""A cortado-server on a free port, for tests that run in the synthetic recipe's folder."""

import http.client
import io
import json
import os
import re
import socket
import subprocess
import tempfile
import time
import wave
from pathlib import Path

UPLOAD = "/v1/audio/transcriptions"
FORM = {"Content-Type": "multipart/form-data; boundary=x"}
PATIENCE = 60


def table(path):
    return dict(line.partition(" ")[::2] for line in Path(path).read_text().splitlines())


WAVS = list(table("data/test/wav.scp").values())
TEXTS = [text.strip() for text in table("exp/heard.txt").values()]


def samples(path):
    with wave.open(path) as audio:
        return audio.readframes(audio.getnframes())


def chunks(data, size):
    return [data[first : first + size] for first in range(0, len(data), size)]


def wav(pcm, rate=8000, channels=1):
    file = io.BytesIO()
    with wave.open(file, "wb") as audio:
        audio.setparams((channels, 2, rate, 0, "NONE", ""))
        audio.writeframes(pcm)
    return file.getvalue()


def form(audio):
    return b'--x\r\nContent-Disposition: form-data; name="file"\r\n\r\n' + audio + b"\r\n--x--\r\n"


def upload_header(length, extra=""):
    return (
        f"POST {UPLOAD} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {FORM['Content-Type']}\r\n"
        f"Content-Length: {length}\r\n{extra}\r\n"
    ).encode()


def answer(connection):
    """Reads a socket's next response, as its status and JSON."""
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.load(response)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Server:
    """Leaving it stops the server, which must then exit with status 0."""

    def __init__(self, *flags, arguments=("exp/model", "--port=0"), shell=":", **environment):
        handle, self.log_path = tempfile.mkstemp(dir=".")
        command = ["cortado-server", *flags, *arguments]
        self.process = subprocess.Popen(
            ["bash", "-c", f'{shell}; exec "$@"', "-", *command],
            stderr=handle,
            env={**os.environ, **environment},
        )
        os.close(handle)
        self.port = int(wait_for(self.find_port)[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def find_port(self):
        assert self.process.poll() is None, self.log()
        return re.search(r"Listening on http://127\.0\.0\.1:(\d+),", self.log())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.process.terminate()
            assert self.process.wait(PATIENCE) == 0, self.log()
        finally:
            self.process.kill()

    def log(self):
        return Path(self.log_path).read_text()

    def connect(self, first=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall(first)
        return connection

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def upload(self, body, **headers):
        response = self.request("POST", UPLOAD, body, **FORM, **headers)
        return response.status, json.loads(response.body)

    def metric(self, name):
        text = self.request("GET", "/metrics").body.decode()
        return float(re.search(f"^{re.escape(name)} (.*)", text, re.M)[1])
