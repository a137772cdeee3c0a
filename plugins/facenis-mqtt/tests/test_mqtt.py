"""Against a real Mosquitto on loopback."""

import getpass
import json
import os
import queue
import re
import shutil
import subprocess
from contextlib import closing, contextmanager

import pytest
from facenis_mqtt import MqttSink
from helpers import a_visit, eventually, free_port, is_listening
from paho.mqtt import client as mqtt

from benchmarks.cameras import camera_showing
from benchmarks.service import serving
from facenis import SinkError
from facenis.demo import photo_of
from facenis.events.outbox import Outbox
from facenis.testing import check_sink

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="mosquitto is not installed")
LOGIN = {"username": "door", "password": "hunter2"}


class Broker:
    def __init__(self, folder):
        self.port, self._config = free_port(), folder / "mosquitto.conf"
        passwords = folder / "passwords"
        subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, *LOGIN.values()], check=True)
        self._config.write_text(
            f"listener {self.port} 127.0.0.1\nuser {getpass.getuser()}\nlog_dest none\n"
            f"password_file {passwords}\npersistence true\npersistence_location {folder}/\n"
        )

    def start(self):
        self._process = subprocess.Popen([MOSQUITTO, "-c", self._config])
        eventually(lambda: is_listening(self.port))

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def sink(self, **options):
        return MqttSink("127.0.0.1", self.port, **LOGIN | options)

    @contextmanager
    def subscriber(self, name="listener"):
        """Its session outlasts a restart. `next_on` skips to the next message on a topic."""
        client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, name, clean_session=False)
        messages = queue.Queue()
        client.username_pw_set(**LOGIN)
        client.on_message = lambda _, __, message: messages.put(message)
        client.on_subscribe = lambda *_: messages.put(None)
        client.connect("127.0.0.1", self.port)
        client.subscribe("#", qos=1)
        client.loop_start()
        messages.get(timeout=60)

        def next_on(pattern):
            while not mqtt.topic_matches_sub(pattern, (found := messages.get(timeout=60)).topic):
                pass
            return found

        client.next_on = next_on
        try:
            yield client
        finally:
            client.disconnect()
            client.loop_stop()


@pytest.fixture
def broker(tmp_path):
    server = Broker(tmp_path)
    server.start()
    yield server
    server.stop()


def test_it_conforms_and_names_stay_text(broker):
    with broker.subscriber() as heard:
        sent = check_sink(broker.sink())
        discovery = heard.next_on("homeassistant/#")
        assert re.fullmatch(r"homeassistant/event/[\w-]+/config", discovery.topic, re.ASCII)
        entity = json.loads(discovery.payload)
        assert entity["device"]["name"] == sent[0].camera
        assert re.fullmatch(r"facenis/[\w-]+/visit", entity["state_topic"], re.ASCII)
        for visit in sent:
            payload = json.loads(heard.next_on(entity["state_topic"]).payload)
            assert payload.pop("event_type") in entity["event_types"]
            assert payload == visit.to_dict()
        assert heard.next_on("facenis/status").payload == b"offline"
    with broker.subscriber("late") as late:
        late.publish("facenis/marker/visit", "no visit was retained")
        assert late.next_on("facenis/+/visit").topic == "facenis/marker/visit"


def test_no_visit_is_lost_over_a_restart_of_the_broker(broker):
    with broker.subscriber() as heard, closing(broker.sink()) as sink:
        outbox = Outbox("mqtt", sink.send)
        outbox.put(a_visit("before"))
        eventually(lambda: outbox.state().delivered)
        broker.stop()
        outbox.put(a_visit("during"))
        eventually(lambda: outbox.state().problem)
        sink.set_camera("door", False)
        broker.start()
        outbox.put(a_visit("after"))
        arrived = []
        while "after" not in arrived:
            arrived.append(json.loads(heard.next_on("facenis/door/visit").payload)["id"])
        assert list(dict.fromkeys(arrived)) == ["before", "during", "after"]
        outbox.close()
        with broker.subscriber("late") as late:
            assert late.next_on("facenis/door/status").payload == b"offline"
        with broker.subscriber("later") as late:
            assert late.next_on("facenis/status").payload == b"online"


def test_home_assistants_birth_is_answered_with_discovery(broker):
    with broker.subscriber() as heard, closing(broker.sink()) as sink:
        sink.set_camera("Front door", True)
        heard.next_on("facenis/status")
        heard.publish("homeassistant/status", "online")
        heard.next_on("homeassistant/status")
        entity = json.loads(heard.next_on("homeassistant/event/+/config").payload)
        topics = [source["topic"] for source in entity["availability"]]
        assert topics == ["facenis/status", "facenis/front_door/status"]


def test_a_wrong_password_is_named_but_not_shown(broker):
    with closing(broker.sink(password="hunter3")) as sink, pytest.raises(SinkError) as error:
        sink.send(a_visit("1"))
    assert ("authorized" in str(error.value), "hunter" in str(error.value)) == (True, False)


def test_serve_announces_people_and_its_own_death(broker, gallery, tmp_path):
    with broker.subscriber() as heard, camera_showing(photo_of("Ana", "even").read_bytes) as camera:
        (config := tmp_path / "door.toml").write_text(
            f'[[camera]]\nname = "door"\nsource = "{camera.url}"\n[[sink]]\ntype = "mqtt"\n'
            f'host = "127.0.0.1"\nport = {broker.port}\nusername = "door"\npassword = "hunter2"'
        )
        with serving(gallery.path, "--config", config) as (_, server):
            assert json.loads(heard.next_on("facenis/door/visit").payload)["person"] == "Ana"
            server.kill()
            assert heard.next_on("facenis/status").payload == b"offline"
