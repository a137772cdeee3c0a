"""Stand-ins on loopback for a network camera and for a webhook's receiver."""

import http.server
import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


class _Quiet(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


class _Camera(_Quiet):
    def do_GET(self) -> None:
        camera = self.server
        camera.connections += 1
        self.send_response(200)
        with suppress(OSError):
            if self.path.startswith("/snapshot"):
                picture = camera.picture() or b""
                self.send_header("Content-Type", "image/jpeg")
                if "unsized" not in self.path:
                    self.send_header("Content-Length", str(len(picture)))
                self.end_headers()
                self.wfile.write(picture)
                return
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            due = time.monotonic()
            while picture := camera.picture():
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}"
                self.wfile.write(f"{head}\r\n\r\n".encode() + picture + b"\r\n")
                camera.sent += 1
                due += 1 / camera.rate
                time.sleep(max(due - time.monotonic(), 0))


class _Receiver(_Quiet):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.status()
        self.server.requests.append((dict(self.headers), body))
        if status == 200:
            self.server.visits.append(json.loads(body))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()


@contextmanager
def _running(handler: type, path: str, **state: object) -> Iterator[http.server.HTTPServer]:
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(state, url=f"http://door:hunter2@127.0.0.1:{server.server_port}{path}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.picture = lambda: None
            server.shutdown()


def camera_showing(picture: Callable[[], bytes | None], rate: float = 30):
    """Sends `picture()` as Motion JPEG until that is None. /snapshot gives one at a time,
    and /snapshot?unsized does not state its length."""
    return _running(_Camera, "/live", picture=picture, rate=rate, sent=0, connections=0)


def receiver(status: Callable[[], int] = lambda: 200):
    """Answers with `status()`. It keeps all `requests`, and the `visits` that it accepted."""
    return _running(_Receiver, "/hook", status=status, requests=[], visits=[])
