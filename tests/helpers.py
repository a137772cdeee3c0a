import json
import os
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from facenis import Box, Pipeline, Visit
from facenis.demo import photo_of
from facenis.io.photos import load_photo
from facenis.pipeline.recipe import Recipe, read_recipe

ROOT = Path(__file__).parents[1]
FACES = ROOT.parent / "shared" / "faces"
PEOPLE = ["Ana", "Bo", "Chen", "Dara", "Eli"]
LIGHTS = ["even", "side-lit", "under-exposed", "backlit"]

needs_faces = pytest.mark.skipif(not FACES.is_dir(), reason="the public face sets are not here")
POSTGRESQL = os.environ.get("FACENIS_TEST_POSTGRESQL")
needs_postgresql = pytest.mark.skipif(not POSTGRESQL, reason="FACENIS_TEST_POSTGRESQL is not set")


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def run(*arguments, stdin="", env=None, start=("-m", "facenis"), **options):
    done = subprocess.run(
        [sys.executable, *start, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        env=os.environ | (env or {}),
        check=False,
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return Run(done.returncode, done.stdout, done.stderr)


def run_python(setup, *arguments):
    """The command line, in a process that first runs this code."""
    program = f"import sys\n{setup}\nfrom facenis.cli import main\nmain()"
    return run(*arguments, start=("-c", program))


def eventually(holds):
    """Wait for another thread or process. Only pytest's timeout ends the wait."""
    while not holds():
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def a_visit(number):
    return Visit(id=number, camera="door", time=0, status="unknown", box=Box(0, 0, 9, 9), began=0)


def image(person, light="even"):
    return Image.fromarray(load_photo(photo_of(person, light)).pixels)


def side_by_side(*people, light="even"):
    return Image.fromarray(np.hstack([image(person, light) for person in people]))


def face_of(person, light="even"):
    return Pipeline("nis").find_faces(load_photo(photo_of(person, light)))[0].face


def cropped(person, light="even"):
    return face_of(person, light).aligned().round().astype(np.uint8)


def in_frame(size, face_width):
    """Ana, with a face of this width, in a frame of this size."""
    picture, frame = image("Ana"), Image.new("RGB", size)
    [whole] = Pipeline("nis").find_faces(load_photo(picture))
    frame.paste(ImageOps.scale(picture, face_width / whole.box.width), (200, 100))
    return frame


def marked(face, mark):
    """A cropped face under a mark that is the same whoever is behind it."""
    picture, bright = Image.fromarray(face.copy()), min(int(1.3 * face.max()), 255)
    draw = ImageDraw.Draw(picture)
    if mark == "date":
        draw.text((4, 125), "2027-01-04", bright, ImageFont.load_default(30), stroke_width=1)
    elif mark == "watermark":
        for top in range(0, 192, 64):
            draw.text((2, top), "SAMPLE", bright, ImageFont.load_default(44))
    elif mark == "fence":
        for start in range(-200, 200, 36):
            draw.line([(start, 0), (start + 192, 192)], 10, 4)
            draw.line([(start + 192, 0), (start, 192)], 10, 4)
    elif mark == "logo":
        draw.rectangle((0, 100, 168, 192), 200)
        draw.text((30, 125), "BANK", 20, ImageFont.load_default(40), stroke_width=1)
    else:
        return np.where(np.arange(192)[:, None] // 14 % 2, face // 3, face)
    return np.asarray(picture)


def album(folder, people=PEOPLE, lights=("even",)):
    """FOLDER/<person>/<light>.jpg"""
    for person in people:
        (folder / person).mkdir(parents=True)
        for light in lights:
            name = f"{LIGHTS.index(light)}-{light}.jpg"
            (folder / person / name).write_bytes(photo_of(person, light).read_bytes())
    return folder


def calibrate_for_good(gallery):
    """A pipeline with no bundled calibration, so that the fit is stored."""
    stages = read_recipe("nis").stages | {"match": {"stage": "regional", "reach": 0.05}}
    gallery.rebuild(Pipeline(Recipe("own.toml", stages)))
    assert gallery.calibrate(photo_of("stranger", "even").parent, false_match_rate=0.02).stored
