import itertools

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from tests.estimators.regressor.support import fitted, front_of, noisy_table, regressor, uniform


def test_a_fit_is_silent_by_default(noisy_model, capsys):
    fitted(*noisy_table(), max_iter=1)
    assert capsys.readouterr() == ("", "")


def test_verbose_shows_one_bar_with_the_best_formula(noisy_model, capsys):
    X = uniform()
    fitted(X, X.prod(axis=1), verbose=1)
    shown = capsys.readouterr().err
    assert shown.count("\n") == 1
    assert "x0*x1" in shown.split("\r")[-1]


@pytest.mark.parametrize("watching", [{"verbose": 1}, {"callback": lambda state: None}])
def test_watching_does_not_change_the_result(noisy_model, watching):
    model = fitted(*noisy_table(), max_iter=noisy_model.max_iter, **watching)
    assert front_of(model) == front_of(noisy_model)


@pytest.mark.parametrize("max_iter", [1, 3, 10])
def test_the_callback_sees_every_generation(max_iter):
    X, y = noisy_table()
    states = []
    model = fitted(X, y, max_iter=max_iter, callback=states.append)
    assert [state.generation for state in states] == list(range(1, max_iter + 1))
    assert (model.n_iter_, model.stop_reason_) == (max_iter, "max_iter")
    assert states[-1].formula.loss == pytest.approx(states[-1].formula.target_mse(X, y))


def stop_by_raising(state):
    if state.generation == 3:
        raise StopIteration


@pytest.mark.parametrize("callback", [lambda state: state.generation == 3, stop_by_raising])
def test_the_callback_can_stop_the_search(callback):
    X, y = noisy_table()
    model = fitted(X, y, max_iter=100, callback=callback)
    assert (model.n_iter_, model.stop_reason_) == (3, "callback")
    assert model.score(X, y) > 0.8


def test_a_callback_keeps_the_search_in_this_process(eager_workers):
    states = []
    fitted(*noisy_table(), callback=states.append, n_jobs=2)
    assert len(states) == 4


def test_a_callback_that_is_an_empty_collection_is_still_called(eager_workers):
    class Recorder(list):
        __call__ = list.append

    assert len(fitted(*noisy_table(), callback=Recorder(), n_jobs=2).callback) == 4


def test_the_history_leads_from_a_constant_to_the_chosen_formula(noisy_model):
    history = noisy_model.history_
    assert history["generation"][[0, -1]].tolist() == [0, noisy_model.n_iter_]
    assert np.all(np.diff(history["generation"]) >= 0)
    assert history["loss"][0] == pytest.approx(noisy_table()[1].var())
    assert history["loss"][-1] == pytest.approx(noisy_model.formula_.loss, rel=0.01)
    assert history["complexity"][-1] == noisy_model.formula_.complexity


def test_the_history_does_not_repeat_a_lead_taken_at_the_very_end():
    X = uniform()
    assert fitted(X, X.prod(axis=1), max_iter=1).history_["generation"].tolist() == [0, 1]


class Interrupting:
    """Squared error, with Ctrl-C pressed during one of its calls."""

    def __init__(self, at_call):
        self.at_call, self.calls = at_call, itertools.count()

    def __call__(self, y_true, y_pred):
        if next(self.calls) == self.at_call:
            raise KeyboardInterrupt
        return (y_true - y_pred) ** 2


@pytest.fixture(scope="module")
def n_loss_calls():
    return next(fitted(*noisy_table(), loss=Interrupting(None)).loss.calls)


@pytest.mark.parametrize("share", [0.3, 0.55, 0.8, 0.99, 1])
def test_ctrl_c_leaves_the_best_so_far_and_the_next_fit_works(share, n_loss_calls):
    X, y = noisy_table()
    model = regressor(loss=Interrupting(round(share * n_loss_calls) - 1))
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert model.stop_reason_ == "interrupted"
    assert model.score(X, y) > 0.8
    assert model.set_params(max_iter=1).fit(X, y).stop_reason_ == "max_iter"


def test_ctrl_c_before_the_search_leaves_the_estimator_as_it_was():
    model = regressor(loss=Interrupting(0))
    with pytest.raises(KeyboardInterrupt):
        model.fit(*noisy_table())
    with pytest.raises(NotFittedError):
        model.predict(uniform())
