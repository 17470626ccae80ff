"""A run's test results in W&B: metrics, ROC and PR curves, and score timelines."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from clean_anomaly.evaluation.intervals import DETAILS
from clean_anomaly.evaluation.metrics import ranking_curves
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.media.pool import DecoderPool
from clean_anomaly.reporting.pictures import middle_frame, read_pictures

_ANOMALOUS_SHOWN, _NORMAL_SHOWN = 6, 3
_CURVE_POINTS = 200
_FRAME_SIDE = 1920


def log_results(
    run: Any,
    metrics: Mapping[str, Any],
    videos: Sequence[ScoredVideo],
    decoders: DecoderPool | None,
) -> None:
    """Log results to a W&B `run`. Video frames are uploaded only if `decoders` is given."""
    import wandb

    logged = {
        name: wandb.Image(value) if isinstance(value, Path) else value
        for name, value in metrics.items()
        if value is not None and name not in DETAILS
    }
    by_frame = metrics["frame_auc"] is not None
    for name, curve in ranking_curves(videos, by_frame).items():
        x, y = curve
        table = wandb.Table(columns=[x, y], data=downsample_curve(curve[x], curve[y]))
        title = f"{name.upper()}, by {'frame' if by_frame else 'video'}"
        logged[name] = wandb.plot.line(table, x, y, title=title)
    if shown := _spread_sample(videos):
        logged["timelines"] = wandb.Image(timelines(shown))
    peaks = {item: [int(item.scores.argmax())] for item in shown}
    if images := [
        wandb.Image(
            Image.open(BytesIO(jpeg)),
            caption=f"{item.video.name}, frame {middle_frame(item, peak)}",
        )
        for item, pictures in (
            read_pictures(peaks, decoders, _FRAME_SIDE) if decoders else {}
        ).items()
        for peak, jpeg in pictures.items()
    ]:
        logged["peak_frames"] = images
    run.log({name if "/" in name else f"test/{name}": value for name, value in logged.items()})
    # W&B draws a panel for each logged key, and none for a key of the summary.
    details = (name for name in metrics if name in DETAILS and metrics[name] is not None)
    run.summary.update({f"test/{name}": metrics[name] for name in details})


def timelines(shown: Sequence[ScoredVideo]) -> Figure:
    """Plot each video's scores over its anomalous frames, like Figure 2 of Zaheer et al."""
    rows = -(-len(shown) // 3)
    figure = Figure(figsize=(12, 2.2 * rows))
    figure.subplots_adjust(0.05, 0.22 / rows, 0.99, 1 - 0.14 / rows, wspace=0.15, hspace=0.6)
    for number, item in enumerate(shown, start=1):
        axes = figure.add_subplot(rows, 3, number, xlim=(0, item.frames), ylim=(-0.02, 1.02))
        for start, end in item.video.intervals:
            axes.axvspan(start, end, color="C3", alpha=0.2, linewidth=0)
        axes.stairs(item.scores, item.edges, baseline=None, linewidth=1.5)
        kind = "anomalous" if item.video.anomalous else "normal"
        axes.set_title(f"{item.video.name} ({kind})", fontsize=10, parse_math=False)
        axes.set(xlabel="frame", ylabel="score" if number % 3 == 1 else "")
    return figure


def downsample_curve(x: np.ndarray, y: np.ndarray) -> list[list[float]]:
    """Keep points at even steps along a curve."""
    way = np.cumsum(np.hypot(np.diff(x, prepend=x[0]), np.diff(y, prepend=y[0])))
    kept = np.unique(np.searchsorted(way, np.linspace(0, way[-1], _CURVE_POINTS)))
    return [[float(x[number]), float(y[number])] for number in kept]


def _spread_sample(videos: Sequence[ScoredVideo]) -> list[ScoredVideo]:
    """Take videos at even steps through the test set, whatever their scores."""
    shown = []
    for anomalous, most in ((True, _ANOMALOUS_SHOWN), (False, _NORMAL_SHOWN)):
        kind = [item for item in videos if item.video.anomalous == anomalous]
        count = min(most, len(kind))
        shown += [kind[number * len(kind) // count] for number in range(count)]
    return shown
