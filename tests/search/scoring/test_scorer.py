import math

import numpy as np
import pytest

from skevo.expression.vertex import weight_values
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.probes import Box, Probes
from skevo.search.scoring.scorer import Written
from tests.search.support import formula, noise, problem, rows, space, tree, values

X = rows(0.5, 3.0)
x, y, z = X.T
LINE = 2.37 * x + 1.61 + noise(0.1)


def scorer(target, X=X, **others):
    return problem(X, target, **others).scorer()


def test_the_score_is_minus_the_log_evidence_and_the_log_prior():
    judge, line = scorer(LINE), formula("a*x + b")
    found = judge.score(line)
    evidence = judge.objective.log_evidence(found.linearization, found.dispersion)
    assert found.score == pytest.approx(judge.prior.cost(line) - evidence)
    assert found.formula.weights == pytest.approx(np.polyfit(x, LINE, 1)[::-1])


@pytest.mark.parametrize("rival", ["a", "a*x", "a*x**2 + b", "a*x + b*y + c", "a*x**b + c"])
def test_the_true_shape_beats_poorer_and_richer_ones(rival):
    judge = scorer(LINE)
    assert judge.score(formula("a*x + b")).score < judge.score(formula(rival)).score


@pytest.mark.parametrize("n_rows", [12, 100])
def test_on_pure_noise_a_constant_usually_beats_a_line(n_rows):
    judges = [scorer(5 + noise(1.0, n_rows, seed), X[:n_rows, :1]) for seed in range(20)]
    wins = [
        each.score(formula("a")).score < each.score(formula("a*x + b")).score for each in judges
    ]
    assert np.mean(wins) > 0.7


def test_the_loss_orders_by_fit_alone():
    judge = scorer(LINE)
    losses = [judge.score(formula(text)).log_loss for text in ("a*x + b*y + c", "a*x + b", "a")]
    assert losses == sorted(set(losses))


def test_a_peak_measured_well_on_a_dozen_rows_beats_a_constant():
    t = np.linspace(1, 9, 12)
    judge = scorer(3 / (1 + (t - 5) ** 2) * (1 + noise(0.01, 12)), t[:, None])
    peak = judge.score(formula("a/(1 + b*(x - c)**2)", 3.0, 1.1, 5.1))
    assert peak.score < judge.score(formula("a")).score - 5


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e6, 1.0), (1.0, 1e-9), (1e-4, 1e12)])
def test_the_odds_of_two_shapes_do_not_depend_on_units(x_unit, y_unit):
    def odds(judge):
        return judge.score(formula("a*x + b")).score - judge.score(formula("a*x**2")).score

    assert odds(scorer(LINE * y_unit, X * x_unit)) == pytest.approx(odds(scorer(LINE)))


def test_an_undefined_formula_has_no_score_and_a_refused_one_an_infinite_score():
    judge = scorer(LINE, constraints=Constraints(space(["add", "mul", "log"])))
    assert judge.score(formula("a*log(x - 1)")) is None
    refused = judge.score(formula("a*sin(x)"))
    assert refused.score == math.inf
    assert judge.settle(refused) is None
    assert judge.seen == []


def test_a_penalty_adds_to_the_score():
    probed = Constraints(space(), probes=Probes(X, (LINE.min(), LINE.max()), Box.around(X, X)))
    pole = formula("a*x + b + c/(y - 2)")
    free, penalised = scorer(LINE).score(pole), scorer(LINE, constraints=probed).score(pole)
    assert penalised.score > free.score
    assert penalised.score == pytest.approx(
        free.score + probed.penalty(free.linearization.fit, len(X))
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_fit_to_the_last_digit_is_exact_and_then_only_shapes_differ(dtype):
    judge = scorer((2.37 * x * y).astype(dtype).astype(float))
    plain, padded = (judge.score(formula(text)) for text in ("a*x*y", "a*x*y + b*z"))
    assert plain.is_exact
    assert plain.log_loss == padded.log_loss
    assert plain.score < padded.score


def test_a_fit_with_slight_noise_is_not_exact():
    assert not scorer(2.37 * x * y + noise(1e-7)).score(formula("a*x*y")).is_exact


def test_interpolation_is_not_exact():
    found = scorer(LINE[:3], X[:3]).score(formula("a*x**2 + b*x + c"))
    assert found.misfit < 1e-20
    assert not found.is_exact


@pytest.mark.parametrize(
    ("start", "truth"),
    [("a*x**b*y**c", "x*y**2/2"), ("a*x*y + b*z + c", "2*pi*x*y"), ("a*x**b", "sqrt(x)")],
)
def test_settling_names_the_numbers_of_a_law(start, truth):
    judge = scorer(values(formula(truth), X))
    assert judge.settle(judge.score(formula(start))).formula.shape == formula(truth).shape


def test_settling_under_noise_drops_a_needless_term_and_keeps_measured_weights():
    judge = scorer(LINE)
    start = judge.score(formula("a*x**b + c*y + d"))
    settled = judge.settle(start)
    assert settled.formula.shape == formula("a*x + b").shape
    assert settled.score < start.score


def test_settling_frees_a_number_that_is_wrong():
    judge = scorer(2.37 * x + noise(0.01))
    assert judge.settle(judge.score(formula("2*x"))).formula.weights == pytest.approx([2.37], 0.01)


def test_a_written_formula_keeps_its_ties_and_its_own_prior():
    judge, tied = scorer(2.37 * x + np.sin(2.37 * y) + noise(0.01)), tree("a*x + sin(a*y)", 2.2)
    cheap, dear = (judge.score(Written(tied, ("a",), cost)) for cost in (1.0, 4.0))
    assert weight_values(cheap.written.tree) == pytest.approx([2.37], rel=0.01)
    assert (cheap.n_weights, cheap.complexity) == (1, tied.complexity)
    assert dear.score - cheap.score == pytest.approx(3)


def test_a_written_formula_whose_positive_weight_is_negative_is_no_candidate():
    rising = Written(tree("a*x + b"), ("a", "b"), 0.0, "rising line", positive=(0,))
    assert scorer(LINE).score(rising)
    assert scorer(-LINE).score(rising) is None


def test_only_what_comes_near_the_best_so_far_is_remembered():
    judge = scorer(LINE)
    line, _, plane = (judge.score(formula(text)) for text in ("a*x + b", "a", "a*x + b*y + c"))
    assert [each.score for each in judge.seen] == [line.score, plane.score]
    assert judge.best_score == line.score


def test_the_best_exact_constant_is_the_nearest():
    assert values(scorer(2.1 + noise(0.1)).best_exact_constant().formula, X)[0] == 2
