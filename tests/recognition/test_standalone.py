import numpy as np
import pytest
from helpers import run, side_by_side

import facenis
from facenis import PhotoError, PipelineError
from facenis.demo import photo_of

ANA, ANA_AGAIN, BO = photo_of("Ana", "even"), photo_of("Ana", "side-lit"), photo_of("Bo", "even")


@pytest.mark.usefixtures("deep_model")
@pytest.mark.parametrize("pipeline", ["nis", "fused"])
def test_compare_is_true_only_for_one_person_in_either_order(pipeline):
    same, other = (facenis.compare(ANA, photo, pipeline=pipeline) for photo in (ANA_AGAIN, BO))
    assert (bool(same), bool(other), other.status) == (True, False, "unknown")
    assert facenis.compare(ANA_AGAIN, ANA, pipeline=pipeline) == same


def test_compare_names_the_photo_that_has_no_face_or_several():
    blank = facenis.compare(ANA, np.zeros((99, 99), np.uint8))
    assert (bool(blank), blank.status, blank.reason[:16]) == (False, "no_face", "the second photo")
    with pytest.raises(PhotoError, match=r"the first photo.*2 faces"):
        facenis.compare(side_by_side("Ana", "Bo"), ANA)


def test_the_command_exits_as_verify_does():
    assert [run("compare", ANA, photo).code for photo in (ANA_AGAIN, BO, "gone.jpg")] == [0, 1, 1]
    assert run("compare", ANA, BO, "--pipeline", "best").code == 2


def test_detect_gives_landmarks_inside_each_box_from_the_left():
    left, right = facenis.detect(side_by_side("Ana", "Bo"))
    assert left.box.right < right.box.left
    for face in (left, right):
        x, y = np.transpose(face.landmarks)
        assert face.box.left < x[0] < x[1] < x[4] < x[2] < x[3] < face.box.right
        assert face.box.top < y[0] < y[4] < face.box.bottom
        assert (face.faults, face.quality["hidden"]) == ((), 0)


def test_the_command_prints_a_line_for_each_face_and_goes_on_after_an_error(tmp_path):
    side_by_side("Ana", "Bo").save(tmp_path / "two.png")
    done = run("detect", "gone.jpg", tmp_path / "two.png", "--format", "jsonl")
    assert (done.code, [line["status"] for line in done.lines]) == (1, ["error", "face", "face"])
    assert len(run("detect", tmp_path / "two.png", "--format", "csv").out.splitlines()) == 3


@pytest.mark.usefixtures("deep_model")
def test_embeddings_are_unit_vectors_that_tell_people_apart():
    [ana], [again], [bo] = map(facenis.embed, (ANA, ANA_AGAIN, BO))
    assert ana @ ana == pytest.approx(1)
    assert ana @ again > ana @ bo + 0.1
    with pytest.raises(PipelineError, match="no embedder"):
        facenis.embed(ANA, pipeline="nis")
