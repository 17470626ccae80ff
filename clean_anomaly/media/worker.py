"""A process that reads videos, so that a decoder that hangs or crashes costs one video.

It is a fresh interpreter. A fork can deadlock decord, and multiprocessing's spawn would run the
user's script again and load torch. Requests and answers are pickled over its standard streams.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, Self, TypeVar

from clean_anomaly.errors import InputError

T = TypeVar("T")

DEADLINE_S = 120.0


class Worker:
    """Starts when it is first needed, and again after a fault. One thread uses it at a time.

    Args:
        deadline_s: How long to wait for each answer. The first comes after a pass over the whole
            file, and gets as long again for each gigabyte.
    """

    def __init__(self, deadline_s: float = DEADLINE_S) -> None:
        self.deadline_s = deadline_s
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, reader: Callable[[Path], Iterator[T]], path: Path) -> Generator[T, None, None]:
        """Yield what `reader(path)` yields there. The process works one item ahead."""
        if self._process and self._process.poll() is not None:  # Killed while it had no video.
            self._stop()
        process = self._process = self._process or _start()
        assert process.stdin
        assert process.stdout
        finished = False
        try:
            if self._closed:
                raise RuntimeError("The worker is closed.")
            wait = self.deadline_s * (1 + path.stat().st_size / 1e9)
            _send(process.stdin, (reader, path))
            while not finished:
                kind, value = _receive(process, wait, path)
                wait, finished = self.deadline_s, kind != "item"
                if kind == "item":
                    yield value
                elif kind == "error":
                    raise value
        finally:
            if not finished:
                self._stop()

    def close(self) -> None:
        """End the process for good. Any thread may call this."""
        self._closed = True
        self._stop()

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(BrokenPipeError), process:  # Closes the pipes, and waits.
                pass


def _start() -> subprocess.Popen[bytes]:
    # The processes are the parallelism, so their libraries get one thread each.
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


def _receive(process: subprocess.Popen[bytes], wait: float, path: Path) -> Any:
    assert process.stdout
    late = threading.Event()

    def give_up() -> None:
        late.set()
        process.kill()

    timer = threading.Timer(wait, give_up)
    timer.start()
    try:
        return pickle.load(process.stdout)
    except (EOFError, pickle.UnpicklingError):
        raise InputError(
            f"{path} hung the decoder for {wait:.0f} s (extraction.deadline_s)."
            if late.is_set()
            else f"{path} crashed the decoder (exit status {process.wait()})."
        ) from None
    finally:
        timer.cancel()


def _serve() -> None:
    import clean_anomaly.media.decode  # noqa: F401  Before any deadline runs.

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
            if isinstance(request, Exception):
                raise request
            reader, path = request
            for item in reader(path):
                _send(answers, ("item", item))
            _send(answers, ("end", None))
        except InputError as error:
            _send(answers, ("error", error))
        except OSError as error:
            _send(answers, ("error", InputError(f"{request[1]} cannot be read ({error}).")))
        except Exception:
            _send(answers, ("error", RuntimeError(traceback.format_exc())))


def _listen(requests: SimpleQueue[Any]) -> None:
    """Pass on requests, and end the process when its parent is gone, even if a decoder hangs."""
    while True:
        try:
            requests.put(pickle.load(sys.stdin.buffer))
        except EOFError:
            os._exit(0)
        except Exception as error:  # A function that this process cannot import.
            requests.put(error)


if __name__ == "__main__":
    _serve()
