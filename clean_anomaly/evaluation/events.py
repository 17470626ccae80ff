"""How the events that a detector finds compare with the true ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from clean_anomaly.events.scored import ScoredVideo


@dataclass(frozen=True)
class EventMetrics:
    """`None` where the videos do not define one.

    Attributes:
        false_alarm_time: The share of the normal videos' time that lies inside events.
        false_alarms_per_hour: The events in an hour of normal video.
        events_found: The share of true intervals that an event overlaps. An anomalous video
            without intervals counts as one.
        normal_s: The length of the normal videos, without gaps and camera faults.
        false_alarms: The events in them.
        true_events: The true intervals.
        true_events_found: Those that an event overlaps.
    """

    false_alarm_time: float | None
    false_alarms_per_hour: float | None
    events_found: float | None
    normal_s: float
    false_alarms: int
    true_events: int
    true_events_found: int


def measure_events(videos: Sequence[ScoredVideo]) -> EventMetrics:
    normal = [video for video in videos if not video.video.anomalous]
    seconds = sum(video.timeline.seen_s for video in normal)
    false = [n.event.end_s - n.event.start_s for video in normal for n in video.anomalies]
    found = [
        any(
            video.edges[n.span[0]] < end and start < video.edges[n.span[1]] for n in video.anomalies
        )
        for video in videos
        if video.video.anomalous
        for start, end in video.video.intervals or [(0, video.edges[-1])]
    ]
    return EventMetrics(
        sum(false) / seconds if seconds else None,
        3600 * len(false) / seconds if seconds else None,
        sum(found) / len(found) if found else None,
        seconds,
        len(false),
        len(found),
        sum(found),
    )
