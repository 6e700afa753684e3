"""Keep BLAS on one thread, so that results never depend on it and workers never crowd the cores."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_lock = threading.Lock()
_holders: list[None] = []
_limit = ExitStack()


@contextmanager
def reproducible_numerics() -> Iterator[None]:
    """One BLAS thread, and no floating-point warnings: undefined candidates are routine.

    The limit is the whole process's, so the last of several threads to leave lifts it.
    """
    with _lock:
        if not _holders:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders.append(None)
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        with _lock:
            _holders.pop()
            if not _holders:
                _limit.close()
