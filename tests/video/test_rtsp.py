"""Against a real RTSP server on loopback."""

import shutil
import subprocess
import traceback
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from helpers import eventually, free_port, is_listening

from facenis import VideoError
from facenis.demo import photo_of

PYTHON, PROBE = "/usr/bin/python3", "import gi; gi.require_version('GstRtspServer', '1.0')"


@contextmanager
def showing(person, port):
    if not shutil.which(PYTHON) or subprocess.call([PYTHON, "-c", PROBE]):
        pytest.skip("GStreamer's RTSP server is not installed")
    script = Path(__file__).with_name("rtsp_server.py")
    with subprocess.Popen([PYTHON, script, str(port), photo_of(person, "even")]) as server:
        try:
            eventually(lambda: is_listening(port))
            yield
        finally:
            server.kill()


def test_a_stream_is_watched_through_a_restart_of_its_server(gallery, caplog):
    port = free_port()
    with closing(gallery.watch(f"rtsp://door:hunter2@127.0.0.1:{port}/live")) as visits:
        with showing("Ana", port):
            first = next(visits)
        with showing("Bo", port):
            second = next(visits)
    assert (first.person, second.person, first.camera) == ("Ana", "Bo", f"127.0.0.1:{port}")
    assert ("Reconnected" in caplog.text, "hunter2" in caplog.text) == (True, False)


def test_a_wrong_password_is_named_and_never_shown_to_a_program(gallery, capfd):
    url = f"rtsp://door:hunter3@127.0.0.1:{(port := free_port())}/live"
    with showing("Ana", port), pytest.raises(VideoError, match="401") as error:
        next(gallery.watch(url))
    assert "hunter3" not in "".join([*traceback.format_exception(error.value), *capfd.readouterr()])
