import cv2
import numpy as np
import pytest
from helpers import FACES, image, needs_faces

from facenis import Box, Gallery, Pipeline
from facenis.io.photos import load_photo
from facenis.video.following import Follower
from facenis.video.frames import Frame
from facenis.video.portraits import take_portraits
from facenis.video.sampling import Sampler, Task
from facenis.video.views import View


def scene(person, left=0):
    face = np.asarray(image(person)) if person else np.zeros((1, 1, 3), np.uint8)
    pixels = np.full((480, 640, 3), 40, np.uint8)
    pixels[: len(face), left : left + face.shape[1]] = face[:480, : 640 - left]
    return pixels


def lines(gallery, frames):
    return [(visit.status, visit.person) for visit in gallery.watch(frames)]


def test_a_still_scene_is_not_searched_and_motion_is_at_once():
    rng, sampler = np.random.default_rng(0), Sampler()
    noisy = [(scene(None) + rng.normal(0, 3, (480, 640, 1))).astype(np.uint8) for _ in range(33)]
    tasks = [sampler.task_for(Frame(p, n / 25)) for n, p in enumerate([*noisy, scene("Ana")])]
    assert [n for n, task in enumerate(tasks) if task is Task.DETECT] == [0, 33]


def test_a_box_follows_its_face_and_notices_another():
    box = Pipeline("nis").find_faces(load_photo(scene("Ana")))[0].box
    follower = Follower(scene("Ana"), box)
    for left in range(8, 81, 8):
        follower.follow(scene("Ana", left))
    assert follower.is_steady
    assert follower.box.iou(Box(box.left + 80, box.top, box.right + 80, box.bottom)) > 0.7
    follower.follow(scene("Bo", 80))
    assert not follower.is_steady


def test_few_frames_of_a_walk_are_embedded(gallery, monkeypatch):
    embedded, embed = [], View.of
    monkeypatch.setattr(View, "of", lambda *given: embedded.append(1) or embed(*given))
    assert lines(gallery, (scene("Ana", 3 * n) for n in range(50))) == [("match", "Ana")]
    assert 1 < len(embedded) <= 5


@pytest.mark.parametrize("person", ["Ana", "stranger"])
def test_someone_hidden_for_less_than_the_gap_has_one_visit(gallery, person):
    for hidden, visits in [(15, 1), (40, 2)]:
        frames = [scene(person)] * 10 + [scene(None)] * hidden + [scene(person, 300)] * 10
        assert len(lines(gallery, frames)) == visits


def test_a_face_that_is_never_seen_well_is_not_called_a_stranger(gallery):
    blurred = cv2.GaussianBlur(scene("stranger"), (0, 0), 5)
    (visit,) = gallery.watch([blurred] * 15)
    assert (visit.status, "blurred" in visit.reason) == ("poor_quality", True)
    assert lines(gallery, [blurred] * 15 + [scene("stranger")] * 15) == [("unknown", None)]


def test_a_reflection_is_no_second_visit(gallery):
    both = np.hstack([image("Ana"), np.asarray(image("Ana"))[:, ::-1]])
    assert lines(gallery, [both] * 15) == [("match", "Ana")]


@needs_faces
@pytest.mark.usefixtures("deep_model")
def test_a_hand_at_the_face_is_no_second_person(tmp_path):
    clips = FACES / "clips"
    with Gallery(tmp_path / "people.db", create=True) as gallery:
        assert gallery.enroll("E", take_portraits(clips / "signer-E/want.mkv"))[0].ok
        assert lines(gallery, clips / "signer-B/bird.mkv") == [("unknown", None)]
        gallery.enroll("B", take_portraits(clips / "signer-B/milk.mkv"))
        assert lines(gallery, clips / "signer-B/bird.mkv") == [("match", "B")]
        assert lines(gallery, clips / "signer-E/hungry.mkv") == [("match", "E")]
