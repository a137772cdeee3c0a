import random
import stat

import cv2
import numpy as np
import pytest
from helpers import LIGHTS, image, run, side_by_side
from PIL import Image, ImageOps

from benchmarks import clips
from facenis import Gallery, InputError, VideoError
from facenis.demo import photo_of
from facenis.drawing.sheet import GREEN
from facenis.video.naming import share
from facenis.video.portraits import take_portraits
from facenis.video.sources import Source


def stay(person, *lights, frames=8):
    photos = [photo_of(person, light) for light in lights or ["even"]]
    return clips.visit(photos, frames, seed=sum(person.encode()))


@pytest.fixture
def clip(tmp_path):
    return lambda *parts: clips.write(tmp_path / "door.avi", *parts)


def names(visits):
    return [visit.person for visit in visits]


@pytest.mark.usefixtures("gallery")
def test_each_visit_is_one_line(clip):
    video = clip(
        stay("Ana", *LIGHTS),
        clips.nobody(35),
        stay("stranger", *LIGHTS),
        clips.nobody(35),
        stay("Ana"),
    )
    done = run("watch", video, "--format", "jsonl")
    assert (done.code, done.err) == (0, "3 visits.\n")
    assert [(line["status"], line["person"]) for line in done.lines] == [
        ("match", "Ana"),
        ("unknown", None),
        ("match", "Ana"),
    ]
    first = done.lines[0]
    assert {"id", "time", "clock", "status", "person", "score", "box", "reason"} < set(first)
    assert first["time"] < 0.2 < 2 < done.lines[1]["time"] < 3.4 < done.lines[2]["time"]


@pytest.mark.parametrize("light", ["even", "side-lit"])
def test_a_name_does_not_pass_to_the_next_person_in_the_same_place(gallery, clip, tmp_path, light):
    video = clip(*(stay(person, light) for person in ["Ana", "stranger", "Bo"]))
    visits = gallery.watch(video, annotate=tmp_path / "out.avi")
    assert names(sorted(visits, key=lambda visit: visit.began)) == ["Ana", None, "Bo"]
    frames = [frame.pixels for frame in Source(tmp_path / "out.avi").frames()]
    is_named = [(abs(frame - np.array(GREEN)).max(axis=2) < 20).sum() > 500 for frame in frames]
    assert (len(frames), is_named[7], any(is_named[8:16]), is_named[-1]) == (24, True, False, True)
    assert stat.S_IMODE((tmp_path / "out.avi").stat().st_mode) == 0o600


def test_nor_when_one_face_fades_into_the_next(gallery, clip, tmp_path):
    ana, other = next(stay("Ana")), next(stay("stranger"))
    fade = [cv2.addWeighted(ana, 1 - t, other, t, 0) for t in np.linspace(-0.3, 1.5, 30).clip(0, 1)]
    assert names(gallery.watch(clip(fade), annotate=tmp_path / "out.avi"))[0] == "Ana"
    *_, last = Source(tmp_path / "out.avi").frames()
    assert (abs(last.pixels - np.array(GREEN)).max(axis=2) < 20).sum() < 100


def test_two_people_at_once_who_swap_places_are_two_visits(gallery, clip):
    def pair(*people):
        return [np.asarray(ImageOps.pad(side_by_side(*people), clips.SIZE))] * 8

    assert names(gallery.watch(clip(pair("Ana", "Bo"), pair("Bo", "Ana")))) == ["Ana", "Bo"]


def test_a_stranger_who_stays_is_reported_once_and_before_leaving(gallery, clip):
    before = gallery.path.read_bytes()
    visits = gallery.watch(clip(stay("stranger", frames=60), stay("Ana")), patience=0.3, workers=1)
    assert next(visits).status == "unknown"
    # Still early in the clip: the change is seen by the frames that follow.
    assert gallery.path.read_bytes() == before
    gallery.rename("Ana", "Anna")
    assert names(visits) == ["Anna"]


def test_the_gallery_may_change_over_to_another_pipeline_meanwhile(gallery, clip, tmp_path):
    (tmp_path / "other.toml").write_text("[detect]\nthreshold = 0.25")
    visits = gallery.watch(clip(stay("Ana"), clips.nobody(40), stay("Bo")))
    assert next(visits).person == "Ana"
    with Gallery(gallery.path) as other:
        other.rebuild(tmp_path / "other.toml")
    assert names(visits)[-1] == "Bo"


def test_someone_enrolled_while_they_wait_is_named(gallery, clip):
    def pair(left, frames):
        both = ImageOps.pad(Image.fromarray(np.hstack([left, image("stranger")])), clips.SIZE)
        return [np.asarray(both)] * frames

    video = clip(pair(np.zeros_like(image("Ana")), 25), pair(image("Ana"), 15))
    visits = gallery.watch(video)
    assert next(visits).person == "Ana"
    gallery.enroll("Finn", photo_of("stranger", "side-lit"))
    assert names(visits) == ["Finn"]


def test_any_sequence_of_faces_names_only_who_is_there(gallery):
    rng, cast = random.Random(0), ["Ana", "Bo", "Dara", "stranger"]
    faces = {(who, light): np.asarray(image(who, light)) for who in cast for light in LIGHTS}
    named = set()
    for _ in range(20):
        script = [key for key in rng.choices(list(faces), k=6) for _ in range(rng.randint(1, 9))]
        for visit in gallery.watch((n / 30, faces[key]) for n, key in enumerate(script)):
            assert visit.person in (None, script[round(visit.time * 30)][0])
            named.add(visit.person)
    assert named == {"Ana", "Bo", "Dara", None}


def test_a_visits_chances_add_up_to_no_more_than_one_search():
    assert 0.99 < sum(map(share, range(1, 10_000))) < 1


def test_what_is_no_video_is_named(gallery, tmp_path):
    (tmp_path / "words.mp4").write_text("words")
    for name, cause in [("words.mp4", "not a video"), ("gone.mp4", "no such file"), ("", "folder")]:
        with pytest.raises(VideoError, match=cause):
            list(gallery.watch(tmp_path / name, annotate=tmp_path / "out.mp4"))
    assert not (tmp_path / "out.mp4").exists()


@pytest.mark.usefixtures("gallery")
def test_a_recording_that_breaks_off_keeps_its_visits_and_says_so(clip):
    video = clip(stay("stranger"), [next(stay("stranger"))] * 80)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 6])
    done = run("watch", video, "--format", "jsonl")
    assert (done.code, len(done.lines), "breaks off" in done.err) == (1, 1, True)


@pytest.mark.usefixtures("gallery")
def test_a_files_name_may_be_anything(clip, tmp_path):
    video = clip(stay("Ana")).rename(tmp_path / "concat:100%d \udce9.avi")
    done = run("watch", video.name, "--annotate", "\udce9%d.mp4", cwd=tmp_path)
    assert (done.code, "Ana" in done.out) == (0, True)
    assert len(list(Source(tmp_path / "\udce9%d.mp4").frames())) == 8


def test_the_annotated_video_overwrites_nothing(gallery, clip):
    video = clip(stay("Ana"))
    before = video.read_bytes()
    with pytest.raises(InputError, match="exists"):
        list(gallery.watch(video, annotate=video))
    assert video.read_bytes() == before


def test_enrolling_from_a_camera_takes_a_few_frames_that_differ(gallery, clip):
    video = clip(clips.nobody(5), stay("stranger", "even", "side-lit"))
    done = run("enroll", "Finn", "--camera", video, "--format", "jsonl")
    assert (done.code, {line["status"] for line in done.lines}) == (0, {"enrolled"})
    assert gallery.person("Finn").samples == len(done.lines) <= 4
    assert gallery.identify(photo_of("stranger", "backlit"))[0].person == "Finn"


def test_nor_a_passer_by_in_better_light(gallery, clip):
    video = clip(stay("stranger", "side-lit", frames=20), stay("Bo", frames=2))
    gallery.enroll("Finn", take_portraits(video), force=True)
    assert [gallery.identify(photo_of(p, "even"))[0].person for p in ("stranger", "Bo")] == [
        "Finn",
        "Bo",
    ]


@pytest.mark.parametrize(
    ("people", "cause"), [(["Ana", "stranger"], "one person"), ([], "no face")]
)
def test_but_not_of_two_people_or_of_nobody(clip, tmp_path, people, cause):
    video = clip(clips.nobody(3), *map(stay, people))
    done = run("enroll", "Finn", "--camera", video, "--gallery", tmp_path / "new.db")
    assert (done.code, cause in done.err, (tmp_path / "new.db").exists()) == (1, True, False)
