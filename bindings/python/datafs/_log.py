"""Nested loops as tables."""
from collections.abc import Mapping, Sequence
from types import TracebackType
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from . import _arrays, _core, _metrics
from ._options import Names, names
from ._store import Dir, core_of
from ._table import Table


class Stat:
    """One statistic of a `Log`."""

    def __init__(self, core: _core.Stat) -> None:
        self._core = core
        #: The value goes into the next row of the stat's level, and into no later one.
        self.set = core.set

    def latest(self, level: str, aggregate: str = "") -> float:
        """The stat in the last row of the level, or NaN: its first aggregate, or the one named."""
        return self._core.latest(level, aggregate)

    def so_far(self, level: str, reducer: str) -> float:
        """The reducer of the rows that have ended within the open row of the level."""
        return self._core.so_far(level, reducer)


class Histogram:
    """Counts values into fixed bins."""

    def __init__(self, core: _core.Histogram) -> None:
        self._core = core

    def add(self, values: Any) -> None:
        """A number, or any array of them."""
        self._core.add(values)


class Log(_core.Log):
    """A directory for each level, with its counters, its own stats and the aggregates of the level below.

    `levels` are outermost first. On a directory that holds a log, it goes on where that stopped. `reducers` replaces
    the default aggregates. Levels in `keep_open_only` keep only the rows of their open parent.
    """

    def __init__(self, dir: Dir, levels: Names, *, reducers: Names = (), keep_open_only: Names = ()) -> None:
        given = levels.split("/") if isinstance(levels, str) else list(levels)
        if isinstance(levels, str) and "," in levels:
            raise ValueError(f"levels are a list, or divided by '/' as in 'block/sweep', not {levels!r}")
        super().__init__(core_of(dir), given, names(reducers), names(keep_open_only))
        self._dir = dir

    def _flat(self, level: str, values: dict[Any, Any]) -> dict[str, Any]:
        """A key that is named like this level, or one above, gives its counter."""
        counters = self.levels[:self.levels.index(level) + 1]
        for name in counters:
            if (given := values.pop(name, None)) is not None:
                self._count_on(name, _metrics.whole_number(name, given), is_above=name != level)
        row = "-".join(map(str, self.step()[:len(counters)]))
        return _metrics.with_files(_metrics.flat(values, self._dir, level), self._dir, row)

    def _count_on(self, level: str, number: int, is_above: bool) -> None:
        now = self.counter(level)
        if number < now:
            raise ValueError(f"the log is at {level} {now}, and cannot go back to {number}; rewind() drops later rows, "
                             "and datafs.Run merges calls with one step")
        if number > now and is_above and self._has_open_rows(level):
            self.end(level)
        self.set_counter(level, number)

    def _has_open_rows(self, level: str) -> bool:
        """Whether the last row of some level below lies within its open one."""
        position = self.levels.index(level) + 1
        counters = list(zip(self.levels[:position], self.step()))
        return any(all(np.ma.filled(self.latest(below, name) == number, False) for name, number in counters)
                   for below in self.levels[position:])

    def __enter__(self) -> "Log":
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        """Unless there is an exception, ends the levels that have rows which no aggregate counts yet."""
        if kind is None and self._has_open_rows(self.levels[0]):
            self.end(self.levels[0])

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Log cannot be pickled, as rows added to the copy would be lost; give each process its own")

    def __repr__(self) -> str:
        return f"<datafs.Log at {', '.join(f'{name} {n}' for name, n in zip(self.levels, self.step()))}>"

    @property
    def levels(self) -> list[str]:
        return self._levels()

    def set(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> None:
        """Gives stats their values for the open row. A new stat belongs to the lowest level."""
        self._set({**(values or {}), **named})

    def end_rows(self, columns: Any) -> None:
        """Adds the rows of a mapping of columns, or of a DataFrame, to the lowest level as one commit."""
        with _arrays.gaps_as_unset():
            by_name = Table(columns)._by_name()
        self._end_rows(by_name)

    def stat(self, name: str, dtype: DTypeLike = float, *, level: str = "", cell: Sequence[int] = (),
             reducers: Mapping[str, Names] | None = None, unit: str = "", meta: Mapping[str, Any] | None = None,
             is_x: bool = False, is_weight: bool = False) -> Stat:
        """Declares a stat. `reducers` maps levels above it to their aggregates, as in {"block": "mean,max"}.

        With `is_weight` it weighs the other stats of its level, as an adaptive time step should.
        """
        options = _options(level, cell, reducers, unit, meta, is_x, is_weight)
        return Stat(self._stat(name, _arrays.dtype_name(dtype), options))

    def histogram(self, name: str, edges: Any, *, level: str = "", reducers: Mapping[str, Names] | None = None,
                  unit: str = "", meta: Mapping[str, Any] | None = None) -> Histogram:
        """A stat of counts, one for each bin between the rising edges. The options are those of `stat`."""
        options = _options(level, (), reducers, unit, meta)
        return Histogram(self._histogram(name, [float(edge) for edge in edges], options))

    def latest(self, level: str, column: str) -> Any:
        """The last row of a column, such as `latest("block", "E/mean")`. It is missing if there is no row yet."""
        return _arrays.from_core(self._latest(level, column))

    def counter(self, level: str) -> int:
        """The counter that the level's open row will have."""
        return self._counter(level)

    def set_counter(self, level: str, value: int) -> None:
        self._set_counter(level, value)

    def step(self) -> list[int]:
        """All the counters, outermost first."""
        return self._step()

    def rewind(self, step: Sequence[int]) -> None:
        """Drops all that was logged from that step on. It must be a step that the log has been at."""
        self._rewind(step)


def _options(level: str, cell: Sequence[int], reducers: Mapping[str, Names] | None, unit: str,
             meta: Mapping[str, Any] | None, is_x: bool = False, is_weight: bool = False) -> dict[str, Any]:
    if not isinstance(reducers or {}, Mapping):
        raise TypeError("a stat's reducers map levels to names, as in {'block': 'mean,max'}")
    return {"level": level, "cell": list(cell), "meta": {**(meta or {}), **({"unit": unit} if unit else {})},
            "reducers": {above: names(given) for above, given in (reducers or {}).items()}, "is_x": bool(is_x),
            "is_weight": bool(is_weight)}
