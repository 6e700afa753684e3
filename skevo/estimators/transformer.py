"""`SymbolicTransformer`: formulas as features for the next step of a pipeline."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_scalar, get_tags
from sklearn.utils.validation import check_is_fitted

from skevo.estimators.base import ColumnChoice
from skevo.estimators.features import (
    ForwardSelection,
    Standardizer,
    monomials,
    parts_of,
    ridge_coefficients,
)
from skevo.estimators.regressor import SymbolicRegressor
from skevo.expression.operators import Operator, fmul
from skevo.fitting.dataset import Dataset
from skevo.kernels.instructions import Floats
from skevo.kernels.program import compile_kernels
from skevo.model.columns.encodings import levels_in
from skevo.model.columns.gaps import filled, medians
from skevo.model.inputs import encodings_in, estimator_inputs, estimator_pair, names_in
from skevo.model.tree import FormulaTree
from skevo.search.constraints.space import (
    DEFAULT_MAX_COMPLEXITY,
    DEFAULT_OPERATORS,
    resolve_operators,
)
from skevo.search.islands.problem import SAMPLE_ROWS
from skevo.utils.budget import Budget, StopReason
from skevo.utils.checks import check_choice, checked_weights
from skevo.utils.seeding import RandomStateLike, draw_seed
from skevo.utils.threads import reproducible_numerics

TARGET_TYPES = ("auto", "continuous", "classes")
MOST_NUMBERED_CLASSES = 20
N_SEARCHES = 5  # Each sees what the others left; more would each be too brief.
DEFAULT_MAX_ITER = 200  # about as long as the regressor's default search
LEAST_SECONDS = 1e-3  # A search takes its own short grace on top of this.
LEAST_PROBABILITY = 0.1  # of a rival that is cut into parts
PRODUCTS_PER_COMPONENT = 3  # since most products of a few columns are much alike
MARGIN = 0.5  # of a feature's range on the training rows, by which new rows may leave it


class SymbolicTransformer(TransformerMixin, BaseEstimator):
    """Find a few short, different formulas that help the next step of a pipeline.

    It runs `SymbolicRegressor`'s search on y and then on residuals, cuts the formulas into parts,
    and chooses those that help a linear model most, both beside the columns and without them.

    Parameters
    ----------
    n_components : int, default=10
        The number of features. There are fewer only if the columns allow no more that differ.
    target_type : {"auto", "continuous", "classes"}, default="auto"
        "auto" takes for classes: text, categories, two distinct values, and integers with at most
        20 distinct values, if the rows number at least the square of that.
    operators, constants, population_size, standard_curves, max_nesting, exponents
        What the searches build with, as for `SymbolicRegressor`.
    max_iter : int, optional
        Generations, summed over all searches. With neither limit it is 200, about 10 s.
    max_time : float, optional
        Seconds for all searches. Only `max_time` makes the result depend on the clock.
    max_complexity : int, default=30
        The largest feature, counted as for `SymbolicRegressor`.
    categorical_features : array-like of str, int or bool, or "from_dtype", default="from_dtype"
        As for `SymbolicRegressor`.
    n_jobs : int, optional
        Processes for each search, as in joblib. The result does not depend on it.
    random_state : int, numpy.random.RandomState or numpy.random.Generator, optional
        An integer makes the result repeatable.
    verbose : int, default=0
        1 shows a progress bar for each search.

    Attributes
    ----------
    formulas_ : list of FormulaTree
        The features, most useful first.
    limits_ : ndarray of shape (n_components, 2)
        The least and the greatest output of each: its training range, and half of that again on
        either side.
    medians_ : ndarray of shape (n_components,)
        Each one's median on the distinct training rows.
    target_type_ : str
        "continuous" or "classes".
    n_iter_ : int
        Generations run.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had any.
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        target_type: str = "auto",
        operators: Iterable[str | Operator] | Mapping[str | Operator, float] | None = None,
        constants: Sequence[float] | None = None,
        population_size: int = 60,
        max_iter: int | None = None,
        max_time: float | None = None,
        max_complexity: int = 30,
        categorical_features: ColumnChoice | None = "from_dtype",
        standard_curves: bool = True,
        max_nesting: int | None = None,
        exponents: str = "any",
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.target_type = target_type
        self.operators = operators
        self.constants = constants
        self.population_size = population_size
        self.max_iter = max_iter
        self.max_time = max_time
        self.max_complexity = max_complexity
        self.categorical_features = categorical_features
        self.standard_curves = standard_curves
        self.max_nesting = max_nesting
        self.exponents = exponents
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Search for the features. A fit that fails or is interrupted changes nothing.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Amounts or class labels.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 is the same as repeating a row.
        """
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        check_scalar(self.max_complexity, "max_complexity", Integral, min_val=1)
        check_choice(self.target_type, "target_type", TARGET_TYPES)
        fresh = copy(self)
        with reproducible_numerics():
            fresh._fit_in_place(X, y, sample_weight)
        self.__dict__ = fresh.__dict__
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Each formula's value on each row, held within its `limits_`.

        Where a formula is undefined or overflows, the row is first moved into the columns'
        training ranges. If that does not help, the feature takes its median.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        """
        check_is_fitted(self, "formulas_")
        values = _values(self.formulas_, estimator_inputs(self, X), self._box)
        return np.clip(np.where(np.isnan(values), self.medians_, values), *self.limits_.T)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The formulas as text.

        Parameters
        ----------
        input_features : array-like of str, optional
            What to call the columns. They must equal `feature_names_in_`, if X had names.
        """
        check_is_fitted(self, "formulas_")
        # scikit-learn's one public way to its checks of `input_features`.
        names = tuple(map(str, OneToOneFeatureMixin.get_feature_names_out(self, input_features)))
        texts = [
            str(FormulaTree(replace(each.record, feature_names=names))) for each in self.formulas_
        ]
        # Two formulas can differ in nothing but their values by level.
        counts = (texts[:i].count(text) for i, text in enumerate(texts))
        return np.array(
            [f"{t} #{n + 1}" if n else t for t, n in zip(texts, counts, strict=True)], object
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(SymbolicRegressor()).input_tags
        tags.target_tags.required = True
        return tags

    def _fit_in_place(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> None:
        rng = np.random.default_rng(draw_seed(self.random_state))
        compile_kernels()
        has_limit = (self.max_iter, self.max_time) != (None, None)
        budget = Budget(self.max_iter if has_limit else DEFAULT_MAX_ITER, self.max_time)
        table = self._table(X, y, sample_weight)
        selection = ForwardSelection(
            table.sample, table.linear_inputs, table.targets, self.max_complexity
        )
        selection.add(
            monomials(table.fills, names_in(self), encodings_in(self), self._n_products())
        )

        n_searches, self.n_iter_ = min(N_SEARCHES, budget.max_iter or N_SEARCHES), 0
        chosen: list[FormulaTree] = []
        for done in range(n_searches):
            search = self._regressor(budget, n_searches - done, rng)
            search.fit(X, table.next_target(chosen), sample_weight)
            self.n_iter_ += search.n_iter_
            selection.add(part for formula in _supported(search) for part in parts_of(formula))
            is_exact = search.stop_reason_ == StopReason.TARGET and not table.has_indicators
            is_last = is_exact or budget.exhausted(self.n_iter_)
            share = 1 if is_last else (done + 1) / n_searches
            chosen = selection.choose(math.ceil(share * self.n_components))
            if is_last:
                break
        if not chosen:
            raise ValueError("No column of X varies, so no formula of them does.")

        self.formulas_, self._box = chosen, table.box
        values = _values(chosen, table.data.X, table.box)
        low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
        margin = MARGIN * (high - low)
        self.limits_ = np.nan_to_num(np.c_[low - margin, high + margin])
        self.medians_ = np.nanmedian(values, axis=0)

    def _table(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> "_Table":
        numbers, are_labels = (y, False) if self.target_type == "continuous" else _as_numbers(y)
        rows, numbers = estimator_pair(self, X, numbers, reset=True)
        weights = checked_weights(sample_weight, len(rows))
        data = Dataset.of(rows, numbers, weights)
        values = np.unique(data.y)
        if len(values) == 1:
            raise ValueError("y holds only one class or value, so no feature can help to tell it.")
        are_few = len(values) <= min(MOST_NUMBERED_CLASSES, math.sqrt(len(data)))
        if self.target_type != "auto":
            self.target_type_ = self.target_type
        elif are_labels or len(values) == 2 or (are_few and all(_are_of_type(y, Integral))):
            self.target_type_ = "classes"
        else:
            self.target_type_ = "continuous"
        labelled = levels_in(encodings_in(self))
        if self.target_type_ == "continuous":
            return _Table(rows, numbers, weights, 0, labelled)
        codes = np.searchsorted(values[:-1], numbers).astype(np.float64)
        return _Table(rows, codes, weights, len(values), labelled)

    def _n_products(self) -> int:
        operators = DEFAULT_OPERATORS if self.operators is None else self.operators
        may_multiply = fmul in resolve_operators(operators, None, "operators", "operators")
        return PRODUCTS_PER_COMPONENT * self.n_components if may_multiply else 0

    def _regressor(
        self, budget: Budget, n_searches: int, rng: np.random.Generator
    ) -> SymbolicRegressor:
        """The next of so many searches, with an even share of what is left of the budget."""
        own = self.get_params(deep=False)
        shared = own.keys() & SymbolicRegressor().get_params().keys()
        return SymbolicRegressor(**{name: own[name] for name in shared}).set_params(
            loss="squared_error",  # A robust loss would take a rare class for outliers.
            max_complexity=max(self.max_complexity, DEFAULT_MAX_COMPLEXITY),
            max_iter=budget.max_iter and math.ceil((budget.max_iter - self.n_iter_) / n_searches),
            max_time=budget.max_time and max(budget.seconds_left / n_searches, LEAST_SECONDS),
            random_state=draw_seed(rng),
        )


class _Table:
    """The training rows, and what a linear model leaves of their target.

    All that is fitted comes from `data`, and is applied row by row without matrix products. So no
    bit of a search's target depends on how the rows were ordered or repeated.
    """

    def __init__(
        self, rows: Floats, y: Floats, weights: Floats, n_classes: int, labelled: Collection[int]
    ) -> None:
        self.rows, self.y, self.is_used = np.ascontiguousarray(rows), y, weights > 0
        self.data = Dataset.of(self.rows, y, weights)
        self.sample = _sample(self.data, n_classes)
        self.has_indicators = n_classes > 2  # The codes of two classes already are an indicator.
        y = self.sample.y[:, None]
        self.targets = (y == np.arange(n_classes)).astype(np.float64) if self.has_indicators else y
        self.turns = np.zeros(self.targets.shape[1], int)
        # Raw columns are used only through these: which are amounts, their ranges, and their fills.
        present = np.flatnonzero(~np.isnan(self.sample.X).all(axis=0)).tolist()
        self.amounts = [column for column in present if column not in labelled]
        self.box = np.full((2, rows.shape[1]), [[-np.inf], [np.inf]])
        self.box[:, self.amounts] = [
            find(self.data.X[:, self.amounts], axis=0) for find in (np.nanmin, np.nanmax)
        ]
        self.fills = medians(self.data, self.amounts)

    @property
    def linear_inputs(self) -> Floats:
        return self._design(self.sample.X, ())

    def next_target(self, features: Sequence[FormulaTree]) -> Floats:
        """The targets take turns, the least explained first.

        Each comes once as it is, where a law shows best, and then as its residuals.
        """
        design, weights = self._design(self.sample.X, features), self.sample.weights
        inputs = Standardizer(design, weights)
        design = inputs.unit(design)
        targets = Standardizer(self.targets, weights).unit(self.targets)
        coefficients = ridge_coefficients(design, targets)
        errors = np.sum((targets - design @ coefficients) ** 2, axis=0)
        index = np.lexsort((-errors, self.turns))[0]
        target = (self.y == index).astype(np.float64) if self.has_indicators else self.y
        if self.turns[index]:
            columns = inputs(self._design(self.rows, features)).T
            fitted = sum(map(np.multiply, coefficients[:, index], columns))
            target = Standardizer(self.targets[:, [index]], weights)(target[:, None])[:, 0] - fitted
        self.turns[index] += 1
        return np.where(self.is_used & np.isfinite(target), target, 0.0)

    def _design(self, rows: Floats, features: Sequence[FormulaTree]) -> Floats:
        return np.c_[filled(rows, self.fills)[:, self.amounts], _values(features, rows, self.box)]


def _supported(search: SymbolicRegressor) -> list[FormulaTree]:
    """The formulas that the evidence supports.

    Longer ones were tuned to the noise of these very rows, which leaving one out cannot show.
    """
    front = search.pareto_front_
    likely = [each for each in search.rivals_ if (each.probability or 0) >= LEAST_PROBABILITY]
    return [*front[: front.chosen + 1], *likely]


def _sample(data: Dataset, n_classes: int) -> Dataset:
    """Of a long table, equally many rows of each class, weighted to count as they do in it."""
    if not n_classes or len(data) <= SAMPLE_ROWS:
        return data[:SAMPLE_ROWS]
    quota, codes = math.ceil(SAMPLE_ROWS / n_classes), data.y.astype(int)
    rows = np.concatenate([np.flatnonzero(codes == code)[:quota] for code in range(n_classes)])
    stands_for = np.maximum(np.bincount(codes) / quota, 1)[codes[rows]]
    sample = data[rows]
    # The rarest class limits the evidence, so its rows count once each.
    counts = sample.counts * stands_for / stands_for.min()
    return replace(sample, weights=sample.weights * stands_for, counts=counts)


def _values(formulas: Sequence[FormulaTree], rows: Floats, box: Floats) -> Floats:
    """A column a formula. Where it is undefined, the nearest point of the box stands in."""
    values = np.empty((len(rows), len(formulas)))
    for column, formula in zip(values.T, formulas, strict=True):
        column[:] = formula.evaluate(rows)
        if (is_undefined := np.isnan(column)).any():
            column[is_undefined] = formula.evaluate(np.clip(rows[is_undefined], *box))
    return values


def _as_numbers(y: ArrayLike) -> tuple[ArrayLike, bool]:
    """y with its text numbered, and whether its type says that it holds labels."""
    are_text = _are_of_type(y, str | bytes)
    if not any(are_text):
        is_category = str(getattr(y, "dtype", None)) == "category"
        return (np.asarray(y) if is_category else y), is_category
    if not all(are_text):
        raise ValueError(
            f"y holds labels of text, but not in row {are_text.index(False)}. Leave out the rows "
            "whose label is missing, and give all labels one type."
        )
    return np.unique(np.asarray(y), return_inverse=True)[1], True


def _are_of_type(y: ArrayLike, kind: Any) -> list[bool]:
    return [isinstance(each, kind) for each in np.asarray(y, object).flat]
