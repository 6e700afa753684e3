"""Interrupting work that runs too long."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


class Overdue(BaseException):
    """Not an `Exception`, so that the interrupted code cannot swallow it."""


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raise `Overdue` after `seconds`, or as soon afterwards as compiled code returns."""

    def interrupt(*_: object) -> None:
        raise Overdue(f"took over {seconds:g} s")

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
