"""Count the choices that write each formula of the corpus."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from skevo.expression.conversion import to_normal_form
from skevo.expression.editing import inputs_of
from skevo.expression.io.parsing import parse
from skevo.expression.normal_form import Sum
from skevo.expression.vertex import FormulaVertex, weights_of, with_values
from skevo.search.initialization.standard_curves import catalogue
from skevo.search.scoring.prior import Choice, Derivation, Frequencies, width

FORMULAS_FILE = Path(__file__).with_name("formulas.txt")
COLUMNS = ("x", "y", "z", "u", "v", "w", "s", "t")


def corpus() -> Iterator[tuple[str, Sum]]:
    """Each formula with its genre. The standard curves count among the empirical ones."""
    genre = ""
    for line in FORMULAS_FILE.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            genre = line.strip("[]")
        elif line[:1] not in "#":
            yield genre, generic_form(parse(line.rpartition("|")[2], COLUMNS, ())[0])
    for curves in catalogue().values():
        yield from (("empirical", generic_form(curve.tree)) for curve in curves)


def generic_form(tree: FormulaVertex) -> Sum:
    """The normal form, with weights that all differ, so that none cancel."""
    weights = [1 + 1 / (index + 2) ** 0.5 for index in range(len(weights_of(tree)))]
    return to_normal_form(with_values(tree, weights))


def choices_of(formula: Sum) -> list[Choice]:
    n_columns = len(set(inputs_of(formula)))
    # With a column to spare, each use of an old one is a choice too.
    return [*Derivation(formula, n_columns + 1).choices, width(n_columns)]


def outline(formula: Sum) -> frozenset[tuple[Choice, int]]:
    """What two formulas share if they differ only in coefficients and columns' names."""
    kept = (each for each in choices_of(formula) if not each[0].startswith("unit"))
    return frozenset(Counter(kept).items())


def estimate(left_out: Iterable[Sum] = ()) -> Frequencies:
    excluded, counts = set(map(outline, left_out)), dict[str, Counter[Choice]]()
    for genre, formula in corpus():
        if outline(formula) not in excluded:
            counts.setdefault(genre, Counter()).update(choices_of(formula))
    return Frequencies(counts)
