"""A prior that has not seen a suite's own formulas."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import sympy

from corpus.estimate import estimate, generic_form
from skevo.expression.io.parsing import parse
from skevo.expression.normal_form import Sum

from .problems import Problem


def write_counts_without(problems: Iterable[Problem], path: Path) -> Path:
    truths = {problem.known_formula() for problem in problems} - {None}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(estimate(form for truth in truths for form in _forms(truth)).to_json())
    return path


def _forms(truth: sympy.Expr) -> Iterator[Sum]:
    """With its floats as weights, both as it is written and multiplied out."""
    columns = [each.name for each in truth.free_symbols if each.is_real]
    floats = enumerate(each for each in truth.atoms(sympy.Float) if 2 * float(each) % 1)
    weighted = truth.xreplace({each: sympy.Symbol(f"weight{i}") for i, each in floats})
    for expression in (weighted, sympy.expand_mul(weighted)):
        with suppress(ValueError, ArithmeticError):  # No formula of the corpus is like it, then.
            yield generic_form(parse(expression, columns, ())[0])
