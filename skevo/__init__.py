"""Evolutionary methods for scikit-learn and SciPy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from skevo.annealing import AnnealingMinimizer, AnnealingRun

if TYPE_CHECKING:
    from skevo.public import *  # noqa: F403

__version__ = "0.1.0"

# As `public` does for the other classes.
AnnealingMinimizer.__module__ = AnnealingRun.__module__ = __name__


def __getattr__(name: str) -> Any:
    # The other names load on first use: Numba and SymPy are no use to the annealer.
    if name == "__all__" or (not name.startswith("_") and name in __dir__()):
        return getattr(import_module("skevo.public"), name)
    raise AttributeError(f"module 'skevo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return ["__all__", "__version__", *import_module("skevo.public").__all__]
