"""What `Autosave` and `Job` have in common: their options and their endings."""
import math
from types import FrameType
from typing import Any, Generic, TypeVar

from . import _core
from ._endings import encoded, is_ordinary, outcome_of
from ._options import choice, count
from ._store import Dir, core_of
from ._unwinding import Watch

Core = TypeVar("Core", _core.Autosave, _core.Job)
Self = TypeVar("Self", bound="Saver[Any]")


def options_of(if_exists: str, interval: float, compress: bool, memory: int,
               flush_on_signal: bool | None) -> "_core.SaverOptions":
    longest_interval = 1e9
    if not 0 < interval <= longest_interval:
        raise ValueError(f"interval is a number of seconds above 0, not {interval!r}")
    how = choice("if_exists", if_exists, ["fail", "replace", "resume", "from_checkpoint"])
    return how, math.ceil(interval * 1000), compress, count("memory", memory), flush_on_signal


class Saver(Generic[Core]):
    def __init__(self, core: Core, dir: Dir, maker: FrameType) -> None:
        self._core: Core = core
        #: Whether it goes on from what was saved.
        self.resumed: bool = core.resumed()
        self._dir = core_of(dir)
        self._watch = Watch(self._dir, maker)

    def __enter__(self: Self) -> Self:
        self._watch.end()
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        self._close(None if exception is None or is_ordinary(exception) else exception)

    def _close(self, cause: BaseException | None) -> None:
        if cause is None:
            self._core.close()
        elif self._core.is_open():
            self._core.cut_short(*outcome_of(cause))
        self._watch.end()

    def flush(self) -> None:
        """Returns once all earlier writes are on disk."""
        self._core.flush()

    def checkpoint(self) -> None:
        """The same, and `if_exists="from_checkpoint"` goes back to this instant."""
        self._core.checkpoint()

    def close(self) -> None:
        """Folds, and lets go of the file. After an error an `Autosave` stays open, and a `Job` has failed.

        While an exception is passing through, as in a `finally`, the run ends as it would in a `with`.
        """
        self._close(self._watch.propagating())

    def fail(self, message: str) -> None:
        """Closes the run as failed. The message stays with it."""
        self._core.cut_short(False, encoded(str(message)))
        self._watch.end()

    def interrupt(self, message: str) -> None:
        """Closes the run as interrupted, for a program that handles a signal itself."""
        self._core.cut_short(True, encoded(str(message)))
        self._watch.end()
