"""Runs the library's calls so that they show progress, and stop on Ctrl-C."""

import os
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from . import _native
from ._arguments import Backend
from ._errors import Error

T = TypeVar("T")
POLL_SECONDS = 0.1


class Jobs:
    """An engine whose calls take turns."""

    def __init__(self, backend: Backend, devices: int, progress: bool) -> None:
        self.session = _native.Session(backend, devices)
        self._progress = progress
        self._turn = threading.Lock()
        self._process = os.getpid()

    def run(self, call: Callable[[], T], notes: bool = False) -> T:
        """The result of `call`. With `notes`, it also prints what the library tells.

        Python handles signals only in its main thread and between its own instructions, so the
        call gets a thread of its own.
        """
        if os.getpid() != self._process:
            raise Error("a forked process lacks this model's threads; open the run again in it")
        future: Future[T] = Future()

        def work() -> None:
            try:
                future.set_result(call())
            except BaseException as error:  # noqa: BLE001
                future.set_exception(error)
            finally:
                self._turn.release()

        display = Display(self._progress, notes)
        self._turn.acquire()
        self.session.set_stopping(False)
        try:
            threading.Thread(target=work, daemon=True).start()
            while not wait([future], POLL_SECONDS).done:
                display.show(self.session.take_events())
        except BaseException:
            # Training saves a checkpoint first. A second Ctrl-C does not wait for that.
            self.session.set_stopping(True)
            if isinstance(error := future.exception(), KeyboardInterrupt):
                raise error from None
            raise
        finally:
            display.close(self.session.take_events())
        return future.result()


class Display:
    """A bar for the outermost job. It is text, and so needs no widget in a notebook."""

    def __init__(self, progress: bool, notes: bool) -> None:
        self._has_notes = progress and notes
        self._has_bar = progress and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._bar: Any = None
        self._warnings: list[str] = []

    def show(self, events: list[tuple[str, str, float]]) -> None:
        for kind, text, fraction in events:
            if kind == "warning":
                self._warnings.append(text)
            elif kind == "note" and self._has_notes:
                (self._bar.write if self._bar else print)(text, file=sys.stderr)
            elif kind == "progress" and self._has_bar:
                self._bar = self._bar or _bar(text)
                if self._bar.desc == text:
                    self._bar.update(fraction - self._bar.n)
            elif kind == "status" and self._bar:
                self._bar.set_postfix_str(text, refresh=False)
            elif kind == "ended" and self._bar and self._bar.desc == text:
                self._bar.close()
                self._bar = None
        # Under a filter, a warning can raise.
        while self._warnings:
            warnings.warn(self._warnings.pop(0), stacklevel=2)

    def close(self, events: list[tuple[str, str, float]]) -> None:
        self._has_bar = self._bar is not None
        try:
            self.show(events)
        finally:
            if self._bar:
                self._bar.close()


def _bar(job: str) -> Any:  # noqa: ANN401
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}% {bar:20} {remaining} left{postfix}"
    return tqdm(desc=job, total=1.0, bar_format=layout, miniters=0, file=sys.stderr)
