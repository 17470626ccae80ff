"""A worker process for decoding, so that a decoder that hangs or crashes fails only one video.

It also runs faiss on systems where faiss and torch cannot share a process.

The worker is a fresh interpreter: a fork can deadlock decord, and multiprocessing's spawn would
rerun the user's script and load torch. Requests and replies are pickled over stdin and stdout.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, TypeVar

import cloudpickle

from clean_anomaly.errors import InputError

T = TypeVar("T")


@dataclass
class _WorkerDiedError(Exception):
    """The process crashed, or was killed after `waited_s` seconds without a reply."""

    waited_s: float | None
    status: int


class WorkerProcess:
    """A subprocess that starts on first use and restarts after a failure. Not thread-safe.

    Args:
        deadline_s: How long `run` waits for each item. The first needs a pass over the whole file,
            so it gets an extra `deadline_s` per gigabyte.
    """

    def __init__(self, deadline_s: float = 0) -> None:
        self.deadline_s = deadline_s
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def run(self, reader: Callable[[Path], Iterator[T]], path: Path) -> Generator[T, None, None]:
        """Run `reader(path)` in the worker and yield its items. The worker runs one item ahead."""
        first_wait = self.deadline_s * (1 + (path.stat().st_size if path.is_file() else 0) / 1e9)
        try:
            yield from self._answers(
                partial(_read, reader, path, Path.cwd()), first_wait, self.deadline_s
            )
        except _WorkerDiedError as lost:
            raise InputError(
                f"{path} hung the decoder for {lost.waited_s:.0f} s (extraction.deadline_s)."
                if lost.waited_s
                else f"{path} crashed the decoder (exit status {lost.status})."
            ) from None

    def call(self, work: Callable[[], T], name: str) -> T:
        """Run `work` in the worker, with no timeout. `name` is used in the error message."""
        try:
            (result,) = self._answers(partial(_once, work), None, None)
        except _WorkerDiedError as lost:
            raise InputError(
                f"The process of {name} crashed (exit status {lost.status})."
            ) from None
        return result

    def _answers(
        self, work: Callable[[], Iterator[T]], wait: float | None, later_wait: float | None
    ) -> Generator[T, None, None]:
        if self._process and self._process.poll() is not None:  # It was killed while idle.
            self._stop()
        process = self._process = self._process or _start()
        assert process.stdin
        assert process.stdout
        finished = False
        try:
            if self._closed:
                raise RuntimeError("The worker is closed.")
            # Unlike pickle, cloudpickle can send a class defined in a script or a notebook.
            _send(process.stdin, partial(_unpickled, cloudpickle.dumps(work)))
            while not finished:
                kind, value = _receive(process, wait)
                wait, finished = later_wait, kind != "item"
                if kind == "item":
                    yield value
                elif kind == "error":
                    raise value
        finally:
            if not finished:
                self._stop()

    def close(self) -> None:
        """Stop the process permanently. Safe to call from any thread."""
        self._closed = True
        self._stop()

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(BrokenPipeError), process:  # Closes the pipes, and waits.
                pass


def _read(reader: Callable[[Path], Iterator[T]], path: Path, folder: Path) -> Iterator[T]:
    try:
        os.chdir(folder)  # The parent may have changed directory since this process started.
        yield from reader(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error}).") from None


def _unpickled(work: bytes) -> Iterator[Any]:
    yield from pickle.loads(work)()


def _once(work: Callable[[], T]) -> Iterator[T]:
    yield work()


def _start() -> subprocess.Popen[bytes]:
    # The workers already run in parallel, so limit each one's libraries to one thread.
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | threads | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # Ctrl-C goes to the parent alone.
    )
    assert process.stdout
    if not process.stdout.read(1):
        raise RuntimeError(f"The decoding process did not start (status {process.wait()}).")
    return process


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _receive(process: subprocess.Popen[bytes], wait: float | None) -> Any:
    assert process.stdout
    late = threading.Event()

    def give_up() -> None:
        late.set()
        process.kill()

    timer = threading.Timer(wait or 0, give_up)
    if wait:
        timer.start()
    try:
        return pickle.load(process.stdout)
    except (EOFError, pickle.UnpicklingError):
        raise _WorkerDiedError(wait if late.is_set() else None, process.wait()) from None
    finally:
        timer.cancel()


def _serve() -> None:
    import clean_anomaly.media.decode  # noqa: F401  Preload, before any timeout starts.

    answers = os.fdopen(os.dup(1), "wb")
    for stream in (1, 2):  # FFmpeg prints a line for each damaged frame.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    answers.write(b"\n")
    answers.flush()
    while True:
        request = requests.get()
        try:
            for item in request():
                _send(answers, ("item", item))
            _send(answers, ("end", None))
        except InputError as error:
            _send(answers, ("error", error))
        except Exception:
            _send(answers, ("error", RuntimeError(traceback.format_exc())))


def _listen(requests: SimpleQueue[Any]) -> None:
    """Queue incoming requests, and exit when the parent is gone, even if a decoder hangs."""
    while True:
        try:
            requests.put(pickle.load(sys.stdin.buffer))
        except EOFError:
            os._exit(0)


if __name__ == "__main__":
    _serve()
