"""Pictures of tables."""
import os
import pathlib
from typing import TYPE_CHECKING, Any

from . import _core
from ._files import write_text
from ._keywords import PlotOptions
from ._options import PLOT, File, add_help, count, texts_of
from ._progress import watched
from ._queries import is_list_of_paths, recipe_of
from ._recipe import Recipe
from ._table import Table

if TYPE_CHECKING:
    from typing_extensions import Unpack

LEAST_RESOLUTION, EVERY_POINT = 4096, 0


class Plot:
    """A notebook shows it as SVG, and a terminal as text."""

    def __init__(self, recipe: Recipe, conditions: list[bytes], width: int, height: int) -> None:
        self._recipe, self._conditions = recipe, conditions
        self._width, self._height = count("width", width), count("height", height)
        self._core = self._drawn(max(LEAST_RESOLUTION, 2 * self._width))  # it may be shown larger

    def _drawn(self, resolution: int) -> _core.Plot:
        return watched(lambda show: _core.query_plot(self._recipe, self._conditions, resolution, show))

    def to_svg(self, width: int | None = None, height: int | None = None) -> str:
        """The size is as for `plot`, and by default the one that it was given."""
        return self._core.to_svg(self._width if width is None else count("width", width),
                                 self._height if height is None else count("height", height))

    def to_table(self) -> Table:
        """The numbers that are drawn. It reads the source again, since a picture keeps only the points that show."""
        return Table._of_core(self._drawn(EVERY_POINT).drawn_table())

    def save(self, path: File, width: int | None = None, height: int | None = None) -> None:
        """Writes the picture as .svg, or the numbers of `to_table` as .csv or .tsv."""
        suffix = pathlib.Path(path).suffix.lower()
        if suffix == ".svg":
            write_text(path, self.to_svg(width, height))
        elif suffix not in (".csv", ".tsv"):
            raise ValueError(f"a plot is saved as .svg, or its numbers as .csv or .tsv, and not as {path!r}")
        elif self._recipe.reads(path):
            raise ValueError(f"the plot reads {os.fspath(path)!r}, and its numbers would replace all that it holds")
        else:
            _core.save_table(self.to_table()._core, path, False)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        return self._core.to_terminal()


def plot(source: Any, *, width: int = 760, height: int = 0, **options: "Unpack[PlotOptions]") -> Plot:
    """What `datafs plot` draws.

    `source` and the options are given as for `table`. LOW:HIGH may also be a pair, and what may be repeated a list.
    `width` and `height` are in pixels. The height is that of one panel, and 0 chooses it.
    """
    texts = texts_of(options, PLOT)
    if "mean" not in texts or not is_list_of_paths(source):
        return Plot(recipe_of(source, texts), [], width, height)
    patterns = [os.fsencode(pattern) for pattern in source]
    conditions = [pattern for pattern in patterns for _ in recipe_of(pattern, texts).paths] if patterns[1:] else []
    return Plot(recipe_of(patterns, texts), conditions, width, height)


add_help(plot, PLOT)
