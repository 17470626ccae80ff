"""Cameras as they are: each kind against a stand-in on loopback."""

import hashlib
import io
import re
import sys
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from threading import Thread

import av
import cv2
import numpy as np
import pytest
from samples import frame_number, numbered_frame, numbered_video
from streams import Camera, own_certificate, secure, spans

from clean_anomaly.config.command import WatchSettings
from clean_anomaly.errors import InputError
from clean_anomaly.media.clips import Clip
from clean_anomaly.streaming import sources
from clean_anomaly.streaming.feed import ClipStream


def clips(address, count, sample_fps=None, **settings):
    items = ClipStream(address, WatchSettings(**settings)).clips(sample_fps)
    return [*islice((item for item in items if isinstance(item, Clip)), count)]


@contextmanager
def web(answer, tls=None):
    """Serve `answer(request)`, which gives a body, or a status with headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            given = answer(self)
            status, headers, body = given if isinstance(given, tuple) else (200, {}, given)
            self.send_response(status)
            for header in (headers | {"Content-Length": len(body)}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.handle_error = [], lambda *_: None
        server.address = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
        if tls:
            secure(server, tls)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def segment(number, frames):
    with av.open(file := io.BytesIO(), "w", "mpegts") as container:
        stream = container.add_stream("h264", 25, {"bf": "0"})
        stream.width, stream.height = 64, 48
        for place in range(number * frames, (number + 1) * frames):
            picture = av.VideoFrame.from_ndarray(numbered_frame(place % 256), format="rgb24")
            picture.pts = place
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return file.getvalue()


def live_hls(seconds, place=""):
    """Answer as a camera that lists a new segment every `seconds`."""
    began = time.monotonic()

    def answer(request):
        if found := re.search(r"(\d+)\.ts", request.path):
            return segment(int(found[1]), 25 * seconds)
        if "master" in request.path:
            variants = [
                (9, "1920x1080", "large"),
                (3, "1280x720", "middle"),
                (1, "640x360", "small"),
            ]
            lines = [
                f"#EXT-X-STREAM-INF:BANDWIDTH={bits}000,RESOLUTION={size}\r\n{name}/index"
                for bits, size, name in variants
            ]
        else:
            first = int((time.monotonic() - began) / seconds)
            lines = [f"#EXT-X-TARGETDURATION:{seconds}", f"#EXT-X-MEDIA-SEQUENCE:{first}"]
            lines += [f"#EXTINF:{seconds},\n{place}{first + n}.ts" for n in range(3)]
        return "\n".join(["#EXTM3U", *lines, ""]).encode()

    return answer


def test_rtsp_that_offers_only_udp():
    with Camera(numbered_frame, speed=4, udp=True) as camera:
        numbers = [frame_number(image) for image in clips(camera.address("rtsp"), 2)[1]]
    assert np.diff(numbers).tolist() == [1] * 15


@pytest.mark.parametrize("tick", [0, 1])
def test_timestamps_that_stand_still_go_by_arrival(tick):
    with Camera(numbered_frame, speed=2, tick=tick) as camera:
        *_, first, second = (clip.span for clip in clips(camera.address("rtsp"), 4, 20))
    assert second.start_s - first.start_s == pytest.approx(0.8, abs=0.01)
    assert second.received - first.received == pytest.approx(0.8, abs=0.3)


def test_hls_segments_may_be_longer_than_the_timeout(caplog):
    with web(live_hls(3)) as server:
        found = [*islice(spans(ClipStream(f"{server.address}/a", WatchSettings(timeout_s=2))), 12)]
    assert all(found)
    assert found[-1].end_s == pytest.approx(12 * 16 / 25)
    assert "Lost" not in caplog.text


def test_only_one_variant_of_a_master_playlist_is_downloaded():
    with web(live_hls(1)) as server:
        assert len(clips(f"{server.address}/master.m3u8", 3)) == 3
    assert {path.split("/")[1] for path in server.asked} == {"master.m3u8", "middle"}


def test_a_snapshot_address_is_asked_again_and_again():
    with Camera(numbered_frame) as camera:
        first, second = clips(camera.address("snapshot"), 2, 20)
    assert frame_number(second[-1]) > frame_number(first[-1]) > frame_number(first[0])
    assert second.span.received - first.span.received == pytest.approx(0.8, abs=0.4)


def test_a_digest_login_is_answered():
    def answer(request):
        given = dict(re.findall(r'(\w+)="?([^",]*)', request.headers.get("Authorization", "")))
        md5 = lambda *parts: hashlib.md5(":".join(parts).encode()).hexdigest()  # noqa: E731
        if given.get("response") != md5(md5("me", "cam", "a/b"), "7", md5("GET", request.path)):
            return 401, {"WWW-Authenticate": 'Digest realm="cam", nonce="7"'}, b""
        return cv2.imencode(".png", numbered_frame(len(server.asked)))[1].tobytes()

    with web(answer) as server:
        (clip,) = clips(server.address.replace("//", "//me:a%2Fb@") + "/still?n=1", 1, 20)
    assert frame_number(clip[-1]) > frame_number(clip[0])


def test_a_recording_with_its_index_at_the_end_is_read_by_ranges(tmp_path):
    with av.open(str(file := tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("mjpeg", 25, width=640, height=480, pix_fmt="yuvj420p")
        for image in np.random.default_rng(0).integers(0, 255, (32, 480, 640, 3), np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))

    def answer(request):
        start = int(request.headers.get("Range", "bytes=0-")[6:-1])
        return 206 if start else 200, {"Accept-Ranges": "bytes"}, file.read_bytes()[start:]

    with web(answer) as server:
        found = clips(f"{server.address}/a.mp4", 9, paced=False)
    assert ([clip.span.end_frame for clip in found], len(server.asked) > 1) == ([16, 32], True)


@pytest.mark.parametrize("kind", ["http", "snapshot", "rtsp"])
def test_a_password_goes_only_to_a_trusted_certificate(tmp_path, kind):
    own, other = own_certificate(tmp_path), own_certificate(tmp_path, "other")
    with Camera(numbered_frame, tls=own) as camera:
        for certificate in (None, other[0]):
            with pytest.raises(InputError, match=r"certificate is not trusted.*PEM file"):
                clips(camera.address(kind), 1, certificate=certificate)
        assert camera.requests == []
        assert clips(camera.address(kind), 1, 20, certificate=own[0])


def test_ffmpeg_checks_the_certificate_of_rtsps_itself(tmp_path, monkeypatch):
    own, other = own_certificate(tmp_path), own_certificate(tmp_path, "other")
    with Camera(numbered_frame, tls=own) as first, Camera(numbered_frame, tls=other) as second:
        options = sources.ffmpeg_tls_options(first.address("rtsp"), own[0], 10)
        monkeypatch.setattr(sources, "ffmpeg_tls_options", lambda *_: options)
        with pytest.raises(InputError, match="cannot be opened"):
            clips(second.address("rtsp"), 1)
    assert second.requests == []


def test_the_segments_of_a_playlist_need_a_trusted_certificate_too(tmp_path):
    own, other = own_certificate(tmp_path), own_certificate(tmp_path, "other")
    with web(live_hls(1), other) as second, web(live_hls(1, f"{second.address}/"), own) as first:
        with pytest.raises(InputError, match="certificate is not trusted"):
            clips(f"{first.address}/a.m3u8", 1, certificate=own[0])
        assert clips(f"{second.address}/master.m3u8", 1, certificate=other[0])
    assert second.asked[0] == "/master.m3u8"


def test_a_redirect_takes_the_password_to_no_other_server():
    def ask(request):
        logins.append(request.headers.get("Authorization"))
        return 401, {"WWW-Authenticate": 'Basic realm="x"'}, b""

    def redirect(request):
        is_known = "Authorization" in request.headers
        return (302, {"Location": other.address}, b"") if is_known else ask(request)

    logins = []
    with web(ask) as other, web(redirect) as server, pytest.raises(InputError, match="401"):
        clips(server.address.replace("//", "//me:secret@"), 1)
    assert (other.asked, logins) == (["/"], [None, None])


def test_the_hint_about_passwords_is_only_for_addresses_that_need_it():
    def message(login):
        with pytest.raises(InputError) as refusal:
            clips(server.address.replace("//", f"//{login}"), 1)
        return str(refusal.value)

    with web(lambda _: (404, {}, b"")) as server:
        assert message("").endswith("cannot be opened (the server answers 404).")
        assert message("me:plain@") == message("")
        assert "%2F" in message(f"127.0.0.1:{server.server_port}/word@")


def test_a_macs_camera_gets_a_rate_and_may_have_no_frame_yet(tmp_path, monkeypatch):
    class Impatient:
        """As FFmpeg's avfoundation: it raises between frames."""

        def __init__(self, device, kind, timeout_s, **options):
            assert (device, kind, options) == ("0", "avfoundation", {"framerate": "30"})
            self._file = av.open(str(numbered_video(tmp_path / "a.mkv", 40)))

        def __getattr__(self, name):
            return getattr(self._file, name)

        def __enter__(self):
            return self

        def __exit__(self, *_):
            self._file.close()

        def demux(self, stream):
            yield (packet := next(self._file.demux(stream)))
            if packet.size:
                raise av.error.BlockingIOError(35, "Resource temporarily unavailable")

    monkeypatch.setattr(sources, "open_container", Impatient)
    monkeypatch.setattr(sources, "sys", type(sys)("sys"))
    sources.sys.platform = "darwin"
    assert [clip.span.end_frame for clip in clips("0", 3, paced=False)] == [16, 32, 40]
