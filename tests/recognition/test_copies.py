import numpy as np
import pytest
from helpers import image, run, side_by_side
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facenis.drawing.sheet import GREEN
from facenis.recognition.copies import folder_name


@pytest.fixture
def photos(tmp_path):
    for folder, picture in {
        "a": side_by_side("Ana", "Bo"),
        "b": image("Ana"),
        "c": image("stranger"),
    }.items():
        (tmp_path / "in" / folder).mkdir(parents=True)
        picture.save(tmp_path / "in" / folder / "same.png")
    return tmp_path / "in"


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_copies_are_sorted_by_person_once_and_over_nothing(gallery, photos):
    gallery.rename("Bo", "../Bo")
    sorted_to = photos / "sorted"
    (sorted_to / "Ana").mkdir(parents=True)
    (sorted_to / "Ana" / "same.png").write_text("mine")
    for _ in range(2):
        done = run("identify", photos, "--copy-to", sorted_to)
        assert (done.code, "3 photos" in done.err) == (0, True)
        assert files_in(sorted_to) == {
            "Ana/same.png": b"mine",
            "Ana/same (2).png": (photos / "a" / "same.png").read_bytes(),
            "Ana/same (3).png": (photos / "b" / "same.png").read_bytes(),
            "%2E.%2FBo/same.png": (photos / "a" / "same.png").read_bytes(),
        }
    assert (sorted_to / "Ana/same (3).png").stat().st_mtime == (
        photos / "b/same.png"
    ).stat().st_mtime


@pytest.mark.usefixtures("gallery")
def test_annotated_copies_mark_only_the_named_in_green_and_leave_the_original(photos):
    for folder, is_named in (("b", True), ("c", False)):
        original = (photos / folder / "same.png").read_bytes()
        assert run("identify", photos / folder, "--annotate", photos / folder).code == 2
        assert (
            run("identify", photos / folder / "same.png", "--annotate", photos / folder).code == 0
        )
        copy = np.asarray(Image.open(photos / folder / "same (2).png"))
        assert (copy == GREEN).all(axis=2).any() == is_named
        assert (photos / folder / "same.png").read_bytes() == original


@pytest.mark.usefixtures("gallery")
def test_a_copy_that_cannot_be_written_fails_alone(photos, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "Bo").touch()
    done = run("identify", photos, "--copy-to", tmp_path / "out")
    assert (done.code, done.err.count("Not copied"), len(files_in(tmp_path / "out" / "Ana"))) == (
        1,
        1,
        2,
    )


@given(
    st.lists(
        st.text("./\\%:2EFconé", min_size=1, max_size=200), min_size=2, max_size=9, unique=True
    )
)
def test_each_person_has_one_plain_folder_of_their_own(people):
    folders = {folder_name(person) for person in people}
    assert len(folders) == len(people)
    assert not [f for f in folders if f[0] == "." or set(f) & set("/\\:") or len(f.encode()) > 255]


def test_a_name_that_the_locale_cannot_spell_gets_its_folder(gallery, photos, tmp_path):
    gallery.rename("Ana", "Zoë")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert run("identify", photos / "b", "--copy-to", tmp_path / "out", env=ascii_only).code == 0
    assert list(files_in(tmp_path / "out")) == ["Zoë/same.png"]
