"""A FathomStudy, built from a description."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ._callbacks import Callbacks
from ._calls import Listener, c, decode, get, listening
from ._handles import Handles, living, sweep
from ._keys import Content, Options
from ._library import ffi, lib
from ._ranks import on_first
from ._vectors import read_whole, write_whole
from .errors import InputError
from .output.files import Files
from .output.table import Array

# The command line belongs to the script, and results come as arrays.
DEFAULTS = {"fathom_check_words": "false", "study_monitor": "false", "output_frames": "0", "use_gpu_aware_mpi": "0"}
REQUESTS = re.compile(r"predict_|design_|mcmc|summary_file|output_dir", re.IGNORECASE)
FAILURE = "NOT CONVERGED"


@dataclass
class Description:
    """All that is needed to build a study again."""

    comm: Any
    options: Options
    file: str | None
    callbacks: Callbacks | None
    directory: str  # to which paths in expressions are relative
    progress: bool

    def for_repeat(self) -> Description:
        """The same fit, without its files and its later stages."""
        options = {key: value for key, value in self.options.items() if not REQUESTS.match(key)}
        unwanted = dict.fromkeys(("output_dir", "summary_file", "checkpoint_file"), "none")
        return replace(
            self, options=options | unwanted | {"mcmc": "false"} | ({} if self.callbacks else {"report": "false"})
        )


def keep_density(text: str) -> str:
    """The cache knows a density by its path, and all nodes read it."""
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(os.environ.get("FATHOM_CACHE") or Path(home, "fathom"), "sources").absolute()
    path = folder / f"{hashlib.sha256(text.encode()).hexdigest()[:24]}.cxx"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder, delete=False) as file:
            file.write(text)
        os.replace(file.name, path)
    return str(path)


class Study:
    """All methods are collective. The small ones need the context of `using()`."""

    last: Callable[[], Study | None] = staticmethod(lambda: None)  # whose callbacks ran last

    def __init__(self, description: Description) -> None:
        self.description, self.comm = description, description.comm
        with listening(self.comm):
            sweep(self.comm)
            self.handles = Handles(self.comm)
        weakref.finalize(self, self.handles.drop)
        self.folder = ""
        self.given: set[str] = set()
        self.handle: Any = None
        here = os.getcwd() == description.directory
        with self.using(fragile=True), nullcontext() if here else chdir(description.directory):
            self.folder = on_first(self.comm, lambda: tempfile.mkdtemp(prefix="fathom-"))
            self.handles.folder = self.folder if self.comm.rank == 0 else None
            self.build()

    @property
    def alive(self) -> bool:
        return self.handles in living

    @contextmanager
    def using(self, fragile: bool = False) -> Iterator[Listener]:
        """A computation that was cut off leaves objects that can only be destroyed. A refusal does so if `fragile`."""
        with listening(self.comm, self.description.progress) as listener:
            c.PetscOptionsPush(self.handles.options[0])
            try:
                try:
                    self.claim_callbacks()
                    yield listener
                finally:
                    lib.PetscOptionsPop()
            except BaseException as error:
                if fragile or listener.raised or not isinstance(error, InputError):
                    self.handles.destroy()
                if isinstance(error, InputError) and self.folder:
                    error.args = (str(error).replace(self.folder + "/", ""),)
                raise

    def claim_callbacks(self) -> None:
        """Another study may have moved the user's object to its own point."""
        if self.description.callbacks and self.handle and Study.last() is not self:
            pde = ffi.new("FathomPDE *")
            c.FathomModelGetExperiment(self.model, 0, pde, ffi.NULL)
            c.FathomPDEMarkChanged(pde[0])
        if self.description.callbacks:
            Study.last = weakref.ref(self)

    def store(self, key: str, content: Content) -> str:
        if content.suffix == ".cxx":
            return keep_density(content.text)
        path = Path(self.folder, re.sub(r"\W", "_", key) + content.suffix)
        path.write_text(content.text, encoding="utf-8")
        return str(path)

    def set_options(self, options: Options) -> None:
        for key, value in options.items():
            text = value if isinstance(value, str) else on_first(self.comm, lambda: self.store(key, value))  # noqa: B023
            if "\0" in key + text:
                raise InputError(f"{key!r} holds a null character")
            c.PetscOptionsSetValue(ffi.NULL, os.fsencode("-" + key), os.fsencode(text))
            self.given.add(key)

    def read_option(self, key: str) -> str | None:
        """This counts as a use."""
        text = ffi.new("const char **")
        found = get("PetscBool", c.PetscOptionsFindPair, ffi.NULL, ffi.NULL, os.fsencode("-" + key), text)
        return None if not found else decode(text[0]) if text[0] else ""

    def list_unread(self) -> list[str]:
        n, names, values = ffi.new("PetscInt *"), ffi.new("char ***"), ffi.new("char ***")
        c.PetscOptionsLeftGet(ffi.NULL, n, names, values)
        unread = [decode(names[0][i]) for i in range(n[0])]
        c.PetscOptionsLeftRestore(ffi.NULL, n, names, values)
        return unread

    def build(self) -> None:
        handles, description = self.handles, self.description
        # The environment may also have options for the script's own solvers, so none of them is a mistake.
        c.PetscOptionsInsertString(ffi.NULL, os.environb.get(b"PETSC_OPTIONS", b""))
        for key in self.list_unread():
            self.read_option(key)
        self.set_options(description.options)
        if description.file:
            c.GlueCreateProblem(self.comm.fortran, handles.problem)
            c.FathomProblemLoad(handles.problem[0], os.fsencode(description.file))
        self.given |= set(unread := self.list_unread())
        for key in DEFAULTS.keys() - set(unread):
            if self.read_option(key) is None:
                self.set_options({key: DEFAULTS[key]})
                self.read_option(key)
        if "report" in self.given and "output_dir" not in self.given:  # nobody would see it
            self.set_options({"report": "false"})
        if description.callbacks:
            handles.context = ffi.new_handle((description.callbacks, handles.options[0]))
            description.callbacks.create_study(handles.context, handles.study)
        else:
            if not description.file:
                c.GlueCreateProblem(self.comm.fortran, handles.problem)
            c.FathomProblemGetStudy(handles.problem[0], handles.study)
        self.handle = handles.study[0]
        self.choose_directory()

    def choose_directory(self) -> None:
        given = self.read_option("output_dir")
        directory = given if given and given != "none" else self.folder + "/results"
        c.FathomStudySetPath(self.handle, lib.FATHOM_STUDY_OUTPUT, os.fsencode(directory))

    def solve(self) -> tuple[Files, list[str]]:
        """Return the results, and why they have not converged."""
        with self.using(fragile=True) as listener:
            if self.description.callbacks:
                c.FathomStudySolve(self.handle, ffi.NULL)
            else:
                c.FathomProblemSolve(self.handles.problem[0], ffi.NULL)
            files, failures = self.collect(listener)
            if unread := [key for key in self.list_unread() if key in self.description.options and not files.forward]:
                listener.warnings.append(f"Nothing has read {', '.join(unread)}")
        return files, failures

    def go_on(self, options: Options) -> tuple[Files, list[str]]:
        """As `solve()`, with these requests in place of all earlier ones."""
        with self.using():
            for key in filter(REQUESTS.match, self.given):
                c.PetscOptionsClearValue(ffi.NULL, os.fsencode("-" + key))
            self.set_options(options)
            c.FathomStudyResetRequests(self.handle)
            c.FathomStudySetPath(self.handle, lib.FATHOM_STUDY_SUMMARY, b"none")
            c.FathomStudySetFromOptions(self.handle)
            c.FathomStudyCheckOptions(self.handle)
            self.choose_directory()
        with self.using() as listener:
            c.FathomStudyContinue(self.handle, ffi.NULL)
            return self.collect(listener)

    def collect(self, listener: Listener) -> tuple[Files, list[str]]:
        def read() -> tuple[Files, list[str]]:
            folder = Path(decode(get("const char *", c.FathomStudyGetDirectory, self.handle)))
            files = Files.load(folder)
            shutil.rmtree(self.folder + "/results", ignore_errors=True)
            return files, [text for text in listener.warnings if text.startswith(FAILURE)]

        files, failures = on_first(self.comm, read)
        listener.warnings = [text for text in listener.warnings if text not in failures]
        if advice := files.summary.get("laplace_advice"):
            files.summary["laplace_advice"] = advice.replace("-mcmc", "sample()")
        return files, [text.removeprefix(FAILURE).lstrip(": ") for text in failures]

    @property
    def model(self) -> Any:
        return get("FathomModel", c.FathomStudyGetModel, self.handle)

    @property
    def prior(self) -> Any:
        return get("FathomPrior", c.FathomModelGetPrior, self.model)

    @property
    def laplace(self) -> Any:
        return get("FathomLaplace", c.FathomStudyGetLaplace, self.handle)

    def vec(self, k: int, values: Any = None, what: str = "") -> Any:
        """Lend work vector k, which is like the parameter. It gets any values."""
        c.FathomStudySetUp(self.handle)
        while len(self.handles.vecs) <= k:
            self.handles.vecs.append(get("Vec", c.VecDuplicate, get("Vec", c.FathomPriorGetMean, self.prior)))
        if what:
            write_whole(self.handles.vecs[k], values, what)
        return self.handles.vecs[k]

    def draw(self, count: int, sample: Callable[[int, Any], None]) -> Array:
        rows = []
        for index in range(count):
            with self.using():
                sample(index, self.vec(0))
                rows.append(read_whole(self.vec(0)))
        return np.array(rows)

    def close(self) -> None:
        with listening(self.comm):
            self.handles.destroy()
