"""Closing the runs of a worker of `multiprocessing`, which may leave by `os._exit`, without Python's `atexit`."""
import os
import sys
import threading
from types import FrameType

from . import _core
from ._endings import is_ordinary, outcome_of

_LAST = -1000  # the priority among finalizers, so that the program's own may still log
_prepared_process = 0


def close_when_worker_ends() -> None:
    global _prepared_process
    if "multiprocessing" not in sys.modules or _prepared_process == os.getpid():
        return
    import multiprocessing.util
    if multiprocessing.parent_process() is not None:
        _prepared_process = os.getpid()
        multiprocessing.util.Finalize(None, _end, exitpriority=_LAST)


def note_unwinding(frame: FrameType, exception: BaseException) -> None:
    """The newer Pythons run the finalizers only once the worker's exception is gone."""
    if _prepared_process != os.getpid():
        return
    import multiprocessing
    is_run = frame.f_code is getattr(multiprocessing.current_process().run, "__code__", None)
    if is_run and threading.current_thread() is threading.main_thread():
        _core.note_uncaught(*outcome_of(exception))


def _end() -> None:
    import multiprocessing
    exception = sys.exc_info()[1]
    if exception is not None and not is_ordinary(exception):
        _core.note_uncaught(*outcome_of(exception))
    if multiprocessing.get_start_method() == "spawn":  # it exits in the ordinary way
        return
    if _working_threads():
        threading.Thread(target=_close_after_threads, daemon=False).start()
    else:
        _close()


def _working_threads() -> list[threading.Thread]:
    others = set(threading.enumerate()) - {threading.current_thread()}
    return [thread for thread in others if thread.is_alive() and not thread.daemon]


def _close_after_threads() -> None:
    while threads := _working_threads():
        threads[0].join()
    _close()


def _close() -> None:
    has_all_rows = _core.end_worker()
    if not has_all_rows:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(1)
