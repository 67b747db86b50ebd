"""Finding the exception that cuts a run short when no `with` hands it over.

Before Python 3.12, only a trace function can see an exception leave a function. That slows its pure Python code two to
three times, and under a debugger or `coverage` a caught exception is missed.
"""
import dis
import gc
import inspect
import sys
import threading
import weakref
from collections.abc import Iterator
from types import CodeType, FrameType, ModuleType

from . import _core
from ._endings import is_ordinary, outcome_of
from ._workers import note_unwinding

_UNCONDITIONAL_JUMPS = {"JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE", "JUMP_BACKWARD_NO_INTERRUPT"}
_UNASSIGNED_MONITORING_TOOLS = (4, 3)


class _Watches(threading.local):
    def __init__(self) -> None:
        self.all: list[Watch] = []


_watches = _Watches()


class Watch:
    """Tells a store when an exception leaves a function that holds it and was running when its Autosave was made.

    It keeps no frame, exception or store alive, since that would delay the close.
    """

    def __init__(self, dir: _core.Dir, maker: FrameType) -> None:
        frames = list(_functions_from(maker))
        self._dir = weakref.ref(dir, lambda _: self.end())
        self._codes = {frame.f_code for frame in frames}
        self._earlier = {id(exception) for exception in _being_handled()}
        self._of_thread = _watches.all
        if frames:
            self._of_thread.append(self)
            _listen(maker, outermost=frames[-1])

    def end(self) -> None:
        if self in self._of_thread:
            self._of_thread.remove(self)
        if not _watches.all:
            _core.stop_tracing()

    def on_unwind(self, frame: FrameType, exception: BaseException) -> None:
        dir = self._dir()
        if dir is not None and frame.f_code in self._codes and _holds(frame, dir):
            _core.abandon(dir, *outcome_of(exception))

    def propagating(self) -> BaseException | None:
        """The exception for which the caller is cleaning up, unless it is older than the run."""
        _, exception, traceback = sys.exc_info()
        if exception is None or traceback is None or id(exception) in self._earlier or is_ordinary(exception):
            return None
        return exception if _must_raise_again(traceback.tb_frame) else None


def _functions_from(frame: FrameType | None) -> Iterator[FrameType]:
    """Outward, up to the top level of a module or a notebook's cell."""
    while frame is not None and frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        yield frame
        frame = frame.f_back


def _being_handled() -> Iterator[BaseException]:
    exception = sys.exc_info()[1]
    while exception is not None:
        yield exception
        exception = exception.__context__


def _attributes(thing: object) -> list[object]:
    """Their values, without running any code of the object's. A module or a class belongs to no function."""
    if issubclass(type(thing), (ModuleType, type)):
        return []
    try:
        return list(object.__getattribute__(thing, "__dict__").values())
    except AttributeError:
        return gc.get_referents(thing) if hasattr(type(thing), "__slots__") else []


def _holds(frame: FrameType, dir: _core.Dir) -> bool:
    """Whether a local, or an attribute of one, is a Dir or an Autosave that wraps `dir`."""
    variables = list(frame.f_locals.values())
    wrappers = variables + [attribute for variable in variables for attribute in _attributes(variable)]
    return any(wrapped is dir for wrapper in wrappers for wrapped in _attributes(wrapper))


def _must_raise_again(frame: FrameType) -> bool:
    """Whether a frame that is handling an exception passes it on, whichever branches it takes.

    That tells a `finally`, the end of a `with`, and an `except` that ends in `raise` from one that handles the error.
    """
    steps = list(dis.get_instructions(frame.f_code))
    index_at = {step.offset: index for index, step in enumerate(steps)}
    current = max(index for offset, index in index_at.items() if offset <= frame.f_lasti)
    if steps[current].opname == "WITH_EXCEPT_START":
        return True
    ahead, seen, raises_again = [current], set(), False
    while ahead:
        index = ahead.pop()
        if index in seen:
            continue
        seen.add(index)
        step = steps[index]
        if step.opname == "RERAISE" or (step.opname, step.arg) == ("RAISE_VARARGS", 0):
            raises_again = True
            continue
        if step.opname.startswith(("POP_EXCEPT", "RETURN_", "RAISE_")):
            return False
        if step.opcode in dis.hasjrel + dis.hasjabs and not step.opname.startswith("SETUP_"):
            ahead.append(index_at[step.argval])
        if step.opname not in _UNCONDITIONAL_JUMPS:
            ahead.append(index + 1)
    return raises_again


def _on_unwind(frame: FrameType, exception: BaseException) -> None:
    if is_ordinary(exception):
        return
    note_unwinding(frame, exception)
    for watch in list(_watches.all):
        watch.on_unwind(frame, exception)


def _on_monitored_unwind(code: CodeType, offset: int, exception: BaseException) -> None:
    _on_unwind(sys._getframe(1), exception)


def _is_in_try(frame: FrameType) -> bool:
    code = dis.Bytecode(frame.f_code)
    ranges = getattr(code, "exception_entries", None)
    if ranges is None:  # Python 3.10
        return any(step.opname.startswith("SETUP_") and step.offset < frame.f_lasti < (step.argval or 0)
                   for step in code)
    return any(guarded.start <= frame.f_lasti < guarded.end for guarded in ranges)


def _may_be_caught_above(frame: FrameType) -> bool:
    """If not, an exception that leaves the frame ends the program, which tells the run without any tracing."""
    while frame.f_back is not None:
        may_change_caller = frame.f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE)
        frame = frame.f_back
        if may_change_caller or _is_in_try(frame):
            return True
    return hasattr(sys, "ps1")


def _listen(maker: FrameType, outermost: FrameType) -> None:
    monitoring = getattr(sys, "monitoring", None)
    if monitoring is None:
        if _may_be_caught_above(maker):
            _core.start_tracing(_on_unwind, outermost)
        return
    for tool in _UNASSIGNED_MONITORING_TOOLS:
        if monitoring.get_tool(tool) is None:
            monitoring.use_tool_id(tool, "datafs")
            monitoring.register_callback(tool, monitoring.events.PY_UNWIND, _on_monitored_unwind)
            monitoring.set_events(tool, monitoring.events.PY_UNWIND)
        if monitoring.get_tool(tool) == "datafs":
            return
