"""Long videos for benchmarks, from short ones."""

from pathlib import Path

import av


def repeat(video: Path, target: Path, seconds: int) -> Path:
    """Copy the video's packets over and over, until `seconds` are filled."""
    with av.open(str(video)) as source, av.open(str(target), "w") as output:
        template = source.streams.video[0]
        stream = output.add_stream_from_template(template)
        assert template.time_base
        assert template.duration
        for shift in range(0, int(seconds / template.time_base), template.duration):
            source.seek(0)
            for packet in source.demux(template):
                if packet.pts is not None and packet.dts is not None:
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    output.mux(packet)
    return target
