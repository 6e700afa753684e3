"""The parameters of a user's function."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

# From Python 3.14 a signature evaluates annotations, whose names may exist only for type checkers.
_OPTIONS: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    from annotationlib import Format

    _OPTIONS["annotation_format"] = Format.FORWARDREF


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Empty for the built-ins that have no signature."""
    try:
        return list(inspect.signature(function, **_OPTIONS).parameters.values())
    except ValueError:
        return []
