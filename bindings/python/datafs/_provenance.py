"""Where a run came from."""
import os
import pathlib
import sys
import sysconfig

from . import _core
from ._store import Dir, core_of


def record_provenance(dir: Dir) -> None:
    """Makes the directory `provenance` in `dir`, with `command`, `started` and `host`.

    If the script lies in a git repository, or else the working directory does, it also gets `git/commit` and
    `git/dirty`. The command has `***` in place of secrets and remote addresses. Call it after opening the `Autosave`.
    A resumed run keeps its first record, and the later ones go into `provenance/resumed/1` and so on.
    """
    _core.record_provenance(core_of(dir), [os.fsencode(word) for word in _command()], _own_script() or os.curdir)


def _command() -> list[str]:
    """A worker that multiprocessing has spawned gives its parent's."""
    if getattr(sys.modules.get("__main__"), "__name__", "") == "__mp_main__":
        return [*sys.orig_argv[:1], *sys.argv]
    return sys.orig_argv


def _own_script() -> pathlib.Path | None:
    """An installed one, such as a notebook's kernel, is not the user's, though it may lie in pyenv's repository."""
    file = getattr(sys.modules.get("__main__"), "__file__", None)
    if not isinstance(file, str) or not os.path.isfile(file):
        return None
    script = pathlib.Path(file).resolve()
    is_installed = {"site-packages", "dist-packages"} & set(script.parts) or any(
        script.is_relative_to(os.path.realpath(sysconfig.get_path(place))) for place in ("stdlib", "scripts"))
    return None if is_installed else script
