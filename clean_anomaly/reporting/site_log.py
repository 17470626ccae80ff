"""What all cameras of a watch write to: the result files, the report, clips and receivers."""

import json
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

from clean_anomaly.config.command import ClipSettings
from clean_anomaly.reporting.clip_store import ClipStore
from clean_anomaly.reporting.files import EVENT_COLUMNS
from clean_anomaly.reporting.page.report import ReportContent, page_text
from clean_anomaly.reporting.spreadsheet import csv_line
from clean_anomaly.streaming.alerts import Alert, Receiver
from clean_anomaly.streaming.background import BackgroundStream
from clean_anomaly.system.growing import GrowingFile

log = logging.getLogger(__name__)

_MOST_WAITING_BYTES = 512 << 20


class SiteLog:
    """Any camera's thread may use it. Nothing in it waits for a reader, or for a clip."""

    def __init__(
        self,
        folder: Path,
        page: ReportContent,
        clips: ClipSettings,
        output: BackgroundStream,
        receivers: Sequence[Receiver],
    ) -> None:
        self._output, self._receivers, self.store = output, receivers, ClipStore(folder, clips)
        columns = "video", "start_frame", "end_frame", "score"
        self.scores = GrowingFile(folder / "scores.csv", csv_line(columns))
        self.events = GrowingFile(folder / "events.csv", csv_line(EVENT_COLUMNS))
        self.report = GrowingFile(folder / "report.html", page_text(folder, page))
        self._writer = ThreadPoolExecutor(1)
        self._lock, self._waiting_bytes = threading.Lock(), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown()
        for file in (self.scores, self.events, self.report):
            file.close()

    def tell(self, alert: Alert) -> None:
        self._output.write(f"{json.dumps(alert.fields())}\n")
        for receiver in self._receivers:
            receiver.send(alert)

    def write_later(self, write: Callable[[], bool], size: int) -> Future[bool] | None:
        """Queue a clip that holds `size` bytes of memory meanwhile, unless too many are waiting."""

        def run() -> bool:
            try:
                return write()
            finally:
                with self._lock:
                    self._waiting_bytes -= size

        with self._lock:
            if self._waiting_bytes > _MOST_WAITING_BYTES:
                return None
            self._waiting_bytes += size
        return self._writer.submit(run)
