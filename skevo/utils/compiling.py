"""How every Numba kernel is compiled and cached."""

import hashlib
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with a disk cache that is never stale and never required."""

    def decorate(function: Function) -> Function:
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return _interpreted(function)
        # Numba's cache misses edits to a callee in another file. It names its files after the
        # function, so a digest of the whole folder in that name retires them on any change.
        function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
        dispatcher = numba.njit(**{"error_model": "numpy", "nogil": True, **options})(function)
        dispatcher._cache = _SharedCache(function)
        return cast(Function, dispatcher)

    return decorate


def _interpreted(function: Function) -> Function:
    """With the arithmetic of compiled code: integers wrap, and `math` gives NaN and infinity."""
    partial = ("sqrt", "exp", "log", "log1p", "sin", "cos", "asin")  # In Python, these raise.
    ufuncs = {name: getattr(np, name) for name in partial}
    function.__globals__["math"] = SimpleNamespace(**(vars(math) | ufuncs))
    return np.errstate(all="ignore")(function)


class _ReadOnlyImpl(caching.CompileResultCacheImpl):
    """Looks where Numba would, but does not pass over a folder that it cannot write to."""

    _locator_classes: Any = [  # noqa: RUF012
        type(locator.__name__, (locator,), {"ensure_cache_path": lambda self: None})
        for locator in caching.CompileResultCacheImpl._locator_classes
    ]


class _ReadOnlyCache(caching.FunctionCache):
    _impl_class = _ReadOnlyImpl


class _SharedCache(caching.NullCache):
    """Numba's own cache, which must be writable, and behind it the one that the installer left."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._own: Any = caching.NullCache()
        self._installed: Any = self._own
        with suppress(RuntimeError):  # No folder is writable, so nothing new will be kept.
            self._installed = _ReadOnlyCache(function)
            self._own = caching.FunctionCache(function)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for each in (self._own, self._installed):
            with suppress(OSError):
                if found := each.load_overload(sig, target_context):
                    return found
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        self._own.save_overload(sig, cres)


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
