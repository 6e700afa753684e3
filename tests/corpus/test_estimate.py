import pytest

from corpus.estimate import choices_of, corpus, estimate, outline
from skevo.search.scoring.prior import ANSWERS, COUNTS_FILE, Prior, corpus_frequencies
from tests.search.support import formula

REDUCED_MASS = formula("x*y/(x + y)")


@pytest.fixture(scope="module")
def frequencies():
    return estimate()


def test_the_packaged_counts_are_those_of_the_corpus(frequencies):
    assert COUNTS_FILE.read_text() == frequencies.to_json(), "Run python -m corpus."
    assert corpus_frequencies().counts == frequencies.counts


def test_every_formula_has_a_genre_and_only_answers_that_the_prior_knows():
    for genre, each in corpus():
        assert genre
        assert all(answer in ANSWERS[asked.split()[0]] for asked, _, answer in choices_of(each))


def test_a_formula_that_is_left_out_loses_its_counts_and_becomes_less_likely(frequencies, tmp_path):
    path = tmp_path / "counts.json"
    path.write_text(estimate([REDUCED_MASS]).to_json())
    without = corpus_frequencies(path)
    assert set(frequencies.counts["law"] - without.counts["law"]) >= set(choices_of(REDUCED_MASS))
    assert Prior(without, 3, None).cost(REDUCED_MASS) > Prior(frequencies, 3, None).cost(
        REDUCED_MASS
    )


def test_leaving_out_a_formula_that_nobody_wrote_changes_nothing(frequencies):
    assert estimate([formula("sin(sin(sin(x)))")]).counts == frequencies.counts


def test_an_outline_ignores_coefficients_and_the_names_of_columns():
    assert (
        outline(formula("x*y**2/2")) == outline(formula("a*z*x**2")) != outline(formula("x*y**3"))
    )
