"""Cameras and a broker on loopback, for `site_watch.py`. They need mediamtx and mosquitto."""

import socket
import subprocess
import threading
import time
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av
from detection_speed import FPS
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def serve(stack: ExitStack, *command: str | Path) -> "subprocess.Popen[bytes]":
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    stack.callback(stack.enter_context(process).terminate)
    time.sleep(1)
    return process


def rtsp_server(stack: ExitStack, folder: Path) -> str:
    lines = [f"rtspAddress: 127.0.0.1:{(port := free_port())}", "rtspTransports: [tcp]"]
    lines += [f"{other}: no" for other in ("rtmp", "hls", "webrtc", "srt")]
    (config := folder / "mediamtx.yml").write_text("\n".join([*lines, "paths: {all_others: {}}"]))
    serve(stack, "mediamtx", config)
    return f"rtsp://127.0.0.1:{port}"


class Camera(threading.Thread):
    """Sends a video in a loop from its frame `first`, in real time, while it `is_up`.

    Attributes:
        planted: The moments at which it has sent the frame `marked`.
    """

    def __init__(self, video: Path, address: str, first: int, marked: int) -> None:
        super().__init__(daemon=True)
        self._video, self._address, self._first, self._marked = video, address, first, marked
        self.is_up, self.planted = True, list[float]()
        self.start()

    def run(self) -> None:
        source = av.open(str(self._video))
        packets = [(bytes(p), p.is_keyframe) for p in source.demux(video=0) if p.size]
        began, number = time.monotonic(), 0
        while True:
            with av.open(self._address, "w", "rtsp", {"rtsp_transport": "tcp"}) as output:
                stream = output.add_stream_from_template(source.streams.video[0])
                while self.is_up:
                    time.sleep(max(0, began + number / FPS - time.monotonic()))
                    place = (self._first + number) % len(packets)
                    packet = av.Packet(packets[place][0])
                    packet.stream, packet.time_base = stream, Fraction(1, FPS)
                    packet.pts, packet.dts, packet.is_keyframe = number, number, packets[place][1]
                    self.planted += [time.monotonic()] * (place == self._marked)
                    output.mux(packet)
                    number += 1
            while not self.is_up:
                time.sleep(0.1)
            number = round((time.monotonic() - began) * FPS)


class Broker:
    """Keeps what it publishes on `topic` in `messages`, across restarts."""

    def __init__(self, stack: ExitStack, folder: Path, topic: str) -> None:
        self._stack, self._config, self.port = stack, folder / "mosquitto.conf", free_port()
        lines = [f"listener {self.port} 127.0.0.1", "allow_anonymous true", "user root"]
        lines += ["persistence true", f"persistence_location {folder}/", ""]
        self._config.write_text("\n".join(lines))
        self.start()
        self.messages: list[bytes | bytearray] = []
        listener = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
        listener.on_message = lambda _, __, message: self.messages.append(message.payload)
        listener.reconnect_delay_set(1, 1)
        listener.connect("127.0.0.1", self.port)
        listener.subscribe(topic, qos=1)
        listener.loop_start()

    def start(self) -> None:
        self.process = serve(self._stack, "mosquitto", "-c", self._config)
