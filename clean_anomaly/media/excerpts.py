"""Cuts stretches out of a video file or a folder of frames, each into an MP4 of its own."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from clean_anomaly.media.decode import VideoReader
from clean_anomaly.media.frames import Frame
from clean_anomaly.media.gaps import stamp_of
from clean_anomaly.media.mp4 import (
    LONGEST_LEAD_S,
    Mp4Encoder,
    TimedPacket,
    Window,
    browsers_play,
    copy_packets,
    encode_frames,
)
from clean_anomaly.media.probe import has_timestamps, open_container, video_stream

_RUN_UPS_S = (0, 20)  # In a file without an index, a seek can land too late.
_NEAR_S = 0.05
_Packets = list[av.Packet]  # type: ignore[type-arg]


def cut_excerpts(
    path: Path, wanted: Mapping[Path, Window], origin_s: float | None, fps: float
) -> Iterator[tuple[Path, Window] | None]:
    """Write each of the `wanted` files, and yield it with the time that it covers.

    `None` is yielded as a sign of life.

    Args:
        origin_s: The first frame's timestamp, if all frames' times follow from their timestamps.
            Otherwise the video is decoded from its start.
        fps: The rate of a folder's frames.
    """
    left = dict(wanted)
    if origin_s is not None and path.is_file():
        for file, window in wanted.items():
            if covered := _cut_by_seeking(path, file, window, origin_s):
                del left[file]
                yield file, covered
    if left:
        yield from _cut_in_one_pass(VideoReader(path, fps=fps, as_rgb=False), left)


def _cut_by_seeking(path: Path, file: Path, window: Window, origin_s: float) -> Window | None:
    with open_container(path) as container:
        stream, kind = video_stream(container, path), container.format.name
        if not has_timestamps(container):
            return None
        shifted = Window(origin_s + window.start_s, origin_s + window.end_s)
        if not (packets := _packets_for(container, stream, shifted)):
            return None
        timed = [TimedPacket(bytes(p), p.is_keyframe, _stamp(p) - origin_s) for p in packets]
        is_near = shifted.start_s - _stamp(packets[0]) <= LONGEST_LEAD_S
        # An AVI does not store the order in which frames are shown.
        if is_near and browsers_play(stream.codec_context) and kind != "avi":
            return copy_packets(file, timed, stream)

        def frames() -> Iterator[Frame]:
            time_s = _stamp(packets[0]) - origin_s
            step_s = (_stamp(packets[-1]) - _stamp(packets[0])) / max(len(packets) - 1, 1)
            for packet in [*packets, None]:
                with suppress(av.InvalidDataError):
                    for picture in stream.codec_context.decode(packet):
                        stamp = stamp_of(picture, stream.time_base, kind)
                        time_s = time_s + step_s if stamp is None else stamp - origin_s
                        yield Frame(picture, time_s, time_s + step_s)

        return encode_frames(file, frames(), window)


def _packets_for(container: InputContainer, stream: av.VideoStream, window: Window) -> _Packets:
    """Give all from the last key frame before the window to its end, or none if seeking fails."""
    for run_up_s in _RUN_UPS_S:
        found: _Packets = []
        with suppress(av.FFmpegError):
            container.seek(round((window.start_s - run_up_s) * av.time_base))
            for packet in (packet for packet in container.demux(stream) if packet.size):
                if packet.pts is None or packet.is_discard:
                    return []
                if packet.is_keyframe and _stamp(packet) <= window.start_s + _NEAR_S:
                    found = [packet]
                elif min(_stamp(packet), _stamp(packet, decoded=True)) >= window.end_s:
                    break
                elif found:
                    found.append(packet)
            if found:
                return found
    return []


def _stamp(packet: av.Packet, decoded: bool = False) -> float:  # type: ignore[type-arg]
    ticks = packet.dts if decoded and packet.dts is not None else packet.pts
    return float((ticks or 0) * (packet.time_base or 0))


def _cut_in_one_pass(
    reader: VideoReader, wanted: dict[Path, Window]
) -> Iterator[tuple[Path, Window] | None]:
    waiting = sorted(wanted, key=wanted.__getitem__, reverse=True)
    encoders: dict[Path, Mp4Encoder] = {}

    def close(files: list[Path]) -> Iterator[tuple[Path, Window]]:
        for file in files:
            if covered := encoders.pop(file).close():
                yield file, covered

    for number, frame in enumerate(item for item in reader if isinstance(item, Frame)):
        while waiting and wanted[waiting[-1]].start_s < frame.end_s:
            file = waiting.pop()
            encoders[file] = Mp4Encoder(file, wanted[file])
        for encoder in encoders.values():
            encoder.add(frame)
        yield from close([file for file in encoders if wanted[file].end_s <= frame.start_s])
        if not (waiting or encoders):
            return
        if number % 256 == 0:
            yield None
    yield from close([*encoders])
