import sqlite3
import stat
import unicodedata
from contextlib import closing
from datetime import date

import numpy as np
import pytest
from helpers import PEOPLE, album, image, run, side_by_side
from hypothesis import given
from hypothesis import strategies as st

from facenis import Gallery, InputError
from facenis.core.names import clean_name, name_key
from facenis.demo import photo_of


@pytest.fixture
def empty(tmp_path):
    with Gallery(tmp_path / "new.db", create=True) as gallery:
        yield gallery


def counts(gallery):
    return {person.name: person.samples for person in gallery.people()}


def test_the_same_photo_is_stored_once(empty, tmp_path):
    image("Ana").save(tmp_path / "copy.png")
    photo = photo_of("Ana", "even")
    first = empty.enroll("Ana", [photo, photo])
    again = empty.enroll("ANA ", photo, photo.read_bytes(), tmp_path / "copy.png", image("Ana"))
    assert [outcome.status for outcome in first + again] == ["enrolled"] + ["duplicate"] * 5
    assert counts(empty) == {"Ana": 1}


def test_several_faces_are_refused_and_listed_unless_one_is_chosen(empty):
    [refused] = empty.enroll("Bo", side_by_side("Ana", "Bo"))
    assert refused.status == "refused"
    assert "2 faces (1: " in refused.reason
    assert counts(empty) == {}
    assert empty.enroll("Bo", side_by_side("Ana", "Bo"), face=2)[0].ok
    assert empty.identify(photo_of("Bo", "backlit"))[0].person == "Bo"


def test_only_the_chosen_face_is_kept(empty):
    pair = np.hstack([np.asarray(image("Ana"))[:, :235], np.asarray(image("Bo"))[:, 65:]])
    scene = np.pad(pair, ((300, 300), (300, 300), (0, 0)), mode="edge")
    neighbour = empty.identify(scene)[1].box
    scene[neighbour.top + 60 : neighbour.bottom - 60, neighbour.left + 12 : neighbour.left + 16] = (
        0,
        255,
        0,
    )
    empty.enroll("Ana", scene, face=1)
    [face] = empty._faces("Ana")
    assert face.crop.size < scene.size / 8
    assert not (face.crop == (0, 255, 0)).all(axis=2).any()


def test_no_face_and_a_blank_are_refused(empty):
    blank = np.full((200, 200), 128, np.uint8)
    outcomes = empty.enroll("Ana", blank) + empty.enroll("Ana", blank, cropped=True)
    assert [outcome.status for outcome in outcomes] == ["refused", "refused"]


def test_someone_already_enrolled_is_refused_unless_forced(gallery):
    [outcome] = gallery.enroll("Zed", photo_of("Chen", "side-lit"))
    assert "already enrolled as Chen" in outcome.reason
    assert "Zed" not in counts(gallery)
    assert gallery.enroll("Zed", photo_of("Chen", "side-lit"), force=True)[0].status == "enrolled"


@given(
    st.text(st.characters(categories=["L", "Mn", "Nd", "Zs"]), min_size=1, max_size=9).filter(
        lambda name: any(c.isalnum() and c not in "\u115f\u1160\u3164\uffa0" for c in name)
    )
)
def test_a_name_is_the_same_whatever_its_form_and_spacing(name):
    assert name_key(f" {unicodedata.normalize('NFD', name)}\u00a0") == name_key(name)
    assert clean_name(clean_name(name)) == clean_name(name)


@pytest.mark.parametrize(
    "name", ["", " \t", "a\x1b[2Jb", "x" * 201, "\u200d", "\u3164 \u2800", "\ufe0f\U000e0041"]
)
def test_an_impossible_name_is_refused(empty, name):
    with pytest.raises(InputError, match="name"):
        empty.enroll(name, photo_of("Ana", "even"))


def test_import_takes_both_layouts_goes_on_after_a_bad_file_and_is_idempotent(tmp_path):
    folder, path = album(tmp_path / "people", PEOPLE[:2]), tmp_path / "deep" / "new.db"
    image("Chen").save(folder / "Chen Li.PNG")
    (folder / "Ana" / "empty.jpg").touch()
    (folder / "notes.txt").write_text("words")
    first = run("import", folder, "--gallery", path, "--format", "jsonl")
    assert [line["status"] for line in first.lines] == ["enrolled", "error", "enrolled", "enrolled"]
    assert first.code == 1
    for said in (f"Created the gallery {path}", "models install", "1 file of other", "is empty"):
        assert said in first.err
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    again = run("import", folder, "--gallery", path, "--format", "jsonl")
    assert {line["status"] for line in again.lines} == {"duplicate", "error"}
    assert "Created" not in again.err
    listed = run("gallery", "list", "--gallery", path, "--format", "jsonl").lines
    assert [(line["person"], line["samples"]) for line in listed] == [
        ("Ana", 1),
        ("Bo", 1),
        ("Chen Li", 1),
    ]


def test_a_dry_run_shows_who_would_be_added_and_stores_nothing(gallery, tmp_path):
    folder, before = album(tmp_path / "people", ["Ana", "stranger"]), gallery.path.read_bytes()
    assert [o.status for o in gallery.import_people(folder, dry_run=True)] == ["duplicate", "new"]
    assert gallery.path.read_bytes() == before
    done = run("import", folder, "--dry-run", "--gallery", tmp_path / "new.db")
    assert (done.code, "stranger" in done.out, (tmp_path / "new.db").exists()) == (0, True, False)


ROSTERS = {
    "clean": "person,path\nZoë,Ana/0-even.jpg\nBo,Bo/0-even.jpg\n".encode(),
    "Excel": "\ufeffA; b\r\n PATH ;Person\r\nAna\\0-even.jpg; Zoe\u0308\r\n;\r\nBo;Bo".encode(),
    "Unicode text": 'Person\tPath\r"Zoë"\tAna/0-even.jpg\rBo\tBo/0-even.jpg'.encode("utf-16"),
}


@pytest.mark.parametrize("form", ROSTERS)
def test_a_roster_is_read_as_spreadsheets_save_it(empty, tmp_path, form):
    roster = album(tmp_path / "people", ["Ana", "Bo"]) / "roster.csv"
    roster.write_bytes(ROSTERS[form])
    assert all(outcome.ok for outcome in empty.import_people(roster))
    assert counts(empty) == {"Bo": 1, "Zoë": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"who,what\nAna,a.jpg\n", "header row with the columns person, path"),
        ("person,path\nZoë,a.jpg\n".encode("cp1252"), "UTF-8"),
        (b"person,path\nLi, Chen,a.jpg\n", "line 2: more cells"),
        (b'person,path\n"Ana,a.jpg\nBo,b.jpg\n', "quotation mark"),
        (b"person,path,id\nAna,a.jpg,7\nBo,b.jpg,7\n", "id 7 to both"),
    ],
)
def test_an_ambiguous_roster_is_refused_with_its_cause(empty, tmp_path, content, cause):
    (tmp_path / "roster.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        empty.import_people(tmp_path / "roster.csv")


def test_ids_keep_namesakes_apart_within_a_roster_and_across_rosters(empty, tmp_path):
    roster = album(tmp_path / "people") / "roster.csv"
    roster.write_text("id,person,path\n1,Sam,Ana\n2,sam,Bo\n3,Kim,Chen\n")
    empty.import_people(roster)
    empty.rename("Sam (1)", "Samantha")
    roster.write_text("id,person,path\n4,Kim,Dara\n1,Sam,Ana\n")
    assert [outcome.person for outcome in empty.import_people(roster)] == ["Kim (4)", "Samantha"]
    assert counts(empty) == {"Kim": 1, "Kim (4)": 1, "sam (2)": 1, "Samantha": 1}


def test_nothing_is_pickled_and_no_folder_is_recorded(gallery):
    with closing(sqlite3.connect(gallery.path)) as database:
        crop, features, source = database.execute(
            "SELECT crop, features, source_name FROM samples"
        ).fetchone()
    assert (b"\x89PNG" in crop[:16], features[:6], source) == (True, b"\x93NUMPY", "even.jpg")


def test_an_id_that_is_someone_elses_is_refused(empty, tmp_path):
    roster = album(tmp_path / "people") / "roster.csv"
    roster.write_text("id,person,path\n1,Ana,Ana\n")
    empty.import_people(roster)
    roster.write_text(f"id,person,path\n1,Bo,Bo\n2,Cy,~nobody.jpg\n3,Di,{'x' * 300}\n")
    refused, *unreadable = empty.import_people(roster)
    assert "the id 1 belongs to Ana" in refused.reason
    assert ([o.status for o in unreadable], counts(empty)) == (["error", "error"], {"Ana": 1})


def test_the_expired_cannot_come_back_under_another_name(gallery):
    gallery.expire("Chen", date(2020, 1, 1))
    assert (
        "already enrolled as Chen" in gallery.enroll("Bo", photo_of("Chen", "side-lit"))[0].reason
    )


def test_a_dry_run_refuses_what_the_real_run_would(empty, tmp_path):
    image("Ana").save(tmp_path / "Ana.png")
    image("Ana", "side-lit").save(tmp_path / "Zed.png")
    assert [o.status for o in empty.import_people(tmp_path, dry_run=True)] == ["new", "refused"]


def test_no_gallery_is_made_when_nobody_can_go_into_it(tmp_path):
    photo, path = photo_of("Ana", "even"), tmp_path / "new.db"
    assert run("enroll", "Ana", tmp_path / "gone.jpg", "--gallery", path).code == 1
    assert "name comes first" in run("enroll", photo, photo, "--gallery", path).err
    assert not path.exists()
