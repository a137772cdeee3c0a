"""The export format: a zip file of manifest.json, the crops as PNG, and the pipeline's files.

It holds no templates; restoring makes them from the crops. docs/gallery.md describes it.
"""

import hashlib
import io
import json
import math
import os
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
from PIL import Image

from facenis.core.errors import GalleryError
from facenis.core.names import clean_name, name_key
from facenis.core.rates import check_rate
from facenis.engine import crops, serialization
from facenis.faces.face import Face
from facenis.faces.geometry import scale_of
from facenis.gallery.records import Sample, Settings
from facenis.gallery.store import Store
from facenis.gallery.visit_log import LoggedVisit, check_days
from facenis.io.output import replacing
from facenis.pipeline.recipe import stored_recipe
from facenis.scoring.calibration import Calibration

FORMAT, VERSION = "facenis-export", 2

_LARGEST = {"manifest.json": 200_000_000, "models": 1_000_000_000, "crops": 30_000_000}
_LARGEST_CROP_SIDE = 2000


def export(store: Store, path: str | os.PathLike[str], name: str | None) -> int:
    """Write everyone, or one person. Returns how many people."""
    with store.reading() as reader, replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        settings, files = reader.settings(), reader.model_files()
        people = []
        for person in reader.people() if name is None else [reader.person(name)]:
            samples = []
            for sample in reader.samples(person.id):
                member = f"crops/{sample.id}.png"
                archive.writestr(member, crops.as_png(serialization.unpack_face(sample).crop))
                samples.append(_describe(sample) | {"crop": member})
            expiry = person.expires_on and person.expires_on.isoformat()
            people.append(
                {
                    "name": person.name,
                    "id": person.external_id,
                    "expires_on": expiry,
                    "samples": samples,
                    "visits": [_describe_visit(visit) for visit in reader.log.read(person.id)],
                }
            )
        for digest, content in files.items():
            archive.writestr(f"models/{digest}", content)
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "pipeline": {"name": settings.pipeline_name, "stages": settings.pipeline_stages},
            "fingerprint": settings.fingerprint,
            "false_match_rate": settings.false_match_rate,
            "calibration": settings.calibration,
            "log_days": reader.log.own_days(),
            "people": people,
        }
        archive.writestr("manifest.json", json.dumps(manifest, indent=1), zipfile.ZIP_DEFLATED)
    return len(people)


def _describe(sample: Sample) -> dict[str, Any]:
    plain = ("source_name", "source_digest", "crop_digest", "cropped", "visible", "placement")
    return {key: getattr(sample, key) for key in plain} | {"added_at": sample.added_at.isoformat()}


def _describe_visit(visit: LoggedVisit) -> dict[str, Any]:
    times = {"began_at": visit.began_at.isoformat(), "ended_at": visit.ended_at.isoformat()}
    return {"id": visit.id, "camera": visit.camera, "score": visit.score} | times


@dataclass(frozen=True)
class ExportedPerson:
    name: str
    external_id: str | None
    expires_on: date | None
    samples: list[dict[str, Any]]
    visits: list[LoggedVisit]


class Export:
    """An export, open for reading. Nothing in it is trusted, and nothing is unpacked to disk."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = path
        with self._refusing_damage():
            self._zip = zipfile.ZipFile(path)
            try:
                self._read_manifest(json.loads(self._read("manifest.json")))
            except BaseException:
                self.close()
                raise

    def samples(self, person: ExportedPerson) -> list[Sample]:
        """With no features yet."""
        with self._refusing_damage():
            return [self._sample(entry) for entry in person.samples]

    def face(self, sample: Sample) -> Face:
        with self._refusing_damage():
            return serialization.unpack_face(sample)

    def check(self) -> None:
        """Read everything once, so that a gallery is not created for a damaged export."""
        for person in self.people:
            for sample in self.samples(person):
                self.face(sample)

    def model_files(self) -> dict[str, bytes]:
        with self._refusing_damage():
            names = [name for name in self._zip.namelist() if name.startswith("models/")]
            if sum(self._zip.getinfo(name).file_size for name in names) > _LARGEST["models"]:
                raise ValueError("its model files are too large")
            return {hashlib.sha256(file).hexdigest(): file for file in map(self._read, names)}

    def close(self) -> None:
        self._zip.close()

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever a made-up file provokes, the answer is the same
            cause = getattr(error, "strerror", None) or (
                f"it lacks {error}" if isinstance(error, KeyError) else error
            )
            raise GalleryError(
                f"cannot restore {self._path}, which is not a sound export: {cause}"
            ) from error

    def _read_manifest(self, manifest: dict[str, Any]) -> None:
        if manifest["format"] != FORMAT:
            raise ValueError("it is of another format")
        if manifest["version"] not in range(1, VERSION + 1):
            raise ValueError("it was made by a newer facenis; upgrade to read it")
        stages = {str(kind): dict(table) for kind, table in manifest["pipeline"]["stages"].items()}
        self.recipe = stored_recipe(clean_name(manifest["pipeline"]["name"]), stages)
        rate, calibration = manifest["false_match_rate"], manifest["calibration"]
        self.settings = Settings(
            self.recipe.name,
            stages,
            str(manifest["fingerprint"]),
            false_match_rate=None if rate is None else check_rate(rate),
            calibration=_checked_calibration(calibration),
        )
        days = manifest.get("log_days")  # version 1 has no log
        self.log_days = None if days is None else check_days(days)
        self.people = [
            ExportedPerson(
                clean_name(person["name"]),
                _text(person["id"]),
                None if person["expires_on"] is None else date.fromisoformat(person["expires_on"]),
                list(person["samples"]),
                [_visit(entry, person) for entry in person.get("visits", [])],
            )
            for person in manifest["people"]
        ]
        if len({name_key(person.name) for person in self.people}) < len(self.people):
            raise ValueError("it holds a name twice")
        if not all(person.samples for person in self.people):
            raise ValueError("it holds a person with no samples")

    def _sample(self, entry: dict[str, Any]) -> Sample:
        crop, placement = self._read(entry["crop"]), np.array(entry["placement"], float)
        if max(Image.open(io.BytesIO(crop), formats=["PNG"]).size) > _LARGEST_CROP_SIDE:
            raise ValueError(f"{entry['crop']} is too large for a crop")
        is_tame = placement.shape == (2, 3) and (abs(placement) < 2 * _LARGEST_CROP_SIDE).all()
        if not (is_tame and 0.001 < scale_of(placement) < 20 and 0 <= entry["visible"] <= 1):
            raise ValueError(f"{entry['crop']} has an impossible placement")
        return Sample(
            added_at=datetime.fromisoformat(entry["added_at"]),
            source_name=_text(entry["source_name"]),
            source_digest=_text(entry["source_digest"]),
            crop_digest=str(entry["crop_digest"]),
            cropped=bool(entry["cropped"]),
            visible=float(entry["visible"]),
            placement=placement.tolist(),
            features=b"",
            crop=crop,
        )

    def _read(self, member: str) -> bytes:
        if member.split("/")[0] not in _LARGEST:
            raise ValueError(f"it names the file {member!r}")
        largest = _LARGEST[member.split("/")[0]]
        if self._zip.getinfo(member).file_size > largest:
            raise ValueError(f"{member} is larger than {largest // 10**6} MB")
        with self._zip.open(member) as file:
            return file.read(largest)


def _visit(entry: dict[str, Any], person: dict[str, Any]) -> LoggedVisit:
    began, ended = (datetime.fromisoformat(entry[key]) for key in ("began_at", "ended_at"))
    has_zones = began.tzinfo and ended.tzinfo
    if not (has_zones and began.astimezone(UTC) <= ended.astimezone(UTC)):
        raise ValueError("it holds a visit at an impossible time")
    if not math.isfinite(entry["score"]):
        raise ValueError("it holds a visit with an impossible score")
    return LoggedVisit(
        id=str(uuid.UUID(entry["id"])),
        person=person["name"],
        person_id=person["id"],
        camera=clean_name(entry["camera"]),
        began_at=began,
        ended_at=ended,
        score=float(entry["score"]),
    )


def _checked_calibration(numbers: dict[str, Any] | None) -> dict[str, Any] | None:
    """One that does not say which pipeline it is for is of no use to any."""
    key = numbers and numbers.get("key")
    return Calibration.from_dict(numbers).to_dict(str(key)) if numbers and key else None


def _text(value: object) -> str | None:
    return None if value is None else str(value).encode(errors="replace").decode()
