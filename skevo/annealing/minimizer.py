"""AnnealingMinimizer: SciPy's and scikit-learn's interfaces to the one annealer."""

import copy
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, OptimizeWarning
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from skevo.annealing.fitting import models
from skevo.annealing.fitting.rows import weigh_rows
from skevo.annealing.problem.function import Function
from skevo.annealing.problem.variables import Array
from skevo.annealing.running.engine import Calling, Task, pose
from skevo.annealing.running.run import AnnealingRun
from skevo.annealing.settings import Settings
from skevo.utils.seeding import RandomStateLike, draw_seed

if TYPE_CHECKING:
    from skevo.annealing.fitting.fitter import Fitter

SCIPY_OPTION_NAMES = {
    "maxiter": "max_iter",
    "maxfev": "maxfun",
    "disp": "verbose",
    "rng": "random_state",
    "seed": "random_state",
}


class AnnealingMinimizer(RegressorMixin, BaseEstimator):
    """Global minimisation by simulated annealing, for SciPy and for scikit-learn.

    Call :meth:`minimize` or :meth:`maximize`, pass an instance as the ``method`` of
    :func:`scipy.optimize.minimize`, :meth:`start` a run that you drive, or :meth:`fit` the
    parameters of a model to data.

    Parameters
    ----------
    model : callable, default=None
        For `fit`: ``model(X, *params)`` gives a prediction for each row of the two-dimensional
        array X, and for each target. None is a linear model, with a slope for each column and
        then the intercept, target after target.
    loss : {"squared_error", "absolute_error"} or callable, default="squared_error"
        For `fit`. A function of ``(y_true, y_pred)`` returns a loss for each row, or one number.
    bounds : sequence of (lower, upper) or scipy.optimize.Bounds, default=None
        Limits on each variable or parameter; None or infinity leaves a side open. In `fit`, a
        tuple of two lists, arrays or numbers is ``(lows, highs)``, as in ``curve_fit``.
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
    neighbors : {"axis", "uniform", "permutation"} or callable, default="axis"
        What a step draws: eight heavy-tailed moves along each axis, or ``round(20 * t)`` points
        from the whole box. Without `p0`, that t is the temperature over its starting value.
        "permutation" anneals the order of the items in ``x0``. ``neighbors(state, rng)`` anneals
        states of any type: it returns a new state, or ``(state, change in value)``.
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
    covariance_ : ndarray of shape (n_params, n_params)
        Their covariance, as ``curve_fit`` gives it with ``sigma=sample_weight**-0.5``. NaN unless
        `loss` is "squared_error" and the model is free of noise.
    standard_errors_ : ndarray of shape (n_params,)
        The roots of its diagonal: 0 for a fixed parameter, infinite for an undetermined one.
    result_ : scipy.optimize.OptimizeResult
        The search's result, as from `minimize`. Its ``fun`` is the mean loss.
    n_iter_ : int
        Iterations run by `fit`.
    n_outputs_ : int
        Number of targets seen by `fit`.
    n_features_in_ : int
        Number of columns seen by `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Names of the columns seen by `fit`, if they were all strings.
    interrupted_run_ : AnnealingRun
        Only after Ctrl-C or an exception has ended `minimize` or `maximize`: that run, with its
        ``result`` so far, for :meth:`resume`.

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
        maxfun: float | None = None,
        max_iter: float | None = None,
        max_time: float | None = None,
        target: float | None = None,
        tol: float | None = None,
        polish: bool = True,
        reheat: bool = True,
        temperature: float | None = None,
        cooling: float | None = None,
        steps: int = 6,
        neighbors: str | Callable[[Any, np.random.Generator], Any] = "axis",
        p0: float | None = None,
        vectorized: bool = False,
        workers: int | Callable[..., Any] | None = 1,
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
        x0: Any = None,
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
            The first point tried. Needed unless all bounds are finite. With discrete
            `neighbors`, the first state.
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
            each iteration. It stops the run by raising StopIteration or returning True.

        Returns
        -------
        scipy.optimize.OptimizeResult
            ``x`` and ``fun`` are the best point seen and its value; if the objective proved
            ``noisy``, the estimated best point and its mean. ``status`` is 0 on ``success``, 1 if
            no value was finite, 2 if no point was feasible, 3 if the objective seems unbounded,
            4 if a limit came before the descent from the best point had converged, and 99 if the
            callback stopped the run. ``history`` holds the arrays
            ``nfev``, ``accepted``, ``best`` and ``temperature``, of at most 2,000 rows. There are
            also ``message``, ``stop_reason``, ``nfev``, ``nit``, ``naccept``, ``njev`` with `jac`
            and ``maxcv`` with constraints.
        """
        function = Function(fun, args, jac)
        task = self._pose(x0, bounds, integrality, constraints, function, sign=1)
        return self._complete(AnnealingRun(task), function, callback)

    def maximize(
        self,
        fun: Callable[..., Any],
        x0: Any = None,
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
        function = Function(fun, args, jac)
        task = self._pose(x0, bounds, integrality, constraints, function, sign=-1)
        return self._complete(AnnealingRun(task), function, callback)

    def start(
        self,
        x0: Any = None,
        *,
        bounds: Any = None,
        jac: Callable[[Array], ArrayLike] | None = None,
        constraints: Any = (),
        integrality: ArrayLike | None = None,
        maximize: bool = False,
    ) -> AnnealingRun:
        """Begin a run that you drive with ``ask`` and ``tell``.

        It visits the points that :meth:`minimize`, or else :meth:`maximize`, would with these
        arguments. The run itself calls `jac` and the constraints.
        """
        if not (jac is None or callable(jac)):
            raise ValueError(f"jac must be a callable or None in start, got {jac!r}.")
        function = None if jac is None else Function(jac, (), jac)
        sign = -1 if maximize else 1
        return AnnealingRun(self._pose(x0, bounds, integrality, constraints, function, sign))

    def resume(
        self,
        run: AnnealingRun,
        fun: Callable[..., Any],
        args: Any = (),
        *,
        callback: Callable[..., Any] | None = None,
    ) -> OptimizeResult:
        """Take `run`, from :meth:`start` or `interrupted_run_`, to its end by calling `fun`.

        The run keeps the settings that it began with, and no point is evaluated twice. Only
        `vectorized`, `workers` and `verbose` are this annealer's.
        """
        if not isinstance(run, AnnealingRun):
            raise TypeError(f"run must come from start or interrupted_run_, got {run!r}.")
        return self._complete(run, Function(fun, args, run._jac), callback)

    def __call__(
        self, fun: Callable[..., Any], x0: ArrayLike, args: Any = (), **options: Any
    ) -> OptimizeResult:
        """Serve as the ``method`` of :func:`scipy.optimize.minimize`.

        Options override the constructor's parameters for this call. SciPy's ``maxiter``,
        ``maxfev``, ``disp``, ``tol``, ``rng``, ``seed`` and ``integrality`` are understood.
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
        # Not `clone`, which would copy a generator and so repeat its draws on every call.
        self.__dict__.pop("interrupted_run_", None)
        overridden = copy.copy(self).set_params(**overrides)
        try:
            return overridden.minimize(fun, x0, args, **problem)
        except BaseException:
            if hasattr(overridden, "interrupted_run_"):
                self.interrupted_run_ = overridden.interrupted_run_
            raise

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Anneal the parameters of `model` to the least mean `loss`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training inputs.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows in the mean.

        Returns
        -------
        self : AnnealingMinimizer
            The fitted estimator.
        """
        # The likelihoods bring in Numba and SymPy, which `minimize` can do without.
        from skevo.annealing.fitting.fitter import Fitter

        inputs, targets = validate_data(
            self, X, y, dtype=np.float64, order="C", y_numeric=True, multi_output=True
        )
        targets = check_array(targets, ensure_2d=False, dtype=np.float64, input_name="y")
        if targets.shape[1:] == (1,):
            targets = targets[:, 0]
        fitter = Fitter(
            Settings.of(self),
            Calling(False, self.workers, self.verbose),
            draw_seed(self.random_state),
            self.loss,
            self.model,
            self.bounds,
            weigh_rows(inputs, targets, sample_weight),
        )
        try:
            fitter.fit()
        except KeyboardInterrupt:
            if np.isfinite(fitter.result.fun):
                self._keep_fit(fitter)
            raise
        if not np.isfinite(fitter.result.fun):
            raise ValueError("The loss was NaN or infinite for all the parameters tried.")
        if not fitter.result.success:
            warnings.warn(fitter.result.message, ConvergenceWarning, stacklevel=2)
        self._keep_fit(fitter)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Evaluate the fitted model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Inputs.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Predictions.
        """
        check_is_fitted(self, "params_")
        inputs = validate_data(self, X, dtype=np.float64, reset=False)
        return models.predict(self.model, self.n_outputs_, inputs, self.params_)

    def _pose(
        self,
        x0: Any,
        bounds: Any,
        integrality: Any,
        constraints: Any,
        function: Function | None,
        sign: int,
    ) -> Task:
        bounds = self.bounds if bounds is None else bounds
        seed = draw_seed(self.random_state)
        return pose(Settings.of(self), seed, x0, bounds, integrality, constraints, function, sign)

    def _complete(self, run: AnnealingRun, function: Function, callback: Any) -> OptimizeResult:
        self.__dict__.pop("interrupted_run_", None)
        try:
            return run._complete(
                function, Calling(self.vectorized, self.workers, self.verbose, callback)
            )
        except BaseException:
            self.interrupted_run_ = run
            raise

    def _keep_fit(self, fitter: "Fitter") -> None:
        self.result_, self.covariance_ = fitter.result, fitter.covariance
        self.params_, self.n_iter_ = self.result_.x.copy(), self.result_.nit
        self.standard_errors_ = np.sqrt(self.covariance_.diagonal())
        self.n_outputs_ = fitter.model.rows.n_outputs

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "params_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "params_" in state and "covariance_" not in state:  # Version 0.1 kept none of these.
            unknown = np.full((len(state["params_"]),) * 2, np.nan)
            state |= {
                "covariance_": unknown,
                "standard_errors_": unknown[0].copy(),
                "n_outputs_": 1,
            }
        super().__setstate__(state)
