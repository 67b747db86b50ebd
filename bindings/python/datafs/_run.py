"""One run of a training or a sweep: a store, its `Autosave` and a log by step."""
import re
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from ._files import Autosave
from ._options import File
from ._provenance import record_provenance
from ._steps import Steps
from ._store import Store

# Narrower than what a command hides, since `sort_key` and `pad_token` tell settings apart.
_SECRET_NAME = re.compile(r"(secret|passw(or)?d|passphrase|credentials?|/token|"
                          r"(api|access|auth|private|secret|hf|hub|wandb|github|openai)[-_./]?(key|token))$", re.I)
_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
_IN_PLACE_OF = {"summary": "run.store['summary/NAME'] = x", "config": "run.store['params']", "finish": "run.close()"}


def _mask_secrets(settings: Store) -> None:
    for path in settings.rglob("*"):
        if isinstance(text := settings[path], str) and text:
            settings[path] = "***" if _SECRET_NAME.search(path) else _PASSWORD_IN_URL.sub("***@", text)


class Run(Autosave):
    """A run in one file, which survives a crash. `run.log({"loss": x}, step=n)` adds to the table `log/step`.

    `params` is a mapping, a dataclass or a Namespace. `run.store` takes anything else, such as weights. With
    `if_exists="resume"`, the first call of `log` may go back to an earlier step, which drops the later rows. Unless
    `provenance` is false, it records its command, host and commit. The other options are those of `Autosave`.
    """

    def __init__(self, path: File, params: Any = None, *, provenance: bool = True,
                 if_exists: Literal["fail", "replace", "resume", "from_checkpoint"] = "fail", interval: float = 1,
                 compress: bool = False, memory: int = 0, flush_on_signal: bool | None = None) -> None:
        settings = Store({} if params is None else {"params": params})  # which may raise, before there is a file
        _mask_secrets(settings)
        self.store = Store()
        super().__init__(self.store, path, if_exists=if_exists, interval=interval, compress=compress, memory=memory,
                         flush_on_signal=flush_on_signal)
        self.store.update(settings)
        if provenance:
            record_provenance(self.store)
        self._steps = Steps(self.store.dir("log"))
        self.log = self._steps.log

    if not TYPE_CHECKING:  # which would then take any name for an attribute
        def __getattr__(self, name: str) -> NoReturn:
            advice = f"; use {_IN_PLACE_OF[name]}" if name in _IN_PLACE_OF else ""
            raise AttributeError(f"a Run has no attribute {name!r}{advice}")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Run cannot be pickled, as rows added to the copy would be lost; give each process its own")

    @property
    def step(self) -> int | None:
        """The latest that was logged, also before a resume. None if there is none."""
        return self._steps.step()
