"""Every suite of problems, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sympy

from . import report
from .equations import Equation, load_equations
from .experiments import DESIGNS, Experiment, load_curves
from .laws import LAWS
from .measured_curves import load_curve_folds
from .practice_laws import PRACTICE_LAWS
from .problems import (
    N_SHORT_SPLITS,
    N_SPLITS,
    CertifiedFit,
    Prediction,
    Problem,
    Recovery,
    Rediscovery,
    named_rng,
)
from .results import Results
from .screening import load_sample, paired_comparison
from .tables import load_tables

_CLASSIC = (
    "constant",
    "jin",
    "keijzer",
    "korns",
    "koza",
    "livermore",
    "nguyen",
    "pagie",
    "rational",
    "vladislavleva",
)
_HARDER = (
    "classic",
    "livermore2",
    "surfaces",
    "engineering",
    "phybench",
    "lsr_transform",
    "eponymous",
)
_MOST_SHORT_ROWS = 500


@dataclass(frozen=True)
class Suite:
    """`load` reads the data folder. A held-out suite prints no names and no formulas."""

    load: Callable[[Path], list[Problem]]
    summarise: Callable[[Results], str] = report.recovery_with_failures
    needs_data: bool = True
    held_out: bool = False


def _published(*collections: str, **conditions: Any) -> Suite:
    return Suite(
        lambda data: [Recovery(each, **conditions) for each in load_equations(data, collections)]
    )


def _textbook(laws: list[Equation], **options: Any) -> Suite:
    return Suite(lambda _: [Recovery(each) for each in laws], needs_data=False, **options)


def _feynman_with_idle_inputs(data: Path) -> list[Problem]:
    return [
        Recovery(equation.with_idle_inputs(3, named_rng(equation.name, "idle inputs", 0)))
        for equation in load_equations(data, ("feynman",))
    ]


def _table_splits(data: Path) -> list[Problem]:
    tables = load_tables(data, "blackbox", "friedman")
    # Split by split, so that an unfinished run covers as many tables as it can.
    return [Prediction(table, split) for split in range(N_SPLITS) for table in tables]


def _short_table_splits(data: Path) -> list[Problem]:
    tables = load_tables(data, "blackbox", "friedman")
    return [
        Prediction(table, split, N_SHORT_SPLITS)
        for split in range(N_SHORT_SPLITS)
        for table in tables
        if table.n_rows <= _MOST_SHORT_ROWS
    ]


def _harder_equations(data: Path) -> list[Problem]:
    return [Recovery(each) for each in load_equations(data, _HARDER, "harder_equations.json")]


def _experiments(laws: list[Equation]) -> list[Problem]:
    """Those of the laws that have a fitted number, and one or two columns of real numbers."""
    return [
        Experiment(law, design)
        for law in laws
        if law.truth.has(sympy.Float)
        and len(law.inputs) <= 2
        and all(span.scale != "int" for span in law.inputs.values())
        for design in DESIGNS
    ]


SUITES = {
    "feynman": _published("feynman"),
    "feynman-1": _published("feynman", noise=0.01),
    "feynman-10": _published("feynman", noise=0.1),
    "feynman-10-units": _published("feynman", noise=0.1, gives_units=True),
    "feynman-idle": Suite(_feynman_with_idle_inputs),
    "feynman-outliers": _published("feynman", outliers=0.05),
    "bonus": _published("feynman_bonus"),
    "bonus-10": _published("feynman_bonus", noise=0.1),
    "bonus-10-units": _published("feynman_bonus", noise=0.1, gives_units=True),
    "strogatz": _published("strogatz"),
    "srsd": _published("srsd_easy", "srsd_medium", "srsd_hard"),
    "classic": _published(*_CLASSIC),
    "harder": Suite(_harder_equations),
    "laws": _textbook(LAWS, summarise=report.recovery, held_out=True),
    "practice-laws": _textbook(PRACTICE_LAWS),
    "tables": Suite(_table_splits, report.accuracy),
    "short-tables": Suite(_short_table_splits, report.accuracy),
    "experiments": Suite(lambda data: _experiments(load_curves(data)), report.small_experiments),
    "practice-experiments": Suite(
        lambda _: _experiments(PRACTICE_LAWS), report.small_experiments, needs_data=False
    ),
    "held-out-experiments": Suite(
        lambda _: _experiments(LAWS), report.small_experiments, needs_data=False, held_out=True
    ),
    "curves": Suite(load_curve_folds, report.measured_curves),
    "nist": Suite(
        lambda data: [CertifiedFit(table) for table in load_tables(data, "nist")],
        report.certified_fits,
    ),
    "first-principles": Suite(
        lambda data: [Rediscovery(table) for table in load_tables(data, "first_principles")],
        report.rediscoveries,
    ),
}
SUITES["screening"] = Suite(
    lambda data: load_sample(data, {name: suite.load for name, suite in SUITES.items()}),
    paired_comparison,
)
