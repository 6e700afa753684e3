import os
import runpy
import sys
import tempfile
from types import ModuleType

import numba
import pytest

from skevo.utils.compiling import announce_compilation, kernel
from tests.estimators.regressor.support import run_python
from tests.kernels.test_cache import SOURCE


def refuse_writing(monkeypatch):
    """Numba tries a folder by making a temporary file in it; permissions would not stop root."""

    def refuse(**options):
        raise PermissionError

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)


def test_a_kernel_works_with_no_writable_cache_and_says_once_that_it_compiles(monkeypatch, capsys):
    monkeypatch.setattr(numba.config, "CACHE_DIR", os.devnull)
    refuse_writing(monkeypatch)
    double = kernel()(lambda x: 2 * x)
    for n_notices in (1, 0):
        with announce_compilation():
            assert (double(2), double(0.5)) == (4, 1.0)
        assert capsys.readouterr().err.count("compiling") == n_notices


@pytest.mark.parametrize("has_own_folder", [False, True])
def test_a_cache_that_cannot_be_written_is_still_read(
    has_own_folder, tmp_path, monkeypatch, capsys
):
    (tmp_path / "caller.py").write_text(SOURCE)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "own") * has_own_folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setitem(sys.modules, "caller", ModuleType("caller"))

    def compiles(argument):
        double = runpy.run_path(str(tmp_path / "caller.py"), run_name="caller")["double"]
        with announce_compilation():
            assert double(argument) == 2 * argument
        return "compiling" in capsys.readouterr().err

    assert compiles(1)
    refuse_writing(monkeypatch)
    assert (compiles(1), compiles(0.5)) == (False, True)


def test_with_the_compiler_switched_off_the_kernels_run_as_python(tmp_path):
    program = """
import numpy as np, skevo
X = np.linspace(-2, 3, 6)[:, None]
print(skevo.FormulaTree.parse("sqrt(x0) + arcsin(x0)/x0", ["x0"]).evaluate(X).round(2))
search = {"max_iter": 1, "population_size": 4, "standard_curves": False, "random_state": 0}
print(skevo.SymbolicRegressor(**search).fit(X, 3 * X[:, 0]).formula_)
print(skevo.ColorGridGA(max_iter=1, random_state=0).arrange({"a": 2, "b": 2}).equal_pairs)
"""
    result = run_python(program, tmp_path, NUMBA_DISABLE_JIT="1")
    assert result.stdout.splitlines() == ["[ nan  nan  nan 2.57  nan  nan]", "3*x0", "2"]
    assert not result.stderr
