"""Video as it comes: odd files, URLs, turned pictures and a program's own frames."""

import resource
import shutil
from contextlib import closing
from fractions import Fraction

import av
import numpy as np
import pytest
from helpers import eventually, image, run, side_by_side

from benchmarks.cameras import camera_showing
from facenis import InputError
from facenis.demo import photo_of
from facenis.video.sources import Source

RATE = 10


def film(path, picture, frames=12, *, first=0, pixel_aspect=1, rotation=0, sound=0):
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", RATE, {"preset": "ultrafast"})
        video.codec_context.width, video.codec_context.height = picture.size
        video.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        if rotation:
            video.set_display_rotation(rotation)
        audio = container.add_stream("pcm_s16le", 8000, layout="mono") if sound else None
        for number in range(first, first + frames):
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = number, Fraction(1, RATE)
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
        for second in range(sound):
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
            silence.sample_rate, silence.pts = 8000, 8000 * second
            container.mux(audio.encode(silence))
    return path


def names(visits):
    return [visit.person for visit in visits]


ANA = image("Ana")
ODD_FILES = {
    "late.mkv": (ANA, {"first": 3600 * RATE}),
    "trimmed.mp4": (ANA, {"first": -90, "frames": 102}),
    "long-sound.mkv": (ANA, {"sound": 8}),
    "narrow.mp4": (ANA.resize((ANA.width // 2, ANA.height)), {"pixel_aspect": 2}),
    "phone.mp4": (ANA.rotate(90, expand=True), {"rotation": -90}),
    "bare.h264": (ANA, {}),
}


@pytest.mark.parametrize("name", ODD_FILES)
def test_an_intact_file_is_read_whole_upright_and_from_zero(gallery, tmp_path, name):
    picture, options = ODD_FILES[name]
    video = film(tmp_path / name, picture, **options)
    frames = list(Source(video).frames())
    assert [frame.time for frame in frames] == pytest.approx(np.arange(12) / RATE)
    assert np.abs(frames[0].pixels - np.asarray(ANA.convert("RGB"), float)).mean() < 5
    assert names(gallery.watch(video)) == ["Ana"]


def test_a_change_of_shape_and_of_clock_loses_nobody(gallery, tmp_path):
    wide = film(tmp_path / "1.ts", image("stranger").crop((-200, 0, ANA.width + 200, ANA.height)))
    tall = film(tmp_path / "2.ts", ANA.crop((0, -200, ANA.width, ANA.height + 200)))
    (video := tmp_path / "both.ts").write_bytes(wide.read_bytes() + tall.read_bytes())
    visits = list(gallery.watch(video, annotate=tmp_path / "out.mp4", when_ended=True))
    assert [(v.person, v.began, v.ended) for v in visits] == [(None, 0, 1.1), ("Ana", 1.2, 2.3)]


@pytest.mark.usefixtures("gallery")
def test_a_turned_picture_is_mended_by_the_option_that_the_summary_suggests(tmp_path):
    video = film(tmp_path / "side.mp4", ANA.rotate(90, expand=True))
    assert "--rotate" in run("watch", video).err
    done = run("watch", video, "--rotate", 90)
    assert ("Ana" in done.out, done.err) == (True, "1 visit.\n")
    assert run("watch", video, "--rotate", 45).code == 2


def test_zones_choose_whose_face_counts(gallery):
    frames, left = [side_by_side("Ana", "Bo")] * 4, (0, 0, ANA.width, ANA.height)
    assert names(gallery.watch(frames, zones=[left])) == ["Ana"]
    assert names(gallery.watch(frames, ignore=[",".join(map(str, left))])) == ["Bo"]
    for zone in ["1,2,3", "50,50,10,10", (0, 0, 1.0, 1.0), "a,b,c,d"]:
        with pytest.raises(InputError, match="LEFT,TOP,RIGHT,BOTTOM"):
            gallery.watch(frames, zones=[zone])


def test_a_programs_frames_are_answered_as_they_come(gallery):
    given = []

    def frames():
        for number in range(100):
            given.append(number)
            yield 7 + number / 10, np.asarray(ANA)

    visit = next(gallery.watch(frames()))
    assert (visit.person, visit.began, visit.time) == ("Ana", 7, 7 + given[-1] / 10)
    with pytest.raises(InputError, match="must increase"):
        list(gallery.watch([(1, ANA), (1, ANA)]))


@pytest.mark.parametrize("name", ["door.mp4", "door.mkv", "door.ts", "door.h264"])
def test_a_video_on_a_web_server_is_played_once(gallery, served, name):
    folder, url = served
    film(folder / name, ANA)
    assert not Source(f"{url}/{name}").is_live
    assert names(gallery.watch(f"{url}/{name}")) == ["Ana"]


def test_a_video_whose_server_states_no_size_does_not_break_off(tmp_path):
    with camera_showing(film(tmp_path / "door.mkv", ANA).read_bytes) as server:
        assert len(list(Source(server.url.replace("/live", "/snapshot?unsized")).frames())) == 12


@pytest.mark.parametrize("path", ["/snapshot.jpg", "/snapshot?unsized"])
def test_a_snapshot_url_is_asked_again_and_again_without_complaint(gallery, caplog, path):
    with (
        camera_showing(photo_of("Ana", "even").read_bytes) as camera,
        closing(gallery.watch(camera.url.replace("/live", path))) as visits,
    ):
        assert next(visits).person == "Ana"
        camera.picture = photo_of("Bo", "even").read_bytes
        assert next(visits).person == "Bo"
        eventually(lambda: camera.connections > 5)
    assert caplog.text == ""


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_annotated_video_plays_in_a_browser(gallery, tmp_path):
    from playwright.sync_api import sync_playwright

    list(gallery.watch([ANA.crop((0, 0, 301, 303))] * 25, annotate=tmp_path / "out.mp4"))
    (tmp_path / "page.html").write_text("<video src=out.mp4 muted autoplay></video>")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((tmp_path / "page.html").as_uri())
        page.wait_for_function("(v = document.querySelector('video')).ended || v.error")
        assert page.evaluate("[v.videoWidth, v.duration]") == [302, pytest.approx(1, abs=0.05)]


@pytest.mark.usefixtures("gallery")
@pytest.mark.parametrize("share", [0.8, 0.999])
def test_a_full_disk_is_an_error_and_what_was_written_still_plays(tmp_path, share):
    noise = np.random.default_rng(0).integers(0, 256, (80, 48, 64, 3), np.uint8)
    with av.open(video := tmp_path / "in.mp4", "w") as container:
        stream = container.add_stream("libx264", RATE, width=128, height=96)
        for pixels in noise:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode(None))
    run("watch", video, "--annotate", tmp_path / "whole.mp4")
    room = int(share * (tmp_path / "whole.mp4").stat().st_size)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = run("watch", video, "--annotate", tmp_path / "out.mp4", preexec_fn=limit)
    assert (done.code, "cannot write" in done.err) == (2, True)
    with av.open(tmp_path / "out.mp4") as written:
        assert sum(packet.size > 0 for packet in written.demux()) >= 40
