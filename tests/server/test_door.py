"""`serve` with cameras."""

import asyncio
import base64
import csv
import io
import itertools
import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import ROOT, eventually, free_port, image, run
from PIL import Image

from benchmarks.cameras import camera_showing, receiver
from benchmarks.service import connect, serving
from facenis import InputError
from facenis.demo import photo_of
from facenis.server import middleware, read_config
from facenis.server.middleware import MOST_REQUESTS


def events_of(stream):
    for kind, data in itertools.pairwise(stream.iter_lines()):
        if kind.startswith("event: "):
            yield kind.removeprefix("event: "), json.loads(data.removeprefix("data: "))


def next_of(events, wanted):
    return next(data for kind, data in events if kind == wanted)


def test_cameras_feed_the_stream_the_sink_and_the_log_and_fail_alone(gallery, tmp_path, capfd):
    empty = io.BytesIO()
    Image.new("RGB", image("Ana").size).save(empty, "JPEG")
    gallery.rename("Ana", "=Añа")
    with ExitStack() as stack:
        front, back = (stack.enter_context(camera_showing(empty.getvalue)) for _ in range(2))
        hook = stack.enter_context(receiver())
        (tmp_path / "door.toml").write_text(f"""
            log.days = 7
            sink = [{{type = "webhook", url = "{hook.url}"}}]
            camera = [
                {{name = "front/1", source = "{front.url}"}},
                {{name = "back", source = "{back.url}"}},
                {{name = "dead", source = "rtsp://door:hunter2@127.0.0.1:{free_port()}/live"}},
            ]""")
        link, server = stack.enter_context(
            serving(gallery.path, "--config", tmp_path / "door.toml")
        )
        client = stack.enter_context(connect(link))

        def states():
            return list(client.get("/health").json()["cameras"].values())

        eventually(lambda: states() == ["watching", "watching", "lost"])
        back.picture = lambda: None
        eventually(lambda: states() == ["watching", "lost", "lost"])
        assert client.get("/health").json()["status"] == "degraded"
        assert [client.get(f"/cameras/{c}/frame").status_code for c in ("back", "x")] == [503, 404]

        events = events_of(stack.enter_context(client.stream("GET", "/events")))
        assert next_of(events, "camera")["name"] == "front/1"
        front.picture = photo_of("Ana", "even").read_bytes
        visit = next_of(events, "visit")
        assert (visit["person"], visit["camera"], visit["ended"]) == ("=Añа", "front/1", None)
        frame = client.get("/cameras/front%2F1/frame").json()
        assert [face["person"] for face in frame["faces"]] == ["=Añа"]
        picture = Image.open(io.BytesIO(base64.b64decode(frame["picture"].split(",")[1])))
        assert picture.size == (frame["width"], frame["height"]) == image("Ana").size
        assert client.get("/cameras/front%2F1/frame.jpg").headers["content-type"] == "image/jpeg"

        front.picture = empty.getvalue
        ended = next_of(events, "ended")
        assert (ended["id"], ended["ended"] >= visit["time"]) == (visit["id"], True)
        back.picture = photo_of("Bo", "even").read_bytes
        assert next_of(events, "visit")["camera"] == "back"
        eventually(lambda: len(client.get("/visits").json()) == len(hook.visits) == 2)
        assert (hook.visits[0], gallery.log_days) == (visit, 7)
        query = {"person": "=añа", "format": "csv", "since": "yesterday"}
        table = client.get("/visits/daily", params=query).content.decode("utf-8-sig")
        assert [row["person"] for row in csv.DictReader(table.splitlines())] == ["'=Añа"]
        wrong = [{"persn": "Bo"}, {"since": "01/02/2027"}, {"person": "Zed"}]
        assert [client.get("/visits", params=p).status_code for p in wrong] == [422, 422, 404]

        said = client.get("/cameras").text + client.get("/sinks").text
        server.terminate()
        list(events)  # it ends in good order
        assert server.wait() == 0
    assert not re.search("hunter2|Traceback", said + capfd.readouterr().err)


def test_streams_of_events_take_no_place_from_other_requests(client):
    with ExitStack() as stack:
        for _ in range(MOST_REQUESTS + 1):
            assert stack.enter_context(client.stream("GET", "/events")).status_code == 200
        assert client.get("/people").status_code == 200


def test_the_time_to_upload_does_not_cut_a_stream_short(monkeypatch):
    monkeypatch.setattr(middleware, "_SECONDS_TO_UPLOAD", 0)
    messages = iter([{"type": "http.request"}, {"type": "http.disconnect"}])

    async def receive():
        if (message := next(messages))["type"] == "http.disconnect":
            await asyncio.sleep(0.01)
        return message

    async def listen():
        limited = middleware._limited(receive)
        return [(await limited())["type"] for _ in range(2)]

    assert asyncio.run(listen())[-1] == "http.disconnect"


def test_smallest_face_finds_a_face_that_is_missed_without_it(client):
    scene, photo = Image.new("RGB", (4000, 3000), "grey"), io.BytesIO()
    scene.paste(image("Ana").reduce(4), (900, 900))
    scene.save(photo, "JPEG", quality=95)
    boxes = [
        client.post("/identify", files={"photo": photo.getvalue()}, data=data).json()[0]["box"]
        for data in ({"smallest_face": 400}, {"smallest_face": 32})
    ]
    assert [box is not None for box in boxes] == [False, True]


CAMERA = '[[camera]]\nname = "door"\nsource = "rtsp://door:hunter2@127.0.0.1:1/live"\n'
MISTAKES = {
    "camera 1 ignor: there is no such setting": CAMERA + "ignor = [[0, 0, 9, 9]]",
    "double brackets": CAMERA + "zones = [0, 0, 9, 9]",
    "camera 1: a zone is": CAMERA + "zones = [[9, 9, 0, 0]]",
    "camera 2: another camera": CAMERA + CAMERA.replace('"door"', '"Door"'),
    "camera: it is needed": "",
    "log days: it is needed": CAMERA + "[log]",
    "unnamed minutes": CAMERA + "[unnamed]\nminutes = 600",
    "is not TOML": CAMERA.replace('live"', "live"),
    "starts with rtsp": CAMERA.replace("rtsp://", ""),
    "no such file": '[[camera]]\nname = "door"\nsource = "door.mp4"',
    "the choices are": CAMERA + '[[sink]]\ntype = "pigeon"',
    "secret must be of type str": CAMERA
    + '[[sink]]\ntype = "webhook"\nurl = "http://127.0.0.1:1"\nsecret = ["hunter2"]',
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_in_the_file_is_named_without_its_passwords(tmp_path, cause):
    (tmp_path / "door.toml").write_text(MISTAKES[cause])
    with pytest.raises(InputError, match=cause) as error:
        read_config(tmp_path / "door.toml")
    assert "hunter2" not in str(error.value)


def test_a_bad_file_stops_serve_before_a_gallery_is_made(tmp_path):
    done = run("serve", "--config", tmp_path / "gone.toml", "--gallery", tmp_path / "new.db")
    assert (done.code, list(tmp_path.iterdir())) == (2, [])


@pytest.mark.parametrize("page", ["service.md", "home-assistant.md"])
def test_the_files_in_the_docs_are_read(tmp_path, page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    if 'type = "mqtt"' in text:
        pytest.importorskip("facenis_mqtt")
    (tmp_path / "door.toml").write_text(re.findall(r"^```toml\n(.*?)^```", text, re.M | re.S)[0])
    config = read_config(tmp_path / "door.toml")
    assert all([config.cameras, config.sinks, config.log_days])


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_the_unit_is_sound(tmp_path):
    unit = (ROOT / "deploy" / "facenis.service").read_text()
    here = unit.replace("/opt/facenis/bin", str(Path(sys.executable).parent))
    (tmp_path / "facenis.service").write_text(here)
    command = ["systemd-analyze", "verify", tmp_path / "facenis.service"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "facenis" in done.stderr) == (0, False), done.stderr
