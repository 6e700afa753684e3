"""Ways to switch off one of skevo's moves. The entry "x" gives the method `skevo-no-x`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from unittest.mock import patch


def _without_guidance() -> AbstractContextManager[object]:
    from skevo import SymbolicRegressor

    return patch("skevo.SymbolicRegressor", partial(SymbolicRegressor, guided=False))


ABLATIONS: dict[str, Callable[[], AbstractContextManager[object]]] = {
    "guided": _without_guidance,
}
