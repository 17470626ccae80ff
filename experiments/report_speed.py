"""Time the opening of a report with 5,000 events in Chromium: one of `predict`, and one of a watch.

python experiments/report_speed.py

The time runs until the list and the first event's timeline are drawn. Each event has heat maps.
"""

import shutil
import statistics
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from playwright.sync_api import sync_playwright

from clean_anomaly import Video
from clean_anomaly.events.rule import Event, EventRule
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.media.clips import Span
from clean_anomaly.media.pool import DecoderPool
from clean_anomaly.media.timeline import Timeline
from clean_anomaly.reporting.clips import SavedClip
from clean_anomaly.reporting.page.live import event_entry, part_entry
from clean_anomaly.reporting.page.report import ReportContent, page_text, write_report
from clean_anomaly.streaming.alerts import Alert
from clean_anomaly.streaming.watcher import Segment

EVENTS, ROUNDS, RULE = 5000, 5, EventRule(0.5)
HEAT = np.random.default_rng(0).random((1000, 8, 12), np.float32)


def of_predict(folder: Path) -> None:
    """500 videos of 13 minutes, each with ten events."""
    scores, edges = np.where(np.arange(1000) % 100 < 5, 0.9, 0.1), 24 * np.arange(1001)
    videos = [
        ScoredVideo(
            Video(f"v{n}", folder / f"{n}.npy", False),
            scores,
            Timeline(edges, edges / 30),
            RULE,
            heatmaps=HEAT,
        )
        for n in range(EVENTS // 10)
    ]
    write_report(folder, ReportContent("predict", "", videos), DecoderPool(1, 60))


def of_watch(folder: Path) -> None:
    camera: Any = SimpleNamespace(stream=SimpleNamespace(file=None), rule=RULE, grid=(8, 12))
    segments = [Segment(Span(0, 0, 0.8 * n, 0.8 * n + 0.8), 0.5, HEAT[n]) for n in range(15)]
    entries, now = (
        [page_text(folder, ReportContent("watch", "", (), is_live=True))],
        datetime.now(UTC),
    )
    for name in map(str, range(EVENTS)):
        for stage in ("start", "end"):
            alert = Alert(stage, name, "gate", Event(5, 9, 0.9), now)
            entries.append(event_entry(alert, now, camera, "model.ckpt", f"snapshots/{name}.jpg"))
        entries.append(part_entry(name, segments, SavedClip(f"clips/{name}.mp4", 0, 14)))
    (folder / "report.html").write_text("".join(entries), "utf-8")


def main() -> None:
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for write in (of_predict, of_watch):
            write(Path(folder))
            report, times = Path(folder, "report.html"), []
            for _ in range(ROUNDS):
                page, start = browser.new_page(), time.perf_counter()
                page.goto(report.as_uri())
                page.get_by_text(f"Events ({EVENTS:,})").wait_for()
                page.locator(".timeline canvas[width]").wait_for()
                times.append(time.perf_counter() - start)
                page.close()
            spread = f"{statistics.mean(times):.2f} ± {statistics.stdev(times):.2f} s"
            print(f"{write.__name__}: {report.stat().st_size / 1e6:.0f} MB, {spread}")


if __name__ == "__main__":
    main()
