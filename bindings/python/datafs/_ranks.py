"""What a `Job` needs of mpi4py, and how a rank's end reaches the others."""
import atexit
import dis
import functools
import os
import sys
import threading
import time
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from . import _core
from ._endings import is_ordinary, outcome_of, uncaught

_PATIENCE = 5  # seconds
_farewells: list[tuple[Any, object]] = []  # the request of each `leave`, and the numbers that it uses


class Ranks:
    """The library's `Ranks`, on a duplicate of a communicator."""

    def __init__(self, comm: Any) -> None:
        self._comm: Any = None
        from mpi4py import MPI
        if not MPI.Is_initialized() or MPI.Is_finalized():
            raise RuntimeError("a Job needs to be between MPI.Init and MPI.Finalize")
        comm = MPI.COMM_WORLD if comm is None else comm
        if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
            raise TypeError(f"comm is a communicator of mpi4py, such as MPI.COMM_WORLD, not {comm!r}")
        _watch_for_the_end()
        self._mpi = MPI
        self._comm = comm.Dup()
        self.rank: int = comm.Get_rank()
        self.size: int = comm.Get_size()

    def __del__(self) -> None:
        if self._comm is not None and not self._mpi.Is_finalized():
            self._comm.Free()

    def greatest(self, numbers: list[int]) -> Any:
        request, greatest = self._begin(numbers)
        request.Wait()
        return greatest.tolist()

    def leave(self, numbers: list[int]) -> None:
        _farewells.append(self._begin(numbers))
        self._comm = None  # it is in use until the others come

    def share(self, data: bytes) -> Any:
        return self._comm.allgather(data)

    def _begin(self, numbers: list[int]) -> tuple[Any, Any]:
        greatest = np.array(numbers, np.int64)
        return self._comm.Iallreduce(self._mpi.IN_PLACE, greatest, self._mpi.MAX), greatest


class _Exit:
    """Tells `atexit` whether `SystemExit` is ending the program. MPI ends before the exit status is known otherwise."""

    def __init__(self) -> None:
        self._outermost: FrameType | None = sys._current_frames().get(threading.main_thread().ident or 0)
        while self._outermost is not None and self._outermost.f_back is not None:
            self._outermost = self._outermost.f_back
        self._latest = SystemExit("it came before the job was closed; use `with`")
        exit = sys.exit

        @functools.wraps(exit)
        def noting_exit(status: Any = None, /) -> NoReturn:
            self._latest = SystemExit(status)
            exit(status)

        sys.exit = noting_exit

    def cause(self) -> SystemExit | None:
        frame, self._outermost = self._outermost, None
        if frame is None or dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN_"):
            return None
        return self._latest


_exit: _Exit | None = None


def _watch_for_the_end() -> None:
    global _exit
    if _exit is not None:
        return
    from mpi4py import MPI
    _exit = _Exit()
    os.register_at_fork(after_in_child=_farewells.clear)
    # `MPI.Finalize` begins by deleting the attributes of this communicator.
    key = MPI.Comm.Create_keyval(delete_fn=lambda *_: _end_jobs(sys.exc_info()[1]))
    MPI.COMM_SELF.Set_attr(key, None)


@atexit.register
def _end_with_program() -> None:
    if _exit is not None and not sys.modules["mpi4py.MPI"].Is_finalized():
        _end_jobs(uncaught() or _exit.cause())


def _end_jobs(cause: BaseException | None) -> None:
    all_closed = True
    if cause is None or is_ordinary(cause):
        all_closed = _core.close_jobs()
    else:
        _core.cut_jobs_short(*outcome_of(cause))
    if not _do_the_others_come():
        print("datafs: this rank has left its job, and the others are not coming; ending them", file=sys.stderr)
        _abort()
    if not all_closed:
        _abort()


def _do_the_others_come() -> bool:
    deadline = time.monotonic() + _PATIENCE
    while not all(request.Test() for request, _ in _farewells):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)
    return True


def _abort() -> None:
    from mpi4py import MPI
    try:
        if (exception := uncaught()) is not None:
            _core.note_uncaught(*outcome_of(exception))
        _core.end_worker()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        MPI.COMM_WORLD.Abort(1)
