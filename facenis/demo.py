"""The main job, run on the bundled people, who are rendered and do not exist."""

import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import cv2

from facenis.api import Gallery
from facenis.core import bundled
from facenis.core.results import Result
from facenis.drawing.sheet import GREEN, RED, Row, Tile, save_picture, sheet
from facenis.io.photos import load_photo

STRANGER = "stranger"
HARD_LIGHTS = ("side-lit", "under-exposed", "backlit")


@dataclass(frozen=True)
class Trial:
    person: str
    light: str
    result: Result

    @property
    def is_right(self) -> bool:
        if self.person == STRANGER:
            return self.result.status == "unknown"
        return self.result.person == self.person


def photo_of(person: str, light: str) -> Path:
    return bundled.DEMO_PEOPLE / person / f"{light}.jpg"


def run_demo(picture: str | os.PathLike[str]) -> list[Trial]:
    """Enrol each person from one photo into a temporary gallery, and then look for them."""
    people = sorted(folder.name for folder in bundled.DEMO_PEOPLE.iterdir())
    with (
        tempfile.TemporaryDirectory() as folder,
        Gallery(Path(folder, "demo.db"), create=True, pipeline="nis") as gallery,
    ):
        for person in people:
            if person != STRANGER:
                gallery.enroll(person, photo_of(person, "even"))
        trials = [
            Trial(person, light, replace(result, path=f"{person}/{light}.jpg"))
            for light in HARD_LIGHTS
            for person in people
            for result in gallery.identify(photo_of(person, light), face="largest")
        ]

    evenly_lit = [
        Tile(load_photo(photo_of(p, "even")).pixels, "not enrolled" if p == STRANGER else p)
        for p in people
    ]
    rows = [Row("Enrolled, from one photo each", evenly_lit)]
    rows += [
        Row(light.capitalize(), [_tile(t) for t in trials if t.light == light])
        for light in HARD_LIGHTS
    ]
    save_picture(sheet(rows), picture)
    return trials


def _tile(trial: Trial) -> Tile:
    result, colour = trial.result, GREEN if trial.is_right else RED
    image = load_photo(photo_of(trial.person, trial.light)).pixels.copy()
    if box := result.box:
        cv2.rectangle(image, (box.left, box.top), (box.right, box.bottom), colour, 2)
    score = f"best score {result.candidates[0].score:z.1f}" if result.candidates else ""
    return Tile(image, result.person or result.status, score, colour)
