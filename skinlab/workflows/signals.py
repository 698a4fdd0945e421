"""Ctrl-C and SIGTERM end the command, whatever the libraries make of them."""

import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class Terminated(SystemExit):
    def __init__(self, code: int = 128 + signal.SIGTERM) -> None:
        super().__init__(code)


_STOPS = {signal.SIGINT: KeyboardInterrupt, signal.SIGTERM: Terminated}


@contextmanager
def obeying_signals() -> Iterator[None]:
    """A signal also kills the loader's workers, and their error would pass for a failed job, which a sweep survives."""
    received: list[type[BaseException]] = []

    def stop(number: int, frame: FrameType | None) -> None:
        received.append(_STOPS[signal.Signals(number)])
        raise received[0]

    allowed = threading.current_thread() is threading.main_thread()
    numbers = [number for number in _STOPS if allowed and signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            raise received[0] from None


def is_told_to_stop(error: BaseException) -> bool:
    """As against a `sys.exit` in the job's own code. submitit exits once it has put the job back in the queue."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    by_submitit = isinstance(error, SystemExit) and frame.f_globals.get("__name__", "").startswith("submitit.")
    return isinstance(error, Terminated) or by_submitit
