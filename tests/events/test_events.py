import json
import threading
from datetime import datetime, timedelta

import numpy as np
import pytest
import standardwebhooks
from helpers import a_visit, eventually, free_port, image, run

from benchmarks import clips
from benchmarks.cameras import receiver
from facenis import InputError, SinkError, Webhook
from facenis.demo import photo_of
from facenis.events.outbox import Outbox
from facenis.testing import check_sink

SECRET = "whsec_" + "c2VjcmV0" * 4


def script(*parts):
    """Frames at 5 a second, of each person or of nobody for so many seconds."""
    shown = [who for who, seconds in parts for _ in range(5 * seconds)]
    blank = np.zeros_like(image("Ana"))
    return [(n / 5, image(who) if who else blank) for n, who in enumerate(shown)]


@pytest.fixture
def video(tmp_path):
    return clips.write(tmp_path / "door.avi", clips.visit([photo_of("Ana", "even")], 8, 0))


def test_a_visit_says_who_where_and_when(gallery, tmp_path):
    (tmp_path / "roster.csv").write_text(f"id,person,path\n007,Finn,{photo_of('stranger', 'even')}")
    gallery.import_people(tmp_path / "roster.csv")
    frames = script((None, 1), ("stranger", 2), (None, 2), ("Ana", 1))
    options = {"camera": "Front door", "start": datetime.fromisoformat("2027-01-02T23:59:58+05:30")}
    early = list(gallery.watch(frames, **options))
    finn, ana = gallery.watch(frames, when_ended=True, **options)
    assert (finn.camera, finn.person_id, finn.began, finn.ended) == ("Front door", "007", 1, 2.8)
    assert finn.began_at == "2027-01-02T23:59:59.000+05:30"
    assert finn.ended_at == "2027-01-03T00:00:00.800+05:30"
    assert [(visit.id, visit.ended) for visit in early] == [(finn.id, None), (ana.id, None)]
    assert finn.id != ana.id


def test_the_cooldown_counts_from_the_last_sighting_and_spares_others_and_the_log(gallery):
    away = (None, 2)
    frames = script(
        *[("Ana", 1), away] * 3, ("Bo", 1), away, *[("stranger", 1), away] * 2, ("Ana", 1)
    )
    visits = gallery.watch(frames, cooldown=4, log=True, start=datetime.now() - timedelta(hours=1))
    assert [visit.person for visit in visits] == ["Ana", "Bo", None, None, "Ana"]
    assert len(gallery.visits("Ana")) == 4


@pytest.mark.usefixtures("gallery")
def test_a_webhook_is_posted_the_line_signed_and_again_until_it_is_taken(video):
    statuses = iter([503, 302, 200])
    with receiver(statuses.__next__) as hook:
        options = ["--webhook", hook.url, "--format", "jsonl"]
        done = run("watch", video, *options, env={"FACENIS_WEBHOOK_SECRET": SECRET})
    assert (done.code, hook.visits, len(hook.requests)) == (0, done.lines, 3)
    assert ("503" in done.err, "hunter2" in done.err) == (True, False)
    for headers, body in hook.requests:
        assert standardwebhooks.Webhook(SECRET).verify(body, headers) == done.lines[0]


@pytest.mark.usefixtures("gallery")
def test_a_visit_that_never_arrives_fails_the_command_and_shows_no_secret(video):
    done = run("watch", video, "--webhook", f"http://127.0.0.1:{free_port()}/hook/hunter2")
    assert (done.code, "Ana" in done.out, "missed 1 of 1" in done.err) == (1, True, True)
    assert "hunter2" not in done.err


def test_a_sink_that_hangs_holds_up_neither_the_camera_nor_another_sink(gallery):
    class Hanging:
        released = threading.Event()

        def send(self, visit):
            self.released.wait()

    with receiver() as hook:
        frames = script(("Ana", 1), ("Bo", 1))
        visits = gallery.watch(frames, sinks=[Hanging(), Webhook(hook.url)])
        assert [next(visits).person, next(visits).person] == ["Ana", "Bo"]
        eventually(lambda: len(hook.visits) == 2)
        Hanging.released.set()
        assert list(visits) == []


def test_a_full_queue_drops_the_oldest_and_counts_them(caplog):
    taken, is_up = [], threading.Event()

    def deliver(number):
        if not is_up.is_set():
            raise OSError("http://door:hunter2@receiver")
        taken.append(number)

    outbox = Outbox("sink", deliver, capacity=3)
    outbox.put(0)
    eventually(lambda: outbox.state().problem)
    for number in range(1, 6):
        outbox.put(number)
    is_up.set()
    outbox.close()
    assert (taken, outbox.state().lost, outbox.state().waiting) == ([0, 3, 4, 5], 2, 0)
    assert ("is full" in caplog.text, "hunter2" in caplog.text) == (True, False)


def test_a_visit_that_is_refused_for_good_does_not_block_the_next(gallery):
    with receiver(iter([422, 200]).__next__) as hook, pytest.raises(SinkError, match="1 of 2"):
        list(gallery.watch(script(("Ana", 1), ("Bo", 1)), sinks=[Webhook(hook.url)]))
    assert [visit["person"] for visit in hook.visits] == ["Bo"]


def test_the_webhook_conforms_and_is_listed():
    with receiver() as hook:
        sent = check_sink(Webhook(hook.url))
        assert hook.visits == [visit.to_dict() for visit in sent]
        Webhook(hook.url, "any text, if it is long").send(a_visit("3"))
    headers, body = hook.requests[-1]
    assert standardwebhooks.Webhook(b"any text, if it is long").verify(body, headers)
    assert json.loads(body)["id"] == headers["webhook-id"]
    listed = run("plugins", "--format", "jsonl").lines
    assert ("sink", "webhook") in [(line["kind"], line["name"]) for line in listed]


@pytest.mark.parametrize(
    "options",
    [
        ["hunter2"],
        ["file:///hunter2"],
        ["http://"],
        ["http://x", "hunter2"],
        ["http://x", "whsec_!"],
    ],
)
def test_a_wrong_url_or_secret_is_refused_unquoted(options):
    with pytest.raises(InputError) as error:
        Webhook(*options)
    assert "hunter2" not in str(error.value)
