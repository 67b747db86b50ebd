"""One run of a training or a sweep: a store, its `Autosave` and a log by step."""
from typing import Any, Literal, NoReturn

from . import _core, _metrics
from ._files import Autosave
from ._options import File
from ._provenance import record_provenance
from ._store import Dir, Store, core_of


class _Steps(_core.Steps):
    def __init__(self, dir: Dir) -> None:
        super().__init__(core_of(dir))
        self._dir = dir

    def _flat(self, values: dict[Any, Any], step: Any) -> tuple[int | None, dict[str, Any]]:
        """The key "step" gives the step. If the call has given another, the key is kept as "own_step"."""
        own = values.pop("step", None)
        given = own if step is None else step
        number = self.next_step() if given is None else _metrics.whole_number("step", given)
        self.check(number)
        if own is not None and own != number:
            values["own_step"] = own
        return None if given is None else number, _metrics.flat(values, self._dir, str(number))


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
        self.store = Store()
        super().__init__(self.store, path, if_exists=if_exists, interval=interval, compress=compress, memory=memory,
                         flush_on_signal=flush_on_signal)
        self.store.update(settings)
        if provenance:
            record_provenance(self.store)
        self._steps = _Steps(self.store.dir("log"))
        self.log = self._steps.log

    def __enter__(self) -> "Run":
        super().__enter__()
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Run cannot be pickled, as rows added to the copy would be lost; give each process its own")

    @property
    def step(self) -> int | None:
        """The latest that was logged, also before a resume. None if there is none."""
        return self._steps.step()
