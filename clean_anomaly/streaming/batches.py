"""The backbones that all cameras share."""

import threading
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

import numpy as np

from clean_anomaly.features.encoder import batch_size
from clean_anomaly.features.extractor import Extractor
from clean_anomaly.media.clips import Clip
from clean_anomaly.system.hardware import usable_cores

_MOST_THREADS = 8


class ClipBatcher:
    """Extracts clips in the order in which they come. Those that are waiting form a batch.

    Attributes:
        threads: How many batches are at work at once.
    """

    def __init__(self, extractor: Extractor) -> None:
        extractor.load_for_clips()
        self._extractor, resources = extractor, extractor.resources
        self._size = batch_size(resources.devices[0], resources.settings)
        self._waiting: SimpleQueue[tuple[Clip, Future[np.ndarray]] | None] = SimpleQueue()
        self.threads = min(usable_cores(), _MOST_THREADS)
        for _ in range(self.threads):
            threading.Thread(target=self._work, daemon=True).start()

    def submit(self, clip: Clip) -> Future[np.ndarray]:
        """Give the clip's (crops, width), once they are ready."""
        features: Future[np.ndarray] = Future()
        self._waiting.put((clip, features))
        return features

    def close(self) -> None:
        self._waiting.put(None)

    def _work(self) -> None:
        while self._extract_batch():
            pass
        self.close()  # For the next thread.

    def _extract_batch(self) -> bool:
        taken = [self._waiting.get()]
        with suppress(Empty):
            while taken[-1] and len(taken) < self._size:
                taken.append(self._waiting.get_nowait())
        if batch := [job for job in taken if job]:
            try:
                rows = self._extractor.extract_clips([clip for clip, _ in batch])
                for (_, features), own in zip(batch, rows, strict=True):
                    features.set_result(own)
            except Exception as error:
                for _, features in batch:
                    features.set_exception(error)
        return all(taken)
