"""What an exception, or the end of the program, means for a run."""
import atexit
import sys

from . import _core


def encoded(message: str) -> bytes:
    return message.encode(errors="backslashreplace")


def is_ordinary(exception: BaseException) -> bool:
    if isinstance(exception, SystemExit):
        return exception.code in (None, 0)
    return isinstance(exception, GeneratorExit)


def outcome_of(exception: BaseException) -> tuple[bool, bytes]:
    """Whether it interrupts a run rather than fails it, and the message."""
    try:
        text = str(exception)
    except Exception:  # its own `__str__` has failed
        text = ""
    name = type(exception).__name__
    return isinstance(exception, KeyboardInterrupt), encoded(f"{name}: {text}" if text else name)


def uncaught() -> BaseException | None:
    """The exception that is ending the program. A prompt, a debugger or a window also keeps one that it survived."""
    traceback = getattr(sys, "last_traceback", None)
    if traceback is None or traceback.tb_frame.f_back is not None or hasattr(sys, "ps1"):
        return None
    return getattr(sys, "last_value", None)


@atexit.register
def _note_ending() -> None:
    _core.note_exit()
    if (exception := uncaught()) is not None:
        _core.note_uncaught(*outcome_of(exception))
