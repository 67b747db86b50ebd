"""Pictures of tables."""
import pathlib
from typing import Any

from . import _core
from ._options import PLOT, File, Formulas, Names, Range, Value, add_help, count, texts_of
from ._queries import recipe_of


class Plot:
    """A notebook shows it as SVG, and a terminal as text."""

    def __init__(self, core: _core.Plot) -> None:
        self._core = core

    def to_svg(self, width: int = 760, height: int = 0) -> str:
        """In pixels. The height is that of one panel, and 0 chooses it."""
        return self._core.to_svg(count("width", width), count("height", height))

    def save(self, path: File, width: int = 760, height: int = 0) -> None:
        if pathlib.Path(path).suffix.lower() != ".svg":
            raise ValueError(f"a plot is saved as .svg, not as {path!r}")
        pathlib.Path(path).write_text(self.to_svg(width, height), "utf-8")

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        return self._core.to_terminal()


def plot(source: Any, *, x: str = "", by: Names = (), kind: str = "auto", mean: bool = False, band: str | None = None,
         over: Names = (), derive: Formulas | None = None, per_run: Formulas | None = None, carry: bool = False,
         log: Names = (), x_range: Range | None = None, y_range: Range | None = None, title: str = "",
         **options: Value) -> Plot:
    """What `datafs plot` draws.

    `source` and the options are given as for `table`. LOW:HIGH may also be a pair, and what may be repeated a list.
    """
    options.update(x=x, by=by, kind=kind, mean=mean, band=band, over=over, derive=derive, per_run=per_run, carry=carry,
                   log=log, x_range=x_range, y_range=y_range, title=title)
    return Plot(_core.query_plot(recipe_of(source, texts_of(options, PLOT))))


add_help(plot, PLOT)
