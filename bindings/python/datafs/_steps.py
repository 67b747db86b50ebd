"""The calls of `Run.log` that are more than plain values of known stats."""
import threading
from typing import Any

from . import _arrays, _core, _metrics
from ._errors import warn
from ._store import Dir, core_of


class Steps(_core.Steps):
    def __init__(self, dir: Dir) -> None:
        super().__init__(core_of(dir))
        self._dir = dir
        #: Of a resumed run, until it has logged.
        self._first_steps: list[int] = dir["step/step"][:2].tolist()
        self._held: list[tuple[dict[str, Any], int]] = []
        self._aside: list[str] = []
        self._lock = threading.RLock()

    def _log(self, values: dict[Any, Any], step: Any) -> None:
        """The key "step" gives the step. If the call has given another, the key is kept as "own_step"."""
        stays = isinstance(values.get("commit"), bool) and not values.pop("commit")
        own = values.pop("step", None)
        given = own if step is None else step
        number = None if given is None else _metrics.whole_number("step", given)
        if own is not None and own != number:
            values["own_step"] = own
        stats = _metrics.flat(values, self._dir, "step")
        with self._lock:
            if not self._holds(stats, number):
                self._add(stats, number)
                self.stays = stays

    def _add(self, stats: dict[str, Any], step: int | None) -> None:
        """Without a step, the row is chosen only in `add`, since another thread may log meanwhile."""
        if step is not None:
            self.check(step)
        number = self.next_step() if step is None else step
        self.add(_metrics.with_files(stats, self._dir, str(number)), step)

    def _holds(self, stats: dict[str, Any], step: int | None) -> bool:
        """A job may log a baseline at its first step each time. Only its next step shows whether it begins anew."""
        if len(self._first_steps) < 2:
            return False
        first, second = self._first_steps
        if step is not None and step <= first and all(step == earlier for _, earlier in self._held):
            self._held.append(({key: _copy_of(x) for key, x in stats.items()}, step))
            # Until then the values lie aside, where they stay if the run goes on elsewhere or ends.
            self._aside.append(f"repeated/{max(map(int, self._dir.get('repeated', ())), default=0) + 1}")
            self._dir[self._aside[-1]] = {"step": step, **stats}
            self._dir.set_meta("repeated", "hidden", True)
            return True
        self._first_steps = []
        held, self._held = self._held, []
        if step is not None and step <= second:
            for earlier in held:
                self._add(*earlier)
            for path in self._aside:
                del self._dir[path]
            if self._aside and not self._dir["repeated"]:
                del self._dir["repeated"]
        elif held:
            warn(f"the resumed run logged step {held[0][1]} again and did not go on from there, so the earlier rows "
                 "stay, and the new values are in log/repeated")
        return False


def _copy_of(x: Any) -> Any:
    return x if isinstance(x, (bytes, bytearray)) or _core.is_absent(x) else _arrays.to_stat(x)
