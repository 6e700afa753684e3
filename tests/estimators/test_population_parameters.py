"""Each of `FormulaPopulation`'s parameters, by its effect."""

from collections import Counter

import numpy as np
import pytest
import sympy

from skevo import FormulaPopulation, Operator, fcos, fmul, fsin, fsum

inp = np.linspace(-3, 3, 60)
targ = 2.37 * np.sin(inp) + 0.61
FROZEN = {"prob_func": 0, "prob_vertex": 0, "prob_crossover": 0, "prob_reduction": 0}


def population(**parameters):
    return FormulaPopulation(**{"random_state": 0, **parameters})


def vertices(formulas, kind):
    return [each for formula in formulas for each in formula.base.walk() if each.typeval == kind]


def shapes(formulas):
    return {formula.to_strw() for formula in formulas}


def children_of(formula, **rates):
    parents = population(**{**FROZEN, "elite_ratio": 0, **rates}).start_popul_func(40, formula)
    return list(parents.ask(inp, targ))


def test_input_num_is_the_number_of_columns():
    formulas = population(input_num=3).start_popul(50)
    assert {vertex.indexval for vertex in vertices(formulas, "x")} == {0, 1, 2}


@pytest.mark.parametrize("guided", [False, True])
@pytest.mark.parametrize("weights_num", [0, 1, 2])
def test_weights_num_is_the_most_weights_in_a_formula(weights_num, guided):
    formulas = population(weights_num=weights_num, guided=guided).start_popul(60)
    counts = set()
    for _ in range(6):
        counts |= {len(each.weights) for each in formulas.askfit(inp, targ + 0.37 * inp**2)}
    assert max(counts) == weights_num


def test_constants_come_from_the_pool():
    def numbers(**parameters):
        return {each.value for each in vertices(population(**parameters).start_popul(300), "c")}

    own = numbers(constants=[0, 1, 2, -1, 9.80665])
    assert 9.80665 in own - numbers()
    assert np.pi in numbers() - own


def test_my_func_gives_the_operations():
    clip = Operator("clip", lambda a, b, c: sympy.Max(a, sympy.Min(b, c)))
    formulas = population(my_func=[fsin, clip]).start_popul(30).run(inp, targ, iter=2)
    assert {each.func for each in vertices(formulas, "o")} - {fmul} == {fsin, clip}


def test_my_prob_gives_each_operations_share():
    formulas = population(my_func=[fsum, fsin, fcos, "tanh"], my_prob=[5, 10, 1, 0]).start_popul(
        200
    )
    counts = Counter(each.func.name for each in vertices(formulas, "o"))
    assert counts["sin"] > 4 * counts["cos"] > counts["tanh"] == 0


def test_more_starting_weights_find_a_frequency_more_often():
    def n_found(weights_popul):
        formulas = population(weights_popul=weights_popul).start_popul_func(20, "sin(a*x0)")
        return sum(each.loss < 1e-9 for each in formulas.fit(5 * inp, np.sin(1.7 * 5 * inp)))

    assert n_found(1) < 5 < 15 < n_found(60)


def test_with_no_variation_children_keep_their_parents_shape():
    assert shapes(children_of("sin(x0)*cos(x0)")) == {"cos(x0)*sin(x0)"}


def test_prob_func_changes_an_operation():
    children = children_of("sin(x0)", prob_func=1, my_func=["sin", "cos", "tanh"])
    assert shapes(children) == {"cos(x0)", "tanh(x0)"}


def test_prob_vertex_adds_a_vertex():
    children = children_of("sin(x0)", prob_vertex=1, my_func=["sin", "cos"])
    assert shapes(children) == {"sin(sin(x0))", "sin(cos(x0))", "cos(sin(x0))"}


def test_prob_crossover_grafts_a_subtree():
    assert shapes(children_of("sin(x0)", prob_crossover=1)) == {"x0", "sin(x0)", "sin(sin(x0))"}


def test_cull_ratio_keeps_the_worst_from_breeding():
    def n_shapes(cull_ratio):
        formulas = population(**FROZEN, elite_ratio=0, cull_ratio=cull_ratio).start_popul(40)
        return len({each.to_strw().replace("-", "+") for each in formulas.askfit(inp, targ)})

    assert n_shapes(1) == 1 < n_shapes(0.8) < n_shapes(0)


@pytest.mark.parametrize(("elite_ratio", "n_kept"), [(0, 0), (0.25, 10), (1, 40)])
def test_elite_ratio_is_the_share_that_passes_on_unchanged(elite_ratio, n_kept):
    children = children_of("sin(x0)", prob_func=1, elite_ratio=elite_ratio)
    assert [each.to_str() for each in children].count("sin(x0)") == n_kept


def test_ranking_by_complexity_keeps_formulas_smaller():
    def mean_complexity(alg_probMoo):
        formulas = population(alg_probMoo=alg_probMoo).start_popul(30).run(inp, targ, iter=15)
        return np.mean([formula.complexity for formula in formulas])

    assert mean_complexity(1) < mean_complexity(0)


@pytest.mark.parametrize(("prob_reduction", "n_weights"), [(0, 2), (1, 1)])
def test_prob_reduction_prunes_childrens_needless_weights(prob_reduction, n_weights):
    formulas = population(**{**FROZEN, "prob_reduction": prob_reduction}, elite_ratio=0)
    formulas.start_popul_func(10, "a*x0 + b").askfit(inp, 1.37 * inp)
    assert {len(formula.weights) for formula in formulas} == {n_weights}


def test_lmd_trades_error_for_complexity():
    free, thrifty = (population(lmd=lmd).start_popul(40).fit(inp, targ) for lmd in (0, 10))
    best = next(iter(thrifty))
    assert best.complexity < next(iter(free)).complexity
    assert best.total_target(inp, targ) == pytest.approx(best.loss + 10 * best.complexity)
    assert best.total_target(inp, targ) == min(each.total_target(inp, targ) for each in thrifty)


def test_guided_moves_find_at_once_what_blind_ones_do_not():
    X = np.random.default_rng(0).uniform(1, 5, (100, 4))
    y = 1.37 * X[:, 0] * X[:, 1] ** 2 / (X[:, 2] * X[:, 3])
    blind, guided = (
        next(iter(population(input_num=4, guided=each).start_popul(20).runfit(X, y, iter=2)))
        for each in (False, True)
    )
    assert guided.loss < 1e-20 < blind.loss


@pytest.mark.parametrize("guided", [False, True])
def test_random_state_makes_a_run_repeatable(guided):
    def evolved(seed):
        formulas = population(random_state=seed, guided=guided).start_popul(15).askfit(inp, targ)
        return [formula.to_str() for formula in formulas]

    assert evolved(1) == evolved(1) != evolved(2)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("input_num", 0), ("weights_num", -1), ("constants", [1, 2]), ("my_func", [np.sin])),
        *(("my_prob", [1, 1]), ("my_prob", [0] * 10), ("my_prob", [[1], [1, 2]])),
        *(("weights_popul", 0), ("prob_func", 2), ("prob_vertex", -1), ("prob_crossover", "all")),
        *(("cull_ratio", 1.5), ("elite_ratio", np.nan), ("alg_probMoo", None)),
        *(("prob_reduction", 7), ("lmd", -1), ("guided", "no"), ("random_state", -1)),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        FormulaPopulation(**{name: value})
