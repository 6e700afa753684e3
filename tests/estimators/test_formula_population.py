import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from skevo import FUNC_OPERATIONS, FormulaPopulation, FormulaTree

inp = np.linspace(-3, 3, 60)
targ = 2.37 * np.sin(inp) + 0.61
LINE = 1.37 * inp + 0.42


def started(n=20, formula=None, **parameters):
    population = FormulaPopulation(**{"random_state": 0, **parameters})
    return population.start_popul_func(n, formula) if formula else population.start_popul(n)


def texts(population):
    return [formula.to_str() for formula in population]


def errors(population, target=targ):
    return [formula.target_mse(inp, target) for formula in population]


def test_the_descriptions_program_runs_as_written():
    my_prob = np.ones(len(FUNC_OPERATIONS), dtype=int)
    fp = FormulaPopulation(input_num=1, weights_num=2, my_func=FUNC_OPERATIONS, my_prob=my_prob)
    fp.start_popul(30)
    fp.runfit(inp, targ, iterfit=20, iter=100)
    fp.runfit(inp, targ, iterfit=100)
    pred = fp.predict(inp)
    # The program has no seed, so this asks for less than the exact fit that is usual.
    assert np.mean((pred - targ) ** 2) < 0.2 * targ.var()


def test_a_new_population_holds_varied_formulas():
    population = started(30)
    assert len(population) == len(list(population)) == 30
    assert len(set(texts(population))) > 15


def test_starting_again_forgets_everything():
    population = started().fit(inp, targ).start_popul(5)
    assert len(population) == 5
    with pytest.raises(NotFittedError):
        population.predict(inp)


@pytest.mark.parametrize("formula", ["a*sin(x0) + b", FormulaTree.parse("a*sin(t) + b", ["t"])])
def test_a_given_formula_is_copied_and_fitted(formula):
    population = started(4, formula)
    assert [each.to_strw() for each in population] == ["w[0]*sin(x0) + w[1]"] * 4
    np.testing.assert_allclose(population.fit(inp, targ).get_weights(), [2.37, 0.61])
    np.testing.assert_allclose(population.predict(inp), targ)
    np.testing.assert_allclose(FormulaTree.parse(population.to_str(), ["x0"]).predict(inp), targ)


@pytest.mark.parametrize("formula", ["exp(x0)", "a*x0**2 + b*x0 + c", "1/(x0 - x0)", "x0 +"])
def test_an_unusable_starting_formula_is_refused(formula):
    with pytest.raises(ValueError, match="formula"):
        started(4, formula)


@pytest.mark.parametrize("guided", [False, True])
def test_fit_changes_weights_and_no_shape(guided):
    population = started(4, "a*x0 + b*cos(x0)", guided=guided).fit(inp, 1.37 * inp)
    assert [each.complexity for each in population] == [11] * 4
    np.testing.assert_allclose(population.get_weights(), [1.37, 0], atol=1e-9)


@pytest.mark.parametrize("guided", [False, True])
def test_a_last_fit_keeps_the_formulas_and_makes_the_best_no_worse(guided):
    target = targ + 0.3 * inp**2
    population = started(guided=guided).runfit(inp, target, iterfit=3, iter=3)
    before, sizes = errors(population, target)[0], sorted(each.complexity for each in population)
    population.runfit(inp, target, iterfit=100)
    assert errors(population, target)[0] <= before * (1 + 1e-5)
    assert sorted(each.complexity for each in population) == sizes


def test_run_evolves_shapes():
    population = started(40, "x0", my_func=["add", "mul"]).run(inp, inp**3 + inp, iter=60)
    np.testing.assert_allclose(population.predict(inp), inp**3 + inp)


def test_run_draws_weights_and_does_not_fit_them():
    frozen = {"prob_func": 0, "prob_vertex": 0, "prob_crossover": 0}
    population = started(20, "a*x0", **frozen).run(inp, 5 * inp, iter=3)
    assert 1.5 < population.get_weights()[0] <= 2


def test_runfit_evolves_with_fitted_weights():
    population = started(my_func=["add", "mul"]).runfit(inp, LINE, iter=15)
    np.testing.assert_allclose(population.predict(inp), LINE)


def test_ask_and_recombine_are_one_generation_of_run():
    parents = {"formula": "x0", "my_func": ["sin"], "prob_vertex": 1, "prob_crossover": 0}
    population = started(**parents, elite_ratio=0)
    assert set(texts(population.ask(inp, targ))) == {"sin(x0)"}
    assert set(texts(population.recombine())) == {"sin(sin(x0))"}


def test_askfit_is_one_generation_of_runfit():
    assert texts(started().askfit(inp, targ, 5)) == texts(started().runfit(inp, targ, 5, iter=1))


def test_reduction_prunes_a_needless_weight():
    population = started(3, "a*x0 + b").fit(inp, 1.37 * inp)
    assert [each.to_strw() for each in population.reduction()] == ["w[0]*x0"] * 3


def test_sort_puts_the_best_formula_first():
    population = started().askfit(inp, targ).sort()
    assert errors(population)[0] == pytest.approx(min(errors(population)))
    assert texts(population)[0] == population.to_str()


def test_fitted_formulas_carry_their_loss_and_standard_errors():
    noisy = LINE + np.random.default_rng(0).normal(0, 0.1, len(inp))
    (formula,) = started(1, "a*x0 + b").fit(inp, noisy)
    assert formula.loss == pytest.approx(formula.target_mse(inp, noisy))
    covariance = np.polyfit(inp, noisy, 1, cov=True)[1]
    np.testing.assert_allclose(formula.standard_errors, np.sqrt(np.diag(covariance)))


def test_new_rows_are_fitted_afresh():
    population = started(3, "a*x0 + b").fit(inp, LINE).fit(inp, 2 * LINE)
    np.testing.assert_allclose(population.get_weights(), [2.74, 0.84])


def test_an_empty_population_says_how_to_start():
    with pytest.raises(ValueError, match="start_popul"):
        FormulaPopulation().runfit(inp, targ)


@pytest.mark.parametrize("method", ["recombine", "sort", "get_weights", "to_str"])
def test_a_method_that_needs_rows_says_so(method):
    with pytest.raises(NotFittedError, match="runfit"):
        getattr(started(), method)()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.c_[inp, inp], targ), "2 features"),
        ((inp, targ[1:]), "inconsistent"),
        ((inp, targ * np.nan), "NaN"),
        ((inp, targ, 0), "iterfit"),
        ((inp, targ, 5, 0), "iter"),
    ],
)
def test_bad_arguments_are_refused_and_lose_nothing(arguments, message):
    population = started().fit(inp, targ)
    before = texts(population)
    with pytest.raises(ValueError, match=message):
        population.runfit(*arguments)
    assert texts(population) == before


def test_rows_on_which_no_formula_is_defined_are_refused():
    with pytest.raises(ValueError, match="defined"):
        started(3, "1/x0").fit([0, 1], [1, 1])


@pytest.mark.parametrize("guided", [False, True])
def test_a_pickle_predicts_the_same_and_can_carry_on(guided):
    population = started(guided=guided, lmd=0.01).askfit(inp, targ)
    saved = pickle.dumps(population)
    restored = pickle.loads(saved)
    assert targ[7].tobytes() not in saved
    assert [each.to_json() for each in restored] == [each.to_json() for each in population]
    assert restored.to_str() == population.to_str()
    np.testing.assert_array_equal(restored.predict(inp), population.predict(inp))
    assert errors(restored.runfit(inp, targ, iter=2))[0] < targ.var()


def test_an_unfitted_population_survives_a_pickle():
    population = started()
    assert texts(pickle.loads(pickle.dumps(population))) == texts(population)
