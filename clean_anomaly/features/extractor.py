"""Videos and clips to features. Processes decode, while the devices run the networks.

Each video is claimed in the cache before it is read. So the ranks of a cluster job, and jobs
that know nothing of each other, share the work with no messages between them.
"""

import logging
import math
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, cast

import numpy as np
import torch

from clean_anomaly.backbones.base import Backbone, BackboneSpec, Prepare, PrepareFile
from clean_anomaly.data.missing import refuse_or_skip
from clean_anomaly.data.video import FRAME_TOLERANCE, Video
from clean_anomaly.errors import InputError, ProblemHandler, refuse
from clean_anomaly.features.cache import CacheEntry
from clean_anomaly.features.encoder import Encoder, batch_size, parallel_batches
from clean_anomaly.features.files import Features, open_array
from clean_anomaly.features.preparation import Prepared, Sampling, prepare_video
from clean_anomaly.features.progress import ExtractionProgress
from clean_anomaly.features.resources import Resources
from clean_anomaly.features.segments import SegmentedVideo, unpooled_edges
from clean_anomaly.media.clips import Clip
from clean_anomaly.media.clock import may_lack_rate, note_assumed_rates
from clean_anomaly.media.frame_folders import files_of, is_frames
from clean_anomaly.media.frames import damage_text
from clean_anomaly.media.hashes import content_digest, file_signature
from clean_anomaly.media.timeline import Timeline
from clean_anomaly.media.worker import WorkerProcess
from clean_anomaly.system.hardware import usable_cores
from clean_anomaly.system.limits import MAX_CROPS
from clean_anomaly.system.progress import progress

log = logging.getLogger(__name__)

_SALVAGE = " (`ffmpeg -i OLD NEW.mkv` saves what decodes of a damaged one)"
_MAX_DECODERS_PER_DEVICE = 8
_MAX_CLIPS_AT_ONCE = 32  # From a decoding process, so that it answers well within its deadline.


@dataclass(frozen=True)
class _Job:
    """A video as it was when its content was hashed, with its entry for each backbone."""

    path: Path
    signature: str
    size: int
    entries: tuple[CacheEntry, ...]

    def missing(self) -> list[int]:
        """Give the entries to make. Those of release 0.1.0 were not cut at a video's gaps."""
        usable = [entry for entry in self.entries if entry.is_complete()]
        timed = [entry for entry in usable if entry.has_timeline]
        if timed and timed != usable and (timeline := timed[0].timeline()) and timeline.gaps:
            usable = timed
        return [number for number, entry in enumerate(self.entries) if entry not in usable]


class Extractor:
    """Joins the features of `backbones`. Their networks load when first needed, and stay."""

    def __init__(
        self, backbones: Sequence[Backbone], resources: Resources, sampling: Sampling
    ) -> None:
        self.backbones, self.resources, self.sampling = backbones, resources, sampling
        self.specs = [backbone.spec for backbone in backbones]
        self._encoders: dict[torch.device, list[Encoder | None]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Extractor, (self.backbones, self.resources, self.sampling)

    def sampled(self, sampling: Sampling) -> "Extractor":
        """Give one that samples in another way, and shares this one's networks."""
        other = Extractor(self.backbones, self.resources, sampling)
        other._encoders = self._encoders
        return other

    def extract(
        self,
        videos: Sequence[Video],
        skip_unreadable: bool = False,
        report: ProblemHandler = refuse,
        keep_damaged: bool = False,
    ) -> list[SegmentedVideo]:
        """Give each video a row for every segment, decoding only what the cache lacks.

        A video that cannot be read does not stop the others. All such go to `report` at the end.
        So does one that has lost frames, unless it is to be kept with what it still has.
        """
        # Each rank starts at another place, and then finds the others' hashes in the cache.
        start = len(videos) * self.resources.rank // self.resources.ranks
        order = [*videos[start:], *videos[:start]]
        with ThreadPoolExecutor(min(usable_cores(), 8)) as pool:
            planned = progress(pool.map(self._plan, order), "Hashing videos", total=len(order))
            plans = dict(zip(order, planned, strict=True))
            jobs = [job for job in plans.values() if isinstance(job, _Job)]
            missing = progress(pool.map(_Job.missing, jobs), "Checking the cache", total=len(jobs))
            pending = [job for job, entries in zip(jobs, missing, strict=True) if entries]
        log.info(
            f"{len(jobs) - len(pending):,} of {len(videos):,} videos are in the feature cache."
        )
        failures = self._fill_cache(pending) if pending else {}
        if again := [
            j for j in pending if len(j.entries) > 1 and j not in failures and j.missing()
        ]:
            failures |= self._fill_cache(again)

        extracted, problems, has_damage = [], [], False
        for video in progress(videos, "Checking features"):
            job = plans[video]
            if isinstance(job, InputError) or job in failures:
                problems.append(str(job) if isinstance(job, InputError) else failures[job])
                continue
            item = self._open(video, job.entries)
            if item.timeline and item.timeline.damage and not keep_damaged:
                problems.append(damage_text(video.path, item.timeline.damage))
                has_damage |= video.path.is_file()
            elif abs((video.frames or item.frames) - item.frames) > FRAME_TOLERANCE:
                problems.append(
                    f"{video.path} has {item.frames:,} frames, but the dataset lists "
                    f"{video.frames:,}."
                )
            else:
                extracted.append(item)
        hint = "Replace these videos" + _SALVAGE * has_damage
        refuse_or_skip(problems, skip_unreadable, report, hint, len(extracted))
        timelines = {item.video.path: item.timeline for item in extracted if item.timeline}
        rates = {path: own.fps for path, own in timelines.items() if not own.is_stamped}
        hint = " A wrong rate distorts all motion. fps sets the rate of those that declare none."
        note_assumed_rates(rates, hint)
        return extracted

    def extract_clips(self, clips: Sequence[Clip]) -> np.ndarray:
        """Give (clips, crops, width). After `load_for_clips`, any thread may call this."""
        steps = zip(
            self.load_for_clips(), self._on(self.resources.devices[0]), self.specs, strict=True
        )
        parts = []
        for prepare, encoder, spec in steps:
            inputs = [*map(prepare, clips)]
            # A plug-in may keep each camera's own size.
            batches = (
                [inputs] if len({own.shape for own in inputs}) == 1 else [[own] for own in inputs]
            )
            parts.append(
                np.concatenate([_encode(np.stack(b), encoder, spec, "A clip") for b in batches])
            )
        shape = len(clips), max(part.shape[1] for part in parts)
        return np.dstack([np.broadcast_to(part, (*shape, part.shape[2])) for part in parts])

    def load_for_clips(self) -> list[Prepare]:
        """Load all that `extract_clips` needs, or refuse a backbone that needs a file."""
        for spec, prepare in zip(self.specs, self._preparations, strict=True):
            if isinstance(prepare, PrepareFile):
                raise InputError(
                    f"There are only pictures, but the model needs {spec.name}. Score a video "
                    "file with it, or train a model without that backbone."
                )
        self._on(self.resources.devices[0])
        return cast(list[Prepare], self._preparations)

    @cached_property
    def _preparations(self) -> list[Prepare | PrepareFile]:
        return [backbone.preparation() for backbone in self.backbones]

    def _on(self, device: torch.device) -> list[Encoder | None]:
        """Give the device's encoder for each backbone that has a network."""
        if device not in self._encoders:
            networks, settings = (b.network() for b in self.backbones), self.resources.settings
            self._encoders[device] = [
                None if n is None else Encoder(n, device, settings) for n in networks
            ]
        return self._encoders[device]

    def _plan(self, video: Video) -> _Job | InputError:
        cache_dir, precision = self.resources.cache_dir, self.resources.settings.precision
        try:
            signature, content = file_signature(video.path), content_digest(video.path, cache_dir)
        except InputError as error:
            return error
        sample_fps, fps = self.sampling
        rates = [float(sample_fps)] if sample_fps else []
        if may_lack_rate(video.path) and (sample_fps or not is_frames(video.path)):
            rates.append(float(fps))
        entries = tuple(CacheEntry.of(cache_dir, s, precision, content, *rates) for s in self.specs)
        return _Job(
            video.path, signature, sum(f.stat().st_size for f in files_of(video.path)), entries
        )

    def _fill_cache(self, jobs: Sequence[_Job]) -> dict[_Job, str]:
        """Return when each job's entries are complete, or it has failed. Give the causes."""
        resources, preparations = self.resources, self._preparations
        jobs = sorted(jobs, key=lambda job: -job.size)  # No long video is left alone at the end.
        waiting = list(dict.fromkeys([*jobs[resources.rank :: resources.ranks], *reversed(jobs)]))
        most = resources.settings.workers or _MAX_DECODERS_PER_DEVICE * len(resources.devices)
        lanes = min(most, resources.decoders.size, len(jobs))  # The videos that are read at once.
        devices = resources.devices[:lanes]
        free = SimpleQueue[list[Encoder | None]]()
        for lane in range(lanes):
            free.put(self._on(devices[lane % len(devices)]))
        batch = batch_size(devices[0], resources.settings)
        crops = max(spec.crops if isinstance(spec.crops, int) else 1 for spec in self.specs)
        clips = max(batch, min(batch * parallel_batches(devices[0]), _MAX_CLIPS_AT_ONCE))
        threads = max(1, min(usable_cores() // lanes, 8))
        read = partial(
            prepare_video,
            sampling=self.sampling,
            batch_clips=math.ceil(clips / crops),
            threads=threads,
        )
        failures: dict[_Job, str] = {}

        def attempt(worker: WorkerProcess, job: _Job) -> bool:
            """Do the job, unless another process is at work on it."""
            with ExitStack() as held:
                if not all(job.entries[number].claim(held) for number in job.missing()):
                    return False
                held.callback(free.put, encoders := free.get())
                try:
                    if missing := job.missing():  # Another process may have finished meanwhile.
                        reader = partial(read, preparations=[preparations[n] for n in missing])
                        self._write(job, missing, worker.run(reader, job.path), encoders, meter)
                except InputError as error:
                    failures[job] = str(error)
            meter.finish(job.path)
            return True

        with closing(ExtractionProgress({job.path: job.size for job in jobs})) as meter:
            while waiting:
                done = resources.decoders.map(attempt, waiting, lanes)
                waiting = [job for job, is_done in zip(waiting, done, strict=True) if not is_done]
                time.sleep(0.5 * bool(waiting))
        if meter.frames:
            log.info(f"Decoded {meter.frames:,} frames, at {meter.rate:,.0f} a second.")
        return failures

    def _write(
        self,
        job: _Job,
        missing: list[int],
        batches: Generator[Prepared | Timeline, None, None],
        encoders: list[Encoder | None],
        meter: ExtractionProgress,
    ) -> None:
        with ExitStack() as stack:
            appends = [stack.enter_context(job.entries[number].writing()) for number in missing]
            for batch in stack.enter_context(closing(batches)):
                if isinstance(batch, Timeline):
                    for append in appends:
                        append(batch)
                    continue
                for n, inputs, append in zip(missing, batch.inputs, appends, strict=True):
                    append(_encode(inputs, encoders[n], self.specs[n], job.path))
                meter.reach(job.path, batch.share, batch.frames)
            if file_signature(job.path) != job.signature:
                raise InputError(f"{job.path} changed while it was read.")

    def _open(self, video: Video, entries: Sequence[CacheEntry]) -> SegmentedVideo:
        arrays = (open_array([entry.file], self.resources.cache_dir) for entry in entries)
        parts = tuple(replace(array, source=video.path) for array in arrays)
        rows, timeline = parts[0].rows, next(filter(None, map(CacheEntry.timeline, entries)), None)
        edges = timeline.edges if timeline else unpooled_edges(rows, entries[0].frames)
        if timeline and is_frames(video.path) and not timeline.is_timed:  # It serves every rate.
            timeline = timeline.stretched(timeline.fps / self.sampling.fps)
        video = replace(video, frames=int(edges[-1]))
        return SegmentedVideo(video, Features(parts, rows), edges, timeline)


def _encode(
    inputs: np.ndarray, encoder: Encoder | None, spec: BackboneSpec, source: Path | str
) -> np.ndarray:
    """Turn (clips, crops, ...) inputs into (clips, crops, width) features."""
    if inputs.ndim < 3 or inputs.shape[1] > MAX_CROPS or (inputs.ndim > 3 and not encoder):
        raise InputError(
            f"{source} is prepared as {inputs.shape[1:]} by {spec.name}. That must be (crops, ...) "
            "for a network, or else (crops, width). For one crop, add an axis with [None]."
        )
    rows = encoder(inputs) if encoder else inputs.astype(np.float32, copy=False)
    if not np.isfinite(rows).all():
        raise InputError(
            f"{source} gives NaN or infinite {spec.name} features. Check the weights, or try "
            "extraction.precision=float32."
        )
    return rows
