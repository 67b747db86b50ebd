"""From paths, stores and frames to tables and their statistics."""
import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _core
from ._options import STATS, TABLE, Formulas, Names, Texts, Value, add_help, texts_of
from ._recipe import Recipe
from ._store import as_dir
from ._table import Table, is_tabular


def recipe_of(source: Any, options: Texts) -> Recipe:
    if isinstance(source, (str, bytes, os.PathLike)):
        return Recipe([os.fsencode(source)], None, os.getcwd(), False, options).matched()
    if isinstance(source, Iterable) and not isinstance(source, Mapping) and not is_tabular(source):
        return Recipe([os.fsencode(path) for path in source], None, os.getcwd(), True, options).matched()
    dir = as_dir(source)
    return Recipe([os.fsencode(dir.path.lstrip("/") or ".")], dir._core, "", False, options)


def table(source: Any, *, columns: Names = (), where: Names = "", calc: Formulas | None = None, sort: Names = (),
          with_: Names = (), **options: Value) -> Table:
    """What `datafs cat` shows.

    `source` is a path or glob that may go on inside files, a list of those, a directory of a store, a table or a
    DataFrame. Globs are matched now. Files are read when the table is first used, and a store at once.

    The options are the program's. A,B may also be a list of whole names, and NAME=EXPR a mapping.
    """
    options.update(columns=columns, where=where, calc=calc, sort=sort, with_=with_)
    return Table._of_recipe(recipe_of(source, texts_of(options, TABLE)))


def stats(source: Any, *, by: Names = (), stat: Names = (), over: Names = (), derive: Formulas | None = None,
          per_run: Formulas | None = None, runs: Names = (), carry: bool = False, **options: Value) -> Table:
    """What `datafs stats` shows: a row for each group of `by`, or else for each column.

    `source` and the options are given as for `table`.
    """
    options.update(by=by, stat=stat, over=over, derive=derive, per_run=per_run, runs=runs, carry=carry)
    return Table._of_core(_core.query_stats(recipe_of(source, texts_of(options, STATS))))


add_help(table, TABLE)
add_help(stats, STATS)
