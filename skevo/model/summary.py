"""`Summary`: a fit as a reader wants it."""

import math
from copy import copy
from dataclasses import dataclass
from functools import partial

from skevo.expression.vertex import FormulaVertex, weight_values
from skevo.fitting.families import Bernoulli
from skevo.fitting.noise import HEAVY_TAILED, KNOWN
from skevo.model.columns.report import column_notes, level_tables
from skevo.model.front import LEAST_PROBABILITY, Rivals
from skevo.model.markup import Html, Latex, Text
from skevo.model.rounding import as_error, in_full, percentage, to_digits, with_error
from skevo.model.scatter import Scatter
from skevo.model.tree import FormulaTree

MOST_RIVALS = 5  # beside the guesses and the chosen formula
DECISIVE_ODDS = 10  # Jeffreys' "strong evidence"
EXACT_DIGITS = 13  # An error beyond these digits of a weight is float64's rounding.


@dataclass(frozen=True, repr=False)
class Summary:
    """The formula, its weights with their standard errors, the noise and the leading rivals.

    Get one from an estimator's `summary`. It prints as text and shows as tables in a notebook.
    Errors have two digits, and each weight ends where its error does. Formulas that are at least a
    tenth as probable as the first are said to be ones that the measurements cannot tell apart.

    Attributes
    ----------
    formula : FormulaTree
    rivals : Rivals
        All of them. Up to five leading ones are shown, and every guess.
    noise : str
        As `SymbolicRegressor.noise_`, or "binomial" for classes.
    subject : str
        For classes, what the formula gives, such as "the log odds of 'yes'".
    """

    formula: FormulaTree
    rivals: Rivals
    noise: str
    scatter: Scatter
    subject: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "formula", copy(self.formula))  # It can be fitted in place.

    def latex(self) -> str:
        """The summary as LaTeX, for the body of a document that uses amsmath."""
        return self._written(Latex())

    def __repr__(self) -> str:
        return self._written(Text())

    def _repr_html_(self) -> str:
        return self._written(Html())

    def _written(self, markup: Text) -> str:
        formula = self.formula
        blocks = [markup.paragraph(markup.words(self._heading()))]
        numeric = markup.formula(formula)
        if len(formula.weights):
            blocks.append(markup.equation([markup.symbolic(formula, formula.base), numeric]))
            blocks.append(self._weights(markup))
            blocks += level_tables(formula, markup, partial(_level_estimate, markup=markup))
        else:
            blocks.append(markup.equation([numeric]))
        blocks.append(markup.paragraph(self._noise(markup) + self._bias(markup)))
        blocks += column_notes(formula, markup)
        if len(self.rivals) > 1 or (self.rivals and self.rivals[0] != formula):
            blocks.append(self._rivals(markup))
        if verdict := self._verdict():
            blocks.append(markup.paragraph(markup.words(verdict)))
        return markup.document(blocks)

    def _heading(self) -> str:
        formula, n = self.formula, self.scatter.n_measurements
        title = formula.name or ("guess" if formula.is_guess else "formula")
        fitted = "" if n is None else f", fitted to {_count(n, 'measurement')}"
        subject = self.subject and f" for {self.subject}"
        return f"{title[0].upper()}{title[1:]}{subject}{fitted}:"

    def _weights(self, markup: Text) -> str:
        formula = self.formula
        values, errors = formula.weights.tolist(), formula.standard_errors.tolist()
        rows = [["weight", "value and standard error"]]
        for i, shown in enumerate(weight_values(formula.shown())):
            estimate = _estimate(values[i], errors[i], shown, markup)
            rows.append([_weight_name(formula, i, markup), estimate])
        if formula.weight_units:
            units = (markup.unit(each or "dimensionless") for each in formula.weight_units)
            rows = [[*row, unit] for row, unit in zip(rows, ("unit", *units), strict=True)]
        return markup.table(rows)

    def _noise(self, markup: Text) -> str:
        scatter = self.scatter
        if self.noise == Bernoulli.name:
            loss = markup.number(to_digits(self.formula.loss or 0.0, 3))
            return f"The log loss on these measurements is {loss}."
        if math.isnan(scatter.level):
            return f"The noise is {self.noise}; its size was not recorded."
        if math.isinf(scatter.level):
            return "There are too few measurements to estimate the noise, or to test the formula."
        level = markup.number(as_error(scatter.level))
        if self.noise == KNOWN:
            known = f"The noise is known, with a typical standard deviation of {level}."
            return known + self._chi_square(markup)
        if self._is_exact():
            return "The fit is exact: there is no noise beyond rounding."
        if scatter.power == 1:
            if scatter.are_counts and scatter.level == 1:
                return "The counts scatter no more than a Poisson distribution does."
            ratio = markup.number(as_error(scatter.level**2))
            return f"The variance is {ratio} times the mean, and the errors allow for that."
        if scatter.power:
            share = markup.number(as_error(100 * scatter.level)) + markup.words("%")
            return f"The noise has a standard deviation of {share} of the value."
        if scatter.share:
            share = markup.number(as_error(100 * scatter.share)) + markup.words("%")
            floor = f", added in quadrature to a floor of {level}" if scatter.level else ""
            size = f"{share} of the value{floor}"
            return f"The noise is growing, with a standard deviation of {size}."
        if self.noise == HEAVY_TAILED:
            shape = f"Student's t with {scatter.tails:g} degrees of freedom"
            return f"The noise is heavy-tailed, with a scale of {level} ({shape})."
        return f"The noise is constant, with a standard deviation of {level}."

    def _is_exact(self) -> bool:
        weights, errors = self.formula.weights, self.formula.standard_errors
        if len(weights):
            return all(map(_is_negligible, weights, errors))
        return self.scatter.level == self.scatter.share == 0

    def _chi_square(self, markup: Text) -> str:
        chi_square, n = self.formula.chi_square, self.scatter.n_measurements
        if chi_square is None or n is None or not math.isfinite(chi_square):
            return ""
        freedom = _count(max(n - self.formula.record.n_fitted, 0), "degree")
        rounded = to_digits(chi_square, max(3, len(str(n))))  # It is to be compared with n.
        return f" Chi-square is {markup.number(rounded)} on {freedom} of freedom."

    def _bias(self, markup: Text) -> str:
        bias = self.scatter.bias
        if not bias or self._is_exact():
            return ""
        distance, side = markup.number(as_error(abs(bias))), "above" if bias > 0 else "below"
        return f" On average, the measurements lie {distance} {side} the formula."

    def _rivals(self, markup: Text) -> str:
        rows, others = [["probability", "name", "formula"]], []
        for i, rival in enumerate(self.rivals):
            probability, is_chosen = rival.probability, rival == self.formula
            # The runner-up is shown however improbable, since that is worth knowing.
            is_leading = i < 2 or (i < MOST_RIVALS and (probability or 0) >= LEAST_PROBABILITY)
            if is_leading or is_chosen or rival.is_guess:
                name = rival.name or ("guess" if rival.is_guess else "")
                cells = (
                    "" if probability is None else percentage(probability),
                    f"{name} (chosen)".strip() if is_chosen else name,
                )
                rows.append([*map(markup.words, cells), _rival_formula(rival, markup)])
            else:
                others.append(probability or 0.0)
        if others:
            rows.append([markup.words(percentage(sum(others))), _count(len(others), "other"), ""])
        return markup.table(rows)

    def _verdict(self) -> str:
        probabilities = [each.probability for each in self.rivals]
        if not probabilities or probabilities[0] is None:
            return ""
        sentences = []
        n_close = sum((each or 0) * DECISIVE_ODDS >= probabilities[0] for each in probabilities)
        if n_close > 1:
            sentences.append(f"The measurements cannot tell the {n_close} leading formulas apart.")
        if self.formula != self.rivals[0]:
            place = "the most probable" if self.formula in self.rivals else "among the rivals"
            sentences.append(f"The chosen formula is not {place}.")
        elif len(self.rivals) == 1:
            sentences.append("The search found no rival to this formula.")
        return " ".join(sentences)


class Summaries(tuple[Summary, ...]):
    """One summary for each class, which are shown one after another."""

    def latex(self) -> str:
        return "\n\n".join(each.latex() for each in self)

    def __repr__(self) -> str:
        return "\n\n\n".join(map(repr, self))

    def _repr_html_(self) -> str:
        return "<hr/>".join(each._repr_html_() for each in self)


def _rival_formula(rival: FormulaTree, markup: Text) -> str:
    """A guess is shown as it was written, so that its author knows it."""
    if not rival.is_guess:
        return markup.formula(rival)
    values = (
        f"{_weight_name(rival, i, markup)} = {markup.number(in_full(value))}"
        for i, value in enumerate(weight_values(rival.shown()))
    )
    return ", ".join([markup.symbolic(rival, rival.base), *values])


def _weight_name(formula: FormulaTree, index: int, markup: Text) -> str:
    return markup.symbolic(formula, FormulaVertex("w", indexval=index))


def _estimate(value: float, error: float, shown: float, markup: Text) -> str:
    if not math.isfinite(error):
        number = markup.number(in_full(shown))
        return f"{number} (the measurements cannot determine its error)"
    if _is_negligible(value, error):
        return f"{markup.number(to_digits(value, EXACT_DIGITS))} (no error beyond rounding)"
    return markup.number(with_error(value, error))


def _level_estimate(value: float, error: float, markup: Text) -> str:
    return _estimate(value, error, value, markup)


def _is_negligible(value: float, error: float) -> bool:
    return error <= 10.0**-EXACT_DIGITS * abs(value)


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
