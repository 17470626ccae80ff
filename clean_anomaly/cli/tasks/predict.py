"""`task=predict`: list the events in new videos."""

import logging

from clean_anomaly.cli.job import Job
from clean_anomaly.cli.model import load_detector
from clean_anomaly.data.feature_folder import as_paths
from clean_anomaly.errors import InputError, refuse
from clean_anomaly.reporting.clip_store import ClipStore
from clean_anomaly.reporting.clips import save_clips
from clean_anomaly.reporting.files import write_scored
from clean_anomaly.reporting.page.report import ReportContent, write_report
from clean_anomaly.reporting.scenes import list_events, write_etfs
from clean_anomaly.streaming.address import is_address

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    settings, folder = job.settings, job.run_dir
    if not (settings.checkpoint and settings.input):
        raise InputError("task=predict needs checkpoint=RUN/model.ckpt and input=VIDEO_OR_FOLDER.")
    if is_address(settings.input):
        raise InputError(f"{settings.input} is not a file. Download it, or use task=watch.")
    places, detector = as_paths(settings.input), load_detector(job)
    (scored, problems), backend = detector.score_all(*places), detector.backend
    clips = save_clips(ClipStore(folder, settings.clips), scored, backend.resources.decoders)
    write_scored(folder, scored, clips)
    write_etfs(folder, scored, backend.runs)
    title = ", ".join(place.absolute().name for place in places)
    content = ReportContent(
        title,
        backend.note,
        scored,
        problems=problems,
        takes_marks=not backend.runs,
        model=settings.checkpoint,
        clips=clips,
    )
    write_report(folder, content, backend.resources.decoders)
    log.info(f"\n{backend.note}\n\n{list_events(scored, backend.event_name)}\n\nFiles: {folder}")
    whole = sum(not item.timeline.damage for item in scored)
    refuse(problems, f"{whole:,} of {whole + len(problems):,} videos were scored in full.")
