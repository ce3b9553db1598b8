"""cortado-server's page in headless Chromium, which is driven through its DevTools pipe."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from served import TEXTS, WAVS, Server, samples, wait_for, wav


class Browser:
    def __init__(self, process):
        self.process = process
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.complaints = []
        self.call("Log.enable")

    def call(self, method, **params):
        command = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            text = b"".join(iter(lambda: self.process.stdout.read(1).strip(b"\0"), b""))
            message = json.loads(text)
            if "id" in message:
                return message["result"]
            if message["method"] == "Log.entryAdded":
                self.complaints.append(message["params"]["entry"])

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, userGesture=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"]

    def text(self, name):
        return self.evaluate(f"document.getElementById('{name}').innerText")["value"]

    def wait_for_status(self, text):
        wait_for(lambda: text in self.text("status"))

    def open(self, url):
        self.call("Page.navigate", url=url)
        wait_for(lambda: self.evaluate("!!document.getElementById('speak')?.onclick")["value"])

    def choose(self, path):
        field = self.evaluate("document.getElementById('file')")["objectId"]
        self.call("DOM.setFileInputFiles", files=[os.path.abspath(path)], objectId=field)

    def drop(self, path):
        data = {"items": [], "files": [os.path.abspath(path)], "dragOperationsMask": 1}
        for step in "dragEnter", "dragOver", "drop":
            self.call("Input.dispatchDragEvent", type=step, x=200, y=300, data=data)

    def press_speak(self):
        self.evaluate("document.getElementById('speak').click()")


@contextmanager
def chromium(microphone):
    flags = f"""--headless --no-sandbox --disable-gpu --remote-debugging-pipe --no-first-run
        --disable-background-networking --disable-component-update --no-proxy-server
        --user-data-dir=profile --use-fake-ui-for-media-stream --use-fake-device-for-media-stream
        --use-file-for-fake-audio-capture={microphone}%noloop""".split()
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >chromium.log 2>&1', "-", sys.argv[1], *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Browser(process)


def main():
    # One of the model's words is markup, which must stay text.
    word = TEXTS[0].split()[0]
    symbols = next(Path("exp/model").rglob("words.txt"))
    symbols.write_text(symbols.read_text().replace(f"{word} ", "<b>é</b> "))
    said = [text.replace(word, "<b>é</b>") for text in TEXTS]
    # Chromium's resampler cuts the top tenth of the band, which can turn a word that the small
    # model is unsure of. So the microphone says many sentences, with pauses of their own noise.
    speeches = map(samples, WAVS[:30])
    Path("microphone.wav").write_bytes(wav(b"".join(pcm[:800] * 30 + pcm for pcm in speeches)))
    Path("<i>.wav").write_text("no audio")

    with Server(CORTADO_API_KEY="a/(key)") as server, chromium("microphone.wav") as page:
        page.open(server.url)
        page.choose(WAVS[0])
        page.wait_for_status("API key is missing")
        page.press_speak()
        page.wait_for_status("did not take the stream")

        page.evaluate("document.getElementById('key').focus()")
        page.call("Input.insertText", text="a/(key)")
        page.choose(WAVS[0])
        wait_for(lambda: page.text("words") == said[0])
        page.drop("<i>.wav")
        wait_for(lambda: re.match("[^T]*<i>.wav.*: ", page.text("status")))
        page.drop(WAVS[1])
        wait_for(lambda: page.text("words") == said[1])

        page.press_speak()
        page.wait_for_status("Listening")
        wait_for(lambda: page.text("partial"))
        wait_for(lambda: len(set(said[:30]) & set(page.text("words").splitlines())) >= 2)
        page.press_speak()
        page.wait_for_status("Done")
        assert page.text("speak") == "Speak"
        assert [entry for entry in page.complaints if entry["source"] == "security"] == []


if __name__ == "__main__":
    main()
