import csv
import json
import zipfile
from datetime import UTC, date, datetime, time, timedelta, timezone

import pytest
import sqlalchemy as sa
from backends import go_back
from helpers import image, run

from benchmarks import clips
from facenis import Gallery, GalleryError, InputError
from facenis.demo import photo_of
from facenis.gallery import tables

ZONE = timezone(timedelta(hours=-8))
DAY = date.today() - timedelta(days=5)


def at(hour, day=DAY):
    return datetime.combine(day, time(hour), ZONE)


def seen(gallery, person, start, camera="door"):
    frames = [(second / 2, image(person)) for second in range(5)]
    return list(gallery.watch(frames, log=True, start=start, camera=camera))


def stored(gallery):
    with gallery._store.reading() as reader:
        return len(reader.connection.execute(sa.select(tables.visits)).all())


def test_only_enrolled_people_are_logged_only_when_asked_and_only_once(gallery, tmp_path):
    parts = [clips.visit([photo_of(who, "even")], 8, 0) for who in ("Ana", "stranger")]
    video, start = clips.write(tmp_path / "door.avi", *parts), ["--start", at(8).isoformat()]
    run("watch", video, *start)
    refused = run("watch", video, "--log")
    assert (refused.code, "--start" in refused.err, stored(gallery)) == (2, True, 0)
    lines = run("watch", video, *start, "--log", "--format", "jsonl").lines
    run("watch", video.rename(tmp_path / "copy.avi"), *start, "--log", "--smallest-face", 90)
    [logged] = run("visits", "--format", "jsonl").lines
    assert (len(lines), logged["person"], logged["id"]) == (2, "Ana", lines[0]["id"])
    assert (logged["began_at"], logged["ended_at"][11:23]) == (at(8).isoformat(), "08:00:00.233")


def test_days_are_the_cameras_own_and_names_stay_text(gallery):
    gallery.rename("Ana", "=Ana")
    stamp = gallery._session.engine.snapshot().settings.stamp
    for person, start in [("Ana", at(23)), ("Ana", at(8)), ("Bo", at(9))]:
        seen(gallery, person, start)
    seen(gallery, "Ana", at(1, DAY + timedelta(days=1)), "back")
    assert gallery._session.engine.snapshot().settings.stamp == stamp  # no search had to reload
    done = run("visits", "--daily", "--date", DAY, "--person", "=ana", "--format", "csv")
    [row] = csv.DictReader(done.out.splitlines())
    assert (row["person"], row["visits"]) == ("'=Ana", "2")
    assert (row["first_seen"][11:19], row["last_seen"][11:19]) == ("08:00:00", "23:00:02")
    assert "09:00:00" in run("visits", "--daily").out
    assert gallery.visits(since=DAY + timedelta(days=1)) == gallery.visits(camera="back") != []


def test_the_log_follows_a_rename_a_merge_and_an_erasure(gallery):
    for hour, person in enumerate(["Ana", "Bo", "Chen"]):
        seen(gallery, person, at(hour), f"camera-of-{hour}")
    gallery.rename("Ana", "Anna")
    gallery.merge("Bo", "Anna")
    assert [visit.person for visit in gallery.visits()] == ["Anna", "Anna", "Chen"]
    gallery.remove("Anna")
    assert stored(gallery) == 1
    assert not gallery.path or b"camera-of-0" not in gallery.path.read_bytes()


def test_someone_who_is_erased_while_in_view_leaves_no_visit(gallery):
    visits = gallery.watch([image("Ana")] * 9, log=True, start=at(8))
    next(visits)
    gallery.remove("Ana")
    list(visits)
    assert stored(gallery) == 0


def test_stopping_early_still_logs_the_visit(gallery):
    visits = gallery.watch([image("Ana")] * 99, log=True, start=at(8))
    first = next(visits)
    visits.close()
    assert [visit.id for visit in gallery.visits()] == [first.id]


def test_it_keeps_the_stated_days(gallery):
    seen(gallery, "Ana", at(8))
    seen(gallery, "Bo", datetime.now(UTC) - timedelta(hours=1))
    assert (run("visits", "--keep-days", 2).code, stored(gallery)) == (2, 2)
    assert "keeps 2 days" in run("visits", "--keep-days", 2, "--yes").err
    assert stored(gallery) == 1
    with pytest.raises(InputError, match="keeps 2 days"):
        seen(gallery, "Ana", at(8))
    with gallery._store.writing() as writer:  # as if time had passed
        writer.connection.execute(sa.update(tables.visits).values(ended=datetime(2020, 1, 1)))
    assert gallery.visits() == []
    assert (run("gallery", "purge", "--yes").code, stored(gallery)) == (0, 0)


def test_an_export_carries_the_log_and_an_older_one_wipes_none(gallery, address, vacant, tmp_path):
    gallery.set_log_days(400)
    seen(gallery, "Ana", at(8, DAY - timedelta(days=200)))
    seen(gallery, "Bo", at(8))
    gallery.export(tmp_path / "ana.zip", person="Ana")
    Gallery.restore(tmp_path / "ana.zip", vacant)
    with Gallery(vacant) as restored:
        assert (restored.visits(), restored.log_days) == (gallery.visits("Ana"), 400)
    seen(gallery, "Ana", at(9))
    before = gallery.visits()
    Gallery.restore(tmp_path / "ana.zip", address, overwrite=True)
    assert (gallery.visits(), len(before)) == (before, 3)


def test_a_first_version_export_restores_and_a_spoilt_log_does_not(gallery, vacant, tmp_path):
    seen(gallery, "Ana", at(8))
    gallery.export(tmp_path / "new.zip", person="Ana")

    def rewritten(change):
        with zipfile.ZipFile(tmp_path / "new.zip") as source:
            members = {name: source.read(name) for name in source.namelist()}
        change(manifest := json.loads(members["manifest.json"]))
        with zipfile.ZipFile(tmp_path / "other.zip", "w") as target:
            for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
                target.writestr(name, content)
        return tmp_path / "other.zip"

    def as_first_version(manifest):
        manifest["version"] = 1
        del manifest["log_days"], manifest["people"][0]["visits"]

    spoilt = rewritten(lambda m: m["people"][0]["visits"][0].update(ended_at="2020-01-01T00:00Z"))
    with pytest.raises(GalleryError, match="impossible time"):
        Gallery.restore(spoilt, vacant)
    assert Gallery.restore(rewritten(as_first_version), vacant) == ["Ana"]


def test_a_gallery_from_before_the_log_takes_one(address):
    go_back(address, "facenis_0002")
    with Gallery(address) as older:
        seen(older, "Ana", at(8))
        assert ([visit.person for visit in older.visits()], older.check()) == (["Ana"], [])


@pytest.mark.file_only
def test_a_gallery_in_memory_logs_too():
    with Gallery(":memory:", create=True, pipeline="nis") as gallery:
        gallery.enroll("Ana", photo_of("Ana", "even"))
        seen(gallery, "Ana", at(8))
        assert gallery.attendance()[0].last_seen == at(8) + timedelta(seconds=2)
