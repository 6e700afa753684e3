"""Work is counted, never timed, so that a budget ends at the same point on every machine.

A unit is about a microsecond on one modern core. These prices are measured, not tuned.
"""

PER_VERTEX = 3.2  # that Python compiles or rebuilds
PER_CALL = 70.0  # of a kernel or of a few NumPy functions
PER_KERNEL_VALUE = 4.5e-4  # one instruction on one row
PER_NUMPY_VALUE = 0.02  # that passes through several temporary arrays
PER_MATRIX_PRODUCT = 6e-5  # one multiplication in BLAS


class WorkCounter:
    """The work done so far, which everything that an island runs adds to."""

    def __init__(self) -> None:
        self.work = 0.0
