"""Calls into the library: its errors, its text, its progress, and Ctrl-C."""

from __future__ import annotations

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from types import FrameType
from typing import Any

from ._library import ffi, lib
from ._ranks import on_any, on_first
from .errors import Error, FathomWarning, InputError


class Bar:
    """Shows the stage that is running."""

    def __init__(self) -> None:
        self.bar: Any = None

    def show(self, stage: str, done: int, total: int) -> None:
        if self.bar is None or stage != self.bar.desc or done < self.bar.n:
            self.close()
            with warnings.catch_warnings(action="ignore"):  # a notebook without widgets gets a line of text
                from tqdm.auto import tqdm
            self.bar = tqdm(desc=stage, total=total or None, leave=False, unit="")
        self.bar.update(done - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
        self.bar = None


class Listener:
    """What the library says during one use of it. PETSc's state is global, so there is one at a time."""

    def __init__(self, bar: Bar | None = None) -> None:
        self.bar = bar
        self.message = ""
        self.functions: list[str] = []
        self.warnings: list[str] = []
        self.raised: BaseException | None = None  # in Python, below the library
        self.interrupted = False

    def interrupt(self, number: int, frame: FrameType | None) -> None:
        """The first Ctrl-C waits for a place where all ranks can stop. A second also ends a callback that is stuck."""
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True

    def explain(self, code: int) -> BaseException:
        if self.raised or code == lib.PETSC_ERR_SIG:
            return self.raised or KeyboardInterrupt()
        if lib.FathomErrorIsRefusal(code):
            return InputError(self.message.removeprefix("On the command line, -"))
        error = Error(self.message or f"PETSc's error {code}")
        error.add_note("In " + " < ".join(self.functions))
        return error


listener = Listener()
lock = threading.RLock()
busy = False


def keep_exception(kind: type, error: BaseException, traceback: object) -> None:
    listener.raised = listener.raised or error


def decode(text: Any) -> str:
    return os.fsdecode(ffi.string(text))


@ffi.def_extern(onerror=keep_exception)
def on_error(first: bool, function: Any, message: Any) -> None:
    if first:
        listener.message, listener.functions = decode(message).strip(), []
    listener.functions.append(decode(function))


@ffi.def_extern(onerror=keep_exception)
def on_text(is_warning: bool, text: Any) -> None:
    words = ffi.string(text).decode(errors="replace")
    if is_warning:
        listener.warnings.append(words.strip().removeprefix("Warning: "))
    else:
        sys.stdout.write(words)


@ffi.def_extern(error=1, onerror=keep_exception)
def on_progress(stage: Any, done: int, total: int) -> bool:
    if stage and listener.bar:
        listener.bar.show(decode(stage), done, total)
    return listener.interrupted or listener.raised is not None


class Checked:
    """The library's functions, which raise their errors."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        function = getattr(lib, name)

        def call(*arguments: Any) -> None:
            if code := function(*arguments):
                raise listener.explain(code)

        setattr(self, name, call)
        return call


c = Checked()


def get(kind: str, function: Callable[..., None], *arguments: Any) -> Any:
    """Return what a function gives through its last argument."""
    result = ffi.new(f"{kind} *")
    function(*arguments, result)
    return result[0]


def warn(comm: Any, text: str) -> None:
    """Blame the first caller outside the package. Rank 0 alone shows it, but a filter makes it an error on all."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in (__package__, "contextlib"):
        frame, level = frame.f_back, level + 1
    with warnings.catch_warnings(record=True) if comm.rank else nullcontext():
        warnings.warn(text, FathomWarning, stacklevel=level)


@contextmanager
def listening(comm: Any, progress: bool = False) -> Iterator[Listener]:
    """All calls into the library are made in this context. The warnings that are left in it are issued at its end."""
    global listener, busy
    with lock, ExitStack() as stack:
        if busy:
            raise Error("A callback cannot use a model")
        own = listener = Listener(Bar() if progress and comm.rank == 0 else None)
        if threading.current_thread() is threading.main_thread() and callable(signal.getsignal(signal.SIGINT)):
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, own.interrupt))
        if own.bar:
            stack.callback(own.bar.close)
        c.GlueListen(comm.fortran, ffi.new("GlueListener *", [lib.on_error, lib.on_text, lib.on_progress]))
        busy = True
        try:
            yield own
            # A Ctrl-C that came after the last place to stop.
            stopped, warned = on_any(comm, [own.interrupted or own.raised is not None, bool(own.warnings)])
            if stopped:
                raise own.explain(lib.PETSC_ERR_SIG)
            own.warnings = on_first(comm, lambda: own.warnings) if warned else []
        finally:
            busy, listener = False, Listener()
            lib.GlueStopListening()
    for text in own.warnings:
        warn(comm, text)
