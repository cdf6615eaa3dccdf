"""A loopback server of byte ranges. It has its own process, as GDAL may hold the GIL while it waits."""

import re
import subprocess
import sys
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

LOGIN = "ana:hunter2"


class Ranges(BaseHTTPRequestHandler):
    """Serves the working directory, and lists the ranges that it sends in ranges.log.

    The content of the file ``etag``, if any, is every ETag. Each line of the file ``faults``, such as
    ``GET scene.tif 503``, fails one request; the status 0 drops the connection.
    """

    login = ""

    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        self.wfile.write(self.answer())

    def fails(self, name):
        faults = Path("faults").read_text().splitlines() if Path("faults").exists() else []
        fault = next((line for line in faults if line.startswith(f"{self.command} {name} ")), None)
        if fault:
            faults.remove(fault)
            Path("faults").write_text("\n".join(faults))
            if status := int(fault.split()[2]):
                self.send_error(status)
        return bool(fault)

    def answer(self):
        if self.login and self.headers["Authorization"] != f"Basic {b64encode(self.login.encode()).decode()}":
            self.send_error(401)
            return b""
        path = Path(self.path.partition("?")[0].rpartition("/")[2])
        if self.fails(path.name):
            return b""
        if not path.is_file():
            self.send_error(404)
            return b""
        content = path.read_bytes()
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start, stop = (int(asked[1]), min(int(asked[2]) + 1, len(content))) if asked else (0, len(content))
        if self.command == "GET":
            with open("ranges.log", "a") as log:
                print(start, stop, file=log)
        self.send_response(206 if asked else 200)
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("Content-Length", str(stop - start))
        if asked:
            self.send_header("Content-Range", f"bytes {start}-{stop - 1}/{len(content)}")
        if Path("etag").exists():
            self.send_header("ETag", Path("etag").read_text())
        self.end_headers()
        return content[start:stop]


@contextmanager
def serving(folder, login=""):
    """Serve ``folder``, behind ``login`` if one is given, and give the server's host and port."""
    command = [sys.executable, __file__, login]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield f"127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.terminate()


def ranges_sent(folder):
    """The start and stop of each range sent since the last call."""
    log = folder / "ranges.log"
    ranges = [tuple(map(int, line.split())) for line in log.read_text().splitlines()]
    log.write_text("")
    return ranges


if __name__ == "__main__":
    Ranges.login = sys.argv[1]
    server = ThreadingHTTPServer(("127.0.0.1", 0), Ranges)
    print(server.server_port, flush=True)
    server.serve_forever()
