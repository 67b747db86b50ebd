"""Columns of pyarrow, polars, DuckDB and the like, read through Arrow's C interfaces."""
import datetime
import json
import math
import re
import zoneinfo
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core

#: Elements, and which of them are missing. The first axis counts the rows.
Values = tuple[NDArray[Any], NDArray[np.bool_]]

NUMBERS = dict(zip("csilCSILefg", "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()))
TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
TICKS_PER_SECOND = {"s": 1, "m": 10**3, "u": 10**6, "n": 10**9}
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)


class Rows(NamedTuple):
    """Some rows of a chunk, by their places in its buffers."""
    chunk: _core.ArrowChunk
    places: NDArray[np.int64]

    @staticmethod
    def of(chunk: _core.ArrowChunk, rows: NDArray[Any]) -> "Rows":
        return Rows(chunk, rows.astype(np.int64, copy=False) + chunk.offset())

    @staticmethod
    def all_of(chunk: _core.ArrowChunk) -> "Rows":
        return Rows.of(chunk, np.arange(chunk.length()))

    def of_child(self, child: int) -> "Rows":
        """The same rows of a member of a struct."""
        return Rows.of(self.chunk.children()[child], self.places)

    def entries(self, buffer: int, dtype: DTypeLike, ahead: int = 0) -> NDArray[Any]:
        """For each row, its entry in a buffer, or the one so far ahead of it."""
        size = (self.chunk.offset() + self.chunk.length() + ahead) * np.dtype(dtype).itemsize
        return np.frombuffer(self.chunk.buffer(buffer, size), dtype)[ahead:][self.places]

    def bits(self, buffer: int) -> NDArray[np.bool_]:
        packed = np.frombuffer(self.chunk.buffer(buffer, (self.chunk.offset() + self.chunk.length() + 7) // 8), "u1")
        return np.asarray(packed[self.places >> 3] >> (self.places & 7) & 1, bool)

    def are_valid(self) -> NDArray[np.bool_]:
        has_bits = self.chunk.may_have_nulls() and self.chunk.buffers() > 0 and len(self.chunk.buffer(0, 1)) > 0
        return self.bits(0) if has_bits else np.ones(len(self.places), bool)


class Column(NamedTuple):
    field: _core.ArrowField
    parts: list[Rows]

    def members(self) -> list[tuple[str, "Column"]]:
        """Of a table, which is a struct."""
        if self.field.format() != "+s":
            raise TypeError("this Arrow data is one column, and no table")
        return [(field.name(), Column(field, [rows.of_child(c) for rows in self.parts]))
                for c, field in enumerate(self.field.children())]

    def values(self) -> Values:
        """Numbers keep their type, and lists are more axes. Text is objects."""
        if self.field.format() == "n":
            count = sum(len(rows.places) for rows in self.parts)
            return np.zeros(count), np.ones(count, bool)
        valid = [rows.are_valid() for rows in self.parts]
        present = [Rows(rows.chunk, rows.places[is_valid]) for rows, is_valid in zip(self.parts, valid)]
        elements, mask = _present_values(self.field, [rows for rows in present if len(rows.places)])
        is_present = _joined(valid, bool)
        if is_present.all():
            return elements, mask
        shape = len(is_present), *elements.shape[1:]
        whole, whole_mask = np.zeros(shape, elements.dtype), np.ones(shape, bool)
        whole[is_present], whole_mask[is_present] = elements, mask
        return whole, whole_mask


def is_arrow(x: object) -> bool:
    return hasattr(type(x), "__arrow_c_stream__") or hasattr(type(x), "__arrow_c_array__")


def read(x: Any) -> Column:
    if hasattr(type(x), "__arrow_c_stream__"):
        field, chunks = _core.read_arrow_stream(x.__arrow_c_stream__())
    else:
        field, chunks = _core.read_arrow_array(*x.__arrow_c_array__())
    return Column(field, [Rows.all_of(chunk) for chunk in chunks])


def _joined(arrays: Iterable[NDArray[Any]], dtype: DTypeLike) -> NDArray[Any]:
    return np.concatenate([np.zeros(0, dtype), *arrays])


def _entries(parts: list[Rows], dtype: DTypeLike) -> NDArray[Any]:
    return _joined((rows.entries(1, dtype) for rows in parts), dtype)


def _present_values(field: _core.ArrowField, parts: list[Rows]) -> Values:
    """No row is null, and no part is empty."""
    form = field.format()
    if (dictionary := field.dictionary()) is not None:
        return _looked_up(dictionary, [(rows.chunk.dictionary(), rows.entries(1, NUMBERS[form])) for rows in parts])
    if form == "+r":
        ends, values = field.children()
        return _looked_up(values, [(rows.chunk.children()[1], _runs_of(ends, rows)) for rows in parts])
    if form.startswith("+w:"):
        return _as_tensors(field, _fixed_lists(field, parts))
    if form in ("+l", "+L", "+vl", "+vL"):
        return _lists(field, parts)
    if form == "+s":
        return _complex_numbers(Column(field, parts))
    elements = _scalars(form, parts)
    return elements, np.zeros(len(elements), bool)


def _looked_up(field: _core.ArrowField, keys: list[tuple[Any, NDArray[Any]]]) -> Values:
    """For each part, a chunk of values and the positions of those that are wanted."""
    parts: list[Rows] = []
    positions, count = [], 0
    for chunk, wanted in keys:
        distinct, position = np.unique(wanted, return_inverse=True)
        parts.append(Rows.of(chunk, distinct))
        positions.append(position + count)
        count += len(distinct)
    elements, mask = Column(field, parts).values()
    order = _joined(positions, np.int64)
    return elements[order], mask[order]


def _runs_of(ends: _core.ArrowField, rows: Rows) -> NDArray[Any]:
    run_ends = Rows.all_of(rows.chunk.children()[0]).entries(1, NUMBERS[ends.format()])
    return np.searchsorted(run_ends, rows.places, "right")


def _cells(field: _core.ArrowField, parts: list[Rows], starts: list[NDArray[Any]], width: int) -> Values:
    """For each row, `width` rows of its child from its start on."""
    items = [Rows.of(rows.chunk.children()[0], np.add.outer(first, np.arange(width)).ravel())
             for rows, first in zip(parts, starts)]
    elements, mask = Column(field.children()[0], items).values()
    shape = sum(map(len, starts)), width, *elements.shape[1:]
    return elements.reshape(shape), mask.reshape(shape)


def _fixed_lists(field: _core.ArrowField, parts: list[Rows]) -> Values:
    width = int(field.format().removeprefix("+w:"))
    return _cells(field, parts, [rows.places * width for rows in parts], width)


def _lists(field: _core.ArrowField, parts: list[Rows]) -> Values:
    form = field.format()
    dtype = "i8" if form.endswith("L") else "i4"
    starts = [rows.entries(1, dtype) for rows in parts]
    if form.startswith("+v"):
        sizes = [rows.entries(2, dtype) for rows in parts]
    else:
        sizes = [rows.entries(1, dtype, ahead=1) - first for rows, first in zip(parts, starts)]
    widths = np.unique(_joined(sizes, dtype)).tolist()
    if len(widths) > 1:
        raise ValueError(f"the rows differ in shape: some have {widths[0]} elements, and some {widths[-1]}")
    if not widths:  # no row tells the shape, and a row without elements could not be missing
        return Column(field.children()[0], []).values()
    return _cells(field, parts, starts, widths[0])


def _as_tensors(field: _core.ArrowField, lists: Values) -> Values:
    """The shape of a `fixed_shape_tensor` is that in memory, and its permutation gives the order of the axes."""
    metadata = field.metadata()
    if metadata.get("ARROW:extension:name") != "arrow.fixed_shape_tensor":
        return lists
    layout = json.loads(metadata["ARROW:extension:metadata"])
    order = layout.get("permutation") or range(len(layout["shape"]))
    elements, mask = (x.reshape(len(x), *layout["shape"]).transpose(0, *(axis + 1 for axis in order)) for x in lists)
    return elements, mask


def _complex_numbers(struct: Column) -> Values:
    members = dict(struct.members())
    if members.keys() != {"real", "imag"}:
        raise TypeError(f"a value is numbers or text, and not a struct; make columns of its {', '.join(members)}")
    (real, lacks_real), (imag, lacks_imag) = members["real"].values(), members["imag"].values()
    numbers = np.zeros(real.shape, np.result_type(real, imag, np.complex64))
    numbers.real, numbers.imag = np.where(lacks_real, math.nan, real), np.where(lacks_imag, math.nan, imag)
    return numbers, lacks_real & lacks_imag


def _scalars(form: str, parts: list[Rows]) -> NDArray[Any]:
    if form in NUMBERS:
        return _entries(parts, NUMBERS[form])
    if form == "b":
        return _joined((rows.bits(1) for rows in parts), bool)
    if form in ("u", "U"):
        return _texts(parts, lambda rows: _strings(rows, "i4" if form == "u" else "i8"))
    if form == "vu":
        return _texts(parts, _string_views)
    if form.startswith("d:"):
        return _decimals(form, parts)
    if form.startswith(("td", "ts", "tt", "tD")):
        return _times(form, parts)
    what = "bytes" if form.startswith(("z", "Z", "vz", "w:")) else f"Arrow's type {form!r}"
    raise TypeError(f"a value is numbers or text, and not {what}")


def _texts(parts: list[Rows], bytes_of: Callable[[Rows], Iterator[memoryview]]) -> NDArray[Any]:
    return np.array([str(text, "utf-8", "surrogateescape") for rows in parts for text in bytes_of(rows)], object)


def _strings(rows: Rows, dtype: str) -> Iterator[memoryview]:
    starts, ends = rows.entries(1, dtype), rows.entries(1, dtype, ahead=1)
    data = rows.chunk.buffer(2, int(ends.max()))
    return (data[start:end] for start, end in zip(starts.tolist(), ends.tolist()))


def _string_views(rows: Rows) -> Iterator[memoryview]:
    """A view holds a short text, and else points into a later buffer. The last buffer has the sizes of those."""
    longest_inline, first_data = 12, 2
    view = np.dtype([("size", "i4"), ("prefix", "i4"), ("buffer", "i4"), ("start", "i4")])
    views = rows.entries(1, view)
    inline = views.view("u1").data
    count = rows.chunk.buffers() - first_data - 1
    sizes = np.frombuffer(rows.chunk.buffer(first_data + count, count * 8), "i8").tolist()
    data = [rows.chunk.buffer(first_data + b, size) for b, size in enumerate(sizes)]
    fields = zip(*(views[name].tolist() for name in ("size", "buffer", "start")))
    for at, (size, buffer, start) in zip(range(4, len(inline), view.itemsize), fields):
        yield inline[at:at + size] if size <= longest_inline else data[buffer][start:start + size]


def _decimals(form: str, parts: list[Rows]) -> NDArray[Any]:
    """Those without a fraction stay whole numbers, as DuckDB's sums of integers are such."""
    _, scale, *bits = map(int, form.removeprefix("d:").split(","))
    stored = _entries(parts, f"V{bits[0] // 8 if bits else 16}").tolist()
    whole = [int.from_bytes(number, "little", signed=True) for number in stored]
    if scale > 0:
        return np.array([number / 10**scale for number in whole], float)
    return np.array([number * 10**-scale for number in whole], object if whole else np.int64)


def _times(form: str, parts: list[Rows]) -> NDArray[Any]:
    """numpy's own types where it has them, and else ISO text."""
    kind, unit, zone = form[1], form[2], form[4:]
    ticks = _entries(parts, "i4" if form in ("tdD", "tts", "ttm") else "i8").astype(np.int64)
    if kind == "d":
        return ticks.view("M8[D]" if unit == "D" else "M8[ms]").astype("M8[D]")
    if kind == "t":
        return np.array([_iso_text(one, unit, EPOCH.tzinfo)[len("1970-01-01T"):-len("+00:00")]
                         for one in ticks.tolist()], object)
    if zone:
        local = _zone_named(zone)
        return np.array([_iso_text(one, unit, local) for one in ticks.tolist()], object)
    return ticks.view(f"{'m' if kind == 'D' else 'M'}8[{TIME_UNITS[unit]}]")


def _zone_named(name: str) -> datetime.tzinfo | None:
    if name == "UTC":  # which needs no database
        return datetime.timezone.utc
    if re.fullmatch(r"[+-]\d\d:?\d\d", name):
        return datetime.datetime.strptime(name, "%z").tzinfo
    try:
        return zoneinfo.ZoneInfo(name)
    except zoneinfo.ZoneInfoNotFoundError:
        raise ValueError(f"the time zone {name!r} is not known here; the package tzdata has them all") from None


def _iso_text(ticks: int, unit: str, zone: datetime.tzinfo | None) -> str:
    """As pandas writes a time with a zone."""
    seconds, rest = divmod(ticks, TICKS_PER_SECOND[unit])
    text = (EPOCH + datetime.timedelta(seconds=seconds)).astimezone(zone).isoformat()
    fraction = f".{rest * 10**9 // TICKS_PER_SECOND[unit]:09}".removesuffix("000") if rest else ""
    end_of_seconds = len("1970-01-01T00:00:00")
    return text[:end_of_seconds] + fraction + text[end_of_seconds:]
