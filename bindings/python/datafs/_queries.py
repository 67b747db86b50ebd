"""From paths, stores and frames to tables and their statistics."""
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from . import _core
from ._recipe import File, Names, Reading, Recipe, choice, count, formulas, names, whole_names
from ._store import as_dir
from ._table import Table, is_tabular


def start_of(source: Any) -> dict[str, Any]:
    """The members of a recipe that say what is read."""
    if isinstance(source, (str, bytes, os.PathLike)):
        return {"paths": [os.fsencode(source)]}
    if isinstance(source, Iterable) and not isinstance(source, Mapping) and not is_tabular(source):
        return {"paths": [os.fsencode(path) for path in source], "with_source": True}
    dir = as_dir(source)
    return {"paths": [os.fsencode(dir.path.lstrip("/") or ".")], "store": dir._core}


def recipe_of(source: Any, *, columns: Names = (), where: str = "", calc: Mapping[str, str] | None = None,
              sort: Names = (), with_: Names = (), from_path: Names = (), join: File = "", on: Names = (),
              join_stat: Names = (), burn_in: int | Literal["auto"] = 0, short: str = "pad", flatten: bool = False,
              **reading: Any) -> Recipe:
    for name in reading.keys() - Reading.__annotations__:
        raise TypeError(f"there is no option {name!r}; help(datafs.table) lists them")
    if not isinstance(where, str):
        raise TypeError("where is an expression, such as 'T > 2 and block >= 10'")
    return Recipe(**start_of(source), reading=Reading(**reading), columns=names(columns), where=where,
                  calc=list(formulas("calc", calc).items()), sort=names(sort), with_=names(with_),
                  from_path=whole_names(from_path), join=os.fsencode(join), on=names(on), join_stat=names(join_stat),
                  burn_in=0 if isinstance(burn_in, str) and burn_in == "auto" else count("burn_in", burn_in),
                  finds_burn_in=burn_in == "auto", short=choice("short", short, ["pad", "repeat", "cut"]),
                  flatten=bool(flatten)).matched()


def sweep_of(by: Names = (), stat: Names = (), over: Names = (), derive: Mapping[str, str] | None = None,
             runs: Names = (), carry: bool = False) -> dict[str, Any]:
    """The members of the library's `StatsQuery`."""
    return {"by": names(by), "stat": names(stat), "over": names(over), "derive": formulas("derive", derive),
            "runs": names(runs), "carry": bool(carry)}


def table(source: Any, **options: Any) -> Table:
    """What `datafs cat` shows.

    `source` is a path or glob that may go on inside files, a list of those, a directory of a store, a table or a
    DataFrame. Globs are matched now. Files are read when the table is first used, and a store at once.

    The options are the program's:
      columns, sort, with_, from_path, on, join_stat: names, as "a,b" or a list. "-name" sorts downward.
      where: an expression. calc: a mapping from new names to expressions. join: a path.
      burn_in: rows to drop from each run, or "auto". short: "pad", "repeat" or "cut". flatten: a bool.
      map, separator, decimal, header, skip, encoding, ragged: as for `load`.
    """
    return Table._of_recipe(recipe_of(source, **options))


def stats(source: Any, *, by: Names = (), stat: Names = (), over: Names = (), derive: Mapping[str, str] | None = None,
          runs: Names = (), carry: bool = False, **options: Any) -> Table:
    """What `datafs stats` shows: a row for each group of `by`, or else for each column.

    `stat` names the reducers, and `over` the independent units, such as "source". `derive` maps names to expressions
    that get a jackknife error. The other options are those of `table`.
    """
    sweep = sweep_of(by, stat, over, derive, runs, carry)
    return Table._of_core(_core.query_stats(recipe_of(source, **options), sweep), keys=sweep["by"] or ["column"])
