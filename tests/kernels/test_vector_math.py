import numpy as np
import pytest

from skevo.kernels import instructions as op
from skevo.kernels.program import Assembler, Columns

FUNCTIONS = {
    "exp": (op.EXP, np.exp),
    "log": (op.LOG, np.log),
    "sin": (op.SIN, np.sin),
    "cos": (op.COS, np.cos),
    "tanh": (op.TANH, np.tanh),
    "sqrt": (op.SQRT, np.sqrt),
    "arctan": (op.ARCTAN, np.arctan),
    "arcsin": (op.ARCSIN, np.arcsin),
    "sinc": (op.SINC, lambda x: np.where(x == 0, 1, np.sin(x) / x)),
}
TINIEST = 5e-324

_rng = np.random.default_rng(0)
_MAGNITUDES = {
    "ordinary": _rng.uniform(0, 10, 5000),
    "near one": 1 + _rng.normal(size=2000) * 10 ** _rng.uniform(-16, -1, 2000),
    "small": 10 ** _rng.uniform(-300, 0, 2000),
    "subnormal": 10 ** _rng.uniform(-323, -307, 500),
    "near overflow": np.linspace(700, 750, 2000),
    "large": 10 ** _rng.uniform(1, 7, 5000),
    "huge": 10 ** _rng.uniform(7, 308, 500),
    "special": np.array([0, 1, TINIEST, np.finfo(float).max, np.inf, np.nan]),
}


def compiled(opcode, x):
    assembler = Assembler([])
    program = assembler.finish(assembler.apply(opcode, assembler.input(0)))
    return program.values(Columns.of(x[:, None]))[-1]


@pytest.mark.parametrize("arguments", _MAGNITUDES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_matches_numpy_to_the_last_digits(name, arguments):
    opcode, reference = FUNCTIONS[name]
    x = np.r_[_MAGNITUDES[arguments], -_MAGNITUDES[arguments]]
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(compiled(opcode, x), reference(x), rtol=2e-15, atol=TINIEST)


@pytest.mark.parametrize(("name", "offset"), [("sin", 0), ("cos", 0.5)])
def test_sine_and_cosine_keep_their_digits_beside_their_zeros(name, offset):
    opcode, reference = FUNCTIONS[name]
    x = (np.arange(1, 3_000_000, 997) + offset) * np.pi
    np.testing.assert_allclose(compiled(opcode, x), reference(x), rtol=1e-12)


def test_one_huge_angle_does_not_spoil_its_neighbours():
    x = np.array([0.5, 1e22, np.nan, -3.0])
    np.testing.assert_allclose(compiled(op.SIN, x), np.sin(x), rtol=2e-15)
