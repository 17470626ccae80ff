"""An intact file is never called damaged, and one that is too long is refused unread."""

import av
import pytest
from samples import encoded, numbered_frame

from clean_anomaly.errors import InputError
from clean_anomaly.media.decode import VideoReader, count_frames
from clean_anomaly.media.frames import Frame
from clean_anomaly.media.hashes import content_digest
from clean_anomaly.media.length import refuse_too_long
from clean_anomaly.system import limits


def read(path, **options):
    """Give the number of frames and the length of a video that has no gap."""
    items = [*(reader := VideoReader(path, as_rgb=False, **options))]
    assert (reader.damage, [item for item in items if not isinstance(item, Frame)]) == (None, [])
    return len(items), pytest.approx(items[-1].end_s)


@pytest.mark.parametrize(("kind", "codec"), [("mpegts", "h264"), ("mpeg", "mpeg2video")])
def test_a_clock_that_wraps_is_no_damage(tmp_path, kind, codec):
    first = 2**33 * 25 // 90_000 - 50
    assert read(encoded(tmp_path / "a", kind, codec, 100, first=first)) == (100, 4)


def test_an_avi_that_ends_in_repeats_is_no_damage(tmp_path):
    with av.open(str(path := tmp_path / "a.avi"), "w") as container:
        stream = container.add_stream("mpeg4", 25, width=64, height=48)
        for number in range(20):
            container.mux(
                packets := stream.encode(av.VideoFrame.from_ndarray(numbered_frame(number)))
            )
        for number in range(20, 70):  # An empty chunk shows the last frame again.
            empty = av.Packet(0)
            empty.stream, empty.time_base = stream, packets[0].time_base
            empty.pts = empty.dts = number
            container.mux(empty)
    with av.open(str(path)) as container:
        assert container.streams.video[0].frames == 70
    assert read(path)[0] == 20


def test_hidden_frames_are_not_counted(tmp_path):
    with av.open(str(path := tmp_path / "a.webm"), "w") as container:
        stream = container.add_stream("libvpx", 25, width=64, height=48)
        for number in range(30):
            (packet,) = stream.encode(av.VideoFrame.from_ndarray(numbered_frame(number)))
            hidden = av.Packet(bytes([bytes(packet)[0] & ~16]) + bytes(packet)[1:])
            hidden.stream, hidden.time_base = stream, packet.time_base
            hidden.pts = hidden.dts = packet.pts
            container.mux([packet, hidden] if number % 10 == 5 else packet)
    assert max(count_frames(path)) == 30


def test_a_raw_stream_has_the_rate_that_it_declares_or_else_the_given_one(tmp_path):
    assert read(encoded(tmp_path / "a.h264", "h264", fps=10), fps=5) == (20, 2)
    assert read(encoded(tmp_path / "a.mjpeg", "mjpeg", "mjpeg", fps=10), fps=5) == (20, 4)


@pytest.mark.parametrize("kind", ["mp4", "matroska", "avi", "flv", "mpegts", "h264"])
def test_a_video_past_the_limit_is_refused_before_it_is_hashed(tmp_path, monkeypatch, cache, kind):
    path = encoded(tmp_path / "a", kind, frames=1200, preset="ultrafast")
    monkeypatch.setattr(limits, "MAX_FRAMES", 1300)
    refuse_too_long(path)
    monkeypatch.setattr(limits, "MAX_FRAMES", 1100)
    with pytest.raises(InputError, match="more than the limit of 1,100 frames"):
        content_digest(path, cache)


def test_a_clock_that_jumps_does_not_make_a_video_too_long(tmp_path, monkeypatch):
    with av.open(str(path := tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("mpeg4", 25, width=64, height=48)
        for number in range(600):
            frame = av.VideoFrame.from_ndarray(numbered_frame(number % 256))
            frame.pts = number + 20_000 * (number > 550)
            container.mux(stream.encode(frame))
    monkeypatch.setattr(limits, "MAX_FRAMES", 2000)
    assert VideoReader(path).stored == 600
