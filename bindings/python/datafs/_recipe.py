"""What a query is made of. Unless it starts in a store, it pickles."""
import dataclasses
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _core

Names = str | Iterable[str]
File = str | os.PathLike[str]


def names(given: Names) -> list[str]:
    """One string may have several, as in "T,pos[0,1]". In a list, each is whole."""
    if isinstance(given, str):
        return [name.strip() for name in re.split(r",(?![^\[]*\])", given)] if given else []
    listed: list[Any] = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"a name or a list of names is needed, not {given!r}")
    return listed


def whole_names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) and given else names(given)


def choice(option: str, given: str, choices: Sequence[str]) -> int:
    if given not in choices:
        raise ValueError(f"{option} is one of {', '.join(map(repr, choices))}, not {given!r}")
    return choices.index(given)


def count(option: str, given: int) -> int:
    if isinstance(given, bool) or not hasattr(given, "__index__") or given < 0:
        raise ValueError(f"{option} is a whole number from 0 on, not {given!r}")
    return int(given)


def formulas(option: str, given: Mapping[str, str] | None) -> dict[str, str]:
    if given and not (isinstance(given, Mapping) and all(isinstance(x, str) for x in (*given, *given.values()))):
        raise TypeError(f"{option} maps names to expressions, as in {{'C': 'var(E)'}}")
    return dict(given or {})


@dataclass(frozen=True)
class Reading:
    """How files are read. What is None is found from the content."""
    map: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip: int = 0
    encoding: str = ""
    ragged: bool = False

    def __post_init__(self) -> None:
        count("skip", self.skip)
        for mark in self.separator, self.decimal:
            if mark is not None and (len(mark) != 1 or not mark.isascii()):
                raise ValueError(f"a separator or decimal mark is one ASCII character, not {mark!r}")


@dataclass(frozen=True)
class Recipe:
    """The members of the library's `Query`, and where its paths start."""
    paths: Sequence[bytes]
    store: _core.Dir | None = None
    folder: str = dataclasses.field(default_factory=os.getcwd)
    reading: Reading = Reading()
    with_source: bool = False
    with_: Sequence[str] = ()
    from_path: Sequence[str] = ()
    join: bytes = b""
    on: Sequence[str] = ()
    join_stat: Sequence[str] = ()
    calc: Sequence[tuple[str, str]] = ()
    where: str = ""
    sort: Sequence[str] = ()
    columns: Sequence[str] = ()
    burn_in: int = 0
    finds_burn_in: bool = False
    short: int = 0
    flatten: bool = False

    def matched(self) -> "Recipe":
        """With its globs expanded. The columns do not depend on how many paths one happens to match."""
        if self.store is not None:
            return self
        paths = _core.glob(self)
        return dataclasses.replace(self, paths=paths, with_source=self.with_source or paths != self.paths)

    def parts(self) -> list["Recipe"]:
        """One for each path, which comes first in it. Two of the others stay, if they can, with names that differ: a
        query asks of them only whether there are any, and whether all share a name.
        """
        others = list({os.path.basename(path): path for path in self.paths}.values())[:2] if self.paths[1:] else []
        return [dataclasses.replace(self, paths=[path, *others]) for path in self.paths]
