"""A camera's clips, over any number of drops."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent import futures
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import av

from clean_anomaly.config.command import WatchSettings
from clean_anomaly.errors import InputError
from clean_anomaly.media.clips import Clip, ClipCutter
from clean_anomaly.media.decode import VideoReader
from clean_anomaly.media.frames import Frame, Gap, Size, damage_text, to_rgb
from clean_anomaly.streaming.address import is_address, public
from clean_anomaly.streaming.connection import TICK_S, Connection, Lag, paced, pause
from clean_anomaly.streaming.failures import SourceError
from clean_anomaly.streaming.sources import Source, is_device
from clean_anomaly.streaming.tape import Tape

log = logging.getLogger(__name__)

T = TypeVar("T")

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 2
_REFUSED_WAIT_S = 10  # Cameras lock an account after many wrong logins.
_DURATION_SLACK_S = 2


class Discontinuity:
    """What follows does not go on from what came before."""


class Outage(NamedTuple):
    """The camera has been lost since `start_s`. Once it is back, this comes again with `end_s`.

    Attributes:
        epoch: The time of day at second 0.
    """

    epoch: float
    start_s: float
    end_s: float | None = None


_Item = Clip | Discontinuity | Outage | None


class ClipStream:
    """A source's clips.

    Args:
        source: An address, a camera or a file.
        name: What messages call it.
        may_be_absent: Whether a camera that cannot be opened at the start is waited for.
        tape: Where the packets of anything but a file are kept.

    Attributes:
        file: The source, if that is a file.
        reached_s: The end of the latest frame.
        origin_s: A file's first timestamp, as long as its times follow from its timestamps.
    """

    def __init__(
        self,
        source: str,
        settings: WatchSettings | None = None,
        name: str | None = None,
        may_be_absent: bool = False,
        tape: Tape | None = None,
    ) -> None:
        self._source, self._settings = source, settings or WatchSettings()
        self.name, self.tape, path = name or public(source), tape, Path(source).expanduser()
        is_camera = is_address(source) or is_device(source)
        self._may_be_absent = may_be_absent and is_camera
        self.file = path if not is_camera and path.is_file() else None
        self.reached_s = 0.0
        self.origin_s: float | None = None
        self._stopped, self._damage = False, list[Gap]()
        self._epoch: float | None = None
        self._size: Size | None = None
        self._outage: Outage | None = None

    def stop(self) -> None:
        """Have the feed end with the frames that it has read. A signal handler may call this."""
        self._stopped = True

    def clips(self, sample_fps: float | None) -> Iterator[_Item]:
        """Yield each clip, a `Discontinuity` after each run of them, and `None` while idle."""
        self._cutter, self._as_rgb = ClipCutter(sample_fps), not sample_fps
        with closing(self._from_file(self.file) if self.file else self._from_stream()) as items:
            for item in items:
                yield item
                if self._stopped:
                    yield from self._finish()
                    if outage := self._outage:
                        yield outage._replace(end_s=max(time.time() - outage.epoch, outage.start_s))
                    return

    def _from_file(self, path: Path) -> Generator[_Item, None, None]:
        reader = yield from _in_thread(partial(VideoReader, path, as_rgb=self._as_rgb))
        log.info(f"Watching {self.name}")

        def frames() -> Iterator[Frame | Gap]:
            has_gap = False
            for item in reader.with_av():
                has_gap |= isinstance(item, Gap)
                self.origin_s = None if has_gap else reader.origin_s
                yield item

        yield from self._cut(frames(), is_live=False)
        yield from self._finish()
        if self._damage:
            raise InputError(f"{damage_text(path, self._damage)} The rest was scored.")

    def _from_stream(self) -> Generator[_Item, None, None]:
        try:
            connection = yield from self._connect()
        except (SourceError, InputError) as error:
            if not self._may_be_absent:
                shown = public(self._source)
                raise InputError(f"{shown} cannot be opened{self._explained(error)}") from None
            log.warning(f"{self.name} cannot be opened{self._explained(error)} Trying again.")
            yield self._lose()
            connection = yield from self._reconnect(str(error))
        log.info(f"Watching {self.name}")
        seen_stamp = None
        while True:
            source, cause, before_s = connection.source, None, self.reached_s
            with connection:
                try:
                    frames = connection.frames(before_s, self._epoch, seen_stamp)
                    yield from self._cut(frames, source.is_live)
                except SourceError as error:
                    cause = str(error)
            yield from self._finish()
            if not source.is_live:
                if not cause and (source.duration_s or 0) - self.reached_s < _DURATION_SLACK_S:
                    return
                if self.reached_s == before_s:
                    raise InputError(
                        f"{self.name} cannot be read past {self.reached_s:.1f} s "
                        f"({cause or 'it ends'}). If its server cannot seek, download it first."
                    )
            log.warning(f"Lost {self.name}: {cause or 'it ended'}. Reconnecting.")
            if source.is_live and not self._outage:
                yield self._lose()
            seen_stamp = connection.last_stamp
            connection = yield from self._reconnect(None)
            log.info(f"Reconnected to {self.name}")

    def _cut(self, items: Iterator[Frame | Gap | Lag | None], is_live: bool) -> Iterator[_Item]:
        if self._settings.paced and not is_live:
            items = paced(items, self._settings.lag_s)
        for item in items:
            if isinstance(item, Lag):
                skips = ", so video is skipped" * is_live
                log.warning(f"{self.name} fell {item.lag_s:.1f} s behind{skips}.")
                yield from self._finish() if is_live else ()
            elif isinstance(item, Gap):
                log.warning(f"Gap in {self.name}: {item}.")
                self._damage += [item] * (item.is_damage and not is_live)
                yield from self._finish(item.start_s)
            else:
                yield from self._add(item) if item else ()
                yield None

    def _add(self, frame: Frame) -> Iterator[_Item]:
        if outage := self._outage:
            self._outage = None
            yield outage._replace(end_s=max(frame.start_s, outage.start_s))
        received, picture = frame.received or time.time(), frame.picture
        self._epoch, self.reached_s = received - frame.start_s, frame.end_s
        if isinstance(picture, av.VideoFrame):
            self._size = self._size or (picture.width, picture.height)
            picture = to_rgb(picture, self._size) if self._as_rgb else picture
        yield from self._cutter.add(
            Frame(picture, frame.start_s, frame.end_s, self._size, received)
        )

    def _finish(self, end_s: float | None = None) -> Iterator[_Item]:
        yield from self._cutter.finish(end_s)
        yield Discontinuity()

    def _lose(self) -> Outage:
        self._epoch = self._epoch or time.time()
        self._outage = Outage(self._epoch, self.reached_s)
        return self._outage

    def _connect(self) -> Generator[None, None, Connection]:
        settings = self._settings
        opening = partial(Source, self._source, settings.certificate, settings.timeout_s)
        return Connection((yield from _in_thread(opening)), settings.lag_s, self.tape)

    def _reconnect(self, said: str | None) -> Generator[None, None, Connection]:
        wait = _FIRST_WAIT_S
        while True:
            yield from pause(_REFUSED_WAIT_S if "401" in (said or "") else wait)
            wait = min(2 * wait, _LONGEST_WAIT_S)
            try:
                return (yield from self._connect())
            except (SourceError, InputError) as error:
                if said != (said := str(error)):
                    log.warning(f"Not yet back: {self.name}{self._explained(error)} Trying again.")

    def _explained(self, error: Exception) -> str:
        """Give the cause, and a hint if one fits this address."""
        cause, (login, _, _) = (
            str(error).rstrip("."),
            self._source.partition("://")[2].rpartition("@"),
        )
        hint = ""
        if "certificate" in cause:
            hint = " If it is the camera's own, name its PEM file as the certificate."
        elif any(sign in login for sign in "/?#"):
            hint = " Write / ? # in a password as %2F %3F %23."
        elif "401" in cause:
            hint = " Check the login." if login else " Add a login, as USER:PASSWORD@HOST."
        return f" ({cause}).{hint}"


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
