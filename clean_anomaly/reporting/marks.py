"""The table that compares the old and the new model after training on marks."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from clean_anomaly.features.marks import MarkedStretch
from clean_anomaly.inference.comparison import Outcome
from clean_anomaly.reporting.summary import METRIC_NAMES, aligned, format_metric
from clean_anomaly.system.plurals import counted

_VERDICTS = {
    "false_alarm": "False alarms without an event",
    "missed": "Missed events found",
    "right": "Right events found",
}


def marks_summary(
    marks: Sequence[MarkedStretch], olds: Mapping[Path, Outcome], new: Outcome
) -> str:
    outcomes = [*olds.values(), new]
    names = [f"Old {n}" if len(olds) > 1 else "Old" for n in range(1, len(outcomes))]
    rows = [["On the marks, which the new model has trained on", *names, "New"]]
    for verdict, name in _VERDICTS.items():
        if own := [n for n, stretch in enumerate(marks) if stretch.mark.verdict == verdict]:
            counts = (sum(outcome.right[n] for n in own) for outcome in outcomes)
            rows.append([f"  {name}", *(f"{count:,} of {len(own):,}" for count in counts)])
    metrics = [outcome.metrics for outcome in outcomes if outcome.metrics]
    if metrics and olds:
        videos = int(metrics[0]["test_videos"] or 0)
        rows.append(
            [f"On {counted(videos, 'video')} that neither has trained on", *[""] * len(outcomes)]
        )
        rows += [
            [f"  {name}", *(format_metric(key, own[key]) for own in metrics)]
            for key, name in METRIC_NAMES.items()
            if metrics[0][key] is not None and key != "false_alarm_rate"
        ]
    lines = ["Marks", *aligned(rows, len(outcomes))]
    if olds and not metrics:
        lines.append(
            "  No test video is new to both models, so they are compared on the marks alone."
        )
    return "\n".join([*lines, *(f"  {n}: {file}" for n, file in zip(names, olds, strict=True))])
