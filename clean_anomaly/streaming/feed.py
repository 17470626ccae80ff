"""A stream's clips, over any number of drops."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent import futures
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import av

from clean_anomaly.config.command import WatchSettings
from clean_anomaly.errors import InputError
from clean_anomaly.media.clips import Clip, ClipCutter
from clean_anomaly.media.decode import VideoReader
from clean_anomaly.media.frames import Frame, Gap, Size, damage_text, to_rgb
from clean_anomaly.streaming.address import is_address, public
from clean_anomaly.streaming.connection import TICK_S, Connection, Lag, paced, pause

log = logging.getLogger(__name__)

T = TypeVar("T")

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 10
_DURATION_SLACK_S = 2


class Discontinuity:
    """What follows does not go on from what came before."""


_Item = Clip | Discontinuity | None


@dataclass
class ClipStream:
    """A source's clips.

    Attributes:
        source: An address, a camera or a file.
    """

    source: str
    settings: WatchSettings = field(default_factory=WatchSettings)
    _stopped: bool = field(default=False, init=False)

    def stop(self) -> None:
        """Have the feed end with the frames that it has read. A signal handler may call this."""
        self._stopped = True

    def clips(self, sample_fps: float | None) -> Iterator[_Item]:
        """Yield each clip, a `Discontinuity` after each run of them, and `None` while idle."""
        cutter, path = _Segmenter(sample_fps), Path(self.source).expanduser()
        is_file = not is_address(self.source) and path.is_file()
        source = self._from_file(path, cutter) if is_file else self._from_stream(cutter)
        with closing(source) as items:
            for item in items:
                yield item
                if self._stopped:
                    yield from cutter.finish()
                    return

    def _from_file(self, path: Path, cutter: "_Segmenter") -> Generator[_Item, None, None]:
        reader = yield from _in_thread(partial(VideoReader, path, as_rgb=cutter.as_rgb))
        log.info(f"Watching {self.source}")
        yield from self._cut(reader.with_av(), cutter, is_live=False)
        yield from cutter.finish()
        if cutter.damage:
            raise InputError(f"{damage_text(path, cutter.damage)} The rest was scored.")

    def _from_stream(self, cutter: "_Segmenter") -> Generator[_Item, None, None]:
        name = public(self.source)
        try:
            connection = yield from self._connect()
        except (av.FFmpegError, OSError) as error:
            hint = " Write / ? # in a password as %2F %3F %23." * is_address(self.source)
            raise InputError(f"{name} cannot be opened ({error.strerror}).{hint}") from None
        log.info(f"Watching {name}")
        seen_stamp = None
        while True:
            cause, after_s = None, 0 if connection.is_live else cutter.reached_s
            with connection:
                try:
                    frames = connection.frames(after_s, seen_stamp)
                    yield from self._cut(frames, cutter, connection.is_live)
                except (av.FFmpegError, OSError) as error:
                    cause = str(error.strerror)
            yield from cutter.finish()
            if not connection.is_live:
                lacking_s = (connection.duration_s or 0) - cutter.reached_s
                if not cause and lacking_s < _DURATION_SLACK_S:
                    return
                if cutter.reached_s == after_s:
                    raise InputError(
                        f"{name} cannot be read past {cutter.reached_s:.1f} s "
                        f"({cause or 'it ends'}). If its server cannot seek, download it first."
                    )
            log.warning(f"Lost {name}: {cause or 'it ended'}. Reconnecting.")
            seen_stamp = connection.last_stamp
            connection = yield from self._reconnect()
            log.info(f"Reconnected to {name}")
            cutter.is_restarted = connection.is_live

    def _cut(
        self, items: Iterator[Frame | Gap | Lag | None], cutter: "_Segmenter", is_live: bool
    ) -> Iterator[_Item]:
        if self.settings.paced and not is_live:
            items = paced(items, self.settings.lag_s)
        for item in items:
            if isinstance(item, Lag):
                log.warning(f"Fell {item.lag_s:.1f} s behind{', so video is skipped' * is_live}.")
                yield from cutter.finish() if is_live else ()
            elif isinstance(item, Gap):
                yield from cutter.skip(item)
            else:
                yield from cutter.add(item) if item else ()
                yield None

    def _connect(self) -> Generator[None, None, Connection]:
        return _in_thread(partial(Connection, self.source, self.settings))

    def _reconnect(self) -> Generator[None, None, Connection]:
        wait, said = _FIRST_WAIT_S, None
        while True:
            yield from pause(wait)
            wait = min(2 * wait, _LONGEST_WAIT_S)
            try:
                return (yield from self._connect())
            except (av.FFmpegError, OSError, InputError) as error:
                if said != (said := getattr(error, "strerror", error.args[0])):
                    log.warning(f"Not yet ({said}). Trying again, at least every 10 s.")


def _in_thread(work: Callable[[], T]) -> Generator[None, None, T]:
    """Yield until `work` is done. No signal interrupts FFmpeg, so a stop leaves it behind."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not futures.wait([outcome], TICK_S).done:
        yield None
    return outcome.result()


class _Segmenter:
    """Cuts the frames of one connection after another, on one count of seconds.

    Attributes:
        is_restarted: Whether the next frame's seconds count anew. Its arrival then places it.
    """

    def __init__(self, sample_fps: float | None) -> None:
        self.reached_s = self._offset_s = 0.0
        self.is_restarted, self.as_rgb = False, not sample_fps
        self.damage: list[Gap] = []
        self._epoch: float | None = None
        self._cutter = ClipCutter(sample_fps)
        self._size: Size | None = None

    def add(self, frame: Frame) -> list[Clip]:
        received = frame.received or time.time()
        if self.is_restarted and self._epoch:
            self._offset_s = max(received - self._epoch, self.reached_s)
        start_s, self.reached_s = self._offset_s + frame.start_s, self._offset_s + frame.end_s
        self._epoch, self.is_restarted, picture = received - start_s, False, frame.picture
        if isinstance(picture, av.VideoFrame):
            self._size = self._size or (picture.width, picture.height)
            picture = to_rgb(picture, self._size) if self.as_rgb else picture
        return self._cutter.add(Frame(picture, start_s, self.reached_s, self._size, received))

    def skip(self, gap: Gap) -> Iterator[Clip | Discontinuity]:
        gap = gap._replace(start_s=gap.start_s + self._offset_s, end_s=gap.end_s + self._offset_s)
        log.warning(f"Gap: {gap}.")
        self.damage += [gap] * gap.is_damage
        return self.finish(gap.start_s)

    def finish(self, end_s: float | None = None) -> Iterator[Clip | Discontinuity]:
        yield from self._cutter.finish(end_s)
        yield Discontinuity()
