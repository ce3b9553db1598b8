"""Serves a folder on loopback, and hangs up after a sixth of each file.

Usage: flaky_server.py FOLDER FILE-FOR-THE-PORT
"""

import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = Path(sys.argv[1], Path(self.path).name)
        if not path.is_file():
            self.send_error(404)
            return
        whole = path.read_bytes()
        asked = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        rest = whole[int(asked[1]) :] if asked else whole
        self.send_response(206 if asked else 200)
        self.send_header("Content-Length", str(len(rest)))
        self.end_headers()
        self.wfile.write(rest[: len(whole) // 6 + 1])


server = HTTPServer(("127.0.0.1", 0), Handler)
Path(sys.argv[2]).write_text(str(server.server_port))
server.serve_forever()
