"""Tables, and their ways out to other libraries."""
import functools
import html
from collections.abc import Mapping
from typing import Any, Literal, NoReturn

import numpy as np

from . import _arrays, _arrow, _core, _frames, _tree, _xarray
from ._core import Array
from ._core import Table as CoreTable
from ._options import Texts, choice
from ._progress import watched
from ._recipe import Recipe

ROWS_AT_EACH_END, MOST_COLUMNS_SHOWN = 5, 20
Notation = Literal["parentheses", "plus-minus"]


def is_tabular(x: Any) -> bool:
    """Whether it is a table, or a frame of pandas, polars, pyarrow or DuckDB."""
    is_frame = hasattr(type(x), "columns") and hasattr(type(x), "shape")
    return isinstance(x, Table) or is_frame or hasattr(type(x), "schema") and _arrow.is_arrow(x)


class Table:
    """Named columns of one length, which never change. It is made from a mapping or a DataFrame, or by `table`.

    In Arrow, a gap is null, a failed number NaN, a tensor a list of fixed size, and a complex number a struct. From
    Arrow, a `fixed_shape_tensor` or lists of one length become a tensor, and a time ISO text. From pandas, `x[0]`,
    `x[1]`… join into a tensor, and the index becomes columns unless it is an unnamed 0, 1, 2…
    """

    #: Set by `follow`: whether these rows start the table again.
    anew = False

    def __init__(self, columns: Any) -> None:
        self._recipe: Recipe | None = None
        self._options: Texts = {}  # of its query, where they may give roles
        if isinstance(columns, Table):
            self.__dict__.update(columns.__dict__)
        elif isinstance(columns, Mapping) or is_tabular(columns):
            self.__dict__["_core"] = _core.Table(_frames.columns_of(columns))
        else:
            raise TypeError(f"a table is made of a mapping or a DataFrame, not {type(columns).__name__}")

    @staticmethod
    def _of_core(core: _core.Table, options: Texts | None = None) -> "Table":
        table = Table.__new__(Table)
        table.__dict__.update(_core=core, _recipe=None, _options=options or {})
        return table

    @staticmethod
    def _of_recipe(recipe: Recipe) -> "Table":
        table = Table.__new__(Table)
        table.__dict__.update(_recipe=recipe, _options=recipe.options)
        if recipe.store is not None:
            table.__dict__["_core"] = _read(recipe)
        return table

    @property
    def _core(self) -> _core.Table:
        if "_core" not in self.__dict__ and self._recipe is not None:
            self.__dict__["_core"] = _read(self._recipe)
        core: _core.Table = self.__dict__["_core"]
        return core

    @property
    def _is_of_files(self) -> bool:
        return self._recipe is not None and self._recipe.store is None

    def _by_name(self) -> dict[str, Array]:
        return {name: self._core.column(c) for c, name in enumerate(self.columns)}

    def _by_directory(self) -> CoreTable:
        """With the columns of each directory side by side, so that each can be stored at the path that it names."""
        first: dict[tuple[str, ...], int] = {}

        def place(name: str) -> list[int]:
            parts = tuple(name.split("/"))
            return [first.setdefault(parts[:depth + 1], len(first)) for depth in range(len(parts))]

        return _core.Table([(name, self._core.column(c), self._core.meta(c))
                            for c, name in sorted(enumerate(self.columns), key=lambda column: place(column[1]))])

    @property
    def columns(self) -> list[str]:
        return self._core.names()

    @property
    def roles(self) -> dict[str, str]:
        """For each column, one of "measure", "index", "run", "part", "parameter", "weight" and "error"."""
        return self._core.roles(self._options)

    def keys(self) -> list[str]:
        return self.columns

    def meta(self, column: str) -> dict[str, Any]:
        return self._core.meta(self._core.position(column))

    def __len__(self) -> int:
        return self._core.rows()

    def __contains__(self, column: object) -> bool:
        return column in self.columns

    def __iter__(self) -> NoReturn:
        raise TypeError("a table is no sequence; use its .columns, or .to_pandas()")

    def __getitem__(self, key: str | slice) -> Any:
        """A column as a read-only array, or a slice of the rows as a table."""
        if isinstance(key, str):
            given = self.__dict__.setdefault("_given", {})
            if key not in given:
                given[key] = _arrays.from_core(self._core.column(self._core.position(key)))
            return given[key].view()
        if not isinstance(key, slice):
            raise TypeError("a table takes one column's name or a slice of rows; datafs.table(t, columns=…) has more")
        begin, end, step = key.indices(len(self))
        if step != 1:
            raise ValueError("a table's rows are sliced without a step")
        return Table._of_core(self._core.slice(begin, max(begin, end)), self._options)

    def __reduce__(self) -> tuple[Any, ...]:
        """A table that has not read its files goes as its query, and any other as its rows."""
        if "_core" not in self.__dict__:
            return Table._of_recipe, (self._recipe,)
        columns = [(name, _arrays.plain(array), array.missing(), self._core.meta(c))
                   for c, (name, array) in enumerate(self._by_name().items())]
        return _unpickled, (columns, self._options), {"_recipe": self._recipe if self._is_of_files else None}

    def to_pandas(self) -> Any:
        """A DataFrame of its own. Integers, bools and text have nullable types, and a tensor is `x[0]`, `x[1]`…"""
        return _frames.to_pandas(self._core)

    def to_xarray(self) -> Any:
        """A Dataset along `row`, with what tells the rows apart as coordinates, and metadata as attributes.

        Integers with gaps become floats, and metadata that netCDF cannot hold becomes JSON. The attribute `datafs_name`
        keeps each column's name, which comes back when the Dataset is stored. `to_netcdf` needs `auto_complex=True` for
        complex numbers.
        """
        meta = _core.directory_meta(self._recipe) if self._recipe and not self._recipe.with_source else {}
        return _xarray.to_dataset(self._core, self.roles, meta)

    def to_dask(self) -> Any:
        """A Dask DataFrame with a partition for each path. The workers must see the files at the same paths."""
        import dask.dataframe
        if self._recipe is None or not self._is_of_files or "per-run" in self._options:  # runs are judged together
            return dask.dataframe.from_pandas(self.to_pandas(), npartitions=1)
        outline = Table._of_core(watched(functools.partial(_core.query_outline, self._recipe)))
        return dask.dataframe.from_map(functools.partial(_partition, outline=outline), self._recipe.parts(),
                                       meta=outline.to_pandas(), label="read-datafs")

    def to_markdown(self, *, notation: Notation | None = None, full: bool = False) -> str:
        """With each value and its error rounded together, by default as 1.234 ± 0.005. `full` keeps all digits."""
        return self._typeset("markdown", notation, full)

    def to_latex(self, *, notation: Notation | None = None, full: bool = False) -> str:
        """The same as a `tabular` that needs no package, by default with 1.234(5)."""
        return self._typeset("latex", notation, full)

    def _typeset(self, markup: str, notation: Notation | None, full: bool) -> str:
        chosen = None if notation is None else choice("notation", notation, ("parentheses", "plus-minus"))
        shown: _core.Table = self._core if full else self.__dict__.get("_rounded", self._core)  # of a comparison
        return shown.typeset(("markdown", "latex").index(markup), chosen, full)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._core.arrow_stream()

    def _preview(self) -> list[list[str]]:
        """The names, and the rows at each end."""
        shown = self.columns[:MOST_COLUMNS_SHOWN]
        is_cut = len(self) > 2 * ROWS_AT_EACH_END
        parts = [self[:ROWS_AT_EACH_END], self[-ROWS_AT_EACH_END:]] if is_cut else [self]
        lines = [[_tree.shown(name) for name in shown]]
        for part in parts:
            lines += [list(map(_cell_text, row)) for row in zip(*(part[name] for name in shown))]
        if is_cut:
            lines.insert(1 + ROWS_AT_EACH_END, ["…"] * len(shown))
        return lines

    def _size_text(self) -> str:
        return f"{len(self)} rows × {len(self.columns)} columns"

    def __repr__(self) -> str:
        lines = self._preview()
        widths = [max(map(len, column)) for column in zip(*lines)]
        return "\n".join([*("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines), self._size_text()])

    def _repr_html_(self) -> str:
        rows = ["".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in line)
                for number, line in enumerate(self._preview()) for tag in ["td" if number else "th"]]
        return f"<table class='tex2jax_ignore'><tr>{'</tr><tr>'.join(rows)}</tr></table><p>{self._size_text()}</p>"


def _read(recipe: Recipe) -> CoreTable:
    return watched(lambda show: _core.query_table(recipe, show))


def _cell_text(x: Any) -> str:
    if getattr(x, "shape", ()):
        return f"{x.dtype} {x.shape}"
    return f"{x:.6g}" if isinstance(x, np.floating) else _tree.shown(str(x))


def _unpickled(columns: list[tuple[str, Any, bytes | None, dict[str, Any]]], options: Texts) -> Table:
    return Table._of_core(_core.Table([(name, _arrays.restored(elements, missing), meta)
                                       for name, elements, missing, meta in columns]), options)


def _partition(recipe: Recipe, outline: Table) -> Any:
    return _frames.to_pandas(_core.query_part(recipe, outline._core))
