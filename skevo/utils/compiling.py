"""How every Numba kernel is compiled and cached."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with a disk cache that is never stale and never required."""

    def decorate(function: Function) -> Function:
        # Numba's cache misses edits to a callee in another file. It names its files after the
        # function, so a digest of the whole folder in that name retires them on any change.
        function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
        dispatcher = numba.njit(**{"error_model": "numpy", "nogil": True, **options})(function)
        with suppress(RuntimeError):  # No folder is writable: compile in each process instead.
            dispatcher.enable_caching()
        return cast(Function, dispatcher)

    return decorate


@cache
def _digest(folder: Path) -> str:
    sources = [*sorted(folder.glob("*.py")), Path(__file__)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


class _Announcer(event.Listener):
    announced = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.announced:
            self.announced = True
            print("skevo: compiling its kernels, once for this installation...", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        """Required by Numba; the notice needs no ending."""


@contextmanager
def announce_compilation() -> Iterator[None]:
    """Say so if the block compiles. Warm kernels up in it before a `Budget` starts its clock."""
    with event.install_listener("numba:compile", _Announcer()):
        yield
