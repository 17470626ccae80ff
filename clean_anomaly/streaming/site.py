"""Watches several cameras at once, each in a thread of its own, so that none waits for another."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager

import cv2
import torch

from clean_anomaly.errors import InputError
from clean_anomaly.inference.anomaly_backend import AnomalyBackend
from clean_anomaly.streaming.batches import ClipBatcher
from clean_anomaly.streaming.connection import TICK_S
from clean_anomaly.streaming.watcher import Listener, Watcher

log = logging.getLogger(__name__)


@contextmanager
def shared_backbones(models: Sequence[AnomalyBackend]) -> Iterator[list[ClipBatcher]]:
    """Yield a batcher for each model. Models with the same backbones get the same one."""
    batchers: dict[tuple[str, ...], ClipBatcher] = {}
    keys = [tuple(spec.key for spec in model.info.backbones) for model in models]
    try:
        for key, model in zip(keys, models, strict=True):
            batchers[key] = batchers.get(key) or ClipBatcher(model.extractor)
        yield [batchers[key] for key in keys]
    finally:
        for batcher in batchers.values():
            batcher.close()


def watch_all(cameras: Mapping[Watcher, Listener], check: Callable[[], None]) -> list[str]:
    """Go on until all streams have ended, or `check` raises. Give why any of them failed."""
    problems = []

    def watch(watcher: Watcher, listener: Listener) -> None:
        try:
            watcher.run(listener)
        except InputError as error:
            problems.append(str(error))
            if len(cameras) > 1:
                log.warning(f"{error}\nThe other cameras go on.")

    with _one_core_each(), ThreadPoolExecutor(len(cameras)) as threads:
        running = {threads.submit(watch, *camera) for camera in cameras.items()}
        try:
            while running:
                ended, running = wait(running, TICK_S, FIRST_EXCEPTION)
                for outcome in ended:
                    outcome.result()
                check()
        finally:
            for watcher in cameras:
                watcher.stream.stop()
    return problems


@contextmanager
def _one_core_each() -> Iterator[None]:
    """The cameras fill the cores. Splitting each small step among them too would only add waits."""
    before = torch.get_num_threads(), cv2.getNumThreads()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before[0])
        cv2.setNumThreads(before[1])
