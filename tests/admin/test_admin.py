import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date, timedelta

import pytest
from helpers import PEOPLE, image, run
from PIL import ImageOps

from facenis import Gallery, GalleryError
from facenis.demo import photo_of
from facenis.gallery.index_blocks import unpack_block


def named(gallery, person):
    return gallery.identify(photo_of(person, "side-lit"))[0].person


def pieces_of(gallery, name):
    """Short runs of bytes from everything that is stored for a person."""
    query = """SELECT crop, features, template, crop_digest FROM samples
               JOIN eigenspaces USING (person_id) JOIN people p ON p.id = person_id
               WHERE name = ?"""
    with closing(sqlite3.connect(gallery.path)) as database:
        rows = database.execute(query, [name]).fetchall()
        [(number,)] = database.execute("SELECT id FROM people WHERE name = ?", [name])
        [(block,)] = database.execute("SELECT content FROM sketches")
    strokes, signs, _ = unpack_block(block)[number]
    pieces = [
        blob[at : at + 24]
        for row in rows
        for blob in row[:3]
        for at in range(900, len(blob) - 900, 997)
    ]
    telling = [piece for piece in pieces if len(set(piece)) > 8]  # anyone's photo has flat areas
    return [*telling, strokes[300:324], signs[300:324]] + [row[3].encode() for row in rows]


def everything_on_disk(gallery):
    return b"".join(path.read_bytes() for path in gallery.path.parent.iterdir())


@pytest.mark.parametrize("how", ["remove", "purge"])
@pytest.mark.file_only
def test_erasure_leaves_no_byte(gallery, how):
    gallery.enroll("Quillfeather", photo_of("stranger", "even"))
    pieces = pieces_of(gallery, "Quillfeather")
    gallery.enroll("Quillfeather", photo_of("stranger", "side-lit"))
    gallery.rename("Quillfeather", "Xanthippe")
    pieces += [*pieces_of(gallery, "Xanthippe"), b"uillfeather", b"anthippe"]
    before = everything_on_disk(gallery)
    assert sum(piece in before for piece in pieces) > len(pieces) / 2
    if how == "purge":
        gallery.expire("Xanthippe", date.today())
    done = run("gallery", how, *["xanthippe"] * (how == "remove"), "--yes")
    assert "source photos" in done.err
    after = everything_on_disk(gallery)
    assert not [piece for piece in pieces if piece in after]
    assert (named(gallery, "stranger"), named(gallery, "Ana")) == (None, "Ana")


def test_destructive_commands_ask_first(gallery):
    assert run("gallery", "remove", "Ana").code == 2
    assert run("gallery", "merge", "Ana", "Bo", stdin="n\n").code == 2
    assert run("gallery", "remove", "Ana", "--dry-run", "--yes").code == 0
    assert len(gallery.people()) == 5
    assert run("gallery", "remove", "Ana", stdin="y\n").code == 0
    assert len(gallery.people()) == 4


def test_one_sample_can_be_removed_but_not_the_last(gallery):
    gallery.enroll("Ana", photo_of("stranger", "even"), force=True)
    assert named(gallery, "stranger") == "Ana"
    first, second = (sample.sample for sample in gallery.profile("Ana").samples)
    gallery.remove("Ana", sample=second)
    assert (named(gallery, "stranger"), named(gallery, "Ana")) == (None, "Ana")
    with pytest.raises(GalleryError, match="only sample"):
        gallery.remove("Ana", sample=first)
    with pytest.raises(GalleryError, match="has no sample"):
        gallery.remove("Bo", sample=first)


def test_rename_and_merge(gallery):
    gallery.enroll("Annie", photo_of("Ana", "even"), photo_of("Ana", "backlit"), force=True)
    with pytest.raises(GalleryError, match="merge"):
        gallery.rename("Annie", "ana")
    with pytest.raises(GalleryError, match="themselves"):
        gallery.merge("Ana", "ANA")
    gallery.expire("Annie", date(2999, 1, 1))
    gallery.merge("Annie", "Ana")
    gallery.rename("Ana", "ANA")
    person = gallery.person("ana")
    assert (person.samples, person.expires_on, named(gallery, "Ana")) == (
        2,
        date(2999, 1, 1),
        "ANA",
    )
    assert gallery.check() == []


def test_expiry_stops_matches_from_that_day(gallery):
    gallery.expire("Ana", date.today() + timedelta(2))
    assert (named(gallery, "Ana"), gallery.purge()) == ("Ana", [])
    assert run("gallery", "expire", "Ana", date.today()).code == 0
    assert named(gallery, "Ana") is None
    assert "expired" in gallery.verify("Ana", photo_of("Ana", "even")).reason
    assert run("gallery", "expire", "Ana", "01/02/2030").code == 2
    assert "2020-06-30" in run("gallery", "expire", "Ana", "30 June 2020").err
    assert run("gallery", "expire", "Ana", "never").code == 0
    assert named(gallery, "Ana") == "Ana"


def test_show_advises_on_one_sided_light(gallery):
    gallery.enroll("Finn", photo_of("stranger", "side-lit"))
    assert "all photos are lit from the left" in run("gallery", "show", "Finn").err
    gallery.enroll("Finn", ImageOps.mirror(image("stranger", "side-lit")))
    assert gallery.profile("Finn").advice == ()


def test_a_long_lived_reader_sees_what_others_do(gallery, address):
    assert named(gallery, "stranger") is None
    with Gallery(address) as other:
        other.enroll("Finn", photo_of("stranger", "even"))
        assert named(gallery, "stranger") == "Finn"
        other.remove("Finn")
        assert named(gallery, "stranger") is None
        other.rebuild("paper")
    assert gallery.identify(photo_of("Bo", "even"))[0].person == "Bo"
    assert gallery.pipeline.name == "paper"


def test_audit_finds_a_split_identity_and_a_misfiled_sample_and_nothing_else(gallery):
    for person in PEOPLE:
        gallery.enroll(person, photo_of(person, "under-exposed"))
    assert gallery.audit() == []
    gallery.enroll("Annie", photo_of("Ana", "side-lit"), force=True)
    gallery.enroll("Bo", photo_of("Chen", "side-lit"), force=True)
    lines = run("gallery", "audit", "--format", "jsonl").lines
    found = [(line["kind"], line["person"], line["other"]) for line in lines]
    assert found == [("same_person", "Ana", "Annie"), ("misfiled", "Bo", "Chen")]
    assert lines[1]["sample"] == gallery.profile("Bo").samples[-1].sample


def test_audit_finds_a_mistaken_merge(gallery):
    for person in ("Ana", "Bo"):
        gallery.enroll(person, photo_of(person, "side-lit"))
    gallery.merge("Ana", "Bo")
    assert [(finding.kind, finding.person) for finding in gallery.audit()] == [("two_people", "Bo")]


@pytest.mark.file_only
def test_a_merged_name_goes_from_file_names_too_and_an_expiry_is_announced(gallery, tmp_path):
    image("stranger").save(tmp_path / "quillfeather 1.png")
    gallery.enroll("Quillfeather", tmp_path / "quillfeather 1.png")
    gallery.expire("Quillfeather", date(2020, 1, 1))
    assert "expired from 2020-01-01" in run("gallery", "merge", "Quillfeather", "Bo", "--yes").err
    assert b"uillfeather" not in everything_on_disk(gallery)


@pytest.mark.file_only
def test_a_reader_follows_a_file_that_is_put_back_replaced_or_deleted(gallery, tmp_path):
    backup = shutil.copy(gallery.path, tmp_path / "backup")
    gallery.enroll("Finn", photo_of("stranger", "even"))
    assert named(gallery, "stranger") == "Finn"
    shutil.copy(backup, gallery.path)
    with Gallery(gallery.path) as other:
        other.enroll(
            "Gil", photo_of("Bo", "backlit"), force=True
        )  # takes the number that was Finn's
        other.remove("Ana")
    assert (named(gallery, "stranger"), named(gallery, "Ana")) == (None, None)
    backup.replace(gallery.path)
    assert named(gallery, "Ana") == "Ana"
    gallery.path.unlink()
    with pytest.raises(GalleryError, match="there is no gallery"):
        named(gallery, "Ana")


@pytest.mark.file_only
def test_walking_the_gallerys_own_folder_keeps_its_lock(gallery):
    attempt = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('BEGIN IMMEDIATE')"
    with gallery._store.writing():
        assert list(gallery.identify_many(gallery.path.parent)) == []
        rival = subprocess.run(
            [sys.executable, "-c", attempt, gallery.path], capture_output=True, check=False
        )
    assert b"locked" in rival.stderr


@pytest.mark.file_only
@pytest.mark.parametrize("file", ["zoe_quill.png", "ZoëQuill.png", "quill-z 2.png", "zquill.png"])
def test_a_renamed_person_leaves_no_spelling_of_the_old_name(gallery, tmp_path, file):
    image("stranger").save(tmp_path / file)
    image("stranger", "side-lit").save(tmp_path / "IMG_0412.png")
    gallery.enroll("Zoë Quill", tmp_path / file, tmp_path / "IMG_0412.png")
    gallery.rename("Zoë Quill", "Finn")
    assert b"uill" not in everything_on_disk(gallery)
    assert [sample.source for sample in gallery.profile("Finn").samples] == [None, "IMG_0412.png"]


@pytest.mark.file_only
def test_erasing_puts_nothing_in_the_temporary_folder(gallery, tmp_path):
    """SQLite unlinks its copy at once, so only the folder's date shows that there was one."""
    for number in range(30):  # enough to overflow SQLite's cache
        gallery.enroll(f"Copy {number}", image("Bo").rotate(number / 9 + 1), force=True)
    (temporary := tmp_path / "temporary").mkdir()
    os.utime(temporary, (0, 0))
    places = dict.fromkeys(["SQLITE_TMPDIR", "TMP"], str(temporary))
    assert run("gallery", "remove", "Ana", "--yes", env=places).code == 0
    assert temporary.stat().st_mtime == 0
    assert list(gallery.path.parent.iterdir()) == [gallery.path]
