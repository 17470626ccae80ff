"""`task=watch`: score a stream as it plays, and print each event as it starts and as it ends."""

import logging
from contextlib import ExitStack
from pathlib import Path

from clean_anomaly.cli.job import Job
from clean_anomaly.cli.jobs.passwords import unredacted_input
from clean_anomaly.cli.model import load_detector
from clean_anomaly.cli.stopping import stoppable
from clean_anomaly.errors import InputError
from clean_anomaly.reporting.event_writer import EventWriter
from clean_anomaly.streaming.feed import ClipStream
from clean_anomaly.streaming.watcher import Watcher

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    source, settings = job.settings.input, job.settings.watch
    if not isinstance(source, str) or Path(source).is_dir():
        raise InputError("task=watch needs one input: a stream's address, a camera or a file.")
    detector = load_detector(job)
    watcher, stream = (
        Watcher(detector, settings.context),
        ClipStream(unredacted_input(source), settings),
    )
    log.info(f"{detector.alarms}\nA score waits for {watcher.delay} later segments.")
    with stoppable(stream.stop) as output, ExitStack() as files:
        watcher.run(stream, EventWriter(source, job.run_dir, output, files))
        log.info(f"Files: {job.run_dir}")
