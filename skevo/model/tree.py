"""`FormulaTree`: the formula that users hold."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from skevo.expression.compiling import assemble
from skevo.expression.conversion import to_normal_form, to_vertex
from skevo.expression.io import code, export, latex, parsing, text
from skevo.expression.operators import Operator
from skevo.expression.readable import rounded, with_plain_signs
from skevo.expression.vertex import (
    FormulaVertex,
    columns_of,
    in_reading_order,
    index_of,
    is_too_large,
    weight_values,
)
from skevo.fitting.dataset import Dataset
from skevo.fitting.last_fit import jacobian_blocks
from skevo.fitting.levels.effects import no_effects, spread_by_errors
from skevo.fitting.likelihoods import LossLike
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, Program
from skevo.model import record as storage
from skevo.model.columns import by_level
from skevo.model.columns.by_level import ByLevel
from skevo.model.columns.encodings import Encodings, Levels, levels_in
from skevo.model.columns.gaps import spread_by_gaps
from skevo.model.columns.parts import hole_of
from skevo.model.inputs import checked_inputs, checked_pair, learnt_encodings
from skevo.model.record import Record
from skevo.model.refitting import NamedBounds, refitted


class FormulaTree:
    """A formula with its weights. Get one from a search, from `parse` or from `from_json`.

    It prints with the fewest digits that keep its fit, as text that `parse` reads back. Formulas
    are equal if they have the same tree, weights and names.
    """

    def __init__(self, record: Record) -> None:
        self._record = record

    @classmethod
    def parse(
        cls,
        text: str | sympy.Expr,
        feature_names: Sequence[str],
        operators: Iterable[Operator] = (),
    ) -> "FormulaTree":
        """Read a formula, to be fitted as it stands.

        Parameters
        ----------
        text : str or sympy.Expr
            Such as ``"a*exp(-b*t)"``. A name that is no column is a weight, which starts at 1,
            and numbers stay fixed. ``^`` means power, backticks quote awkward column names, and
            ``pi`` is the constant unless it is a column. ``k[batch]`` is a weight for each level
            of the column ``batch``. The text is never evaluated.
        feature_names : sequence of str
            The names of the columns, in order.
        operators : iterable of Operator
            Your own operators; the built-in ones are always known.
        """
        if isinstance(feature_names, str):
            raise TypeError(f"feature_names must be a sequence of names, got {feature_names!r}.")
        names = tuple(map(str, feature_names))
        if len(set(names)) < len(names):
            raise ValueError("feature_names holds a name twice.")
        base, weight_names, varying = parsing.parse_model(text, names, operators)
        effects = no_effects(varying, dict.fromkeys(range(len(names)), 0))
        return cls(Record(base, names, tuple(weight_names), effects=effects))

    @classmethod
    def from_json(cls, text: str | bytes) -> "FormulaTree":
        """Open what `to_json` wrote. Raises ValueError if it is damaged or from a newer skevo."""
        return cls(storage.load(text))

    def to_json(self) -> str:
        """The whole formula as plain data, with every bit of its weights."""
        return storage.dump(self._record)

    def __getstate__(self) -> dict[str, str]:
        return {"json": self.to_json()}

    def __setstate__(self, state: dict[str, str]) -> None:
        self._record = storage.load(state["json"])

    def __copy__(self) -> "FormulaTree":
        return type(self)(self._record)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, FormulaTree)
            and all(
                getattr(self._record, field) == getattr(other._record, field)
                for field in ("name", "names_of_weights", "feature_names", "base")
            )
            and self.levels == other.levels
        )

    def __hash__(self) -> int:
        return hash(self.feature_names)  # the one thing that `fit` and `reduction` never change

    @property
    def base(self) -> FormulaVertex:
        """The root vertex."""
        return self._record.base

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The names of all columns, used or not."""
        return self._record.feature_names

    @property
    def complexity(self) -> int:
        """1 for each input, constant and arithmetic operation, 2 a weight, and each function's."""
        return self.base.complexity

    @property
    def weights(self) -> Floats:
        """The weights' values, in the order of `to_strw`; if one varies by level, the typical."""
        return np.array(weight_values(self.base))

    @property
    def weight_names(self) -> tuple[str, ...]:
        """Those of a parsed formula or a standard curve, or else ``w[0]``, ``w[1]``, ..."""
        return self._record.names_of_weights

    @property
    def weight_units(self) -> tuple[str, ...] | None:
        """Each weight's unit, empty for a pure number; None unless the search was given units."""
        return self._record.weight_units

    @property
    def standard_errors(self) -> Floats:
        """The weights' standard errors, taking the formula's shape as given."""
        return np.hypot.reduce(self._covariance_factor, axis=1, initial=0.0)

    @property
    def levels(self) -> ByLevel:
        """The values of the weights by level, as ``levels[column][label][weight]``."""
        return by_level.level_values(self._record)

    @property
    def level_errors(self) -> ByLevel:
        """The standard errors of `levels`."""
        return by_level.level_errors(self._record, self._covariance_factor)

    @property
    def fill_values(self) -> dict[str, float]:
        """For each numeric column that it uses, the value that stands in for a missing one."""
        return {self.feature_names[i]: each.value for i, each in self._record.fills.items()}

    @property
    def time_scales(self) -> dict[str, str]:
        """What each column of dates or durations counts, such as "days since 2020-01-01"."""
        scales = by_level.time_scales(self._record).items()
        return {self.feature_names[i]: str(each) for i, each in scales}

    @property
    def holes(self) -> dict[str, "FormulaTree"]:
        """For a formula from a template, what fills each hole, in terms of its arguments."""
        return {name: FormulaTree(hole_of(self._record, name)) for name in self._record.holes}

    @property
    def record(self) -> Record:
        """:meta private:"""
        return self._record

    @property
    def loss(self) -> float | None:
        """The mean loss on the training rows; None before a fit."""
        return self._record.loss

    @property
    def expected_loss(self) -> float | None:
        """For a formula from a search, the leave-one-out estimate of its loss on new rows."""
        return self._record.expected_loss

    @property
    def name(self) -> str | None:
        """The name of a standard curve, such as "Michaelis-Menten"; None for any other formula."""
        return self._record.name

    @property
    def is_guess(self) -> bool:
        """Whether you wrote this formula, as a guess or for `parse`."""
        return (
            self.name is None and self._record.weight_names is not None and not self._record.holes
        )

    @property
    def probability(self) -> float | None:
        """For a formula from a search, its probability among the rivals; 0 if it is not one."""
        return self._record.probability

    @property
    def chi_square(self) -> float | None:
        """The sum of the squared residuals over `sigma`, if the fit was given that."""
        return self._record.chi_square

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The formula's value on each row, NaN where it is undefined or overflows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), or (n_samples,) for one feature
        return_std : bool, default=False
            Also return the standard deviation that the weights' uncertainty gives each value.
        """
        X = self._checked(X)
        predictions = self.evaluate(X)
        return (predictions, self.deviations(X, predictions)) if return_std else predictions

    def evaluate(self, X: Floats) -> Floats:
        """`predict` for a float64 array that is known to be valid.

        :meta private:
        """
        return self._program.evaluate(Columns.of(by_level.plain_rows(self._record, X)))

    def deviations(self, X: Floats, predictions: Floats) -> Floats:
        """The standard deviations of `evaluate`'s result.

        :meta private:
        """
        factor, effects = self._covariance_factor, self._record.effects
        of_gaps = spread_by_gaps(self.evaluate, X, self._record.fills)
        X = by_level.plain_rows(self._record, X)
        deviations = np.full(len(X), np.inf)
        if np.isfinite(factor).all():
            for rows, jacobian in jacobian_blocks(self._program, X, np.ones(len(X))):
                deviations[rows] = spread_by_errors(jacobian, X[rows], factor, effects)
        return np.where(np.isnan(predictions), np.nan, np.hypot(deviations, of_gaps))

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        iterfit: int = 200,
        *,
        sample_weight: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        loss: LossLike = "squared_error",
        start: Mapping[str, float] | None = None,
        bounds: NamedBounds | None = None,
    ) -> "FormulaTree":
        """Fit the weights in place, from their present values and from starts that suit the rows.

        Gives a ``ConvergenceWarning`` if the fit has not converged to one best set of weights.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), or (n_samples,) for one feature
        y : array-like of shape (n_samples,)
        iterfit : int, default=200
            The most optimiser steps from each start.
        sample_weight : array-like of shape (n_samples,), optional
        sigma : array-like of shape (n_samples,), optional
            Known errors of y, in place of `sample_weight`. Standard errors then follow from them.
        loss : str, Quantile or callable, default="squared_error"
            As for `SymbolicRegressor`, except that "auto" is the squared error.
        start : dict, optional
            Values to try for any of the `weight_names`. A better fit from elsewhere still wins.
        bounds : dict, optional
            ``(low, high)`` for any of the `weight_names`, with None for an open side.
        """
        check_scalar(iterfit, "iterfit", Integral, min_val=1)
        record = self._record
        categorical = {*levels_in(record.encodings), *(each.column for each in record.effects)}
        record = replace(record, encodings=learnt_encodings(X, categorical, record.encodings))
        rows = checked_pair(X, y, record.feature_names, record.encodings)
        data = Dataset.of(*rows, sample_weight, sigma)
        return self._become(**vars(refitted(record, data, loss, iterfit, start, bounds)))

    def at(self, levels: Mapping[str, Any]) -> "FormulaTree":
        """The formula for one level of each column named, as in ``at({"state": "treated"})``.

        A level of None gives the typical values. The result has no standard errors.
        """
        return FormulaTree(by_level.at_levels(self._record, levels))

    def target_mse(self, X: ArrayLike, y: ArrayLike) -> float:
        """The mean squared error on these rows."""
        X, y = self._checked_pair(X, y)
        with np.errstate(over="ignore"):
            return float(np.mean((y - self.evaluate(X)) ** 2))

    def target_rmse(self, X: ArrayLike, y: ArrayLike) -> float:
        """The root of `target_mse`."""
        return math.sqrt(self.target_mse(X, y))

    def total_target(self, X: ArrayLike, y: ArrayLike, lmd: float | None = None) -> float:
        """``target_mse + lmd*complexity``, by default with its population's `lmd`."""
        return self.target_mse(X, y) + (self._record.lmd if lmd is None else lmd) * self.complexity

    def reduction(self) -> "FormulaTree":
        """Simplify in place (x + x to 2*x, x/x to 1, ...), keeping every value that was defined."""
        with suppress(ArithmeticError):  # A formula that is defined nowhere has no normal form.
            base = in_reading_order(to_vertex(to_normal_form(self.base)))
            if not (is_too_large(base) or base == self.base or self._record.effects):
                self._become(
                    base=base,
                    weight_names=None,
                    weight_units=None,
                    covariance_factor=None,
                    name=None,
                    digits=None,
                    holes={},
                )
        return self

    def to_str(self) -> str:
        """Text with weights and constants as numbers, with all their digits."""
        named = self._record.varying_weights
        base, weight = with_plain_signs(self.base, named), text.name_or(text.all_digits, named)
        return text.to_text(base, self.feature_names, weight, text.all_digits)

    def to_strw(self) -> str:
        """Text with weights as ``w[i]`` and constants as numbers."""
        weight = text.name_or(lambda each: f"w[{index_of(each)}]", self._record.varying_weights)
        return text.to_text(self.base, self.feature_names, weight, text.all_digits)

    def sympy(self) -> sympy.Expr:
        """The formula as a SymPy expression, with plain symbols named after the columns.

        A weight by level is a ``Piecewise`` of its column, whose symbol stands for the label if all
        are numbers, and otherwise for its position in `levels`. For one level, use `at` first.
        """
        base, lookups = by_level.with_lookups(self._record)
        return export.to_sympy(base, self.feature_names, lookups)

    def latex(self, precision: int | None = None) -> str:
        """LaTeX with the digits that keep the fit, or with `precision` digits of each weight."""
        named = self._record.varying_weights
        return latex.to_latex(
            with_plain_signs(self.shown(precision), named), self.feature_names, named
        )

    def to_code(self, language: str, name: str = "formula") -> str:
        """Code that gives the predictions without skevo, with every digit of the weights.

        Parameters
        ----------
        language : {"python", "c", "spreadsheet"}
            The first two give a complete function, which takes all columns in order. The last
            gives a cell's formula, for a sheet that has the columns in A, B, ... and a row in 2.
        name : str, default="formula"
            The function's name.
        """
        base, lookups = by_level.with_lookups(self._record)
        return code.to_code(base, self.feature_names, language, name, lookups)

    def shown(self, precision: int | None = None) -> FormulaVertex:
        """`base` with its weights as they are printed.

        :meta private:
        """
        if precision is None:
            return rounded(self.base, self._record.digits)
        return rounded(self.base, check_scalar(precision, "precision", Integral, min_val=1))

    def __repr__(self) -> str:
        return text.to_short_text(
            self.shown(), self.feature_names, None, self._record.varying_weights
        )

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex()}$"

    @cached_property
    def _program(self) -> Program:
        return assemble(by_level.plain_tree(self._record), is_final=True)

    @cached_property
    def _unfilled_columns(self) -> set[int]:
        return columns_of(self.base) - self._record.fills.keys()

    @property
    def _covariance_factor(self) -> Floats:
        if self._record.covariance_factor is None:
            raise ValueError("This formula has no standard errors yet: call its fit method.")
        return self._record.covariance_factor

    def _become(self, **changes: Any) -> "FormulaTree":
        self._record = replace(self._record, **changes)
        for derived in ("_program", "_unfilled_columns"):
            vars(self).pop(derived, None)
        return self

    @property
    def _encodings(self) -> Encodings:
        """Before a fit, a column that weights vary by has no levels yet."""
        return {each.column: Levels(()) for each in self._record.effects} | {
            **self._record.encodings
        }

    def _checked(self, X: ArrayLike) -> Floats:
        rows = checked_inputs(X, self.feature_names, self._encodings)
        for column in self._unfilled_columns:
            if np.isnan(rows[:, column].min()):
                raise ValueError(
                    f"Column {self.feature_names[column]!r} of X holds NaN, and this formula has "
                    "no value to fill in. Fitting it gives one."
                )
        return rows

    def _checked_pair(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        return checked_pair(X, y, self.feature_names, self._encodings)
