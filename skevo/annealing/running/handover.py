"""A search that pauses whenever it needs values, and hands its batch to the caller.

SciPy's SLSQP calls its objective and cannot yield, so the search has a thread to keep its place.
The two threads never run at once.
"""

import contextvars
import os
import threading
import weakref
from queue import SimpleQueue
from typing import Any

from skevo.annealing.running.engine import Calling, Engine


class _Abandoned(BaseException):
    """Unwinds a search that nobody will answer."""


class Handover:
    """`batch` is what the paused search is waiting for, or None once it is over."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.batch = engine, None
        self._process, self._is_paused = os.getpid(), False
        self._requests: SimpleQueue[Any] = SimpleQueue()
        self._answers: SimpleQueue[list[float] | None] = SimpleQueue()
        # The thread holds no reference to this object, so dropping a run ends it.
        weakref.finalize(self, self._answers.put, None).atexit = False
        arguments = (_serve, engine, self._requests, self._answers)
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=arguments, daemon=True, name="skevo-run").start()
        self._wait()

    @property
    def is_usable(self) -> bool:
        """False after an error or Ctrl-C while the search had its turn, and in a forked child."""
        return self._is_paused and self._process == os.getpid()

    def answer(self, values: list[float]) -> None:
        self._is_paused = False
        self._answers.put(values)
        self._wait()

    def _wait(self) -> None:
        request = self._requests.get()
        if isinstance(request, BaseException):
            raise request
        self.batch, self._is_paused = request, True


def _serve(engine: Engine, requests: SimpleQueue[Any], answers: SimpleQueue[Any]) -> None:
    def evaluate(xs: Any, values: list[float]) -> None:
        requests.put(xs)
        if (answer := answers.get()) is None:
            raise _Abandoned
        values += answer

    try:
        engine.run(evaluate, Calling())
        requests.put(None)
    except BaseException as error:
        requests.put(error)
