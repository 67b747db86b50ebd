"""The library's errors and warnings as Python's."""
import contextlib
import errno
import os
import re
import sys
import warnings
from collections.abc import Iterator


class DataWarning(UserWarning):
    """Something was dropped, assumed or left out."""


_KINDS: dict[str, type[Exception]] = {"wrong type": TypeError, "under this thread's edit guard": RuntimeError}
_NUMBERS = {"removed": errno.ENOENT, "damaged": errno.EIO}
_SPELLINGS = [(r"\bIfExists::(\w+)", r"'\1'"), (r"\bQuery::with\b", "Query::with_"),
              (r"((?:say|add|,) \w*Query::(?:runs|index|by|over|restarts|total|pool|pair_by|better)) ([^\s=]*[^\s=,;])",
               r"\1 = '\2'"),
              (r"(FitOptions::error|Query::weight) (?!=)([\w/]+)(?=,|$)", r"\1 = '\2'"),
              (r"Query::per_run '([^=]+)=(.*)'", r"Query::per_run = {'\1': '\2'}"),
              (r"(::\w+) = true", r"\1 = True"), (r"(::\w+) = false", r"\1 = False"),
              (r"\b(?:\w*Query|\w+Options)::(\w+)(?: = )?", r"\1="),
              (r"\bLog::end_row\b", "Log.end(level, **values)"), ("datafs::repair_file", "`datafs check --repair`"),
              ("datafs::unmount with force", "`datafs unmount --force`"), ("datafs::unmount", "`datafs unmount`"),
              ("datafs::copy_files", "`datafs cp`")]


def keyword_of(option: str) -> str:
    """The keyword argument for an option of the program."""
    return "with_" if option == "with" else option.replace("-", "_")


def _in_python_words(message: str) -> str:
    if message.startswith("--"):  # it comes from the table of options
        message = re.sub(r"(?<!\S)--([a-z-]+)", lambda option: keyword_of(option[1]) + "=", message)
    for pattern, replacement in _SPELLINGS:
        message = re.sub(pattern, replacement, message)
    return message


def exception(kind: str, number: int, action: str, message: str) -> Exception:
    """`kind` names one of the library's own causes. Without it, `number` is an errno."""
    message = _in_python_words(message)
    if kind in _NUMBERS:
        return OSError(_NUMBERS[kind], message)
    if kind or number in (errno.EINVAL, errno.EDOM, errno.ERANGE):
        return _KINDS.get(kind, ValueError)(message)
    return KeyError(message) if action == "find the column" else OSError(number, message)


def warn(message: str) -> None:
    """At the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    warnings.warn(_in_python_words(message), DataWarning, stacklevel=level)


@contextlib.contextmanager
def naming(what: str) -> Iterator[None]:
    """Says which of many values an error is about."""
    try:
        yield
    except (TypeError, ValueError, OverflowError) as error:
        error.args = (f"{what}: {error}",)
        raise
