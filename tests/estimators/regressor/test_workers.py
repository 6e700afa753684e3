import os
import pickle

import joblib
import numpy as np
import pytest
import sympy
from distributed import Client, LocalCluster
from joblib.externals.loky.process_executor import TerminatedWorkerError
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from skevo import Operator, Quantile
from skevo.search.islands import driver, workers
from tests.estimators.regressor.support import SOFTPLUS, cubed_error, fitted, front_of, noisy_table

FEATURES = {
    "default": {},
    "wide": {"n_islands": 7, "max_iter": 30},
    "plain": {"guided": False},
    "relative": {"loss": "relative"},
    "huber": {"loss": "huber"},
    "quantile": {"loss": Quantile(0.9)},
    "own loss": {"loss": cubed_error},
    "guesses": {"guesses": ["a*x0**2/x1 + b*cos(x1)", sympy.sympify("a*exp(b*x0)")]},
    "monotonic": {"monotonic_cst": [1, -1]},
    "limits": {"max_nesting": 1, "exponents": "integer", "max_complexity": 20},
    "own operator": {"operators": ["add", "mul", "div", SOFTPLUS]},
    "own constants": {"constants": [0, 1, 2, -1, 1.7]},
    "units": {"units": {"x0": "m", "x1": "s"}, "target_units": "m/s"},
    "verbose": {"verbose": 1, "model_selection": "score"},
}


@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature_survives_clone_pickle_and_workers(feature, eager_workers, local_islands):
    X, y = noisy_table()
    serial = fitted(X, y, **FEATURES[feature])
    restored = pickle.loads(pickle.dumps(serial))
    assert front_of(restored) == front_of(serial)
    local_islands.clear()
    parallel = clone(restored).set_params(n_jobs=2).fit(X, y)
    assert not local_islands
    assert front_of(parallel) == front_of(serial)


@pytest.mark.parametrize(
    ("parameters", "width"),
    [({}, 4), ({"max_time": 600}, 9), ({"max_time": 600, "n_islands": 5}, 5)],
)
def test_rounds_follow_the_workers_only_under_max_time(
    parameters, width, eager_workers, monkeypatch
):
    widths = []

    def run_here(_, tasks):
        widths.append(len(tasks))
        return [workers.run_island(task) for task in tasks]

    monkeypatch.setattr(workers.Workers, "run", run_here)
    fitted(*noisy_table(), max_iter=16, n_jobs=9, **parameters)
    assert widths[-1] == width


def test_a_short_fit_starts_no_workers(local_islands):
    fitted(*noisy_table())
    n_islands = len(local_islands)
    fitted(*noisy_table(), n_jobs=2)
    assert len(local_islands) == 2 * n_islands


def test_a_long_fit_moves_to_workers_and_gives_the_serial_front(local_islands):
    serial = fitted(*noisy_table(), max_iter=70)
    n_islands = len(local_islands)
    local_islands.clear()
    parallel = fitted(*noisy_table(), max_iter=70, n_jobs=2)
    assert 0 < len(local_islands) < n_islands
    assert front_of(parallel) == front_of(serial)
    np.testing.assert_equal(parallel.history_, serial.history_)


def fails_outside(process):
    def loss(y_true, y_pred):
        if os.getpid() != process:
            raise ZeroDivisionError("from my loss")
        return (y_true - y_pred) ** 2

    return loss


def test_an_error_in_a_workers_loss_reaches_the_caller(eager_workers):
    # Of all errors, the search could most easily mistake this one for an undefined formula.
    with pytest.raises(ZeroDivisionError, match="from my loss"):
        fitted(*noisy_table(), loss=fails_outside(os.getpid()), n_jobs=2)


def test_an_error_in_an_operator_reaches_the_caller_before_any_worker_could_hide_it():
    def broken(a):
        raise LookupError("from my operator")

    with pytest.raises(LookupError, match="from my operator"):
        fitted(*noisy_table(), operators=["add", Operator("broken", broken)], n_jobs=2)


class EndsOneWorker:
    """Squared error. The first worker process to be well into an island ends on the spot."""

    def __init__(self, marker):
        self.marker, self.home, self.n_calls = marker, os.getpid(), 0

    def __call__(self, y_true, y_pred):
        if os.getpid() != self.home:
            self.n_calls += 1
            if self.n_calls == 100 and not self.marker.exists():
                self.marker.touch()
                os._exit(1)
        return (y_true - y_pred) ** 2


def test_losing_a_joblib_worker_changes_nothing(eager_workers, local_islands, tmp_path):
    loss = EndsOneWorker(tmp_path / "ended")
    model = fitted(*noisy_table(), loss=loss, n_jobs=2)
    assert loss.marker.exists()
    assert not local_islands
    assert front_of(model) == front_of(fitted(*noisy_table(), loss=loss))


def test_workers_that_keep_dying_leave_the_best_so_far(monkeypatch):
    def dying_workers(tasks):
        raise TerminatedWorkerError("killed")

    monkeypatch.setattr(driver, "WORK_BEFORE_WORKERS", 1)
    monkeypatch.setattr(workers, "Parallel", lambda *args, **options: dying_workers)
    X, y = noisy_table()
    with pytest.warns(ConvergenceWarning, match="Workers died.*killed"):
        model = fitted(X, y, max_iter=100, n_jobs=2)
    assert model.stop_reason_ == "workers_lost"
    assert model.score(X, y) > 0.8


@pytest.fixture(scope="module")
def dask_client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    )
    with cluster, Client(cluster) as client:
        yield client


def test_a_dask_cluster_gives_the_serial_front(
    dask_client, noisy_model, eager_workers, local_islands
):
    with joblib.parallel_config(backend="dask"):
        model = clone(noisy_model).set_params(n_jobs=2).fit(*noisy_table())
    assert not local_islands
    assert front_of(model) == front_of(noisy_model)


@pytest.fixture
def rows_sent(monkeypatch):
    """For each batch of islands that goes to workers, how many copies of the rows go with it."""
    counts, dispatch = [], workers.Workers._dispatch

    def counting_dispatch(self, tasks, rows):
        counts.append(len(tasks) if rows else 0)
        return dispatch(self, tasks, rows)

    monkeypatch.setattr(workers.Workers, "_dispatch", counting_dispatch)
    return counts


def test_a_dask_worker_gets_the_rows_once(dask_client, eager_workers, rows_sent):
    with joblib.parallel_config(backend="dask"):
        fitted(*noisy_table(), max_iter=30, n_islands=2, n_jobs=2)
    assert rows_sent[0] == 2
    assert set(rows_sent[1:]) == {0}


def test_a_dask_worker_may_join(dask_client, eager_workers, rows_sent, monkeypatch):
    parameters = {"max_iter": 40, "n_islands": 3}
    serial, review = fitted(*noisy_table(), **parameters), driver.IslandSearch._review

    def review_and_grow(search, deadline):
        dask_client.cluster.scale(3)
        dask_client.wait_for_workers(3)
        review(search, deadline)

    monkeypatch.setattr(driver.IslandSearch, "_review", review_and_grow)
    with joblib.parallel_config(backend="dask"):
        model = fitted(*noisy_table(), n_jobs=-1, **parameters)
    assert rows_sent[:3] == [3, 0, 1]  # The newcomer's island is refused, and goes out again.
    assert front_of(model) == front_of(serial)


def test_losing_a_dask_worker_changes_nothing(dask_client, eager_workers, tmp_path):
    loss = EndsOneWorker(tmp_path / "ended")
    serial = fitted(*noisy_table(), loss=loss)
    with joblib.parallel_config(backend="dask"):
        model = fitted(*noisy_table(), loss=loss, n_jobs=2)
    assert loss.marker.exists()
    assert front_of(model) == front_of(serial)
