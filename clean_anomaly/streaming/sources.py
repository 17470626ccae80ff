"""Opens an address or a local camera, and gives its packets."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import av
from av.container import InputContainer

from clean_anomaly.media.probe import open_container, video_stream
from clean_anomaly.streaming.address import is_address, public
from clean_anomaly.streaming.failures import SourceError, as_source_error
from clean_anomaly.streaming.hls import media_playlist
from clean_anomaly.streaming.tls import ffmpeg_tls_options
from clean_anomaly.streaming.web import Body, WebClient
from clean_anomaly.system.limits import check_frame_size

_CAMERA_FORMATS = {"linux": "v4l2", "darwin": "avfoundation", "win32": "dshow"}
# A Mac's camera refuses FFmpeg's default of 29.97 frames a second.
_CAMERA_OPTIONS = {"darwin": {"framerate": "30"}}
_QUICK_START = {"analyzeduration": "1000000", "fpsprobesize": "0"}
_SNAPSHOT_STEP_S = 0.2  # The default detector compares pictures that are this far apart.
_SAME_SNAPSHOT_S = 0.75  # A picture that has not changed counts as a frame once in this time.


def is_device(source: str) -> bool:
    path = Path(source).expanduser()
    is_named = re.fullmatch(r"\d+|video=.+|/dev/(video\d+|v4l/.+)", source) and not path.exists()
    return bool(is_named) or path.is_char_device()


class Source:
    """Raises `SourceError`, or `InputError` if it holds no video that can be watched.

    Attributes:
        kind: FFmpeg's name of the container.
        duration_s: Of a recording that states one.
        is_live: Whether it has neither a duration nor a size.
        has_stamps: False for a series of pictures, for which FFmpeg makes up 25 frames a second.
    """

    def __init__(self, source: str, certificate: str | None, timeout_s: float) -> None:
        self._timeout_s, self._client, self._size = timeout_s, None, 0
        with ExitStack() as opened, as_source_error():
            if re.match("https?://", source, re.IGNORECASE):
                self._client = WebClient(source, certificate, timeout_s)
                container = self._open_web(self._client, opened)
            else:
                container = _open(source, certificate, timeout_s)
                self._size = max(container.size or 0, 0)
            self._container = opened.enter_context(container)
            self.stream = video_stream(container, Path(public(source)))
            if (codec := self.stream.codec_context) is None:
                raise SourceError("its codec is unknown")
            check_frame_size(public(source), codec.width, codec.height)
            self._opened = opened.pop_all()
        self.kind = kind = container.format.name
        self.has_stamps = not (kind in ("mjpeg", "mpjpeg", "image2") or kind.endswith("_pipe"))
        self.duration_s = container.duration / av.time_base if container.duration else None
        self.is_live = not (self.has_stamps and (self.duration_s or self._size))

    def packets(self, closed: Event) -> Iterator[av.Packet]:  # type: ignore[type-arg]
        """Yield until the source ends or is `closed`. An address of one picture is asked again."""
        count, latest = 0, time.monotonic()
        with self._opened, as_source_error():
            while not closed.is_set():
                try:
                    for packet in self._container.demux(self.stream):
                        if closed.is_set():
                            return
                        if packet.size:
                            yield packet
                            count, latest = count + 1, time.monotonic()
                    break
                except BlockingIOError:  # A Mac's camera does not wait for its next frame.
                    if time.monotonic() - latest > self._timeout_s:
                        raise TimeoutError from None
                    time.sleep(0.005)
                finally:
                    if self._client and self._client.failure:
                        raise self._client.failure
            if self._client and count == 1 and not self.has_stamps and self.kind != "mpjpeg":
                yield from _snapshots(self._client, closed)

    def _open_web(self, client: WebClient, opened: ExitStack) -> InputContainer:
        response = opened.enter_context(client.get(client.address))
        file: Body | str
        try:
            if response.peek(1).startswith(b"#"):
                file, segment_s = media_playlist(client, response)
                # Start with the newest segment. The next may take up to two more to be listed.
                options = {"live_start_index": "-1", "http_persistent": "0", "http_multiple": "0"}
                kind, timeout_s = "hls", self._timeout_s + 2 * segment_s
                options |= {"extension_picky": "0"}  # Only HTTP is opened, so no file can be.
            else:
                file, kind, timeout_s, options = Body(client, response), None, None, {}
                self._size = file.size or 0
            opener = client.open_for_ffmpeg
            container = open_container(file, kind, timeout_s, opener, **_QUICK_START, **options)
        finally:
            if client.failure:
                raise client.failure
        return container


def _snapshots(client: WebClient, closed: Event) -> Iterator[av.Packet]:  # type: ignore[type-arg]
    before, asked, given = b"", time.monotonic(), 0.0
    while not closed.wait(asked + _SNAPSHOT_STEP_S - time.monotonic()):
        asked, picture = time.monotonic(), client.fetch(client.address)
        if picture != before or asked - given > _SAME_SNAPSHOT_S:
            before, given, packet = picture, asked, av.Packet(picture)
            packet.is_keyframe = True
            yield packet


def _open(source: str, certificate: str | None, timeout_s: float) -> InputContainer:
    if is_device(source):
        numbered = sys.platform == "linux" and source.isdecimal()
        camera, options = f"/dev/video{source}" if numbered else source, _CAMERA_OPTIONS
        kind = _CAMERA_FORMATS[sys.platform]
        return open_container(camera, kind, timeout_s, **options.get(sys.platform, {}))
    if not is_address(source):
        return open_container(Path(source).expanduser(), None, timeout_s)
    quick = _QUICK_START | ffmpeg_tls_options(source, certificate, timeout_s)
    try:  # Over UDP, a busy receiver loses packets.
        return open_container(source, None, timeout_s, rtsp_transport="tcp", **quick)
    except av.FFmpegError as error:
        is_absent = isinstance(error, ConnectionError | av.ExitError | av.HTTPUnauthorizedError)
        if is_absent or not source.lower().startswith("rtsp://"):
            raise
    return open_container(
        source, None, timeout_s, rtsp_transport="udp", buffer_size=str(4 << 20), **quick
    )
