"""Keyword arguments as the texts that the library's table of options takes."""
import inspect
import numbers
import os
import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, SupportsFloat

from . import _core
from ._errors import keyword_of

Names = str | Iterable[str]
File = str | os.PathLike[str]
#: For each option that was given, the text of each use.
Texts = dict[str, list[bytes]]

READING = ("reading",)
TABLE = ("table", *READING)
#: It takes two options of a group, by their names.
COMPARE = ("compare", "by", "weight", *TABLE)
STATS = ("stats", "grouping", *TABLE)
FIT = ("fit", *TABLE)
PLOT = ("plot", "fit", "grouping", *TABLE)


class Option(NamedTuple):
    """An entry of the table."""
    name: str
    group: str
    form: str
    placeholder: str
    help: str


OPTIONS = {keyword_of(entry[0]): Option(*entry) for entry in _core.options()}


def texts_of(given: Mapping[str, object], groups: Collection[str]) -> Texts:
    """A flag that is False is its opposite, if it has one: `fit=False` is `--no-fit`."""
    known = {keyword: option for keyword, option in OPTIONS.items() if {option.group, option.name} & {*groups}}
    texts: Texts = {}
    for keyword, value in given.items():
        option, opposite = known.get(keyword), known.get(f"no_{keyword}")
        if option is None and opposite is None:
            raise TypeError(f"there is no option {keyword!r}; help() of the function lists them")
        if value is None or isinstance(value, str) and not value:
            continue
        if option is None or option.form == "flag":
            if flag := option if value else opposite:
                texts[flag.name] = [b""]
        elif uses := _uses(option, value):
            texts[option.name] = [use.encode("utf-8", "surrogateescape") for use in uses]
    return texts


def _uses(option: Option, value: Any) -> list[str]:
    if option.placeholder == "yes|no" and not isinstance(value, str):
        return ["yes" if value else "no"]
    if isinstance(value, str):
        return [value]
    if option.form == "names":
        return [_quoted(name) for name in names(value)]
    if option.form == "formulas":
        if not isinstance(value, Mapping) or not all(isinstance(x, str) for x in (*value, *value.values())):
            raise TypeError(f"{keyword_of(option.name)} maps names to expressions, as in {{'C': 'var(E)'}}")
        return [f"{_quoted(name)}={expression}" for name, expression in value.items()]
    if option.form == "numbers":
        if not isinstance(value, Mapping):
            raise TypeError(f"{keyword_of(option.name)} maps names to numbers, as in {{'a': 1}}")
        return [f"{_quoted(name)}={_text(option, number)}" for name, number in value.items()]
    if option.form == "range" and isinstance(value, Iterable):
        return [":".join("" if end is None else _text(option, end) for end in value)]
    is_several = option.form == "many" and isinstance(value, Iterable)
    return [_text(option, one) for one in (value if is_several else [value])]


def _text(option: Option, value: object) -> str:
    if isinstance(value, (str, bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, bool) or not isinstance(value, SupportsFloat):
        raise TypeError(f"{keyword_of(option.name)} takes {option.placeholder}, not {type(value).__name__}")
    return str(value if isinstance(value, numbers.Integral) else float(value))


def _quoted(name: str) -> str:
    """A leading minus stays outside the backticks, where it reverses a sort."""
    sign = "-" if name.startswith("-") else ""
    return f"{sign}`{name.removeprefix(sign).replace('`', '``')}`"


def names(given: Names) -> list[str]:
    """One string may have several, as in "T,pos[0,1]". In a list, each is whole."""
    if isinstance(given, str):
        return _core.split_names(given) if given else []
    listed: list[Any] = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"a name or a list of names is needed, not {given!r}")
    return listed


def add_help(function: Any, groups: Collection[str]) -> None:
    """Lists the options of these groups in the docstring, and in the signature from which a notebook completes."""
    options = {keyword: option for group in groups for keyword, option in OPTIONS.items()
               if group in (option.group, option.name)}
    lines = [f"{keyword}={option.placeholder or True}: {option.help}" for keyword, option in options.items()]
    function.__doc__ = f"{function.__doc__}\n" + textwrap.indent("\n".join(lines), "    ")
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    keywords = [inspect.Parameter(keyword, rest.KEYWORD_ONLY, default=None)
                for keyword in options if keyword not in signature.parameters]
    function.__signature__ = signature.replace(parameters=[*named, *keywords, rest])


def choice(option: str, given: str, choices: Sequence[str]) -> int:
    if given not in choices:
        raise ValueError(f"{option} is one of {', '.join(map(repr, choices))}, not {given!r}")
    return choices.index(given)


def count(option: str, given: int) -> int:
    if isinstance(given, bool) or not hasattr(given, "__index__") or given < 0:
        raise ValueError(f"{option} is a whole number from 0 on, not {given!r}")
    return int(given)
