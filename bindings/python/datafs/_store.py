"""Directories, as mappings and with pathlib's verbs."""
import ctypes
import errno
import operator
import os
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from typing import Any, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from . import _arrays, _core, _frames, _parameters, _tree
from ._errors import naming
from ._options import count
from ._table import Table, is_tabular

Path = str | SupportsIndex | os.PathLike[str]


def path_text(path: Path) -> str:
    if isinstance(path, str):
        return path
    return os.fspath(path) if isinstance(path, os.PathLike) else str(operator.index(path))


def by_path(values: Mapping[Any, Any]) -> dict[str, Any]:
    """Without those that stand for a missing value."""
    return {path_text(path): x for path, x in values.items() if not _core.is_absent(x)}


class Series:
    """Appends to one value without looking up its path. `Dir.series` makes one."""

    def __init__(self, core: _core.Series) -> None:
        self._core = core
        #: Adds a row, or n rows if the shape is (n, *cell). None adds a missing row.
        self.append = core.append

    def append_rows(self, rows: Any) -> None:
        """Adds any number of rows as one commit."""
        self._core.append_rows(rows)

    def read(self) -> Any:
        return _arrays.from_core(self._core.read())

    def __len__(self) -> int:
        return self._core.rows()


class Dir(MutableMapping[str, Any]):
    """A directory of a store. Its keys are the names of its children, in insertion order, and any path works as one.

    A value is a read-only array that is no copy, or a scalar. A plain file is bytes.

    Text and masks are made at each read. A scalar or a column of numbers widens when it must, unless `series` or C has
    a handle on it. Any other value keeps its type until you `del` it. Dates become ISO text. A key with slashes is a
    path, but in a mapping with a value `a`, the key `a/b` is named `a%2Fb`. A store does not pickle.
    """

    def __init__(self, core: _core.Dir) -> None:
        self._core = core

    def __getitem__(self, path: Path) -> Any:
        text = path_text(path)
        if (scalar := self._core.read_scalar(text)) is not None:
            return scalar
        kind = self._core.status(text)[0]
        if kind == "none":
            raise KeyError(path)
        if kind == "directory":
            return Dir(self._core.open_dir(text))
        if kind == "file":
            return self._core.read_file(text)
        x = _arrays.from_core(self._core.read(text))
        return None if x is np.ma.masked else x

    def __setitem__(self, path: Path, x: Any) -> None:
        """A scalar's type widens if it must. A mapping or a table replaces a directory, as one commit."""
        text = path_text(path)
        if not isinstance(x, (float, int, str, np.ndarray, np.generic)):
            return self._assign(text, x)
        try:
            self._core.set(text, x)
        except (TypeError, OverflowError):
            self._assign(text, x)  # a parameter takes more, and anything else gives its error again

    def _assign(self, path: str, x: Any) -> None:
        if self._put_whole(path, x):
            return
        whole_path = os.path.join(self.path, path)
        is_setting = _parameters.is_among_parameters(whole_path)
        if (members := _parameters.members_of(x, whole_path)) is not None:
            content = Store()
            content._fill(members, is_setting or not isinstance(x, Mapping), (id(x),))
            self._core.replace_directory(path, content._core)
        elif is_setting:
            self._put_value(path, x, is_setting)
        else:
            self._core.set(path, x)

    def _put_whole(self, path: str, x: Any) -> bool:
        """Returns whether `x` is a plain file, a directory or a table."""
        if isinstance(x, (bytes, bytearray)):
            self._core.write_file(path, bytes(x))
        elif isinstance(x, Dir):
            self._core.replace_directory(path, x._core)
        elif is_tabular(x):
            self._core.replace_directory(path, Table(x)._by_directory().to_store())
        else:
            return False
        return True

    def _put_value(self, path: str, x: Any, is_setting: bool) -> None:
        value = _parameters.value_of(x, is_setting)
        if self.is_file(path) and (x is None or self[path] is None):
            self._core.remove(path)  # None has no type to keep
        self._core.set(path, value)
        if is_setting and _parameters.is_list(x) and value.shape:
            self._core.set_meta(path, _parameters.LIST_KEY, True)

    def _fill(self, items: list[tuple[Any, Any]], are_settings: bool, enclosing: tuple[int, ...]) -> None:
        """`enclosing` has the ids of the objects that these items lie in, since one may contain itself."""
        for key, x in _parameters.with_paths(items):
            with naming(repr(key)):
                is_setting = are_settings or _parameters.is_among_parameters(key)
                is_whole = isinstance(x, Dir) or is_tabular(x) or id(x) in enclosing
                members = None if is_whole else _parameters.members_of(x, key)
                path = _parameters.free_path(self._core, key, members is not None)
                if members is not None:
                    self.dir(path)._fill(members, is_setting or not isinstance(x, Mapping), (*enclosing, id(x)))
                elif not self._put_whole(path, x):
                    self._put_value(path, "..." if id(x) in enclosing else x, is_setting)

    def __delitem__(self, path: Path) -> None:
        if path not in self:
            raise KeyError(path)
        self._core.remove_all(path_text(path))

    def __iter__(self) -> Iterator[str]:
        return iter(self._core.list(""))

    def __len__(self) -> int:
        return len(self._core.list(""))

    def __contains__(self, path: object) -> bool:
        return isinstance(path, (str, SupportsIndex, os.PathLike)) and self.exists(path)

    def __eq__(self, other: object) -> bool:
        """Whether both are handles on the same directory."""
        return isinstance(other, Dir) and self._core.is_same(other._core)

    def __repr__(self) -> str:
        return _tree.text_of(self._core)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a store cannot be pickled, as writes to the copy would be lost; pass its file, or a Table")

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        """The `datafs_dir*` that ctypes passes to C or Fortran."""
        address, owner = self._core.handle_for_c()
        pointer = ctypes.c_void_p(address)
        setattr(pointer, "owner", owner)
        return pointer

    def pop(self, path: Path, *default: Any) -> Any:
        """A directory comes as a store of its own."""
        if default and path not in self:
            return default[0]
        x = self[path]
        kept = Store(x) if isinstance(x, Dir) else x
        del self[path]
        return kept

    def clear(self) -> None:
        self._core.replace_directory("", _core.Dir())

    # Values

    def append(self, path: Path, x: Any) -> None:
        """Adds a row, or n rows if the shape is (n, *cell). For a new value it is the first row. None is a gap."""
        self._core.append(path_text(path), x)

    def append_row(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> None:
        """Adds a row to the table that this directory is. Columns that are left out, or None, are missing in it."""
        row = by_path({**(values or {}), **named})
        for element in filter(None, map(_frames.ELEMENT.fullmatch, row)):
            if self.is_file(element[1]):
                raise ValueError(f"{element[1]!r} is one tensor, so give it whole, and not as {element[0]!r}")
        self._core.append_row(row)

    def append_rows(self, columns: Any) -> None:
        """The same for the rows of a table, a DataFrame or a mapping of columns."""
        if isinstance(columns, Table):
            return self._core.append_rows(columns._by_name())
        with _arrays.gaps_as_unset():
            arrays = {name: array for name, array, _ in _frames.columns_of(columns)}
        repeated = Table(arrays)._by_name()
        self._core.append_rows({name: rows.as_given(arrays[name].is_given) for name, rows in repeated.items()})

    def set_all(self, values: Mapping[str, Any]) -> None:
        """Sets several values as one commit."""
        self._core.set_all({path_text(path): x for path, x in values.items()})

    def truncate(self, path: Path, rows: int) -> None:
        """Keeps only the first rows of a value."""
        self._core.truncate(path_text(path), count("rows", rows))

    def series(self, path: Path, dtype: DTypeLike = float, cell: Sequence[int] = ()) -> Series:
        """A handle on the value with this type and cell shape, made empty if need be."""
        return Series(self._core.series(path_text(path), _arrays.dtype_name(dtype), cell))

    def meta(self, path: Path = "") -> dict[str, Any]:
        """A copy of the metadata."""
        return self._core.meta(path_text(path))

    def set_meta(self, path: Path, key: str, value: Any) -> None:
        self._core.set_meta(path_text(path), key, value)

    def remove_meta(self, path: Path, key: str) -> bool:
        return self._core.remove_meta(path_text(path), key)

    # pathlib's verbs, with the path as their first argument

    @property
    def path(self) -> str:
        """From the root."""
        return self._core.path()

    def dir(self, path: Path) -> "Dir":
        """The directory there, made with its parents if need be."""
        return Dir(self._core.dir(path_text(path)))

    def exists(self, path: Path) -> bool:
        return self._core.status(path_text(path))[0] != "none"

    def is_dir(self, path: Path) -> bool:
        return self._core.status(path_text(path))[0] == "directory"

    def is_file(self, path: Path) -> bool:
        """Whether it is a value or a plain file."""
        return self._core.status(path_text(path))[0] in ("value", "file")

    def iterdir(self, path: Path = "") -> Iterator[str]:
        """The paths of the children."""
        return (os.path.join(path_text(path), name) for name in self._core.list(path_text(path)))

    def glob(self, pattern: str) -> list[str]:
        return self._core.glob(pattern)

    def rglob(self, pattern: str) -> list[str]:
        return self.glob(f"**/{pattern}")

    def mkdir(self, path: Path, parents: bool = False, exist_ok: bool = False) -> None:
        if self.exists(path) and not (exist_ok and self.is_dir(path)):
            raise _error(errno.EEXIST, path)
        (self._core.dir if parents else self._core.create_directory)(path_text(path))

    def unlink(self, path: Path, missing_ok: bool = False) -> None:
        if self.is_dir(path):
            raise _error(errno.EISDIR, path)
        if not self._core.remove(path_text(path)) and not missing_ok:
            raise _error(errno.ENOENT, path)

    def rmdir(self, path: Path) -> None:
        """It must be empty; `del` removes one that is not."""
        if not self.is_dir(path):
            raise _error(errno.ENOTDIR if self.exists(path) else errno.ENOENT, path)
        self._core.remove(path_text(path))

    def rename(self, path: Path, target: Path) -> None:
        self._core.rename(path_text(path), path_text(target))

    def copy(self, path: Path, target: Path) -> None:
        self._core.copy(path_text(path), path_text(target))

    def read_bytes(self, path: Path) -> bytes:
        return self._core.read_file(path_text(path))

    def write_bytes(self, path: Path, data: bytes) -> None:
        """Makes or replaces a plain file."""
        self._core.write_file(path_text(path), bytes(memoryview(data)))

    def read_text(self, path: Path, encoding: str = "utf-8") -> str:
        return self.read_bytes(path).decode(encoding)

    def write_text(self, path: Path, text: str, encoding: str = "utf-8") -> None:
        self.write_bytes(path, text.encode(encoding))


class Store(Dir):
    """A new tree, which holds a copy of a mapping, a directory or a table if it is given one."""

    def __init__(self, content: Any = None) -> None:
        super().__init__(_core.Dir())
        if isinstance(content, Dir) or is_tabular(content):
            self[""] = content
        elif (members := _parameters.members_of(content, "")) is not None:
            self._fill(members, not isinstance(content, Mapping), (id(content),))
        elif content is not None:
            raise TypeError(f"a Store is made of a mapping or a table, not {type(content).__name__}; load opens a file")


def as_dir(x: Any) -> Dir:
    """Of a directory, a table, a DataFrame or a mapping."""
    if isinstance(x, Dir):
        return x
    if is_tabular(x):
        return Dir(Table(x)._core.to_store())
    if isinstance(x, Mapping):
        return Store(x)
    raise TypeError(f"a store, a table or a mapping is needed, not {type(x).__name__}")


def core_of(dir: Dir) -> _core.Dir:
    if not isinstance(dir, Dir):
        raise TypeError(f"a Store or one of its directories is needed, not {type(dir).__name__}")
    return dir._core


def _error(number: int, path: Path) -> OSError:
    return OSError(number, os.strerror(number), path_text(path))
