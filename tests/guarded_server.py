"""The range server behind a password. It gives the content of the file ``etag``, if any, as every ETag."""

import os
import subprocess
import sys
from base64 import b64encode
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

from tests.io.range_server import Ranges

LOGIN = "ana:hunter2"


class Guarded(Ranges):
    def answer(self):
        if self.headers["Authorization"] == f"Basic {b64encode(LOGIN.encode()).decode()}":
            return super().answer()
        self.send_error(401)
        return b""

    def end_headers(self):
        if Path("etag").exists():
            self.send_header("ETag", Path("etag").read_text())
        super().end_headers()


@contextmanager
def serving(folder):
    """Serve ``folder``, and give the server's host and port."""
    command, root = [sys.executable, "-m", "tests.guarded_server", folder], Path(__file__).parents[1]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield f"127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.terminate()


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    server = ThreadingHTTPServer(("127.0.0.1", 0), Guarded)
    print(server.server_port, flush=True)
    server.serve_forever()
