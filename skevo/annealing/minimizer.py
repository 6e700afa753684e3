"""AnnealingMinimizer: SciPy's and scikit-learn's interfaces to the one annealer."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, OptimizeWarning
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from skevo.annealing import portfolio
from skevo.annealing.exploration.metropolis import Schedule
from skevo.annealing.fitting import models
from skevo.annealing.fitting.loss import Dataset, ResidualLoss, make_loss, weigh_rows
from skevo.annealing.local.bfgs import descend_bfgs
from skevo.annealing.local.levenberg_marquardt import descend_levenberg_marquardt
from skevo.annealing.local.slsqp import descend_slsqp
from skevo.annealing.problem.constraints import Constraints, read_constraints
from skevo.annealing.problem.function import Function, evaluator
from skevo.annealing.problem.objective import Objective
from skevo.annealing.problem.space import Array, Space
from skevo.annealing.search import Search
from skevo.utils.budget import Budget
from skevo.utils.checks import check_real
from skevo.utils.progress import progress_bar
from skevo.utils.seeding import RandomStateLike, draw_seed

SCIPY_OPTION_NAMES = {"maxiter": "max_iter", "maxfev": "maxfun", "disp": "verbose"}
# A table of over MANY_ROWS is searched on a sample: enough rows to tell basins apart.
MANY_ROWS = 10_000
SAMPLE_ROWS = 5_000
# A mean over that many rows is only this exact, relatively.
LONG_SUM_ROUNDING = 1e-12


class AnnealingMinimizer(RegressorMixin, BaseEstimator):
    """Global minimisation by simulated annealing, for SciPy and for scikit-learn.

    Call :meth:`minimize` or :meth:`maximize`, pass an instance as the ``method`` of
    :func:`scipy.optimize.minimize`, or :meth:`fit` the parameters of a model to data.

    Parameters
    ----------
    model : callable, default=None
        For `fit`: ``model(X, *params)`` gives a prediction for each row of the two-dimensional
        array X. None is a linear model, with a slope for each column and then the intercept.
    loss : {"squared_error", "absolute_error"} or callable, default="squared_error"
        For `fit`. A function of ``(y_true, y_pred)`` returns a loss for each row, or one number.
    bounds : sequence of (lower, upper) or scipy.optimize.Bounds, default=None
        Limits on each variable or parameter; None or infinity leaves a side open.
    maxfun : int, default=None
        The exact number of evaluations, unless another limit comes first or `reheat` is False.
        With None, the search ends once reheats stop paying.
    max_iter : int, default=None
        The most iterations: temperature steps, generations, axis scans and descent steps.
    max_time : float, default=None
        The most seconds. A run that this ends is not reproducible.
    target : float, default=None
        Stop at a feasible value this good.
    tol : float, default=None
        Gains in the objective below this are not pursued. None pursues them to rounding.
    polish : bool, default=True
        Use descents and line searches as well as random moves.
    reheat : bool, default=True
        Go on after the first cooling, with populations, restarts and further walks.
    temperature : float, default=None
        The walk's starting temperature. None takes it from observed differences.
    cooling : float, default=None
        The factor on the temperature after each step. None cools a hundredfold over `steps`.
    steps : int, default=6
        Temperature steps in a walk.
    neighbors : {"axis", "uniform"}, default="axis"
        What a step draws: eight heavy-tailed moves along each axis, or ``round(20 * t)`` points
        from the whole box. Without `p0`, that t is the temperature over its starting value.
    p0 : float, default=None
        A fixed probability of accepting a worse neighbour. None is the Metropolis rule.
    vectorized : bool, default=False
        The objective takes shape (n_variables, n_points) and returns (n_points,). `fit` ignores it.
    workers : int or map-like callable, default=1
        Processes that share each batch of points (-1 for all cores), or ``workers(func, xs)``.
    random_state : int, RandomState or Generator, default=None
        An integer gives the same result on every run, with any `workers`.
    verbose : int, default=0
        1 shows a progress bar with the best value so far.

    Attributes
    ----------
    params_ : ndarray of shape (n_params,)
        The fitted parameters.
    result_ : scipy.optimize.OptimizeResult
        The search's result, as from `minimize`. Its ``fun`` is the mean loss.
    n_iter_ : int
        Iterations run by `fit`.
    n_features_in_ : int
        Number of columns seen by `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Names of the columns seen by `fit`, if they were all strings.

    Examples
    --------
    >>> from skevo import AnnealingMinimizer
    >>> annealer = AnnealingMinimizer(random_state=0)
    >>> annealer.maximize(lambda x: -2 * x[0] ** 3 + 4 * x[0] + 2, bounds=[(0, 31)]).x.round(4)
    array([0.8165])
    """

    def __init__(
        self,
        model: Callable[..., ArrayLike] | None = None,
        *,
        loss: str | Callable[[Array, Array], ArrayLike] = "squared_error",
        bounds: Any = None,
        maxfun: int | None = None,
        max_iter: int | None = None,
        max_time: float | None = None,
        target: float | None = None,
        tol: float | None = None,
        polish: bool = True,
        reheat: bool = True,
        temperature: float | None = None,
        cooling: float | None = None,
        steps: int = 6,
        neighbors: str = "axis",
        p0: float | None = None,
        vectorized: bool = False,
        workers: int | Callable[..., Any] = 1,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.model = model
        self.loss = loss
        self.bounds = bounds
        self.maxfun = maxfun
        self.max_iter = max_iter
        self.max_time = max_time
        self.target = target
        self.tol = tol
        self.polish = polish
        self.reheat = reheat
        self.temperature = temperature
        self.cooling = cooling
        self.steps = steps
        self.neighbors = neighbors
        self.p0 = p0
        self.vectorized = vectorized
        self.workers = workers
        self.random_state = random_state
        self.verbose = verbose

    def minimize(
        self,
        fun: Callable[..., Any],
        x0: ArrayLike | None = None,
        args: Any = (),
        *,
        bounds: Any = None,
        jac: Any = None,
        constraints: Any = (),
        integrality: ArrayLike | None = None,
        callback: Callable[..., Any] | None = None,
    ) -> OptimizeResult:
        """Find the least value of ``fun(x, *args)``.

        Parameters
        ----------
        fun : callable
            The objective. It is never called outside the bounds. NaN and infinities rank worst.
        x0 : array-like of shape (n_variables,), default=None
            The first point tried. Needed unless all bounds are finite.
        args : tuple, default=()
            Further arguments of `fun` and `jac`.
        bounds : sequence of (lower, upper) or scipy.optimize.Bounds, default=None
            Overrides the constructor's. Equal limits fix a variable.
        jac : callable or True, default=None
            The gradient, or True if `fun` returns ``(value, gradient)``.
        constraints : dict, LinearConstraint, NonlinearConstraint or a list of them, default=()
            As in :func:`scipy.optimize.minimize`. `fun` is also called where they do not hold.
        integrality : array-like of bool, default=None
            Which variables take whole numbers only.
        callback : callable, default=None
            ``callback(xk)`` or ``callback(intermediate_result)``, given the best so far after
            each iteration. It may raise StopIteration.

        Returns
        -------
        scipy.optimize.OptimizeResult
            ``x`` and ``fun`` are the best point seen and its value. ``status`` is 0 on
            ``success``, 1 if no value was finite, 2 if no point was feasible, 3 if the objective
            seems unbounded and 99 if the callback stopped the run. ``history`` holds the arrays
            ``nfev``, ``accepted``, ``best`` and ``temperature``, of at most 2,000 rows. There are
            also ``message``, ``stop_reason``, ``nfev``, ``nit``, ``naccept``, ``njev`` with `jac`
            and ``maxcv`` with constraints.
        """
        space = Space(x0, self.bounds if bounds is None else bounds, integrality)
        return self._optimize(Function(fun, args, jac), space, constraints, callback, sign=1)

    def maximize(
        self,
        fun: Callable[..., Any],
        x0: ArrayLike | None = None,
        args: Any = (),
        *,
        bounds: Any = None,
        jac: Any = None,
        constraints: Any = (),
        integrality: ArrayLike | None = None,
        callback: Callable[..., Any] | None = None,
    ) -> OptimizeResult:
        """Find the greatest value of ``fun(x, *args)``.

        Parameters and result are those of :meth:`minimize`. The result, its history and `target`
        all have the objective's own sign.
        """
        space = Space(x0, self.bounds if bounds is None else bounds, integrality)
        return self._optimize(Function(fun, args, jac), space, constraints, callback, sign=-1)

    def __call__(
        self, fun: Callable[..., Any], x0: ArrayLike, args: Any = (), **options: Any
    ) -> OptimizeResult:
        """Serve as the ``method`` of :func:`scipy.optimize.minimize`.

        Options override the constructor's parameters for this call. SciPy's ``maxiter``,
        ``maxfev``, ``disp`` and ``tol`` are understood, and ``integrality`` may be given too.
        """
        problem = {
            name: options.pop(name, None)
            for name in ("bounds", "jac", "constraints", "integrality", "callback")
        }
        options = {SCIPY_OPTION_NAMES.get(name, name): value for name, value in options.items()}
        known = self.get_params(deep=False).keys() - {"model", "loss"}
        if unknown := options.keys() - known - {"hess", "hessp"}:
            message = f"Unknown solver options: {', '.join(sorted(unknown))}"
            warnings.warn(message, OptimizeWarning, stacklevel=3)
        overrides = {name: options[name] for name in options.keys() & known}
        return self._with(**overrides).minimize(fun, x0, args, **problem)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Anneal the parameters of `model` to the least mean `loss`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training inputs.
        y : array-like of shape (n_samples,)
            Targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows in the mean.

        Returns
        -------
        self : AnnealingMinimizer
            The fitted estimator.
        """
        inputs, targets = validate_data(self, X, y, dtype=np.float64, order="C", y_numeric=True)
        rows = weigh_rows(inputs, targets.astype(np.float64), sample_weight)
        model = models.make_model(self.model, self.bounds, rows)
        with np.errstate(all="ignore"):  # Most models overflow somewhere within their bounds.
            result = self._with(vectorized=False)._fit_model(model)
        if not np.isfinite(result.fun):
            raise ValueError("The loss was NaN or infinite for all the parameters tried.")
        if not result.success:
            warnings.warn(result.message, ConvergenceWarning, stacklevel=2)
        result.x = model.to_params(result.x)
        self.result_, self.params_, self.n_iter_ = result, result.x.copy(), result.nit
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Evaluate the fitted model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Inputs.

        Returns
        -------
        ndarray of shape (n_samples,)
            Predictions.
        """
        check_is_fitted(self, "params_")
        inputs = validate_data(self, X, dtype=np.float64, reset=False)
        return models.predict(self.model, inputs, self.params_)

    def _with(self, **params: Any) -> Self:
        # Not `clone`, which would copy a generator and so repeat its draws on every call.
        return copy.copy(self).set_params(**params)

    def _fit_model(self, model: models.Model) -> OptimizeResult:
        """Search all rows, unless no limit is set and a shorter way leads to the same place."""
        rows, limits = model.rows, (self.maxfun, self.max_iter, self.max_time, self.target)
        if self.polish and all(limit is None for limit in limits):
            if isinstance(model, models.WhitenedLine) and self.loss == "squared_error":
                return self._fit_rows(model, rows, model.start, local=True)
            if len(rows.y) > MANY_ROWS:
                rng = np.random.default_rng(draw_seed(self.random_state))
                sample = rows.select(np.sort(rng.choice(len(rows.y), SAMPLE_ROWS, replace=False)))
                rough = self._fit_rows(model, sample, model.start)
                tol = self.tol or LONG_SUM_ROUNDING * abs(np.nan_to_num(rough.fun))
                final = self._with(verbose=0, tol=tol)._fit_rows(model, rows, rough.x, local=True)
                final.update(nfev=rough.nfev + final.nfev, nit=rough.nit + final.nit)
                return final
        return self._fit_rows(model, rows, model.start)

    def _fit_rows(
        self,
        model: models.Model,
        rows: Dataset,
        start: Array | None,
        local: bool = False,
    ) -> OptimizeResult:
        loss = make_loss(self.loss, model.predict, rows)
        descend: portfolio.Descend = descend_bfgs
        if isinstance(loss, ResidualLoss):
            descend = partial(descend_levenberg_marquardt, loss)
        plan = replace(self._plan(descend, portfolio.FITTING_REHEATS), local=local)
        return self._run(plan, Function(loss), Space(start, model.bounds, None))

    def _optimize(
        self, function: Function, space: Space, constraints: Any, callback: Any, sign: int
    ) -> OptimizeResult:
        constraints = read_constraints(constraints, space)
        if constraints is None:
            plan = self._plan(descend_bfgs, portfolio.GENERAL_REHEATS)
        else:
            plan = self._plan(partial(descend_slsqp, constraints), portfolio.CONSTRAINED_REHEATS)
        return self._run(plan, function, space, constraints, callback, sign)

    def _plan(self, descend: portfolio.Descend, reheats: portfolio.Reheats) -> portfolio.Plan:
        for name in ("polish", "reheat", "vectorized"):
            check_scalar(getattr(self, name), name, (bool, np.bool_))
        schedule = Schedule(self.temperature, self.cooling, self.steps, self.neighbors, self.p0)
        return portfolio.Plan(
            schedule, descend if self.polish else None, reheats if self.reheat else {}
        )

    def _run(
        self,
        plan: portfolio.Plan,
        function: Function,
        space: Space,
        constraints: Constraints | None = None,
        callback: Any = None,
        sign: int = 1,
    ) -> OptimizeResult:
        self._check_goals()
        budget = Budget(self.max_iter, self.max_time)
        rng = np.random.default_rng(draw_seed(self.random_state))
        with (
            evaluator(function, self.vectorized, self.workers, budget) as evaluate,
            progress_bar(self.verbose, self.maxfun, "call") as report,
        ):
            objective = Objective(
                function,
                evaluate,
                space,
                constraints,
                sign=sign,
                maxfun=self.maxfun,
                target=self.target,
            )
            return portfolio.anneal(
                Search(objective, rng, budget, report, callback, self.tol or 0.0), plan
            )

    def _check_goals(self) -> None:
        if self.maxfun is not None:
            check_scalar(self.maxfun, "maxfun", Integral, min_val=1)
        if self.target is not None:
            check_real(self.target, "target")
        if self.tol is not None:
            check_real(self.tol, "tol", min_val=0)
