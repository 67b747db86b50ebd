"""From paths, stores and frames to tables and their statistics."""
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _core
from ._keywords import CompareOptions, FitOptions, StatsOptions, TableOptions
from ._options import COMPARE, FIT, STATS, TABLE, Names, Texts, add_help, count, texts_of
from ._progress import watched
from ._recipe import Recipe
from ._store import as_dir
from ._table import Table, is_tabular

if TYPE_CHECKING:
    from typing_extensions import Unpack


def is_list_of_paths(source: Any) -> bool:
    return isinstance(source, Iterable) and not isinstance(source, (str, bytes, Mapping)) and not is_tabular(source)


def recipe_of(source: Any, options: Texts) -> Recipe:
    if isinstance(source, (str, bytes, os.PathLike)):
        return Recipe([os.fsencode(source)], None, os.getcwd(), False, options).matched()
    if is_list_of_paths(source):
        return Recipe([os.fsencode(path) for path in source], None, os.getcwd(), True, options).matched()
    dir = as_dir(source)
    return Recipe([os.fsencode(dir.path.lstrip("/") or ".")], dir._core, "", False, options)


def table(source: Any, **options: "Unpack[TableOptions]") -> Table:
    """What `datafs cat` shows.

    `source` is a path or glob that may go on inside files, a list of those, a directory of a store, a table or a
    DataFrame. Globs are matched now. Files are read when the table is first used, and a store at once.

    The options are the program's. A,B may also be a list of whole names, and NAME=EXPR a mapping.
    """
    return Table._of_recipe(recipe_of(source, texts_of(options, TABLE)))


def compare(source: Any, **options: "Unpack[CompareOptions]") -> Table:
    """What `datafs compare` shows: a row for each group of runs, best first, with its difference from a baseline.

    `source` and the options are given as for `table`.
    """
    recipe = recipe_of(source, texts_of(options, COMPARE))
    numbers, rounded = watched(lambda show: _core.query_compare(recipe, show))
    comparison = Table._of_core(numbers)
    comparison.__dict__["_rounded"] = rounded
    return comparison


def acf(source: Any, *, by: Names | None = None, lags: int | None = None, **options: "Unpack[TableOptions]") -> Table:
    """What `datafs acf` shows: each column's autocorrelation function up to `lags`, averaged over each group's runs.

    `source` and the options are given as for `table`.
    """
    recipe = recipe_of(source, texts_of(options, TABLE) | texts_of({"by": by}, STATS))
    last_lag = None if lags is None else count("lags", lags)
    return Table._of_core(watched(lambda show: _core.query_acf(recipe, last_lag, show)))


def stats(source: Any, **options: "Unpack[StatsOptions]") -> Table:
    """What `datafs stats` shows: a row for each group of `by`, or else for each column.

    `source` and the options are given as for `table`.
    """
    recipe = recipe_of(source, texts_of(options, STATS))
    return Table._of_core(watched(lambda show: _core.query_stats(recipe, show)))


def fit(source: Any, model: str, *, by: Names | None = None, **options: "Unpack[FitOptions]") -> Table:
    """What `datafs fit` shows: for each group of `by`, the parameters of a model such as "chi = a*L^g", with errors.

    `source` and the options are given as for `table`.
    """
    texts = texts_of({"model": model, **options}, FIT) | texts_of({"by": by}, STATS)
    return Table._of_core(watched(lambda show: _core.query_fit(recipe_of(source, texts), show)))


add_help(fit, FIT)
add_help(table, TABLE)
add_help(compare, COMPARE)
add_help(stats, STATS)
add_help(acf, TABLE)
