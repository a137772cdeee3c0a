import json
import signal
import stat
import subprocess
import sys
import zipfile
from datetime import date

import pytest
from helpers import album, calibrate_for_good, run

from facenis import Gallery, GalleryError
from facenis.demo import photo_of
from facenis.gallery.store import is_vacant


def test_an_export_restores_whole_into_a_new_gallery(gallery, vacant, tmp_path):
    gallery.rename("Ana", "../../=Ана")
    gallery.expire("Bo", date(2999, 1, 1))
    calibrate_for_good(gallery)
    assert run("gallery", "export", tmp_path / "all.zip").code == 0
    assert stat.S_IMODE((tmp_path / "all.zip").stat().st_mode) == 0o600
    assert not [name for name in zipfile.ZipFile(tmp_path / "all.zip").namelist() if "Ана" in name]
    assert run("gallery", "restore", tmp_path / "all.zip", "--gallery", vacant).code == 0
    with Gallery(vacant) as restored:
        photo = photo_of("Ana", "side-lit")
        [copy], [own] = restored.identify(photo), gallery.identify(photo)
        assert (copy.person, copy.box) == ("../../=Ана", own.box)
        assert copy.candidates[0].score == pytest.approx(own.candidates[0].score, rel=0.02)
        assert restored.person("Bo").expires_on == date(2999, 1, 1)
        assert (
            restored.profile("Bo").samples[0].added_at == gallery.profile("Bo").samples[0].added_at
        )
        assert (restored.info().false_match_rate, restored.info().own_calibration) == (0.02, True)


def test_restore_overwrites_a_person_only_when_told_to(gallery, address, tmp_path):
    gallery.export(tmp_path / "ana.zip", person="Ana")
    gallery.enroll("Ana", photo_of("Ana", "backlit"))
    with pytest.raises(GalleryError, match="already enrolled: Ana"):
        Gallery.restore(tmp_path / "ana.zip", address)
    assert gallery.person("Ana").samples == 2
    assert Gallery.restore(tmp_path / "ana.zip", address, overwrite=True) == ["Ana"]
    assert (gallery.person("Ana").samples, len(gallery.people())) == (1, 5)


def test_an_older_export_does_not_lift_an_expiry(gallery, address, tmp_path):
    gallery.export(tmp_path / "before.zip")
    gallery.expire("Ana", date(2020, 1, 1))
    done = run("gallery", "restore", tmp_path / "before.zip", "--force")
    assert "Ana keeps the expiry date 2020-01-01" in done.err
    assert [p.expires_on for p in gallery.people()] == [date(2020, 1, 1), *[None] * 4]


@pytest.mark.file_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_an_export_that_is_stopped_leaves_no_file(gallery, tmp_path, name):
    stopped_midway = f"""import signal, zipfile, facenis.cli
signal.signal(signal.{name}, signal.SIG_DFL)  # nohup would have it ignored
write = zipfile.ZipFile.writestr
zipfile.ZipFile.writestr = lambda *a: (write(*a), signal.raise_signal(signal.{name}))
facenis.cli.main()"""
    (folder := tmp_path / "out").mkdir()
    command = [sys.executable, "-c", stopped_midway, "gallery", "export", folder / "all.zip"]
    assert subprocess.call(command) == -getattr(signal, name)
    assert list(folder.iterdir()) == []


@pytest.mark.file_only
def test_export_never_replaces_the_gallery(gallery):
    assert run("gallery", "export", gallery.path, "--yes").code == 2
    assert gallery.check() == []


def last_sample(manifest):
    return manifest["people"][-1]["samples"][0]


SPOILERS = {
    "newer": lambda m: m.update(version=99),
    "no people": lambda m: m.pop("people"),
    "escaping path": lambda m: last_sample(m).update(crop="../../outside.png"),
    "swapped crop": lambda m: last_sample(m).update(crop=m["people"][0]["samples"][0]["crop"]),
    "wild placement": lambda m: last_sample(m).update(placement=[[1e9, 0, 0], [0, 1e9, 0]]),
    "nan placement": lambda m: last_sample(m).update(placement=[[float("nan")] * 3] * 2),
    "name twice": lambda m: m["people"][1].update(name="ANA"),
    "control characters": lambda m: m["people"][1].update(name="\x1b[2J"),
    "lax rate": lambda m: m.update(false_match_rate=1),
    "truncated": None,
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_damaged_or_hostile_export_is_refused_and_writes_nothing(
    gallery, address, vacant, tmp_path, spoiler
):
    good, bad = tmp_path / "good.zip", tmp_path / "bad.zip"
    gallery.export(good)
    if spoil := SPOILERS[spoiler]:
        with zipfile.ZipFile(good) as source, zipfile.ZipFile(bad, "w") as target:
            manifest = json.loads(source.read("manifest.json"))
            spoil(manifest)
            for name in source.namelist():
                target.writestr(
                    name, json.dumps(manifest) if name == "manifest.json" else source.read(name)
                )
            target.writestr("../../outside.png", source.read("crops/1.png"))
    else:
        bad.write_bytes(good.read_bytes()[:-500])
    files, people = set(tmp_path.rglob("*")), gallery.people()
    for destination in (address, vacant):
        with pytest.raises(GalleryError, match="not a sound export"):
            Gallery.restore(bad, destination, overwrite=True)
    assert (set(tmp_path.rglob("*")), gallery.people()) == (files, people)
    assert is_vacant(vacant)


@pytest.mark.parametrize(
    ("row", "cause"), [("1,Ted,Bo", "id 1 is Ted's here"), ("2,Sam,Bo", "namesakes")]
)
def test_restore_never_overwrites_someone_who_only_shares_an_id_or_a_name(tmp_path, row, cause):
    roster = album(tmp_path / "people") / "roster.csv"
    for name, line in (("first", "1,Sam,Ana"), ("second", row)):
        roster.write_text(f"id,person,path\n{line}")
        with Gallery(tmp_path / name, create=True) as gallery:
            gallery.import_people(roster)
            gallery.export(tmp_path / f"{name}.zip")
    for dry_run in (True, False):
        with pytest.raises(GalleryError, match=cause):
            Gallery.restore(
                tmp_path / "first.zip", tmp_path / "second", overwrite=True, dry_run=dry_run
            )
