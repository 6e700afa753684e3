"""The searches that make up one `fit`."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from skevo.annealing.fitting import covariance, models
from skevo.annealing.fitting.loss import ResidualLoss, make_loss
from skevo.annealing.fitting.rows import WeightedRows
from skevo.annealing.local.levenberg_marquardt import descend_levenberg_marquardt
from skevo.annealing.portfolio import Plan
from skevo.annealing.problem.function import Function
from skevo.annealing.problem.variables import Array, Variables
from skevo.annealing.running.engine import Calling, Engine, Task
from skevo.annealing.running.journal import Journal
from skevo.annealing.settings import Settings

# A table of over MANY_ROWS is searched on a sample: enough rows to tell basins apart.
MANY_ROWS = 10_000
SAMPLE_ROWS = 5_000
# A mean over that many rows is only this exact, relatively.
LONG_SUM_ROUNDING = 1e-12
# A row is missed if its loss is this many times the sample's worst. Under Gaussian noise, the
# worst of a million rows has less than twice that of the worst of the sample.
MISSED = 3.0
# The most rows that join the sample at a time, and the most searches.
MOST_JOINING = 500
MOST_SEARCHES = 5
# The covariance is left unknown if it would take more than this share of `maxfun`.
COVARIANCE_SHARE = 0.5


class Fitter:
    """Fits a model. `result` holds the best parameters so far, also after an exception."""

    def __init__(
        self,
        settings: Settings,
        calling: Calling,
        seed: int,
        loss: Any,
        function: Any,
        bounds: Any,
        rows: WeightedRows,
    ) -> None:
        if settings.is_discrete:
            raise ValueError("fit anneals numbers: neighbors must be 'axis' or 'uniform'.")
        self._settings, self._calling, self._seed = settings, calling, seed
        self._loss, self._function, self._rows = loss, function, rows
        self.model = models.make_model(function, bounds, rows)
        self._nfev = self._nit = 0
        self._best = OptimizeResult(fun=math.nan)
        self._covariance: Array | None = None

    @property
    def result(self) -> OptimizeResult:
        result = OptimizeResult(self._best, nfev=self._nfev, nit=self._nit)
        if "x" in result:
            result.x = self.model.to_params(result.x)
        return result

    @property
    def covariance(self) -> Array:
        unknown = np.full((len(self.result.x),) * 2, np.nan)
        return unknown if self._covariance is None else self._covariance

    def fit(self) -> None:
        settings = self._settings
        calls = self._covariance_calls()
        if calls is not None and settings.maxfun is not None:
            settings = replace(settings, maxfun=settings.maxfun - calls)
        with np.errstate(all="ignore"):  # Most models overflow somewhere within their bounds.
            self._find_parameters(settings)
            if calls is not None and math.isfinite(self._best.fun) and not self._best.noisy:
                self._covariance = self._estimate_covariance()
                self._nfev += calls

    def _find_parameters(self, settings: Settings) -> None:
        """Search all rows, unless no limit is set and a shorter way leads to the same place."""
        model = self.model
        limits = (settings.maxfun, settings.max_iter, settings.max_time, settings.target)
        is_free = settings.polish and all(limit is None for limit in limits)
        is_solved = isinstance(model, models.WhitenedLine) and self._loss == "squared_error"
        if is_free and not is_solved and len(model.rows.y) > MANY_ROWS:
            self._search_on_samples(settings)
        else:
            self._search(settings, model.rows, model.start, is_local=is_free and is_solved)

    def _search_on_samples(self, settings: Settings) -> None:
        """Search a sample and descend on all rows; then again, with the rows that were missed."""
        rows, start, best = self.model.rows, self.model.start, None
        loss = make_loss(self._loss, self.model.predict, rows)
        rng = np.random.default_rng(self._seed)
        sample = np.sort(rng.choice(len(rows.y), SAMPLE_ROWS, replace=False))
        for _ in range(MOST_SEARCHES):
            rough = self._search(settings, rows.select(sample), start)
            tol = settings.tol or LONG_SUM_ROUNDING * abs(np.nan_to_num(rough.fun))
            final = self._search(replace(settings, tol=tol), rows, rough.x, is_local=True)
            if best is not None and math.isfinite(best.fun) and not final.fun < best.fun - tol:
                self._best = best
                return
            best, start = final, final.x
            losses = np.nan_to_num(rows.weights * loss.row_losses(rough.x), nan=np.inf)
            self._nfev += 1
            missed = np.flatnonzero(losses > MISSED * losses[sample].max())
            if not len(missed):
                return
            sample = np.union1d(sample, missed[losses[missed].argsort()[-MOST_JOINING:]])

    def _search(
        self, settings: Settings, rows: WeightedRows, start: Array | None, is_local: bool = False
    ) -> OptimizeResult:
        loss = make_loss(self._loss, self.model.predict, rows)
        descend = (
            partial(descend_levenberg_marquardt, loss) if isinstance(loss, ResidualLoss) else None
        )
        plan = Plan(descend, is_fit=True, is_local=is_local)
        variables = Variables(start, self.model.bounds, None)
        engine = Engine(Task(settings, self._seed, variables, plan=plan), Journal())
        is_shown = self._calling.verbose and not (is_local and self._nfev)
        try:
            engine.call(
                Function(loss), self._calling if is_shown else replace(self._calling, verbose=0)
            )
        finally:
            if result := engine.result:
                self._best = result
                self._nfev, self._nit = self._nfev + result.nfev, self._nit + result.nit
        return self._best

    def _limits(self) -> Array:
        if self.model.bounds is None:
            count = (self._rows.X.shape[1] + 1) * self._rows.n_outputs
            return np.full((2, count), np.inf) * [[-1], [1]]
        return np.transpose(self.model.bounds)

    def _covariance_calls(self) -> int | None:
        """The calls of the model that the covariance takes, or None if there is to be none."""
        if self._loss != "squared_error":
            return None
        if self._function is None:
            return 0
        calls = 1 + covariance.CALLS_PER_PARAMETER * int(np.less(*self._limits()).sum())
        return calls if calls <= COVARIANCE_SHARE * (self._settings.maxfun or math.inf) else None

    def _estimate_covariance(self) -> Array:
        (low, high), rows, result = self._limits(), self._rows, self.result
        if self._function is None:
            jacobian = covariance.line_jacobian(rows)[:, low < high]
        else:
            predict = partial(self.model.predict, rows.X)
            jacobian = covariance.model_jacobian(predict, result.x, low, high)
        return covariance.covariance(jacobian, rows, result.fun, low < high)
