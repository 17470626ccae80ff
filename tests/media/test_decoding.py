"""Each kind of video gives the right frames in the right order, or is named with its fault."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from samples import frame_number, noise, numbered_folder, numbered_frame, numbered_video, write

from clean_anomaly.errors import InputError
from clean_anomaly.media import decode
from clean_anomaly.media.decode import count_frames, open_frames

QUIET = {"libx265": {"x265-params": "log-level=none"}, "libvpx-vp9": {"deadline": "realtime"}}


@pytest.fixture(autouse=True, params=["short", "long"])
def length(request, monkeypatch):
    """Long videos go to another decoder."""
    if request.param == "long":
        monkeypatch.setattr(decode, "_MAX_BYTES_FOR_DECORD", 0)


def encode(path, codec, images, *, pixels=None, times=None, rotation=0, sound=False, **options):
    images = list(images)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 25, {"g": "12"} | QUIET.get(codec, {}))
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = pixels or ("yuvj420p" if codec == "mjpeg" else "yuv420p")
        if rotation:
            stream.set_display_rotation(rotation)
        if sound:
            add_silence(container, seconds=5)
        for image, time in zip(images, times or range(len(images)), strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image))
            frame.pts, frame.time_base = time, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def add_silence(container, seconds):
    stream = container.add_stream("aac", 8000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), "f4"), "fltp", "mono")
    frame.sample_rate, frame.pts = 8000, 0
    container.mux(stream.encode(frame) + stream.encode())


def numbered(frames=40):
    return map(numbered_frame, range(frames))


def noisy(frames=100):
    return ((noise(48, 64, 3, seed=seed) * 255).astype(np.uint8) for seed in range(frames))


def numbers(path):
    found = [*map(frame_number, open_frames(path).images)]
    assert max(count_frames(path)) == len(found)
    return found


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *[(f"a.{kind}", "h264") for kind in ("mp4", "avi", "mkv", "mov", "ts", "mts", "flv")],
        *[(f"a.{kind}", "libx265") for kind in ("mp4", "mkv", "ts")],
        *[(f"a.{kind}", "libsvtav1") for kind in ("mp4", "webm")],
        *[(f"a.{kind}", "libvpx-vp9") for kind in ("mkv", "webm")],
        *[(f"a.{kind}", "mpeg4") for kind in ("avi", "mp4")],
        *[(f"a.{kind}", "mjpeg") for kind in ("avi", "mov")],
        ("a.mpg", "mpeg2video"),
        ("a.wmv", "wmv2"),
        ("vidéo (1) 100%d.MP4", "h264"),
    ],
)
def test_each_format_gives_its_frames_in_order(tmp_path, name, codec):
    # As root, the AV1 encoder gives its thread real-time priority, which later tests would inherit.
    with ThreadPoolExecutor(1) as apart:
        file = apart.submit(encode, tmp_path / name, codec, numbered()).result()
    assert numbers(file) == [*range(40)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_variable_rate_neither_drops_nor_repeats_a_frame(tmp_path, name):
    times = np.cumsum(np.random.default_rng(0).choice([1, 1, 2, 30], 40)).tolist()
    assert numbers(encode(tmp_path / name, "h264", numbered(), times=times)) == [*range(40)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_that_outlasts_the_picture_is_no_fault(tmp_path, name):
    assert numbers(encode(tmp_path / name, "h264", numbered(), sound=True)) == [*range(40)]


@pytest.mark.parametrize("pixels", ["gray", "yuv420p10le"])
def test_grey_and_ten_bit_video_give_rgb_bytes(tmp_path, pixels):
    path = encode(tmp_path / "a.mp4", "h264", numbered(), pixels=pixels)
    assert numbers(path) == [*range(40)]
    assert {(image.shape, image.dtype.name) for image in open_frames(path).images} == {
        ((48, 64, 3), "uint8")
    }


@pytest.mark.parametrize(("name", "codec"), [("a.webm", "libvpx-vp9"), ("a.avi", "mjpeg")])
def test_an_odd_size_is_kept(tmp_path, name, codec):
    path = encode(tmp_path / name, codec, (image[:47, :63] for image in numbered()))
    assert numbers(path) == [*range(40)]
    assert next(open_frames(path).images).shape == (47, 63, 3)


@pytest.mark.parametrize("width", [6, 32, 96, 100, 144, 176])
def test_the_padding_of_rows_is_not_taken_for_pixels(tmp_path, width):
    image = np.broadcast_to(np.arange(48, dtype=np.uint8)[:, None, None] * 5, (48, width, 3))
    path = encode(tmp_path / "a.mp4", "h264", [image] * 3)
    np.testing.assert_allclose(next(open_frames(path).images), image, atol=6)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_colours_come_as_rgb(tmp_path, name):
    colour = [200, 100, 20]
    path = encode(tmp_path / name, "h264", [np.full((48, 64, 3), colour, np.uint8)] * 30)
    np.testing.assert_allclose(next(open_frames(path).images)[24, 32], colour, atol=4)


def trim(whole, trimmed, frames):
    """Move frames before time 0. They stay in the file, behind an edit list."""
    with av.open(str(whole)) as source, av.open(str(trimmed), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.pts -= frames * packet.duration
                packet.dts -= frames * packet.duration
                packet.stream = stream
                target.mux(packet)
    return trimmed


def test_a_trimmed_mp4_gives_only_the_frames_that_it_shows(tmp_path):
    whole = numbered_video(tmp_path / "whole.mp4", 26)
    assert numbers(trim(whole, tmp_path / "trimmed.mp4", 10)) == [*range(10, 26)]


@pytest.mark.parametrize("hidden", [0, 3])
@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_phone_video_is_turned_upright(tmp_path, quarters, hidden):
    def to_rgb(number):
        return numbered_frame(number) * (np.arange(48) > 10)[:, None, None]

    stored = (np.rot90(to_rgb(number), -quarters) for number in range(20))
    times = range(-hidden, 20 - hidden)  # With hidden frames, the other decoder takes it.
    path = encode(tmp_path / "a.mov", "h264", stored, rotation=90 * quarters, times=times)
    assert numbers(path) == [*range(hidden, 20)]
    assert np.abs([*open_frames(path).images][-1] - to_rgb(19).astype(int)).mean() < 5


def test_a_stream_that_changes_its_size_keeps_the_first(tmp_path):
    large = (cv2.resize(numbered_frame(number), (128, 96)) for number in range(20, 40))
    first = encode(tmp_path / "1.ts", "h264", numbered(20))
    second = encode(tmp_path / "2.ts", "h264", large, times=range(20, 40))
    (tmp_path / "a.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert numbers(tmp_path / "a.ts") == [*range(40)]


@pytest.mark.parametrize("name", ["{}.jpg", "cam 2_{}.PNG", "{:03d}.tif"])
def test_a_folder_gives_its_frames_in_numeric_order(tmp_path, name):
    assert numbers(numbered_folder(tmp_path / "caméra 1", 12, name)) == [*range(12)]


def test_two_sequences_in_one_folder_are_not_interleaved(tmp_path):
    numbered_folder(tmp_path, 3, "frame{}.jpg")
    numbered_folder(tmp_path, 3, "frame{:02d}.png")
    with pytest.raises(InputError, match="has a frame twice"):
        open_frames(tmp_path)


def test_a_folder_gives_rgb(tmp_path):
    cv2.imwrite(tmp_path / "1.png", np.full((4, 4, 3), (1, 2, 3), np.uint8))
    assert next(open_frames(tmp_path).images)[0, 0].tolist() == [3, 2, 1]


@pytest.mark.parametrize("share", [0.33, 0.95])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("a.mov", {}),
        ("a.avi", {}),
        ("a.asf", {}),
        ("a.mkv", {}),
        ("a.mkv", {"live": "1"}),
        ("a.ts", {}),
    ],
)
def test_a_cut_off_video_is_not_taken_for_a_shorter_one(tmp_path, name, options, share):
    path = encode(tmp_path / name, "mpeg4", noisy(), **options)
    assert len(numbers(path)) == 100
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share) | 1])
    for _ in range(2):
        with pytest.raises(InputError, match=f"{name} is truncated"):
            open_frames(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_video_with_a_hole_is_refused(tmp_path, name):
    path = encode(tmp_path / name, "h264", noisy())
    content = bytearray(path.read_bytes())
    third = len(content) // 3
    content[third : 2 * third] = bytes(third)
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"{name} is (damaged|truncated)"):
        numbers(path)


@pytest.mark.parametrize("name", ["{}.jpg", "{}.png", "{}.tif"])
def test_a_cut_off_frame_is_named(tmp_path, name):
    file = numbered_folder(tmp_path, 5, name) / name.format(3)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 9 // 10])
    with pytest.raises(InputError, match=f"{file.name} is empty, truncated"):
        numbers(tmp_path)


def test_other_files_are_named_with_their_cause(tmp_path):
    with av.open(str(tmp_path / "sound.mp4"), "w") as container:
        add_silence(container, seconds=1)
    unknown = encode(tmp_path / "unknown.avi", "mpeg4", numbered())
    unknown.write_bytes(unknown.read_bytes().replace(b"FMP4", b"QQQQ"))
    for path, cause in (
        (write(tmp_path / "empty.mp4"), "is empty"),
        (write(tmp_path / "page.mp4", "<html>Not found</html>"), "is damaged or not a video"),
        (tmp_path / "sound.mp4", "has no video track"),
        (unknown, "cannot be decoded: it is damaged, or its codec is unknown"),
    ):
        with pytest.raises(InputError, match=f"{path.name} {cause}"):
            numbers(path)
