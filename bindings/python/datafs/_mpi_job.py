"""One run that all the ranks of an MPI program write."""
import sys
from collections.abc import Iterable
from typing import Any, Literal, SupportsIndex

from . import _arrays, _core, _options
from ._options import File
from ._ranks import Ranks
from ._saver import Saver, options_of
from ._store import Dir, Path, Store, core_of, path_text

Extents = SupportsIndex | Iterable[SupportsIndex]


def _extents(name: str, given: Extents) -> list[int]:
    numbers: Iterable[Any] = given if isinstance(given, Iterable) else [given]
    return [_options.count(name, number) for number in numbers]


class Job(Saver[_core.Job]):
    """Keeps each rank's directory in a file of its own, in a folder that reads as one run.

    `comm` is a communicator of mpi4py, by default `MPI.COMM_WORLD`. The options and endings are those of `Autosave`.
    All ranks make the job, and call `flush`, `checkpoint`, `steer` and `close` in the same order. If such a call fails
    on any rank, it raises the same error on all. A rank that fails between them makes the others' next call raise.

    Outside a `with`, `raise SystemExit` fails an open job whatever its status, since only `sys.exit` tells the job
    that.
    """

    def __init__(self, dir: Dir, folder: File, comm: Any = None, *,
                 if_exists: Literal["fail", "replace", "from_checkpoint"] = "fail", interval: float = 1,
                 compress: bool = False, memory: int = 0, flush_on_signal: bool | None = None) -> None:
        options = options_of(if_exists, interval, compress, memory, flush_on_signal)
        super().__init__(_core.Job(core_of(dir), folder, Ranks(comm), options), dir, sys._getframe(1))

    def place(self, path: Path, shape: Extents, offset: Extents, *, ghosts: Extents = (),
              ghosts_after: Extents = ()) -> None:
        """Says that a value's last dimensions are this rank's block of a whole of `shape`.

        `offset` is that of the first cell that is no ghost. `ghosts` cells at both ends of each dimension belong to a
        neighbour, or `ghosts_after` at the far end. One number stands for all dimensions.
        """
        self._core.place(path_text(path), _extents("shape", shape), _extents("offset", offset),
                         _extents("ghosts", ghosts), _extents("ghosts_after", ghosts_after))

    def read_block(self, path: Path, offset: Extents, count: Extents) -> Any:
        """A writable copy of a block of the whole as of the last checkpoint, however the ranks had divided it."""
        block = self._core.read_block(path_text(path), _extents("offset", offset), _extents("count", count))
        return _arrays.from_core(block).copy()

    def saved(self) -> Store:
        """The whole job as of the last checkpoint, as `load` reads its folder."""
        store = Store()
        store._core = self._core.saved()
        return store

    def steer(self) -> list[str]:
        """Gives every rank what has been written into rank 0's mount since the last call, and returns its paths."""
        return self._core.steer()
