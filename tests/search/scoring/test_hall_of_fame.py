import math
from dataclasses import replace

from skevo.search.scoring.hall_of_fame import MOST_RIVALS, HallOfFame
from skevo.search.scoring.scorer import RIVAL_NATS, Candidate, Written
from tests.search.support import formula, noise, problem, rows, tree


def candidate(text, score, misfit):
    return Candidate(formula(text), score, math.log(misfit), misfit, False)


CONSTANT = candidate("a", 100.0, 1.0)
LINE = candidate("a*x + b", 10.0, 0.1)


def test_the_champion_is_the_most_probable_and_not_the_most_accurate():
    overfitted = candidate("a*x + b*y + c*z + d", 12.0, 0.09)
    for order in ([CONSTANT, LINE, overfitted], [overfitted, LINE, CONSTANT]):
        hall = HallOfFame(order)
        assert (hall.champion, hall.front()) == (LINE, [CONSTANT, LINE, overfitted])


def test_the_front_has_the_most_accurate_of_each_size_if_it_beats_all_shorter_ones():
    closer, longer = candidate("a*y + b", 11.0, 0.08), candidate("a*x + b*y + c", 15.0, 0.09)
    assert HallOfFame([CONSTANT, LINE, closer, longer]).front() == [CONSTANT, closer]


def test_of_equally_accurate_formulas_the_more_probable_stays():
    other = candidate("a*y + b", 11.0, 0.1)
    assert HallOfFame([LINE, other]).front() == HallOfFame([other, LINE]).front() == [LINE]


def test_a_refused_formula_gets_no_place():
    hall = HallOfFame([CONSTANT, candidate("a*x", math.inf, 1e-9)])
    assert hall.front() == hall.rivals() == [hall.champion] == [CONSTANT]


def test_rivals_are_near_the_champion_and_come_best_first():
    near, far = candidate("a*x**2 + b", 11.0, 0.11), candidate("a/x", 11 + RIVAL_NATS, 0.2)
    nearer = candidate("a*sqrt(x) + b", 10.5, 0.105)
    assert HallOfFame([LINE, near, far, nearer]).rivals() == [LINE, nearer, near]


def test_a_rival_may_lead_without_joining_the_front():
    hall = HallOfFame([CONSTANT])
    hall.admit_as_rival(LINE)
    assert (hall.champion, hall.front()) == (LINE, [CONSTANT])


def test_one_formula_written_in_two_ways_is_one_rival():
    X = rows()
    scorer = problem(X, 2 * X[:, 0] / (0.7 + X[:, 0]) + noise(0.01)).scorer()
    both = [scorer.score(formula(text)) for text in ("a*x/(b + x)", "a/(1 + b/x)")]
    assert [each.score for each in HallOfFame(both).rivals()] == [min(e.score for e in both)]


def test_different_formulas_that_fit_equally_well_are_both_rivals():
    X = rows(n_rows=50)
    X, errors = X[[*range(50)] * 2], noise(0.5, 50)[[*range(50)] * 2]
    X[50:, :2] = X[:50, 1::-1]  # The table says of y all that it says of x.
    scorer = problem(X, X[:, 0] + X[:, 1] + errors).scorer()
    both = [scorer.score(formula(text)) for text in ("a*x + b", "a*y + b")]
    assert len(HallOfFame(both).rivals()) == 2


def test_a_shape_is_a_rival_only_with_its_best_weights():
    assert HallOfFame([candidate("a*x + b", 11.0, 0.11), LINE]).rivals() == [LINE]


def test_only_the_best_rivals_are_kept():
    many = [candidate(f"a*x**{n}", 10 + n / 100, n / 100) for n in range(1, 2 * MOST_RIVALS)]
    assert HallOfFame(reversed(many)).rivals() == many[:MOST_RIVALS]


def test_a_written_formula_may_lead_but_is_no_find_of_the_search():
    guess = replace(candidate("a*x", 9.0, 0.1), written=Written(tree("a*x"), ("a",), 0.0))
    hall = HallOfFame([LINE, guess])
    assert (hall.champion, hall.rivals()) == (guess, [LINE])


def test_a_copy_has_the_champion_and_the_front_and_goes_its_own_way():
    hall = HallOfFame([CONSTANT, LINE])
    copy = hall.copy()
    assert (copy.champion, copy.front()) == (LINE, hall.front())
    copy.admit(candidate("a*x", 1.0, 0.01))
    assert (hall.champion, hall.front()) == (LINE, [CONSTANT, LINE])


def test_only_a_formula_that_could_join_the_front_is_worth_a_full_fit():
    hall, longer = HallOfFame([CONSTANT, LINE]), formula("a*x + b*y + c")
    assert hall.might_admit(longer, 0.1)
    assert not hall.might_admit(longer, 0.2)
    assert hall.might_admit(formula("a*y"), 0.5)
    assert hall.might_admit(formula("x"), 50.0)


def test_a_long_search_keeps_its_best_rivals_and_few_others():
    hall = HallOfFame([LINE])
    offered = [candidate(f"a*x + {i + 2}*y", 11 + i / 1000, 0.2 + i / 1000) for i in range(600)]
    for each in reversed(offered):
        hall.admit_as_rival(each)
    assert hall.rivals() == [LINE, *offered[: MOST_RIVALS - 1]]
    assert len(hall._most_probable) <= MOST_RIVALS**2
