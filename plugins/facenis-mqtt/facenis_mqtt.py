"""A sink that publishes visits to an MQTT broker, with Home Assistant's discovery."""

import hashlib
import json
import re
import threading
from contextlib import suppress
from typing import Any, get_args, get_type_hints

from anyascii import anyascii
from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

import facenis
from facenis.plugin import SinkError, Visit

_SECONDS_TO_ACKNOWLEDGE = 5
_STATUSES = get_args(get_type_hints(Visit)["status"])


class MqttSink:
    """Connects once it hears of a camera, and reconnects for ever. README.md has the options."""

    def __init__(
        self,
        host: str,
        port: int | None = None,
        username: str | None = None,
        password: str | None = None,
        tls: bool = False,
        ca_file: str | None = None,
        topic: str = "facenis",
        discovery: bool = True,
        discovery_prefix: str = "homeassistant",
    ) -> None:
        for name, prefix in (("topic", topic), ("discovery_prefix", discovery_prefix)):
            if not re.fullmatch(r"[\w-]+(/[\w-]+)*", prefix):
                raise ValueError(f"{name} is letters, digits, - and _, with / between its levels")
        if password is not None and username is None:
            raise ValueError("a password needs a username")
        if not re.fullmatch(r"[\w.:-]+", host):
            raise ValueError("host is a name or an address alone, not a URL")
        self._topic, self._discovery_prefix = topic, discovery_prefix if discovery else None
        self._cameras: dict[str, bool] = {}
        self._lock, self._has_tried = threading.RLock(), threading.Event()
        self._unacknowledged: dict[str, mqtt.MQTTMessageInfo] = {}
        self._refusal: str | None = None
        self._client = client = mqtt.Client(CallbackAPIVersion.VERSION2)
        if username is not None:
            client.username_pw_set(username, password)
        if is_encrypted := tls or ca_file is not None:
            client.tls_set(ca_file)
        # The broker says this for us if we vanish.
        client.will_set(f"{topic}/status", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 10)
        client.on_connect, client.on_message = self._on_connect, self._on_birth
        client.connect_async(host, port or (8883 if is_encrypted else 1883), keepalive=30)

    def set_camera(self, camera: str, is_online: bool) -> None:
        with self._lock:
            if not self._cameras:
                self._client.loop_start()
            self._cameras[camera] = is_online
            if self._client.is_connected():
                self._describe(camera)

    def send(self, visit: Visit) -> None:
        """Returns once the broker has acknowledged the visit."""
        if visit.camera not in self._cameras:
            self.set_camera(visit.camera, True)
        self._has_tried.wait(_SECONDS_TO_ACKNOWLEDGE)
        if not self._client.is_connected():
            raise SinkError(self._refusal or "the broker cannot be reached")
        # paho repeats an unacknowledged message itself, so a retry only waits for that one.
        message = self._unacknowledged.pop(visit.id, None)
        if message is None:
            payload = json.dumps({"event_type": visit.status} | visit.to_dict())
            with self._lock:  # so that it follows the discovery of a new connection
                # Not retained: an old visit would be announced again, and outlast an erasure.
                message = self._client.publish(self._topic_of(visit.camera, "visit"), payload, 1)
        message.wait_for_publish(_SECONDS_TO_ACKNOWLEDGE)
        if not message.is_published():
            self._unacknowledged[visit.id] = message
            raise SinkError("the broker does not acknowledge it")

    def close(self) -> None:
        # The broker does not publish the will of a client that leaves in good order.
        with suppress(RuntimeError):  # it is not connected
            self._retain(f"{self._topic}/status", "offline").wait_for_publish(
                _SECONDS_TO_ACKNOWLEDGE
            )
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(
        self, client: mqtt.Client, _: Any, __: Any, reason: ReasonCode, ___: Any
    ) -> None:
        self._refusal = f"the broker says: {reason}" if reason.is_failure else None
        if not reason.is_failure:
            if self._discovery_prefix:
                client.subscribe(f"{self._discovery_prefix}/status")
            self._describe_all()
        self._has_tried.set()

    def _on_birth(self, _: mqtt.Client, __: Any, message: mqtt.MQTTMessage) -> None:
        """Home Assistant says `online` when it starts, and expects its devices to answer."""
        if message.payload == b"online":
            self._describe_all()

    def _describe_all(self) -> None:
        with self._lock:
            for camera in self._cameras:
                self._describe(camera)
            self._retain(f"{self._topic}/status", "online")

    def _describe(self, camera: str) -> None:
        status = self._topic_of(camera, "status")
        if self._discovery_prefix:
            device = _slug(f"{self._topic} {camera}")
            entity = {
                "name": "Visit",
                "unique_id": f"{device}_visit",
                "icon": "mdi:face-recognition",
                "state_topic": self._topic_of(camera, "visit"),
                "event_types": _STATUSES,
                "qos": 1,
                "availability": [{"topic": f"{self._topic}/status"}, {"topic": status}],
                "availability_mode": "all",
                "device": {"identifiers": [device], "name": camera, "model": "facenis"},
                "origin": {"name": "facenis", "sw_version": facenis.__version__},
            }
            self._retain(
                f"{self._discovery_prefix}/event/{device}_visit/config", json.dumps(entity)
            )
        self._retain(status, "online" if self._cameras[camera] else "offline")

    def _retain(self, topic: str, payload: str) -> mqtt.MQTTMessageInfo:
        # With QoS 1, paho would repeat an old state after the new one when it reconnects.
        return self._client.publish(topic, payload, qos=0, retain=True)

    def _topic_of(self, camera: str, leaf: str) -> str:
        return f"{self._topic}/{_slug(camera)}/{leaf}"


def _slug(name: str) -> str:
    """One level of a topic, in the characters that discovery allows. No two names share one."""
    slug = "_".join(re.findall(r"[a-z0-9-]+", anyascii(name).lower()))
    if slug.replace("_", " ") == name.lower():
        return slug
    return f"{slug}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
