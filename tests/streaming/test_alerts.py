"""Alerts, against a real mosquitto and a real HTTP server."""

import json
import re
from base64 import b64decode
from contextlib import closing
from datetime import UTC, datetime

import pytest
from commands import free_port, wait_for
from receivers import Broker, Hook, needs_mosquitto

from clean_anomaly.config.command import AlertSettings
from clean_anomaly.errors import InputError
from clean_anomaly.events.rule import Event
from clean_anomaly.streaming import mqtt, webhook
from clean_anomaly.streaming.alerts import Alert
from clean_anomaly.streaming.mqtt import Mqtt
from clean_anomaly.streaming.webhook import Webhook


@pytest.fixture(autouse=True)
def quick_end(monkeypatch):
    for module in (mqtt, webhook):
        monkeypatch.setattr(module, "CLOSING_S", 0.5)


def alert(name, stage="start", camera="gate"):
    return Alert(stage, name, camera, Event(1, 2, 0.9), datetime.now(UTC), picture=b"jpeg")


def posting(address, pictures=False, patience_s=600):
    return closing(Webhook(address, pictures, patience_s, timeout_s=0.5))


def publishing(address, cameras=("gate",), **settings):
    return closing(Mqtt(address, cameras, AlertSettings(**settings)))


def ids(alerts):
    return [(own if isinstance(own, dict) else json.loads(own))["id"] for own in alerts]


def test_a_webhook_is_tried_again_in_order_and_gets_its_login():
    with Hook(503, 429) as hook, posting(hook.address.replace("//", "//me:a%2Fb@")) as receiver:
        receiver.send(first := alert("a"))
        receiver.send(alert("b"))
        wait_for(lambda: len(hook.taken) == 2)
    assert (ids(hook.taken), hook.taken[0]) == (["a", "b"], first.fields())
    assert {b64decode(login.split()[1]) for login in hook.logins} == {b"me:a/b"}


def test_a_webhook_gets_the_picture_only_on_request():
    with Hook() as hook, posting(hook.address, pictures=True) as receiver:
        receiver.send(alert("a"))
        wait_for(lambda: hook.taken)
    assert b64decode(hook.taken[0]["picture"]) == b"jpeg"
    assert "picture" not in alert("a").fields()


def test_a_webhook_that_is_down_and_then_hangs_gets_all_in_the_end(caplog):
    port = free_port()
    with posting(f"http://127.0.0.1:{port}/t0ken") as receiver:
        receiver.send(alert("a"))
        wait_for(lambda: "refused" in caplog.text)
        with Hook(port=port) as hook:
            hook.awake.clear()
            receiver.send(alert("b"))
            wait_for(lambda: "does not answer in time" in caplog.text)
            hook.awake.set()
            wait_for(lambda: len(hook.taken) == 2)
    assert ids(hook.taken) == ["a", "b"]
    assert "t0ken" not in caplog.text
    assert "Not delivered" not in caplog.text


@pytest.mark.parametrize("status", [302, 400, 401])
def test_an_alert_that_a_webhook_rejects_is_named_and_holds_up_no_other(caplog, status):
    with Hook(status) as hook, posting(hook.address) as receiver:
        receiver.send(alert("a"))
        receiver.send(alert("b"))
        wait_for(lambda: hook.taken)
    assert ids(hook.taken) == ["b"]
    assert f"the start of a (the server answers {status})" in caplog.text


def test_all_that_a_hanging_webhook_does_not_take_is_named(caplog, monkeypatch):
    monkeypatch.setattr(webhook, "MOST_WAITING", 3)
    with Hook() as hook:
        hook.awake.clear()
        with posting(hook.address, patience_s=0.1) as receiver:
            receiver.send(alert("a"))
            wait_for(lambda: "the start of a" in caplog.text)
        with posting(hook.address) as receiver:
            for name in "bcde":
                receiver.send(alert(name))
    assert re.findall(r"Not delivered.* of (\w)", caplog.text) == [*"acbde"]


@needs_mosquitto
def test_home_assistant_finds_each_camera_and_follows_its_state(tmp_path):
    names = ["gate", "Hof #1/+", "门"]
    with Broker(tmp_path) as broker:
        with publishing(broker.address, names, pictures=True) as receiver:
            wait_for(lambda: broker.on("clean_anomaly/available"))
            configs = {
                m.topic: json.loads(m.payload) for m in broker.messages if "config" in m.topic
            }
            sensor = next(own for own in configs.values() if own["device"]["name"] == names[1])
            receiver.send(alert("a", camera=names[1]))
            receiver.send(alert("a", "end", names[1]))
            broker.listener.publish("homeassistant/status", "online")
            wait_for(lambda: len(broker.on("clean_anomaly/available")) == 2)
        wait_for(lambda: broker.on(sensor["availability_topic"])[-1] == b"offline")
    assert len({own["unique_id"] for own in configs.values()}) == len(configs) == 9
    for topic in configs:
        assert re.fullmatch(r"homeassistant/(binary_sensor|image)/[\w-]+/config", topic, re.ASCII)
        assert len(broker.on(topic)) == 2
    assert broker.on(sensor["state_topic"]) == [b"OFF", b"ON", b"OFF", b"OFF"]
    assert ids(broker.on(sensor["json_attributes_topic"]))[0] == "a"
    assert ids(broker.on("clean_anomaly/events")) == ["a", "a"]
    assert b"jpeg" in broker.on(sensor["state_topic"].replace("/anomaly", "/snapshot"))


@needs_mosquitto
def test_alerts_outlast_a_broker_that_restarts_and_hangs(tmp_path, caplog):
    with Broker(tmp_path) as broker, publishing(broker.address) as receiver:
        wait_for(lambda: broker.on("clean_anomaly/available"))
        broker.stop()
        wait_for(lambda: "takes no alerts" in caplog.text)
        receiver.send(alert("a"))
        broker.start()
        wait_for(lambda: b"ON" in broker.on("clean_anomaly/gate/anomaly"))
        broker.hang()
        receiver.send(alert("b"))
        broker.hang(False)
        wait_for(lambda: "b" in ids(broker.on("clean_anomaly/events")))
        broker.hang()
        receiver.send(alert("c"))
    assert [*dict.fromkeys(ids(broker.on("clean_anomaly/events")))] == ["a", "b"]
    assert re.findall(r"Not delivered.* of (\w)", caplog.text) == ["c"]
    assert not broker.on("clean_anomaly/gate/snapshot")


@needs_mosquitto
def test_a_broker_that_refuses_the_login_is_named_without_it(tmp_path, caplog):
    with Broker(tmp_path, "r/ght") as broker:
        with publishing(broker.address.replace("//", "//site:hunter2@")) as receiver:
            receiver.send(alert("a"))
            wait_for(lambda: "Not authorized" in caplog.text)
        with publishing(broker.address.replace("//", "//site:r%2Fght@")) as receiver:
            receiver.send(alert("b"))
            wait_for(lambda: broker.on("clean_anomaly/events"))
    assert ids(broker.on("clean_anomaly/events")) == ["b"]
    assert "the start of a (it refuses: Not authorized)" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    "address",
    [
        "mqtt://me:hun/ter2@127.0.0.1",
        "mqtt://127.0.0.1:1/ter2@127.0.0.1",
        "http://me:hun#ter2@127.0.0.1",
    ],
)
def test_a_password_is_not_taken_for_the_host(address):
    with pytest.raises(InputError, match="no valid host and port") as refusal:
        (publishing if "mqtt" in address else posting)(address)
    assert "hun" not in str(refusal.value)
