"""A camera on loopback, which speaks RTSP or HTTP, asks for a password, and can be cut off."""

import re
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
import time
from base64 import b64encode
from contextlib import suppress

import av
import cv2

from clean_anomaly.media.clips import Clip
from clean_anomaly.streaming.feed import Discontinuity

PASSWORD = "s3cr@t,pw"
_LOGIN = b64encode(f"admin:{PASSWORD}".encode()).decode()
_SDP = (
    "v=0\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
    "a=fmtp:96 packetization-mode=1\r\na=control:track\r\n"
)


def own_certificate(folder, name="camera"):
    """Make a self-signed certificate that, like a camera's, does not name its address."""
    files = str(folder / f"{name}.pem"), str(folder / f"{name}.key")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=cam"
    subprocess.run(
        [*command.split(), "-out", files[0], "-keyout", files[1]], check=True, capture_output=True
    )
    return files


def secure(server, files):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*files)
    server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)


class Camera(socketserver.ThreadingTCPServer):
    """Sends `picture(number)` at `speed` times 25 frames a second, while `up` is set.

    Args:
        udp: Whether RTSP offers only UDP.
        tick: The step of RTP's timestamps.
        tls: The files of a certificate and its key.
    """

    daemon_threads = True

    def __init__(self, picture, speed=8, udp=False, tick=3600, tls=None, codec="h264"):
        super().__init__(("127.0.0.1", 0), _Client)
        self.udp, self.tick, self.tls, self.codec, self.requests = udp, tick, tls, codec, []
        if tls:
            secure(self, tls)
        self.picture, self.speed, self.up, self.stalled = picture, speed, True, False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *details):
        self.up = False
        self.shutdown()
        super().__exit__(*details)

    def address(self, kind, password=PASSWORD):
        scheme = ("rtsp" if kind == "rtsp" else "http") + "s" * bool(self.tls)
        return f"{scheme}://admin:{password}@127.0.0.1:{self.server_address[1]}/{kind}?key=t0ken"

    def images(self):
        number = 0
        while self.up:
            time.sleep(1 / 25 / self.speed)
            if not self.stalled:
                yield self.picture(number)
                number += 1


class _Client(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError, av.FFmpegError):
            while self.server.up and (request := self._request()):
                self._answer(request)

    def _request(self):
        return b"".join(iter(lambda: self.rfile.readline().strip(b"\r\n") + b"\n", b"\n")).decode()

    def _answer(self, request):
        number = re.search(r"CSeq: \d+", request)
        self.server.requests.append(request)

        def reply(status, *headers, body=""):
            lines = [f"RTSP/1.0 {status}", number[0]] if number else [f"HTTP/1.0 {status}"]
            self.wfile.write("\r\n".join([*lines, *headers, "", body]).encode())

        if _LOGIN not in request:
            reply("401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"', "Content-Length: 0")
        elif request.startswith("GET /mjpeg"):
            reply("200 OK", "Content-Type: multipart/x-mixed-replace; boundary=x")
            self._mjpeg()
        elif request.startswith("GET /snapshot"):
            jpeg = cv2.imencode(".jpg", self.server.picture(len(self.server.requests)))[1].tobytes()
            reply("200 OK", "Content-Type: image/jpeg", f"Content-Length: {len(jpeg)}")
            self.wfile.write(jpeg)
        elif request.startswith("GET"):
            reply("200 OK")
            self._transport_stream()
        elif request.startswith("DESCRIBE"):
            reply("200 OK", f"Content-Length: {len(_SDP)}", body=_SDP)
        elif self.server.udp and "RTP/AVP/TCP" in request:
            reply("461 Unsupported Transport")
        elif ports := re.search(r"client_port=(\d+)-\d+", request):
            self._port = int(ports[1])
            reply("200 OK", "Session: 1", f"Transport: RTP/AVP;unicast;{ports[0]}")
        else:
            reply("200 OK", "Session: 1", "Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
            if request.startswith("PLAY"):
                self._rtp()

    def _mjpeg(self):
        for image in self.server.images():
            jpeg = cv2.imencode(".jpg", image[..., ::-1])[1].tobytes()
            head = f"--x\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            self.wfile.write(head.encode() + jpeg + b"\r\n")

    def _transport_stream(self):
        with av.open(self.wfile, "w", "mpegts", {"flush_packets": "1"}) as container:
            for packet in self._packets(container):
                container.mux(packet)

    def _rtp(self):
        sent = 0
        with (
            av.open(self.wfile, "w", "null") as container,
            socket.socket(type=socket.SOCK_DGRAM) as udp,
        ):
            for packet in self._packets(container):
                # Each NAL unit fits into one packet, whose length has 16 bits.
                for unit in re.split(b"\0?\0\0\1", bytes(packet))[1:]:
                    sent, stamp = (sent + 1) % 2**16, self.server.tick * packet.pts
                    rtp = struct.pack(">BBHII", 0x80, 96, sent, stamp, 1) + unit
                    if self.server.udp:
                        udp.sendto(rtp, ("127.0.0.1", self._port))
                    else:
                        self.wfile.write(struct.pack(">cBH", b"$", 0, len(rtp)) + rtp)

    def _packets(self, container):
        options = {"tune": "zerolatency", "preset": "ultrafast", "g": "12", "threads": "1"}
        options = (
            options | {"x264-params": "repeat-headers=1"} if self.server.codec == "h264" else {}
        )
        stream = container.add_stream(self.server.codec, 25, options)
        stream.codec_context.height, stream.codec_context.width = self.server.picture(0).shape[:2]
        for image in self.server.images():
            yield from stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24"))


def spans(feed):
    """Yield each segment's span, and `None` for a break."""
    clips = (item for item in feed.clips(sample_fps=None) if isinstance(item, Clip | Discontinuity))
    return (item.span if isinstance(item, Clip) else None for item in clips)
