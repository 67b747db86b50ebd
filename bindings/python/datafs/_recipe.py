"""What a query is made of. Unless it starts in a store, it pickles."""
import os
from typing import NamedTuple

from . import _core
from ._options import File, Texts


class Recipe(NamedTuple):
    """The paths start in the store, if there is one, and else in the folder."""
    paths: list[bytes]
    store: _core.Dir | None
    folder: str
    with_source: bool
    options: Texts
    globs: tuple[bytes, ...] = ()

    def matched(self) -> "Recipe":
        """With its globs expanded. The columns do not depend on how many paths one happens to match."""
        found = [(glob, path) for glob in self.paths for path in _core.glob(self._replace(paths=[glob]))]
        paths, globs = [path for _, path in found], tuple(glob for glob, _ in found)
        return self._replace(paths=paths, globs=globs, with_source=self.with_source or paths != self.paths)

    def reads(self, file: File) -> bool:
        if self.store is not None or not os.path.exists(file):
            return False
        paths = [os.path.join(os.fsencode(self.folder), path) for path in (*self.paths, *self.options.get("join", ()))]
        return any(os.path.exists(path) and os.path.samefile(path, file) for path in paths)

    def parts(self) -> list["Recipe"]:
        """One for each path, which comes first in it. Two of the others stay, if they can, with names that differ: a
        query asks of them only whether there are any, and whether all share a name.
        """
        others = list({os.path.basename(path): path for path in self.paths}.values())[:2] if self.paths[1:] else []
        return [self._replace(paths=[path, *others], globs=()) for path in self.paths]
