"""Pictures of tables."""
import pathlib
from collections.abc import Mapping
from typing import Any

from . import _core
from ._queries import recipe_of, sweep_of
from ._recipe import File, Names, choice, count, names

Range = tuple[float | None, float | None]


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


def plot(source: Any, *, x: str = "", by: Names = (), kind: str = "auto", mean: bool = False, band: str = "sem",
         over: Names = (), derive: Mapping[str, str] | None = None, runs: Names = (), right: Names = (),
         log: Names = (), x_range: Range = (None, None), y_range: Range = (None, None), bins: int = 0,
         row: int | None = None, title: str = "", **options: Any) -> Plot:
    """What `datafs plot` draws. `log` names the axes "x" and "y". The other options are those of `table`."""
    logged = {choice("log", axis, ["x", "y"]) for axis in names(log)}
    drawing = {"kind": choice("kind", kind, _core.plot_kind_names()), "x": x, "mean": bool(mean),
               "band": choice("band", band, ["sem", "sd", "none", "mcse"]), "right": names(right),
               "x_axis": (*x_range, 0 in logged), "y_axis": (*y_range, 1 in logged), "bins": count("bins", bins),
               "row": row if row is None else count("row", row), "title": title}
    sweep = sweep_of(by=by, over=over, derive=derive, runs=runs)
    return Plot(_core.query_plot(recipe_of(source, **options), drawing, sweep))
