"""A run's metrics and curves, formatted for the report page."""

from collections.abc import Mapping, Sequence
from typing import Any

from clean_anomaly.evaluation.metrics import BY_CLASS, ranking_curves
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.reporting.charts import downsample_curve
from clean_anomaly.reporting.summary import (
    METRIC_COLUMNS,
    METRIC_NAMES,
    format_metric,
    metric_rows,
    why_missing,
)


def run_results(
    metrics: Mapping[str, Any],
    classes: Sequence[Mapping[str, Any]],
    videos: Sequence[ScoredVideo],
    by_frame: bool,
    tested: str,
    texts: Sequence[str],
    warnings: Sequence[str],
) -> dict[str, Any]:
    """Return the metrics, the ROC and PR curves, and the table by class.

    Args:
        tested: Says which videos the metrics cover.
        texts: The other tables that the terminal shows.
        warnings: Those of the whole run, such as of videos that were left out.
    """
    keys = [key for key in BY_CLASS if any(row[key] is not None for row in classes)]
    return {
        "tested": tested,
        "metric_columns": METRIC_COLUMNS,
        "metrics": metric_rows(metrics),
        "missing": why_missing(metrics) if videos else "",
        "texts": texts,
        "warnings": warnings,
        "curves": [
            {
                "title": f"{name.upper()}, by {'frame' if by_frame else 'video'}",
                "axes": [axis.replace("_", " ") for axis in curve],
                "points": downsample_curve(*curve.values()),
            }
            for name, curve in ranking_curves(videos, by_frame).items()
        ],
        "columns": ["Class", "Videos", *(METRIC_NAMES[key] for key in keys)],
        "classes": [
            [row["class"], row["videos"], *(format_metric(key, row[key]) for key in keys)]
            for row in classes
        ],
    }
