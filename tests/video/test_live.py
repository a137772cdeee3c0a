"""A network camera on loopback, which sends Motion JPEG."""

import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from datetime import datetime

import cv2
import numpy as np
import pytest
from helpers import run

from benchmarks.cameras import camera_showing
from facenis.demo import photo_of
from facenis.video.sources import Source


@pytest.fixture
def camera():
    with camera_showing(photo_of("Ana", "even").read_bytes, rate=100) as server:
        yield server


def test_it_outlasts_the_camera_and_the_gallery_and_stops_cleanly(gallery, camera, tmp_path):
    options = ["--format", "jsonl", "--annotate", tmp_path / "out.mp4"]
    command = [sys.executable, "-m", "facenis", "watch", camera.url, *options]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        try:
            first = json.loads(child.stdout.readline())
            camera.picture = lambda: None
            said = child.stderr.readline()
            away = gallery.path.rename(tmp_path / "away")
            said += child.stderr.readline()
            away.rename(gallery.path)
            gallery.enroll("Finn", photo_of("stranger", "side-lit"))
            camera.picture = photo_of("stranger", "even").read_bytes
            second = json.loads(child.stdout.readline())
        finally:
            child.send_signal(signal.SIGTERM)
        said += child.stderr.read()
    assert (first["person"], second["person"], child.returncode) == ("Ana", "Finn", 0)
    assert datetime.fromisoformat(first["clock"]) < datetime.fromisoformat(second["clock"])
    assert ("reconnecting" in said, "Reconnected" in said, "hunter2" in said) == (True, True, False)
    assert "until the gallery is back" in said
    assert len(list(Source(tmp_path / "out.mp4").frames())) >= 2  # one of each person, at least


def test_a_slow_reader_gets_the_newest_frame_and_not_the_next(camera):
    def numbered():
        return cv2.imencode(".jpg", np.full((48, 64), camera.sent % 256, np.uint8))[1].tobytes()

    camera.picture = numbered
    with closing(Source(camera.url).frames()) as frames:
        numbers = (int(frame.pixels[0, 0, 0]) for frame in frames if frame.pixels is not None)
        first, sent = next(numbers), camera.sent
        while camera.sent < sent + 60:
            time.sleep(0.01)
        assert (next(numbers) - first) % 256 > 20


@pytest.mark.usefixtures("gallery")
def test_a_camera_that_never_answered_is_an_error_without_its_password():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        for url in (f"rtsp://door:hunter2@{host}/live", f"http://{host}/live?pwd=hunter2"):
            done = run("watch", url, env={"no_proxy": "127.0.0.1"})
            assert (done.code, "does not answer" in done.err, "hunter2" in done.err) == (
                2,
                True,
                False,
            )
