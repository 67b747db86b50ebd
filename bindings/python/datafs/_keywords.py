"""The types of the keyword arguments, for editors and mypy. A test holds them to the library's table of options."""
from collections.abc import Iterable, Mapping
from typing import Literal, TypedDict

from ._options import File, Names

Several = str | Iterable[str]
Formulas = str | Mapping[str, str]
Range = str | tuple[float | None, float | None]
Lines = float | str | Iterable[float | str]


class ReadingOptions(TypedDict, total=False):
    separator: str | None
    decimal: Literal[".", ","] | None
    header: bool | Literal["yes", "no"] | None
    skip: int | None
    encoding: str | None
    ragged: bool | None
    text: bool | None
    guard: bool | None
    no_guard: bool | None
    map: bool | None
    no_map: bool | None


class TableOptions(ReadingOptions, total=False):
    columns: Names | None
    with_: Names | None
    from_path: Several | None
    join: File | None
    on: Names | None
    join_stat: Names | None
    total: Names | None
    interpolate: bool | None
    calc: Formulas | None
    where: Several | None
    grid: str | None
    per_run: Formulas | None
    unfinished: bool | None
    sort: Names | None
    runs: Names | None
    index: Names | None
    restarts: Literal["later", "keep"] | None
    parts: bool | None
    burn_in: int | Literal["auto"] | None
    short: Literal["pad", "repeat", "cut"] | None
    flatten: bool | None


class CompareOptions(TableOptions, total=False):
    by: Names | None
    weight: str | float | None
    baseline: str | None
    better: Literal["max", "min"] | None
    pool: Names | None
    paired: bool | None
    pair_by: Names | None
    incomplete: Several | None
    shares: bool | None


class GroupingOptions(TableOptions, total=False):
    by: Names | None
    over: Names | None
    weight: str | float | None
    derive: Formulas | None
    carry: bool | None


class StatsOptions(GroupingOptions, total=False):
    stat: Names | None


class ModelOptions(TypedDict, total=False):
    start: str | Mapping[str, float] | None
    error: str | None


class FitOptions(TableOptions, ModelOptions):
    pass


class PlotOptions(GroupingOptions, ModelOptions, total=False):
    model: str | None
    kind: Literal["auto", "line", "scatter", "histogram", "bar", "stacked", "heat", "errorbar", "path"] | None
    x: str | None
    mean: bool | None
    band: Literal["auto", "err", "sem", "sd", "mcse", "none"] | None
    right: Names | None
    log: Names | None
    x_range: Range | None
    y_range: Range | None
    right_range: Range | None
    hline: Lines | None
    vline: Lines | None
    best: Literal["none", "min", "max"] | None
    curve: Several | None
    smooth: float | None
    fit: bool | None
    no_fit: bool | None
    notes: bool | None
    no_notes: bool | None
    panels: bool | None
    together: bool | None
    bins: int | None
    row: int | None
    title: str | None
    xlabel: str | None
    ylabel: Several | None
    legend: Names | None
    only: Several | None
