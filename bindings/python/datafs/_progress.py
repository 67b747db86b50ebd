"""A bar for a long query, in a terminal or a notebook."""
import contextlib
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TextIO, TypeVar

#: Takes how many paths are done, and of how many. A total of 0 is not known.
Show = Callable[[int, int], None]
Result = TypeVar("Result")

QUIET_SECONDS = 0.5
BAR_WIDTH = 30


def _count_text(done: int, total: int) -> str:
    return f"{done}/{total}" if total else str(done)


class _TerminalBar:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._width = 0

    def draw(self, done: int, total: int) -> None:
        filled = BAR_WIDTH * done // total if total else 0
        line = f"[{'#' * filled:-<{BAR_WIDTH}}] {_count_text(done, total)}"
        self._width = max(self._width, len(line))
        self._write(f"{line:<{self._width}}\r")  # a warning writes over it

    def clear(self) -> None:
        if self._width:
            self._write(f"{' ' * self._width}\r")

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError):  # a query outlives its terminal
            print(text, end="", file=self._stream, flush=True)


class _NotebookBar:
    def __init__(self) -> None:
        self._output: Any = None

    def draw(self, done: int, total: int) -> None:
        count = _count_text(done, total)
        extent = f" value='{done}' max='{total}'" if total else ""
        forms = {"text/plain": count, "text/html": f"<progress{extent}></progress> {count}"}
        if self._output is None:
            from IPython.display import display
            self._output = display(forms, raw=True, display_id=True)
        else:
            self._output.update(forms, raw=True)

    def clear(self) -> None:
        if self._output is not None:
            self._output.update({"text/plain": ""}, raw=True)


def _new_bar() -> _TerminalBar | _NotebookBar | None:
    """Threads and workers have none, as they would draw over each other."""
    is_worker = "multiprocessing" in sys.modules and sys.modules["multiprocessing"].parent_process() is not None
    if is_worker or threading.current_thread() is not threading.main_thread():
        return None
    if "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return _NotebookBar()
    with contextlib.suppress(AttributeError, ValueError):  # a program may replace or close stderr
        if sys.stderr.isatty():
            return _TerminalBar(sys.stderr)
    return None


def watched(query: Callable[[Show | None], Result]) -> Result:
    """Runs a query that tells how far it is. The bar appears once the query is long, and goes when it ends."""
    bar = _new_bar()
    if bar is None:
        return query(None)
    draw, first_draw = bar.draw, time.monotonic() + QUIET_SECONDS

    def show(done: int, total: int) -> None:
        if time.monotonic() >= first_draw:
            draw(done, total)

    try:
        return query(show)
    finally:
        bar.clear()
