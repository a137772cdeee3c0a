import cv2
import numpy as np
import pytest
from helpers import LIGHTS, PEOPLE, image, in_frame, side_by_side
from PIL import Image, ImageFilter

import facenis
from facenis import Gallery
from facenis.demo import photo_of
from facenis.stages import detect

pytestmark = pytest.mark.usefixtures("deep_model")


@pytest.fixture(params=["nis", "fused"])
def either(request, gallery):
    gallery.rebuild(request.param)
    return gallery


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_photo_on_its_side_is_named_with_a_box_in_its_own_pixels(either, turns):
    upright = np.asarray(in_frame((640, 480), 120))
    [expected] = either.identify(upright)
    mask = np.zeros(upright.shape[:2], bool)
    mask[expected.box.slices] = True
    [result] = either.identify(np.rot90(upright, turns))
    assert result.person == "Ana"
    assert np.rot90(mask, turns)[result.box.slices].mean() > 0.9


@pytest.mark.parametrize("pipeline", ["nis", "fused"])
@pytest.mark.parametrize(
    ("size", "width"), [((640, 480), 24), ((1152, 864), 24), ((4000, 3000), 100)]
)
def test_the_smallest_face_promised_is_found(pipeline, size, width):
    [face] = facenis.detect(in_frame(size, width), pipeline=pipeline)
    assert face.box.width == pytest.approx(width, rel=0.25)


def test_a_face_in_the_dark_is_found_beside_one_in_the_light():
    dark = (np.asarray(image("Bo")) / 50).round().astype(np.uint8)
    assert len(facenis.detect(np.hstack([image("Ana"), dark]), pipeline="fused")) == 2


@pytest.mark.parametrize("corner", [(0, 0), (1500, 1000), (700, 900)])
def test_it_is_found_in_a_small_dark_patch_anywhere_in_a_bright_photo(corner):
    scene = Image.new("RGB", (1800, 1300), (150, 150, 150))
    scene.paste(image("Ana"), (800, 100))
    scene.paste(image("Bo").point(lambda level: round(level / 50)), corner)
    [alone] = facenis.detect(image("Bo"), pipeline="fused")
    boxes = [face.box for face in facenis.detect(scene, pipeline="fused")]
    assert (len(boxes), max(b.iou(alone.box.moved(*corner)) for b in boxes) > 0.7) == (2, True)


def test_a_large_photo_searched_in_strips_gives_the_same_faces(monkeypatch):
    crowd = np.vstack([side_by_side(*PEOPLE, light=light) for light in LIGHTS]).mean(2, "f4")
    whole = detect.CnnDetector().detect_from(crowd, 60)
    monkeypatch.setattr(detect, "_PIXELS_AT_ONCE", 1)
    assert detect.CnnDetector().detect_from(crowd, 60) == whole
    assert len(whole) >= 20


def spoilt(how):
    photo = image("stranger")
    pixels = np.asarray(photo, np.float32)
    noise = np.random.default_rng(0).normal(0, 30, pixels.shape)
    return {
        "blurred": photo.filter(ImageFilter.GaussianBlur(4)),
        "over-exposed": (2.2 * pixels).clip(0, 255).astype(np.uint8),
        "noisy": (pixels / 2 + noise).clip(0, 255).astype(np.uint8),
        "dark": (pixels / 60).round().astype(np.uint8),
        "small": cv2.resize(np.asarray(photo), (40, 40), interpolation=cv2.INTER_AREA),
    }[how]


@pytest.mark.parametrize("cause", ["blurred", "over-exposed", "noisy", "dark", "small"])
def test_a_face_too_poor_to_judge_says_why_and_is_no_stranger(gallery, cause):
    gallery.rebuild("fused")
    [result] = gallery.identify(spoilt(cause))
    assert (result.status, cause in result.reason) == ("poor_quality", True)


@pytest.mark.parametrize("cause", ["blurred", "over-exposed", "small"])
def test_such_a_face_is_refused_as_a_first_photo(cause):
    with Gallery(":memory:", create=True, pipeline="fused") as gallery:
        [outcome] = gallery.enroll("Finn", spoilt(cause))
        assert (outcome.status, cause in outcome.reason) == ("refused", True)


def test_someone_far_behind_does_not_stop_a_portrait_from_being_enrolled():
    scene = in_frame((640, 480), 32)
    scene.paste(image("Bo"), (320, 150))
    with Gallery(":memory:", create=True, pipeline="fused") as gallery:
        assert len(gallery.identify(scene)) == 2
        assert gallery.enroll("Bo", scene)[0].ok
        assert gallery.verify("Bo", photo_of("Bo", "side-lit")).person == "Bo"


def test_no_face_points_to_smallest_face_unless_it_was_given(gallery):
    wall = np.full((480, 640), 90, np.uint8)
    assert "--smallest-face" in gallery.identify(wall)[0].reason
    assert "--smallest-face" not in gallery.identify(wall, smallest_face=16)[0].reason


def test_a_rebuild_places_each_face_as_enrolment_did():
    def scores():
        return [gallery.identify(photo_of(p, "side-lit"))[0].candidates[0].score for p in PEOPLE]

    with Gallery(":memory:", create=True, pipeline="fused") as gallery:
        for person in PEOPLE:
            gallery.enroll(person, photo_of(person, "even"))
        before = scores()
        gallery.rebuild()
        assert scores() == pytest.approx(before, rel=0.15)


def test_a_search_too_fine_for_the_photos_size_is_refused():
    with pytest.raises(facenis.PhotoError, match="22 px or more"):
        facenis.detect(np.zeros((4000, 6000), np.uint8), smallest_face=16)
