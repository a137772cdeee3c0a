import shutil

import numpy as np
import pytest
from helpers import LIGHTS, album, cropped, face_of, run
from PIL import Image

import facenis
from facenis import Gallery, Method, PipelineError
from facenis.demo import photo_of
from facenis.drawing.sheet import RED, Row, Tile, sheet
from facenis.faces.geometry import FRAME_LANDMARKS, FRAME_SIZE
from facenis.models.canonical import CanonicalModel
from facenis.nis import normalize

BLOCK = np.s_[70:168, 40:138]


def distance(first, second):
    return abs(normalize(np.ravel(first)) - normalize(np.ravel(second))).sum()


def blocked(face, value=0):
    damaged = face.copy()
    damaged[BLOCK] = value
    return damaged


@pytest.mark.parametrize("person", ["Ana", None])
def test_a_block_is_removed_and_sound_pixels_are_left_alone(gallery, person):
    clean = cropped("Ana")
    done = gallery.correct(blocked(clean), person=person, cropped=True)
    assert distance(done.image, clean) < distance(blocked(clean), clean) / 3
    assert done.noise[BLOCK].all()
    assert done.noise.mean() < 0.45
    assert np.array_equal(done.image[~done.noise], clean[~done.noise])
    assert distance(gallery.correct(clean, person=person, cropped=True).image, clean) <= 0.03


def test_one_photo_borrows_the_lighting_that_it_lacks(gallery):
    ramp = np.linspace(0.45, 1.1, 168)
    relit = (cropped("Bo") * ramp).astype(np.uint8)
    assert gallery.correct(relit, person="Bo", cropped=True).noise.mean() < 0.05
    mean_only = gallery.correct(relit, person="Bo", cropped=True, method=Method(dimensions=0))
    assert mean_only.noise.mean() > 0.15


@pytest.mark.usefixtures("gallery")
@pytest.mark.parametrize("method", ["robust", "paper"])
def test_correct_keeps_size_and_colour_and_reports(tmp_path, method):
    clean = face_of("Ana").chip(FRAME_LANDMARKS, FRAME_SIZE).astype(np.uint8)
    Image.fromarray(blocked(clean, (0, 0, 90))).resize((210, 260)).save(tmp_path / "in.png")
    done = run(
        *("correct", "in.png", "--cropped", "--person", "Ana", "--method", method),
        *("--output", "out.png", "--triplet", "three.png", "--format", "jsonl"),
        cwd=tmp_path,
    )
    assert done.lines[0]["converged"] is True
    result = np.asarray(Image.open(tmp_path / "out.png"))
    red, _, blue = result[160, 110]
    assert (result.shape, red > blue) == ((260, 210, 3), True)
    assert Image.open(tmp_path / "three.png").width > 450


def test_correct_needs_no_gallery_and_never_writes_over_its_input(tmp_path):
    photo = shutil.copy(photo_of("Ana", "side-lit"), tmp_path / "in.jpg")
    assert run("correct", photo, "--output", photo).code == 2
    assert photo.read_bytes() == photo_of("Ana", "side-lit").read_bytes()
    assert run("correct", photo, "--output", tmp_path / "out.png").code == 0
    assert Image.open(tmp_path / "out.png").size == FRAME_SIZE


def test_explain_gives_the_same_result_as_identify_and_marks_what_is_covered(gallery):
    def redness(explanation):
        picture = explanation.picture.astype(int)
        return (picture[..., 0] - picture[..., 1] > 0.6 * (RED[0] - RED[1])).sum()

    clean, covered = cropped("Eli", "under-exposed"), blocked(cropped("Eli", "under-exposed"))
    explanation = gallery.explain(covered, cropped=True)
    assert [explanation.result] == gallery.identify(covered, cropped=True)
    assert explanation.sentence.startswith("This is Eli")
    assert redness(explanation) > redness(gallery.explain(clean, cropped=True)) + 2000
    assert gallery.explain(photo_of("stranger", "even")).sentence.startswith("Nobody is named")


@pytest.mark.usefixtures("gallery")
def test_explain_and_show_write_their_pictures(tmp_path):
    assert run("explain", photo_of("Bo", "backlit"), "--output", tmp_path / "why.png").code == 0
    assert run("gallery", "show", "Bo", "--output", tmp_path / "bo.png").code == 0
    for name in ("why.png", "bo.png"):
        assert np.asarray(Image.open(tmp_path / name)).std() > 30


def test_a_gallery_keeps_working_when_its_canonical_model_is_moved(tmp_path):
    model = tmp_path / "own.npz"
    done = run("canonical", "train", album(tmp_path / "people", lights=LIGHTS), "--output", model)
    assert (done.code, "20 faces of 5 people" in done.err) == (0, True)
    assert CanonicalModel.from_bytes(model.read_bytes()).whole.dimensions == 19
    (tmp_path / "own.toml").write_text('[correct]\nmodel = "own.npz"')
    assert (
        facenis.Pipeline(tmp_path / "own.toml").fingerprint != facenis.Pipeline("nis").fingerprint
    )
    with Gallery(tmp_path / "own.db", create=True, pipeline=tmp_path / "own.toml") as gallery:
        gallery.enroll("Finn", photo_of("stranger", "even"))
    model.write_bytes(b"something else")
    with Gallery(tmp_path / "own.db") as gallery:
        assert gallery.identify(photo_of("stranger", "side-lit"))[0].person == "Finn"
        assert gallery.identify(photo_of("Ana", "side-lit"))[0].person is None
    with pytest.raises(PipelineError, match="canonical train"):
        facenis.Pipeline(tmp_path / "own.toml")


def test_a_name_that_the_font_lacks_is_transliterated():
    def drawn(name):
        return sheet([Row("", [Tile(np.zeros((9, 9)), name)])])

    assert np.array_equal(drawn("Nguyễn 李明"), drawn("Nguyen LiMing"))
    assert not np.array_equal(drawn("Zoë Ана"), drawn("Zoe Ana"))
