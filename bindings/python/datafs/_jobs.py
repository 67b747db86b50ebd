"""Which jobs are alive, and following one."""
import os
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from . import _core
from ._keywords import TableOptions
from ._options import TABLE, File, count, texts_of
from ._progress import watched
from ._queries import recipe_of
from ._table import Table

if TYPE_CHECKING:
    from typing_extensions import Unpack


def status(paths: File | Iterable[File]) -> Table:
    """What `datafs status` shows: for each run, also in a folder, its state and message, and where it has got to."""
    return Table._of_core(watched(lambda show: _core.query_status(recipe_of(paths, {}), show)))


def follow(path: File, *, last: int | None = None, interval: float = 0.2, wait: float = 10,
           **options: "Unpack[TableOptions]") -> Iterator[Table]:
    """The rows of a running job or a growing text file as they come, as tables.

    It starts with all that there is, or with the `last` rows. A table whose `anew` is true starts from the beginning:
    the first, and the next after a rewind, a new column or a changed parameter. It waits `wait` seconds for a file
    that is not there yet. It ends when the job does, and raises RuntimeError after the last rows of one that has not
    finished. The options are those of `table`.
    """
    whole = os.path.abspath(path)
    recipe = recipe_of(whole, texts_of(options, TABLE))
    follower = _core.Follower(recipe, last if last is None else count("last", last))
    return _news(follower, whole, interval, wait)


def _news(follower: _core.Follower, path: str, interval: float, wait: float) -> Iterator[Table]:
    while True:
        news, state, message = follower.progress(wait)
        if news is not None:
            anew, rows = news
            if anew or rows.rows() > 0:
                table = Table._of_core(rows)
                table.anew = anew
                yield table
        if state == "finished":
            return
        if state != "running":
            raise RuntimeError(f"the run of {path!r} is {state}" + (f": {message}" if message else ""))
        time.sleep(interval)
