import shutil

import pytest
from helpers import album, run

from facenis import Gallery
from facenis.demo import photo_of
from facenis.io.folders import PhotoFinder


def test_a_folder_gives_its_photos_and_counts_the_rest(tmp_path):
    (tmp_path / "sub, дом").mkdir()
    (tmp_path / ".hidden").mkdir()
    for name in ["A.JPG", "no-suffix", "sub, дом/写真 1.txt", ".b.jpg", ".hidden/c.jpg"]:
        (tmp_path / name).write_bytes(photo_of("Ana", "even").read_bytes())
    for name in ["broken.jpg", "notes.txt"]:
        (tmp_path / name).write_text("words")
    (tmp_path / "sub, дом" / "loop").symlink_to(tmp_path)
    finder = PhotoFinder()
    expected = ["A.JPG", "broken.jpg", "no-suffix", "sub, дом/写真 1.txt"]
    assert list(finder.find([tmp_path])) == [str(tmp_path / name) for name in expected]
    assert finder.other_files == 1


def imported(folder):
    with Gallery(folder.parent / "new.db", create=True, pipeline="nis") as gallery:
        return [(outcome.person, outcome.status) for outcome in gallery.import_people(folder)]


@pytest.mark.parametrize("name", ["@eaDir", "#recycle", "$Recycle.Bin", "@Recently-Snapshot"])
def test_a_systems_own_folder_is_neither_a_person_nor_their_photos(tmp_path, name):
    folder = album(tmp_path / "people", ["Ana"])
    for parent in (folder, folder / "Ana"):
        album(parent / name, ["Bo"])
    assert imported(folder) == [("Ana", "enrolled")]
    assert len(list(PhotoFinder().find([folder]))) == 1


def test_a_link_that_leads_back_up_gives_nobody_other_peoples_photos(tmp_path):
    folder = album(tmp_path / "people", ["Ana", "Bo"])
    (folder / "Ana" / "up").symlink_to("..")
    (folder / "All").symlink_to(".")
    assert imported(folder) == [("All", "error"), ("Ana", "enrolled"), ("Bo", "enrolled")]


@pytest.mark.usefixtures("gallery")
@pytest.mark.parametrize("command", ["identify", "import"])
def test_a_link_to_itself_and_an_unsupported_photo_are_an_error_line_each(tmp_path, command):
    (folder := tmp_path / "people").mkdir()
    shutil.copy(photo_of("Ana", "side-lit"), folder / "Ana.jpg")
    (folder / "loop").symlink_to("loop")
    (folder / "new.jxl").write_bytes(b"\xff\x0a" + bytes(range(99, 199)))
    done = run(command, folder, "--format", "jsonl")
    assert (done.code, [line["status"] == "error" for line in done.lines]) == (1, [0, 1, 1])
    assert "symbolic links" in done.lines[1]["reason"]
    assert "JPEG XL" in done.lines[2]["reason"]
