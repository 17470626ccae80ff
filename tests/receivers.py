"""A real MQTT broker and a real HTTP server on loopback, which can refuse and hang."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from commands import free_port, wait_for
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto on the PATH")


class Broker:
    """mosquitto, with a listener of our own that outlasts its restarts."""

    def __init__(self, folder, password=None):
        self.port, self.messages, self._config = free_port(), [], folder / "mosquitto.conf"
        lines = [f"listener {self.port} 127.0.0.1", f"allow_anonymous {str(not password).lower()}"]
        lines += ["persistence true", f"persistence_location {folder}/", "user root"]
        self.listener = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
        if password:
            logins = folder / "logins"
            subprocess.run(["mosquitto_passwd", "-c", "-b", logins, "site", password], check=True)
            lines.append(f"password_file {logins}")
            self.listener.username_pw_set("site", password)
        self._config.write_text("\n".join([*lines, ""]))
        self.address, subscribed = f"mqtt://127.0.0.1:{self.port}", threading.Event()
        self.start()
        self.listener.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        self.listener.on_subscribe = lambda *_: subscribed.set()
        self.listener.on_message = lambda _, __, message: self.messages.append(message)
        self.listener.connect("127.0.0.1", self.port)
        self.listener.loop_start()
        assert subscribed.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.disconnect()
        self._process.kill()
        self._process.wait()

    def start(self):
        self._process = subprocess.Popen([MOSQUITTO, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_for(self._listens)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def hang(self, hangs=True):
        self._process.send_signal(signal.SIGSTOP if hangs else signal.SIGCONT)

    def on(self, topic):
        return [message.payload for message in self.messages if message.topic == topic]

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Hook(ThreadingHTTPServer):
    """Answers with each of `statuses`, and then with 200. It takes nothing unless `awake`."""

    def __init__(self, *statuses, port=0):
        super().__init__(("127.0.0.1", port), _Post)
        self.statuses, self.taken, self.logins, self.awake = [*statuses], [], [], threading.Event()
        self.awake.set()
        self.address = f"http://127.0.0.1:{self.server_port}/hook/t0ken"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *details):
        self.awake.set()
        self.shutdown()
        super().__exit__(*details)


class _Post(BaseHTTPRequestHandler):
    def do_POST(self):
        body, server = self.rfile.read(int(self.headers["Content-Length"])), self.server
        server.logins.append(self.headers["Authorization"])
        if not server.awake.is_set():
            server.awake.wait()
            return
        if (status := server.statuses.pop(0) if server.statuses else 200) == 200:
            server.taken.append(json.loads(body))
        self.send_response(status)
        self.send_header("Location", server.address)
        self.end_headers()

    def log_message(self, *_):
        pass
