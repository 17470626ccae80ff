"""Decoding, the motion backbone and extraction, on real video files."""

import av
import cv2
import numpy as np
import pytest
from samples import frame_number, noise, numbered_frame, numbered_video, write

from clean_anomaly.backbones.extraction import extract_features
from clean_anomaly.backbones.motion import MotionBackbone
from clean_anomaly.data.video import Video
from clean_anomaly.errors import InputError
from clean_anomaly.media.decode import clips, open_frames


def numbers(path):
    return [[*map(frame_number, clip)] for clip in clips(open_frames(path).images)]


@pytest.mark.parametrize("name", ["a.mp4", "vidéo (1).MKV", "a.avi", "a.mov", "a.ts"])
def test_a_video_gives_its_frames_in_order(tmp_path, name):
    path = numbered_video(tmp_path / name, 40)
    assert open_frames(path).count == 40
    assert numbers(path) == [[*range(16)], [*range(16, 32)], [*range(24, 40)]]


def test_a_trimmed_mp4_gives_only_the_frames_that_it_shows(tmp_path):
    whole, trimmed = numbered_video(tmp_path / "whole.mp4", 26), tmp_path / "trimmed.mp4"
    with av.open(str(whole)) as source, av.open(str(trimmed), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:  # Frames before time 0 stay in the file, behind an edit list.
                packet.pts -= 10 * packet.duration
                packet.dts -= 10 * packet.duration
                packet.stream = stream
                target.mux(packet)
    assert open_frames(trimmed).count == 16
    assert numbers(trimmed) == [[*range(10, 26)]]


def test_a_video_under_16_frames_repeats_its_last(tmp_path):
    assert numbers(numbered_video(tmp_path / "a.mp4", 3)) == [[0, 1, *[2] * 14]]


def test_a_folder_gives_its_frames_in_numeric_order_and_as_rgb(tmp_path):
    for number in range(16):
        cv2.imwrite(tmp_path / f"frame{number}.png", numbered_frame(number) * np.uint8([0, 0, 1]))
    assert numbers(tmp_path) == [[*range(16)]]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_cut_off_video_is_not_taken_for_a_shorter_one(tmp_path, name):
    path = tmp_path / name
    options = {"movflags": "faststart"} if name == "a.mp4" else {}
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("mpeg4", 25, width=64, height=48)
        for seed in range(150):
            image = (noise(48, 64, 3, seed=seed) * 255).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        container.mux(stream.encode())
    assert open_frames(path).count == 150
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=f"{name} is cut off"):
        open_frames(path)


@pytest.mark.parametrize(
    ("dx", "dy", "direction", "speed"), [(3, 0, 0, 3), (0, 3, 2, 3), (-3, 0, 4, 3)]
)
def test_motion_features_peak_at_the_true_speed_and_direction(dx, dy, direction, speed):
    texture = cv2.GaussianBlur((noise(96, 128, 3) * 255).astype(np.uint8), None, 1.5)
    clip = np.stack([np.roll(texture, (dy * n, dx * n), (0, 1)) for n in range(16)])
    by_direction = MotionBackbone()(clip)[:48].reshape(8, 6)
    assert by_direction[direction, speed] > 0.8


def test_a_motionless_clip_has_no_motion():
    assert not MotionBackbone()(np.stack([numbered_frame(5)] * 16)).any()


class Counting(MotionBackbone):
    clips = 0

    def __call__(self, clip):
        self.clips += 1
        return super().__call__(clip)


def test_the_cache_is_reused_until_the_video_or_the_backbone_changes(tmp_path, cache):
    videos, backbone = [Video("a", numbered_video(tmp_path / "a.mp4", 20), False)], Counting()
    (first,) = extract_features(videos, backbone, cache)
    (second,) = extract_features(videos, backbone, cache)
    assert backbone.clips == 2
    assert second.edges.tolist() == [0, 16, 20]
    np.testing.assert_array_equal(first.features.read(), second.features.read())

    numbered_video(tmp_path / "a.mp4", 33)
    assert extract_features(videos, backbone, cache)[0].frames == 33
    backbone.identity = "another"
    extract_features(videos, backbone, cache)
    assert backbone.clips == 2 + 3 + 3


def test_unreadable_videos_are_named_together_or_skipped(tmp_path, cache):
    videos = [
        Video("empty", write(tmp_path / "empty.mp4"), False),
        Video("good", numbered_video(tmp_path / "good.mp4", 5), False),
        Video("other", numbered_video(tmp_path / "other.mp4", 5), False, frames=90),
    ]
    with pytest.raises(InputError, match=r"empty\.mp4 is empty.*\n.*other\.mp4 has 5 frames"):
        extract_features(videos, MotionBackbone(), cache)
    kept = extract_features(videos, MotionBackbone(), cache, skip_unreadable=True)
    assert [item.video.name for item in kept] == ["good"]
