"""Optional dependencies, imported at the moment a feature needs them."""

from importlib import import_module
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which of skevo's extras provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This feature needs {module.partition('.')[0]}, from skevo's {extra!r} extra: "
            f'run pip install ".[{extra}]" in skevo\'s folder.'
        ) from error
