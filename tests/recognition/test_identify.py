from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from helpers import LIGHTS, PEOPLE, cropped, image, in_frame, run, side_by_side

from facenis import Gallery, InputError, PhotoError, UnknownPersonError
from facenis.demo import photo_of


@pytest.mark.parametrize("light", LIGHTS[1:])
def test_hard_light_gets_the_right_name_and_a_stranger_none(gallery, light):
    assert [gallery.identify(photo_of(person, light))[0].person for person in PEOPLE] == PEOPLE
    [stranger] = gallery.identify(photo_of("stranger", light))
    assert (stranger.status, stranger.person, len(stranger.candidates)) == ("unknown", None, 3)


def test_several_faces_come_from_left_to_right_and_one_can_be_chosen(gallery):
    group = side_by_side("Eli", "stranger", "Ana", light="side-lit")
    assert [result.person for result in gallery.identify(group)] == ["Eli", None, "Ana"]
    assert gallery.identify(group, face=3)[0].person == "Ana"
    assert gallery.identify(group, face="center")[0].status == "unknown"
    with pytest.raises(PhotoError, match="no face 4"):
        gallery.identify(group, face=4)
    with pytest.raises(InputError, match="center, largest"):
        gallery.identify(group, face=0)


def test_a_close_up_that_fills_the_frame_is_found(gallery):
    assert gallery.identify(cropped("Chen", "side-lit"))[0].person == "Chen"


def test_a_face_of_64_pixels_is_found_in_two_megapixels(gallery):
    frame = np.full((1200, 1600, 3), 90, np.uint8)
    side = round(300 * 64 / gallery.identify(image("Bo"))[0].box.width)
    frame[700 : 700 + side, 900 : 900 + side] = image("Bo").resize((side, side))
    assert [result.candidates[0].person for result in gallery.identify(frame)] == ["Bo"]


def test_a_face_of_five_grey_levels_before_a_window_is_found(gallery):
    grey = np.asarray(image("Ana", "backlit").convert("L"))
    dark = np.where(grey > 150, 255, (grey * (5 / 70)).round()).astype(np.uint8)
    assert gallery.identify(dark)[0].candidates[0].person == "Ana"


def test_cropped_and_detected_faces_match_each_other(gallery):
    assert gallery.identify(cropped("Bo", "side-lit"), cropped=True)[0].person == "Bo"
    gallery.enroll("Finn", cropped("stranger"), cropped=True)
    assert gallery.identify(photo_of("stranger", "side-lit"))[0].person == "Finn"
    assert [sample.cropped for sample in gallery.profile("Finn").samples] == [True]


def test_small_faces_in_another_framing_match_within_themselves(tmp_path):
    def tiny(person, light):
        return cv2.resize(
            cropped(person, light)[25:, 10:-10], (32, 32), interpolation=cv2.INTER_AREA
        )

    with Gallery(tmp_path / "small.db", create=True) as gallery:
        for person in PEOPLE:
            assert gallery.enroll(person, tiny(person, "even"), cropped=True)[0].ok
        results = [gallery.identify(tiny(person, "side-lit"), cropped=True)[0] for person in PEOPLE]
    assert [result.candidates[0].person for result in results] == PEOPLE


@pytest.mark.parametrize("cover", [np.s_[100:, :], np.s_[25:80, :], np.s_[:, :78]])
def test_a_mask_sunglasses_or_a_hand_costs_little(gallery, cover):
    face = cropped("Eli", "under-exposed")
    face[cover] = 20
    assert gallery.identify(face, cropped=True)[0].person == "Eli"


def test_too_little_face_is_poor_quality(gallery):
    face = cropped("Eli", "side-lit")
    face[12:] = np.random.default_rng(0).integers(0, 255, face[12:].shape)
    for hopeless in (face, np.zeros_like(face)):
        assert gallery.identify(hopeless, cropped=True)[0].status == "poor_quality"


@pytest.mark.parametrize("cover", [np.s_[:, 60:], np.s_[25:80, :], np.s_[105:, :]])
def test_two_people_under_the_same_cover_do_not_match(tmp_path, cover):
    first, second = cropped("Ana"), cropped("Chen")
    first[cover] = second[cover] = 0
    with Gallery(tmp_path / "covered.db", create=True) as gallery:
        assert gallery.enroll("Ana", first, cropped=True)[0].ok
        assert gallery.identify(second, cropped=True)[0].person is None


@pytest.mark.parametrize("seed", range(5))
def test_texture_is_never_a_match(gallery, seed):
    noise = np.random.default_rng(seed).uniform(0, 255, (480, 640)).astype(np.float32)
    wall = cv2.normalize(
        cv2.GaussianBlur(noise, (0, 0), 1 + 2 * seed), None, 0, 255, cv2.NORM_MINMAX
    )
    assert [result.status for result in gallery.identify(wall)] == ["no_face"]
    assert gallery.identify(wall, cropped=True)[0].person is None


def test_two_close_candidates_are_ambiguous(gallery):
    gallery.enroll("Ana's twin", photo_of("Ana", "even"), force=True)
    [result] = gallery.identify(photo_of("Ana", "side-lit"))
    assert (result.status, result.person) == ("ambiguous", None)


def test_more_photos_change_their_persons_score_and_nobody_elses(gallery):
    def scores():
        [result] = gallery.identify(photo_of("Ana", "backlit"), top=5)
        return {candidate.person: candidate.score for candidate in result.candidates}

    before = scores()
    gallery.enroll("Ana", photo_of("Ana", "side-lit"), photo_of("Ana", "under-exposed"))
    after = scores()
    assert before.pop("Ana") != after.pop("Ana") > 8
    assert after == pytest.approx(before, abs=0.002)


def test_verify_is_one_to_one(gallery):
    assert gallery.verify("ana", photo_of("Ana", "backlit")).person == "Ana"
    other = gallery.verify("Bo", photo_of("Ana", "backlit"))
    assert (other.status, [c.person for c in other.candidates]) == ("unknown", ["Bo"])
    with pytest.raises(PhotoError, match="2 faces"):
        gallery.verify("Ana", side_by_side("Ana", "Bo"))
    with pytest.raises(UnknownPersonError, match="did you mean Ana"):
        gallery.verify("Anna", photo_of("Ana", "even"))


def test_searching_keeps_nothing(gallery):
    before = gallery.path.read_bytes()
    gallery.identify(photo_of("stranger", "even"))
    gallery.explain(photo_of("stranger", "even"))
    assert gallery.path.read_bytes() == before
    assert list(gallery.path.parent.iterdir()) == [gallery.path]


def test_threads_may_share_a_gallery(gallery):
    photos = [photo_of(person, "side-lit") for person in PEOPLE] * 4
    with ThreadPoolExecutor(6) as pool:
        enrolling = pool.submit(gallery.enroll, "Finn", photo_of("stranger", "even"))
        names = [results[0].person for results in pool.map(gallery.identify, photos)]
    assert enrolling.result()[0].ok
    assert names == PEOPLE * 4


@pytest.mark.parametrize("pipeline", ["paper", "fused"])
@pytest.mark.usefixtures("deep_model")
def test_the_other_presets_run_the_whole_path(gallery, pipeline):
    gallery.rebuild(pipeline)
    light = "even" if pipeline == "paper" else "side-lit"
    assert [gallery.identify(photo_of(person, light))[0].person for person in PEOPLE] == PEOPLE
    assert gallery.identify(photo_of("stranger", "side-lit"))[0].person is None


@pytest.mark.parametrize(
    ("size", "width"),
    [((640, 480), 46), ((1920, 1080), 64), ((4000, 500), 64), ((4000, 3000), 160)],
)
def test_the_smallest_promised_face_is_found(gallery, size, width):
    assert [result.person for result in gallery.identify(in_frame(size, width))] == ["Ana"]


def test_a_smaller_one_is_found_on_request(gallery, tmp_path):
    in_frame((4000, 3000), 50).save(tmp_path / "far.jpg", quality=95)
    assert gallery.identify(tmp_path / "far.jpg")[0].status == "no_face"
    done = run("identify", tmp_path / "far.jpg", "--smallest-face", 44, "--format", "jsonl")
    assert done.lines[0]["candidates"][0]["person"] == "Ana"
