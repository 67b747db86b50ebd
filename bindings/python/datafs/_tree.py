"""A directory drawn as a tree. It reads no elements but those of scalars."""
from collections.abc import Iterator
from itertools import islice

from . import _arrays, _core

MOST_LINES, MOST_CHILDREN, MOST_LETTERS = 80, 20, 60


def text_of(top: _core.Dir) -> str:
    lines = list(islice(_lines(top, ""), MOST_LINES + 1))
    if len(lines) > MOST_LINES:
        lines[-1] = "…"
    return "\n".join([shown(top.path()), *lines])


def shown(text: str) -> str:
    """Short, and with nothing that a terminal would act on."""
    safe = text if text.isprintable() else repr(text)[1:-1]
    return safe if len(safe) <= MOST_LETTERS else safe[:MOST_LETTERS - 1] + "…"


def _lines(dir: _core.Dir, indent: str) -> Iterator[str]:
    names = dir.list("")
    for position, name in enumerate(names[:MOST_CHILDREN]):
        branch, below = ("└── ", "    ") if position + 1 == len(names) else ("├── ", "│   ")
        try:
            kind, dtype, shape = dir.status(name)
            yield f"{indent}{branch}{shown(name)}{_summary(dir, name, kind, dtype, shape)}"
            if kind == "directory":
                yield from _lines(dir.open_dir(name), indent + below)
        except (OSError, ValueError):
            yield f"{indent}{branch}{shown(name)}  unreadable"
    if len(names) > MOST_CHILDREN:
        yield f"{indent}└── … {len(names) - MOST_CHILDREN} more"


def _summary(dir: _core.Dir, name: str, kind: str, dtype: str, shape: list[int]) -> str:
    if kind == "directory":
        return "/"
    if kind == "file":
        return f"  {shape[0]} bytes"
    return f"  {dtype} {tuple(shape)}" if shape else f" = {shown(str(_arrays.from_core(dir.read(name))))}"
