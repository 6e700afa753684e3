"""The slow route: functions that only NumPy or SciPy can evaluate, called back from a kernel."""

from collections.abc import Callable
from itertools import count

import numba
import numpy as np

from skevo.kernels.instructions import Floats
from skevo.utils.compiling import kernel

DIFFERENCE_STEP = 6e-6  # the cube root of the float64 spacing, best for central differences

_functions: dict[int, Callable[..., Floats]] = {}
_handles = count()


def register(function: Callable[..., Floats]) -> int:
    """The number by which this process's programs refer to `function`."""
    handle = next(_handles)
    _functions[handle] = function
    return handle


def _apply(handle: int, arguments: Floats) -> Floats:
    result = _functions[handle](*arguments)
    return np.where(np.imag(result) == 0, np.real(result), np.nan)


def _serve(handle: int, rows: Floats, n_arguments: int, slope_of: int, out: Floats) -> None:
    arguments = rows[:n_arguments]
    with np.errstate(all="ignore"):
        if slope_of < 0:
            out[:] = _apply(handle, arguments)
            return
        step = np.zeros_like(arguments)
        step[slope_of] = DIFFERENCE_STEP * (np.abs(arguments[slope_of]) + DIFFERENCE_STEP)
        rise = _apply(handle, arguments + step) - _apply(handle, arguments - step)
        out[:] = rise / (2 * step[slope_of])


@kernel(nogil=False, no_cpython_wrapper=True)
def call_external(handle: int, rows: Floats, n_arguments: int, slope_of: int, out: Floats) -> None:
    """Write the function's value to `out`, or its slope in argument `slope_of` if that is >= 0."""
    with numba.objmode():
        _serve(handle, rows, n_arguments, slope_of, out)
