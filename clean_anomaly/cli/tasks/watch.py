"""`task=watch`: score cameras as they play, and tell each event as it starts and as it ends."""

import logging
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from clean_anomaly.cli.job import Job
from clean_anomaly.cli.jobs.passwords import whole_address
from clean_anomaly.cli.model import load_detector, scoring_resources
from clean_anomaly.cli.stopping import stoppable
from clean_anomaly.errors import InputError, refuse
from clean_anomaly.features.resources import Resources
from clean_anomaly.inference.anomaly_backend import AnomalyBackend
from clean_anomaly.reporting.camera_log import CameraLog
from clean_anomaly.reporting.page.report import ReportContent
from clean_anomaly.reporting.site_log import SiteLog
from clean_anomaly.streaming.alerts import Receiver
from clean_anomaly.streaming.cameras import Camera, check_certificate, named_cameras, read_cameras
from clean_anomaly.streaming.feed import ClipStream
from clean_anomaly.streaming.mqtt import Mqtt
from clean_anomaly.streaming.site import shared_backbones, watch_all
from clean_anomaly.streaming.tape import Tape
from clean_anomaly.streaming.watcher import Watcher
from clean_anomaly.streaming.webhook import Webhook

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    settings, cameras, resources = job.settings, _cameras(job), scoring_resources(job)
    models = [_model(job, camera, resources) for camera in cameras.values()]
    streams = [_stream(job, name, camera, len(cameras)) for name, camera in cameras.items()]

    def stop() -> None:
        for stream in streams:
            stream.stop()

    with shared_backbones(models) as batchers, stoppable(stop) as output, ExitStack() as stack:
        parts = zip(streams, models, batchers, strict=True)
        watchers = [Watcher(*own, settings.watch.context) for own in parts]
        notes: dict[str, list[str]] = {}
        for name, model, watcher in zip(cameras, models, watchers, strict=True):
            text = f"{model.alarms} A score waits for {watcher.delay} later segments."
            notes.setdefault(text, []).append(name)
        note = "\n".join(f"{', '.join(names)}: {text}" for text, names in notes.items())
        log.info(f"{note}\nReport: {job.run_dir / 'report.html'}")
        page = ReportContent(", ".join(cameras), note, (), is_live=True)
        receivers = [stack.enter_context(closing(own)) for own in _receivers(job, [*cameras])]
        site = stack.enter_context(SiteLog(job.run_dir, page, settings.clips, output, receivers))
        logs = {
            watcher: CameraLog(site, watcher, camera.model or str(settings.checkpoint))
            for watcher, camera in zip(watchers, cameras.values(), strict=True)
        }
        problems = watch_all(logs, output.check)
        log.info(f"Files: {job.run_dir}")
    if problems and len(cameras) == 1:
        raise InputError(problems[0])
    refuse(problems, f"{len(problems)} of {len(cameras)} cameras were not watched in full.")


def _cameras(job: Job) -> dict[str, Camera]:
    file, given = job.settings.cameras, job.settings.input or []
    sources = [given] if isinstance(given, str) else given
    if folder := next((source for source in sources if Path(source).is_dir()), None):
        raise InputError(f"{folder} is a folder, which task=watch does not take. Use task=predict.")
    if bool(file) == bool(sources):
        raise InputError(
            "task=watch needs either cameras=cameras.yaml, or an input: a stream's address, a "
            "camera, a file, or a list of those."
        )
    if file:
        return read_cameras(Path(file).expanduser())
    return named_cameras([whole_address("input", own, n) for n, own in enumerate(sources)])


def _model(job: Job, camera: Camera, resources: Resources) -> AnomalyBackend:
    own: dict[str, Any] = {"checkpoint": camera.model, "masks": camera.masks}
    if camera.threshold is not None:
        own["alarms"] = job.settings.alarms.model_copy(update={"threshold": camera.threshold})
    changes = {key: value for key, value in own.items() if value is not None}
    return load_detector(job, resources, **changes).anomaly_backend("Watching")


def _stream(job: Job, name: str, camera: Camera, count: int) -> ClipStream:
    settings, watch = job.settings, job.settings.watch
    if certificate := camera.certificate or watch.certificate:
        watch = watch.model_copy(update={"certificate": check_certificate(certificate)})
    may_be_absent, tape = (
        count > 1 or bool(settings.cameras),
        Tape() if settings.clips.save else None,
    )
    return ClipStream(camera.address, watch, name, may_be_absent, tape)


def _receivers(job: Job, cameras: list[str]) -> list[Receiver]:
    alerts, receivers = job.settings.alerts, list[Receiver]()
    if alerts.webhook:
        address = whole_address("alerts.webhook", alerts.webhook)
        receivers.append(Webhook(address, alerts.pictures, alerts.patience_s))
    if alerts.mqtt:
        receivers.append(Mqtt(whole_address("alerts.mqtt", alerts.mqtt), cameras, alerts))
    return receivers
