"""Publishes alerts and each camera's state to an MQTT broker, as sensors for Home Assistant."""

import json
import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, get_args
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from clean_anomaly.config.command import AlertSettings
from clean_anomaly.events.rule import Kind
from clean_anomaly.streaming.address import check_host, public, without_login
from clean_anomaly.streaming.alerts import CLOSING_S, Alert
from clean_anomaly.system.slugs import slug

log = logging.getLogger(__name__)

MOST_WAITING = 1000
_KEEPALIVE_S = 15
_LONGEST_WAIT_S = 10


class Mqtt:
    """Alerts wait until the broker has confirmed them. States are sent anew at each connection."""

    def __init__(self, address: str, cameras: Sequence[str], settings: AlertSettings) -> None:
        check_host(address, "alerts.mqtt")
        self._name, self._cameras, self._settings = public(address), cameras, settings
        self._available = f"{settings.topic}/available"
        self._states: dict[str, str | bytes] = {
            self._topic(camera, kind): "OFF" for camera in cameras for kind in get_args(Kind)
        }
        self._unconfirmed: dict[int, str] = {}
        self._cause: str | None = None
        self._is_closing = False
        # paho holds a lock of its own while it confirms, so nothing is published within `_changed`.
        self._changed, self._sending = threading.Condition(), threading.Lock()
        self._early: set[int] = set()  # Confirmed before `publish` has given their numbers.
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        bare, login = without_login(address)
        if login:
            client.username_pw_set(*login)
        if is_secure := bare.startswith("mqtts:"):
            client.tls_set()
        client.will_set(self._available, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, _LONGEST_WAIT_S)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_publish = self._on_publish
        client.on_connect_fail = lambda *_: self._note(
            "it cannot be reached, or is not trusted" if is_secure else "it cannot be reached"
        )
        client.on_disconnect = lambda *_: self._note(self._cause or "it broke off, or is silent")
        place = urlsplit(bare)
        port = place.port or (8883 if is_secure else 1883)
        client.connect_async(place.hostname or "", port, _KEEPALIVE_S)
        client.loop_start()

    def send(self, alert: Alert) -> None:
        text, topic = json.dumps(alert.fields()), self._topic(alert.camera, alert.event.kind)
        states: dict[str, str | bytes] = {f"{topic}/event": text}
        if self._settings.pictures and alert.picture:
            states[self._topic(alert.camera, "snapshot")] = alert.picture
        with self._sending:
            self._set(states | {topic: "ON" if alert.stage == "start" else "OFF"})
            if len(self._unconfirmed) >= MOST_WAITING:
                self._give_up(str(alert), "too many alerts are waiting")
                return
            with self._changed:
                self._early.clear()
            number = self._client.publish(f"{self._settings.topic}/events", text, qos=1).mid
            with self._changed:
                if number not in self._early:
                    self._unconfirmed[number] = str(alert)

    def close(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._unconfirmed, CLOSING_S)
            self._is_closing = True
            for alert in self._unconfirmed.values():
                self._give_up(alert, self._cause or "it does not answer in time")
        with suppress(RuntimeError):  # It is not connected, so the broker has sent the last will.
            self._client.publish(self._available, "offline", qos=1, retain=True).wait_for_publish(1)
        self._client.disconnect()

    def _topic(self, camera: str, name: str) -> str:
        return f"{self._settings.topic}/{slug(camera)}/{name}"

    def _set(self, states: dict[str, str | bytes]) -> None:
        self._states |= states
        for topic, state in states.items() if self._client.is_connected() else ():
            self._client.publish(topic, state, retain=True)

    def _announce(self) -> None:
        with self._sending:
            for camera in self._cameras if self._settings.discovery else ():
                for topic, sensor in self._sensors(camera).items():
                    self._client.publish(topic, json.dumps(sensor), retain=True)
            self._set(self._states | {self._available: "online"})

    def _sensors(self, camera: str) -> dict[str, dict[str, Any]]:
        """Give Home Assistant's description of each of a camera's entities, by its topic."""
        device, sensors = f"{slug(self._settings.topic)}_{slug(camera)}", {}
        for name in (*get_args(Kind), *["snapshot"] * self._settings.pictures):
            topic, is_image = self._topic(camera, name), name == "snapshot"
            own = (
                {"image_topic": topic, "content_type": "image/jpeg"}
                if is_image
                else {
                    "state_topic": topic,
                    "json_attributes_topic": f"{topic}/event",
                    "device_class": "safety" if name == "anomaly" else "problem",
                }
            )
            component = "image" if is_image else "binary_sensor"
            sensors[f"{self._settings.discovery}/{component}/{device}_{name}/config"] = own | {
                "name": name.replace("_", " ").capitalize(),
                "unique_id": f"{device}_{name}",
                "availability_topic": self._available,
                "device": {"identifiers": [device], "name": camera, "model": "clean_anomaly"},
            }
        return sensors

    def _on_connect(self, client: Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        if reason.is_failure:
            self._note(f"it refuses: {reason}")
            return
        log.info(f"Connected to the broker {self._name}")
        self._cause = None
        if self._settings.discovery:
            client.subscribe(f"{self._settings.discovery}/status")
        self._announce()

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        if message.payload == b"online":  # Home Assistant has started.
            self._announce()

    def _on_publish(self, _: Client, __: Any, number: int, *___: Any) -> None:
        with self._changed:
            if not self._unconfirmed.pop(number, None):
                self._early.add(number)
            self._changed.notify_all()

    def _note(self, cause: str) -> None:
        if cause != self._cause and not self._is_closing:
            log.warning(f"The broker {self._name} takes no alerts ({cause}). Trying again.")
        self._cause = cause

    def _give_up(self, alert: str, cause: str) -> None:
        log.warning(f"Not delivered to the broker {self._name}: {alert} ({cause}).")
