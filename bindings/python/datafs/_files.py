"""Saving, loading, `Autosave` and `Mount`."""
import errno
import os
import pathlib
import sys
from typing import TYPE_CHECKING, Any, Literal

from . import _core
from ._keywords import ReadingOptions
from ._options import READING, File, add_help, texts_of
from ._saver import Saver, options_of
from ._store import Dir, Store, as_dir, core_of
from ._table import Table, is_tabular
from ._workers import close_when_worker_ends

if TYPE_CHECKING:
    from typing_extensions import Unpack


def load(path: File, **options: "Unpack[ReadingOptions]") -> Store:
    """Opens a run that is finished, killed or running, a folder, a data file, or a path that goes on inside one.

    Values are read when they are first used. Only one that cannot fit in memory is mapped, unless `map` is True, for
    all large ones, or False. The other options settle what the content of a text file leaves open.
    """
    store = Store()
    store._core = _core.load(path, texts_of(options, READING))
    return store


add_help(load, READING)


def save(content: Any, path: File, *, compress: bool = False) -> None:
    """Writes a directory, a table, a DataFrame or a mapping. The extension chooses the format.

    A table can also be typeset as .md or .tex.
    """
    typeset = {".md": Table.to_markdown, ".tex": Table.to_latex}.get(pathlib.Path(os.fsdecode(path)).suffix)
    if is_tabular(content) and typeset:
        write_text(path, typeset(Table(content)))
    elif is_tabular(content):
        _core.save_table(Table(content)._core, path, compress)
    else:
        _core.save(as_dir(content)._core, path, compress)


def write_text(path: File, text: str) -> None:
    file = pathlib.Path(os.fsdecode(path))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8")


class Autosave(Saver[_core.Autosave]):
    """Keeps a directory on disk while it is being written to. A crash loses at most `interval` seconds.

    It closes at the end of its `with`, when its store is gone, or when the program ends. An exception or an exit
    status other than 0 leaves the run failed, and Ctrl-C or SIGTERM interrupted. `memory` is the most bytes of appended
    rows to hold. With `flush_on_signal=True`, a signal that the program handles first flushes and ends all mounts. With
    False, no signal is touched.
    """

    def __init__(self, dir: Dir, path: File, *,
                 if_exists: Literal["fail", "replace", "resume", "from_checkpoint"] = "fail", interval: float = 1,
                 compress: bool = False, memory: int = 0, flush_on_signal: bool | None = None) -> None:
        options = options_of(if_exists, interval, compress, memory, flush_on_signal)
        try:
            core = _core.Autosave(core_of(dir), path, options)
        except OSError as error:
            if error.errno == errno.EBUSY:
                error.strerror = f"{error.strerror}; if that is an earlier Autosave of this process, close it first"
            raise
        super().__init__(core, dir, sys._getframe(1))
        close_when_worker_ends()

    def fold(self) -> None:
        """Flushes into the zip itself, which is all that `numpy.load` sees."""
        self._core.fold()


class Mount:
    """Shows a directory as a folder. It ends as an `Autosave` does. With `writable`, other programs can change it."""

    def __init__(self, dir: Dir, folder: File, *, writable: bool = False, list_forms: bool = False,
                 allow_other: bool = False) -> None:
        if not hasattr(_core, "Mount"):
            raise OSError(errno.ENOTSUP, "this datafs was built without FUSE")
        self._core = _core.Mount(core_of(dir), folder, writable, list_forms, allow_other)
        self.folder: pathlib.Path = self._core.folder()
        close_when_worker_ends()

    def __enter__(self) -> "Mount":
        return self

    def __exit__(self, *exception: object) -> None:
        self.unmount()

    def is_mounted(self) -> bool:
        return self._core.is_mounted()

    def unmount(self) -> None:
        self._core.unmount()
