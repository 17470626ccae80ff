"""The summary table that is printed at the end of a run."""

from collections.abc import Mapping, Sequence
from math import ceil, floor
from typing import Any

from clean_anomaly.data.video import Video
from clean_anomaly.evaluation.intervals import interval_from_counts
from clean_anomaly.reporting.paper import PAPER_CONDITIONS
from clean_anomaly.system.plurals import counted

METRIC_NAMES = {
    "frame_auc": "Frame AUC",
    "frame_ap": "Frame AP",
    "anomalous_auc": "AUC within anomalous videos",
    "false_alarm_rate": "False alarm rate at 0.5",
    "video_auc": "Video AUC",
    "events_found": "Share of events found",
    "false_alarm_time": "Normal time inside events",
    "false_alarms_per_hour": "False alarms an hour",
}
METRIC_COLUMNS = ("Metric", "Value", "95% interval", "Based on")


def format_metric(key: str, value: float | None) -> str:
    return "n/a" if value is None else f"{value:,.1f}" if key.endswith("hour") else f"{value:.4f}"


def summary(
    title: str,
    metrics: Mapping[str, Any],
    listed_videos: int,
    paper_auc: float | None,
    out_of_fold: bool = False,
) -> str:
    """Format the metrics, and say how many of the `listed_videos` in the test split they cover."""
    if not metrics["test_videos"]:
        return f"{title}: {tested_videos(metrics, listed_videos, out_of_fold)}"
    rows = metric_rows(metrics)
    lines = [f"{title}: {tested_videos(metrics, listed_videos, out_of_fold)}"]
    lines += aligned([METRIC_COLUMNS, *rows]) if rows else []
    if paper_auc and metrics["frame_auc"] is not None:
        lines.append(f"  Frame AUC in the paper: {paper_auc:.4f} ({PAPER_CONDITIONS})")
    if reason := why_missing(metrics):
        lines.append(f"  {reason}")
    return "\n".join(lines)


def tested_videos(metrics: Mapping[str, Any], listed_videos: int, out_of_fold: bool) -> str:
    if not metrics["test_videos"]:
        return "there are no test videos, so nothing was measured."
    videos, frames = metrics["test_videos"], counted(metrics["test_frames"], "frame")
    if out_of_fold:
        return f"{counted(videos, 'video')}, each tested out of fold, {frames}"
    if videos < listed_videos:
        return f"{videos:,} of {listed_videos:,} test videos, {frames}"
    return f"{counted(videos, 'test video')}, {frames}"


def metric_rows(metrics: Mapping[str, Any]) -> list[list[str]]:
    """Give the cells under `METRIC_COLUMNS` for each metric that is defined."""
    return [
        [*_row(key, value, metrics[f"{key}_low"], metrics[f"{key}_high"]), _basis(key, metrics)]
        for key in METRIC_NAMES
        if (value := metrics[key]) is not None
    ]


def why_missing(metrics: Mapping[str, Any]) -> str:
    """Say in one line why `metric_rows` leaves out some metrics, if it does."""
    if None not in map(metrics.get, METRIC_NAMES):
        return ""
    lacking = {
        "frame labels": metrics["anomalous_frames"] is None,
        "anomalous test videos": not metrics["anomalous_videos"],
        "normal test videos": not metrics["normal_videos"],
        "a threshold": metrics["false_alarms"] is None,
    }
    needs = " or ".join(name for name, lacks in lacking.items() if lacks)
    return f"The other metrics need {needs or 'anomalous videos with frames of both classes'}."


def validation_summary(metrics: Mapping[str, float], videos: Sequence[Video]) -> str:
    """Format the metrics on the validation `videos`, with intervals from their counts alone."""
    anomalous = sum(video.anomalous for video in videos)
    normal, labelled = len(videos) - anomalous, sum(bool(video.intervals) for video in videos)
    rows: list[Sequence[str]] = [METRIC_COLUMNS[:-1]]
    for name, value in metrics.items():
        key = name.removeprefix("val/")
        positives = anomalous if key == "video_auc" else labelled
        rows.append(_row(key, value, *interval_from_counts(key, value, positives, normal)))
    return "\n".join([f"Validation: {_both_classes(anomalous, normal)}", *aligned(rows)])


def label_summary(quality: Mapping[str, float | None]) -> str:
    videos = counted(int(quality["videos"] or 0), "anomalous video")
    lines = [f"Training labels, against the true frames of {videos}:"]
    for kind in ("pseudo", "video"):
        precision, recall = (quality[f"{kind}_label_{name}"] for name in ("precision", "recall"))
        cell = format_metric("precision", precision)
        lines.append(f"  {f'{kind.title()} labels':<15}precision {cell:>6}   recall {recall:.4f}")
    return "\n".join(lines)


def _row(key: str, value: float, low: float, high: float) -> list[str]:
    """Round the interval outwards, so that it never claims more than was measured."""
    digits = 1 if key.endswith("hour") else 3
    scale = 10**digits
    low, high = floor(round(low * scale, 6)) / scale, ceil(round(high * scale, 6)) / scale
    interval = f"[{low:,.{digits}f}, {high:,.{digits}f}]"
    return [METRIC_NAMES[key], format_metric(key, value), interval]


def _basis(key: str, metrics: Mapping[str, Any]) -> str:
    anomalous, normal = metrics["anomalous_videos"], metrics["normal_videos"]
    normal_time = f"{_duration(metrics['normal_s'])} of normal video"
    match key:
        case "frame_ap":
            return f"{metrics['anomalous_frames']:,} of {metrics['test_frames']:,} frames anomalous"
        case "anomalous_auc":
            return counted(anomalous, "anomalous video")
        case "false_alarm_rate":
            return counted(normal, "normal video")
        case "events_found":
            return f"{metrics['true_events_found']:,} of {metrics['true_events']:,}"
        case "false_alarm_time":
            return f"{_duration(metrics[key] * metrics['normal_s'])} in {normal_time}"
        case "false_alarms_per_hour":
            return f"{metrics['false_alarms']:,} in {normal_time}"
    return _both_classes(anomalous, normal)


def _both_classes(anomalous: int, normal: int) -> str:
    return f"{anomalous:,} anomalous and {counted(normal, 'normal video')}"


def _duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:,.1f} h"
    if seconds >= 120:
        return f"{seconds / 60:.0f} min"
    return f"{round(seconds, 1 if seconds < 10 else 0):g} s"


def aligned(rows: Sequence[Sequence[str]], numbers: int = 1) -> list[str]:
    """Lay out a table. After the names, so many columns are `numbers`, which stand to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if 0 < n <= numbers else str.ljust for n in range(len(widths))]
    cells = (
        (pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True))
        for row in rows
    )
    return [f"  {'  '.join(row)}".rstrip() for row in cells]
