"""Segments follow time, stop at gaps, and know when the camera is blind."""

from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import frame_number, numbered_folder, numbered_frame, numbered_video
from scenes import render, texture, write_film

from clean_anomaly.backbones.motion import motion_histograms
from clean_anomaly.media.blind import Sight
from clean_anomaly.media.clips import timed_frames
from clean_anomaly.media.decode import VideoReader
from clean_anomaly.media.encode import write_video
from clean_anomaly.media.frames import Frame, Gap
from clean_anomaly.media.timeline import Timeline, TimelineBuilder

RNG = np.random.default_rng(0)


def read(source, sample_fps=20):
    builder = TimelineBuilder(sample_fps)
    items = VideoReader(source, as_rgb=not sample_fps) if isinstance(source, Path) else source
    clips = [*builder.clips(items)]
    return clips, builder.timeline()


def numbered(frames):
    return [numbered_frame(number) for number in range(frames)]


@pytest.mark.parametrize(
    ("frames", "expected"),
    [(3, [[0, 1, *[2] * 14]]), (16, [[*range(16)]]), (20, [[*range(16)], [*range(4, 20)]])],
)
def test_without_a_rate_a_clip_is_the_next_16_frames(frames, expected):
    clips, timeline = read(timed_frames(numbered(frames), 25), None)
    assert [[*map(frame_number, clip)] for clip in clips] == expected
    assert timeline.edges.tolist() == [*range(0, frames, 16), frames]


@given(st.lists(st.sampled_from([10, 33, 40, 100, 200, 700, 2000]), min_size=1, max_size=60))
def test_a_sample_is_the_frame_shown_at_its_time_and_each_frame_is_covered_once(steps):
    times = np.cumsum([0, *steps]) / 1000
    frames = [Frame(*own) for own in zip(numbered(len(steps)), times, times[1:], strict=False)]
    clips, timeline = read(frames)
    assert (timeline.edges[0], timeline.edges[-1]) == (0, len(steps))
    assert (np.diff(timeline.edges) > 0).all()
    assert timeline.seconds[-1] == times[-1]
    for clip in clips[:-1]:
        moments = 0.8 * round(clip.span.end_s / 0.8) + np.arange(-16, 0) / 20
        shown = np.searchsorted(times, moments + 0.00501) - 1
        near = np.searchsorted(times, moments + 0.00499) - 1
        assert all(frame_number(f) in pair for f, *pair in zip(clip, shown, near, strict=True))


def walking(fps, seconds=4, speed=12):
    things = [(24, lambda t: (20 + speed * t / fps, 40))]
    return [np.dstack([grey] * 3) for grey in render(round(seconds * fps), things)]


@pytest.mark.parametrize("fps", [5, 12.5, 30])
def test_motion_is_measured_per_second(fps):
    def features(rate, speed):
        clips, _ = read(timed_frames(walking(rate, speed=speed), rate))
        return np.mean([*map(motion_histograms, clips)], axis=0)

    usual = features(10, 12)
    assert np.abs(features(fps, 12) - usual).sum() < np.abs(features(10, 24) - usual).sum() / 3


@pytest.mark.parametrize("sample_fps", [20, None])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_no_clip_spans_a_pause(tmp_path, name, sample_fps):
    times = [40 * n + 30_000 * (n >= 27) for n in range(60)]
    clips, timeline = read(write_film(tmp_path / name, numbered(60), times=times), sample_fps)
    (gap,) = timeline.gaps
    assert gap == pytest.approx(Gap(1.08, 31.08, "pause", 2))
    assert timeline.edges[2] == 27
    assert timeline.fps == pytest.approx(25)
    for number, clip in enumerate(clips):
        seen = [frame_number(frame.rgb()) for frame in [*clip.lead_in, *clip.frames]]
        assert {own >= 27 for own in seen} == {number >= 2}
    timeline.save(tmp_path / "saved")
    assert Timeline.load(tmp_path / "saved").gaps == timeline.gaps


def test_a_slow_or_changing_rate_is_no_gap(tmp_path):
    times = np.cumsum([0] + [40] * 20 + [120] * 10 + [400] * 5 + [1000] * 5 + [40] * 20).tolist()
    assert read(write_film(tmp_path / "a.mkv", numbered(61), times=times))[1].gaps == ()


def test_a_clock_that_restarts_keeps_the_time_going(tmp_path):
    part = numbered_video(tmp_path / "part.ts", 100).read_bytes()
    (tmp_path / "a.ts").write_bytes(part + part)
    _, timeline = read(tmp_path / "a.ts")
    assert [gap[:3] for gap in timeline.gaps] == [pytest.approx((4, 4, "restart"))]
    assert (timeline.edges[-1], timeline.seconds[-1]) == pytest.approx((200, 8))


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.mp4", "a.avi"])
@pytest.mark.parametrize("fault", ["hole", "cut"])
def test_a_damaged_file_gives_the_rest_and_the_place_of_the_damage(tmp_path, name, fault):
    path = tmp_path / name
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("h264", 25, {"g": "10"})
        stream.width, stream.height = 64, 48
        for image in RNG.integers(256, size=(200, 48, 64, 3), dtype=np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        container.mux(stream.encode())
    content, unit = path.read_bytes(), path.stat().st_size // 1880 * 188
    hole = b"" if name == "a.ts" else bytes(unit)
    rest = hole + content[5 * unit :] if fault == "hole" else b"\0"
    path.write_bytes(content[: 4 * unit] + rest)
    _, timeline = read(path)
    assert timeline.damage[0].start_s == pytest.approx(3.2, abs=0.5)
    assert timeline.damage[-1].cause == ("lost" if fault == "hole" else "cut")
    assert timeline.edges[-1] == pytest.approx(180 if fault == "hole" else 80, abs=15)


def test_hidden_frames_are_no_damage(tmp_path):
    with av.open(str(path := tmp_path / "a.webm"), "w") as container:
        stream = container.add_stream("libvpx", 25)
        stream.width, stream.height = 160, 120
        for number, image in enumerate(walking(25)):
            container.mux(packets := stream.encode(av.VideoFrame.from_ndarray(image)))
            if number % 20 == 10:  # A copy with the bit that shows it turned off.
                data = bytes(packets[0])
                hidden = av.Packet(bytes([data[0] & ~16]) + data[1:])
                hidden.stream, hidden.time_base = stream, packets[0].time_base
                hidden.pts = hidden.dts = packets[0].pts
                container.mux(hidden)
        container.mux(stream.encode())
    for sample_fps in (20, None):
        _, timeline = read(path, sample_fps)
        assert (timeline.gaps, timeline.edges[-1], timeline.seconds[-1]) == ((), 100, 4)


def test_a_broken_picture_of_a_folder_is_a_gap(tmp_path):
    (numbered_folder(tmp_path, 50) / "30.png").write_bytes(b"")
    _, timeline = read(tmp_path)
    assert (timeline.damage, timeline.edges[-1]) == ([Gap(1.2, 1.24, "lost", 2)], 49)


def noisy(image, frames, sigma=2):
    grain = RNG.normal(0, sigma, (frames, *image.shape[:2], 1))
    return [*(image + grain).round().clip(0, 255).astype(np.uint8)]


def with_clock(images):
    return [
        cv2.putText(image.copy(), f"12:{n // 10:02d}", (2, 10), 0, 0.3, (255, 255, 255))
        for n, image in enumerate(images)
    ]


LIVE = walking(10)
HAND = np.dstack([cv2.GaussianBlur(texture(120, 160, blur=25), (0, 0), 15) / 3 + 20] * 3)
AFTERWARDS = {
    "black": (lambda: [LIVE[0] * 0] * 100, Sight.BLANK),
    "black with a clock": (lambda: with_clock([LIVE[0] * 0] * 100), Sight.BLANK),
    "covered": (lambda: noisy(HAND, 100), Sight.BLANK),
    "frozen": (lambda: [LIVE[-1]] * 100, Sight.FROZEN),
    "empty room": (lambda: noisy(LIVE[-1], 100), Sight.CLEAR),
    "night": (lambda: noisy(LIVE[-1] * 0.12, 100), Sight.CLEAR),
}


@pytest.mark.parametrize("kind", AFTERWARDS)
@pytest.mark.parametrize("before", [LIVE, []], ids=["later", "at once"])
def test_a_blind_camera_is_told_from_a_quiet_one(tmp_path, kind, before):
    images, state = AFTERWARDS[kind]
    write_video(tmp_path / "a.mp4", [*before, *images(), *LIVE], fps=10)
    _, timeline = read(tmp_path / "a.mp4")
    runs = timeline.runs(Sight.BLANK, Sight.FROZEN)
    assert [timeline.sight[first] for first, _ in runs] == [state] * bool(state)
    for first, last in runs:
        times = timeline.seconds[[first, last]] - len(before) / 10
        assert times == pytest.approx([0, 10], abs=1.7)


def test_a_short_fade_is_no_fault_but_is_not_scored():
    fade = [(LIVE[-1] * abs(share) ** 2).astype(np.uint8) for share in np.linspace(-1, 1, 25)]
    _, timeline = read(timed_frames([*LIVE, *fade, *LIVE], 10))
    assert {*timeline.sight} == {Sight.CLEAR, Sight.FADE}
    assert len(timeline.scored_runs()) == 2


def test_someone_before_a_plain_wall_is_seen():
    wall = np.full((80, 120, 160, 3), 128, np.uint8)
    for number, image in enumerate(wall):
        image[50:70, number : number + 8] = 20
    assert not read(timed_frames(wall, 10))[1].sight.any()
