"""The end that `train`, `violence` and `evaluate` share: write the files, log, and print."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from clean_anomaly.cli.job import Job
from clean_anomaly.cli.warnings import logged_warnings
from clean_anomaly.data.video import VideoDataset
from clean_anomaly.evaluation.metrics import Metrics, measure_classes
from clean_anomaly.events.rule import EventRule
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.inference.anomaly_backend import AnomalyBackend
from clean_anomaly.inference.backend import Backend
from clean_anomaly.inference.testing import measure_test
from clean_anomaly.media.pool import DecoderPool
from clean_anomaly.reporting.charts import log_results
from clean_anomaly.reporting.clip_store import ClipStore
from clean_anomaly.reporting.clips import save_clips
from clean_anomaly.reporting.files import write_classes, write_metrics, write_scored
from clean_anomaly.reporting.page.report import ReportContent, write_report
from clean_anomaly.reporting.page.results import run_results
from clean_anomaly.reporting.paper import PAPER_FRAME_AUC, PAPER_KEY
from clean_anomaly.reporting.runs import write_runs
from clean_anomaly.reporting.scenes import write_etfs
from clean_anomaly.reporting.summary import summary, tested_videos, validation_summary

log = logging.getLogger(__name__)

_NAMED = 5
_NEED_A_THRESHOLD = {"false_alarms", "true_events_found"} | {
    f"{name}{end}"
    for name in ("false_alarm_rate", "false_alarm_time", "false_alarms_per_hour", "events_found")
    for end in ("", "_low", "_high")
}


@dataclass(frozen=True)
class Results:
    """Scored test videos, and what is said beside them.

    Attributes:
        note: Says where the threshold comes from.
        runs: How many runs a violence model has given.
        paper_auc: The paper's figure, if the model compares with it.
        validation: The metrics on the validation videos.
        cleaned: The anomalous training videos, with their pseudo labels as scores.
        has_threshold: False for scores on an unknown scale.
        notices: What else a reader of the figures must know, such as repeated videos.
        tables: Other figures as text, which come before the test's.
    """

    title: str
    note: str
    dataset: VideoDataset
    videos: Sequence[ScoredVideo]
    runs: int = 0
    paper_auc: float | None = None
    validation: Mapping[str, float] = field(default_factory=dict)
    cleaned: Sequence[ScoredVideo] = ()
    has_threshold: bool = True
    notices: Sequence[str] = ()
    tables: Sequence[str | None] = ()

    @classmethod
    def of(
        cls, backend: Backend, name: str, dataset: VideoDataset, videos: Sequence[ScoredVideo]
    ) -> Self:
        """Describe a model's scores on the dataset `name`."""
        if not isinstance(backend, AnomalyBackend):
            return cls("Violent scenes", backend.note, dataset, videos, backend.runs)
        info = backend.info
        compares = info.method == "paper" and info.dataset == name and info.published_lists
        paper_auc = PAPER_FRAME_AUC.get((name, info.loss)) if compares else None
        title = f"{name} data, method={info.method}, loss={info.loss}"
        return cls(title, backend.note, dataset, videos, paper_auc=paper_auc)


def report(job: Job, results: Results, decoders: DecoderPool, tracked: Any) -> Metrics:
    """Measure and write the results, and log them to the `tracked` W&B run."""
    folder, videos, dataset = job.run_dir, results.videos, results.dataset
    by_frame, note, paper_auc = dataset.frame_labels is not None, results.note, results.paper_auc
    metrics = measure_test(videos, by_frame, results.runs) | dict(results.validation)
    classes = measure_classes(videos, by_frame)
    for row in () if results.has_threshold else (metrics, *classes):
        row.update(dict.fromkeys(row.keys() & _NEED_A_THRESHOLD))
    if changed := ", ".join(file.name for file in dataset.changed_lists):
        note, paper_auc = f"{note}\nThese lists are not the published ones: {changed}.", None

    store = ClipStore(folder, job.settings.clips)
    clips = save_clips(store, videos, decoders) if results.has_threshold and not job.sweep else {}
    write_scored(folder, videos if results.has_threshold else [*map(_unscaled, videos)], clips)
    write_etfs(folder, videos, results.runs)
    write_metrics(folder / "metrics.json", metrics)
    write_classes(folder / "classes.csv", classes)
    listed = sum(video.split == "test" for video in dataset.videos)
    val = [video for video in dataset.videos if video.split == "val"]
    before = [*filter(None, results.tables)]
    before += [validation_summary(results.validation, val)] if results.validation and val else []
    if out_of_fold := any(item.is_out_of_fold for item in videos):
        note = (
            f"Each video was tested with a threshold from the other folds. For new videos:\n{note}"
        )
    note = "\n".join(filter(None, [note, *results.notices, *_video_notices(videos)]))
    measured = summary(results.title, metrics, listed, paper_auc, out_of_fold)
    after = (
        [write_runs(folder, metrics, videos, by_frame).rstrip()] if results.runs and videos else []
    )
    if tracked:
        frames = getattr(job.settings.logger, "frames", False)
        table = {"runs": folder / "table.png"} if results.runs and videos else {}
        log_results(tracked, metrics | table, videos, decoders if frames else None)
    tested = tested_videos(metrics, listed, out_of_fold)
    warnings = [text for text in logged_warnings() if text not in note]
    page = run_results(metrics, classes, videos, by_frame, tested, before + after, warnings)
    model = (
        job.settings.checkpoint if job.settings.task == "evaluate" else str(folder / "model.ckpt")
    )
    content = ReportContent(
        results.title, note, videos, True, page, results.cleaned, (), not results.runs, model, clips
    )
    write_report(folder, content, decoders)
    log.info("\n" + "\n\n".join([*before, f"{measured}\n{note}", *after, f"Files: {folder}"]))
    return metrics | ({PAPER_KEY: paper_auc} if paper_auc else {})


def _video_notices(videos: Sequence[ScoredVideo]) -> Iterator[str]:
    for what, found in (
        ("a gap, which counts in no rate", [v for v in videos if v.gaps]),
        ("a camera fault", [v for v in videos if len(v.anomalies) < len(v.notices)]),
        ("a scene unlike any in training", [v for v in videos if v.is_new_scene]),
    ):
        if found:
            names = ", ".join(item.video.name for item in found[:_NAMED])
            more = f" and {len(found) - _NAMED:,} more" * (len(found) > _NAMED)
            yield f"Test videos with {what}: {names}{more}."


def _unscaled(item: ScoredVideo) -> ScoredVideo:
    assert item.logits is not None
    return replace(item, scores=item.logits, rule=EventRule(math.inf))
