"""Threads, fork, signals and exit. Run by python-test.sh, beside its exported `model`."""

import signal
import subprocess
import sys
import textwrap
import unittest
from pathlib import Path

FILE = Path("data/test/wav.scp").read_text().split()[1]
TEXT = Path("exp/heard.txt").read_text().splitlines()[0].partition(" ")[2]
# A background job inherits SIGINT as ignored, so a script takes it as a terminal's would.
PRELUDE = """
import contextlib, cortado, logging, os, signal, sys, tempfile, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
file = sys.argv[1]
header, audio = open(file, 'rb').read(40), open(file, 'rb').read()[44:]
# The small budget makes the library's threads log as they decode.
r = cortado.Recognizer('model', 'cpu', max_channel_mem=100000)
has_logged = threading.Event()
cortado_log = logging.getLogger('cortado')
cortado_log.addFilter(lambda record: has_logged.set() or True)

def start(work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread

def endless_file():
    name = tempfile.mkdtemp(dir='.') + '/endless.wav'
    os.mkfifo(name)
    def write():
        with contextlib.suppress(BrokenPipeError), open(name, 'wb') as pipe:
            pipe.write(header + b'\\xff' * 4)
            while True: pipe.write(audio)
    start(write)
    return name

def press_ctrl_c():
    start(lambda: has_logged.wait() and os.kill(os.getpid(), signal.SIGINT))
"""


class Safety(unittest.TestCase):
    def run_script(self, body, status=0):
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(body), FILE]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def test_exit_beside_threads_that_decode_load_and_log(self):
        said = self.run_script("""
            def load():
                while True: cortado.Recognizer('model', 'cpu').stream().finish(audio)
            start(load), start(lambda: r.transcribe([endless_file()]))
            has_logged.wait()""")
        self.assertNotIn("Traceback", said)

    def test_close_stops_another_threads_call(self):
        said = self.run_script("""
            def decode():
                while True: r.stream().finish(audio * 500)
            thread = start(decode)
            has_logged.wait(), r.close(), thread.join()""")
        self.assertIn("has been closed", said)

    def test_a_forked_child_gets_an_error_and_can_make_its_own(self):
        said = self.run_script("""
            stream = r.stream()
            if not os.fork():
                try: r.transcribe([file])
                except cortado.CortadoError as error: print(error)
                print(cortado.Recognizer('model', 'cpu').transcribe([file])[0].text)
                sys.exit()
            assert os.wait()[1] == 0
            print(r.transcribe([file])[0].text)""")
        self.assertIn("before fork()", said)
        self.assertEqual(said.count(TEXT), 2)

    def test_ctrl_c_stops_within_a_file(self):
        said = self.run_script("""
            press_ctrl_c()
            try: r.transcribe([endless_file(), *[file] * 1000])
            except KeyboardInterrupt: print(r.transcribe([file])[0].text)""")
        self.assertIn(TEXT, said)

    def test_ctrl_c_stops_within_a_chunk_and_the_stream_goes_on(self):
        said = self.run_script("""
            stream, hours = r.stream(), audio * 4000
            press_ctrl_c()
            try: stream.feed(hours)
            except KeyboardInterrupt: seconds = stream.finish()[-1].end
            print(seconds * 2 * r.sample_rate / len(hours))""")
        self.assertTrue(0 < float(said.splitlines()[0]) < 0.5, said)

    def test_ctrl_c_ends_a_script_whose_model_never_loads(self):
        self.run_script(
            """
            import shutil
            shutil.copytree('model', 'stuck', ignore=lambda *_: ['final.mdl'])
            os.mkfifo('stuck/final.mdl')
            start(lambda: os.open('stuck/final.mdl', os.O_WRONLY) and has_logged.set())
            press_ctrl_c()
            cortado.Recognizer('stuck', 'cpu')""",
            -signal.SIGINT,
        )

    def test_a_signals_handler_can_finish_the_stream_that_is_being_fed(self):
        said = self.run_script("""
            def finish(*_): print(stream.finish()[-1].text), sys.exit()
            stream = r.stream()
            stream.feed(audio)
            signal.signal(signal.SIGALRM, finish), signal.setitimer(signal.ITIMER_REAL, 0.01)
            while True: stream.feed(b'')""")
        self.assertIn(TEXT, said)


if __name__ == "__main__":
    unittest.main()
