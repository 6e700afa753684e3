"""The prior over shapes: how likely a person is to write a formula.

A formula is a sequence of choices: whether a sum has another term, what kind a factor is, which
exponent it has, and so on. Each choice has the frequency that it has, in the same place, in a
corpus of published formulas. The corpus has three genres, and the prior is their mixture: laws
with exact coefficients, empirical curves, and regression equations. No choice looks at the data,
so the prior does not depend on their units. `python -m corpus` writes the counts.
"""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from operator import add
from pathlib import Path

from skevo.expression.editing import inner_sums
from skevo.expression.normal_form import Base, Call, Input, Sum, Term, is_number
from skevo.expression.numbers import Constant
from skevo.expression.operators import fcos, fsin
from skevo.fitting.evidence import LEAST_FACTOR
from skevo.search.constraints.dimensional_analysis import implied_powers
from skevo.search.constraints.units import Units

COUNTS_FILE = Path(__file__).with_name("prior_counts.json")
SMOOTHING = 3.0  # choices, shared out as they are in all places together
BORROWED = 0.2  # from all genres alike, since real tables are less regular than published formulas
PER_COMPLEXITY = 0.05  # nats, to break ties in favour of the shorter printed form
# Naming a number claims more than a weight does. With these, all named numbers together have a
# fiftieth of a weight's probability.
CLAIM = 5.3
PER_DIGIT = 1.5  # nats for each factor of e in a numerator or denominator
IRRATIONAL = 1.9  # nats for which of the pool's constants it is, and as many for a power of it
NO_RELATION = 2.0  # nats, a little less than a line's; nobody publishes that y depends on nothing
# Among many columns a formula has countless near equals, of which a search meets a few. So beyond
# the cost of two plain terms, this share of a formula's cost is waived.
NEAR_EQUALS = 0.4
IMPLIED_POWER = 1.5  # nats saved, beside the choice of column, by a power that the units demand

WIDE = 3  # columns

_YES_OR_NO = ("yes", "no")
_FUNCTIONS = ("exp", "log", "wave", "tanh")
_POWERS = ("1", "-1", "2", "-2", "1/2", "-1/2", "3", "-3")
ANSWERS = {
    "offset": _YES_OR_NO,
    "term": _YES_OR_NO,
    "factor": _YES_OR_NO,
    "unit": _YES_OR_NO,
    "new": _YES_OR_NO,
    "width": ("1", "2", "3"),
    "base": ("column", "bracket", "function", *_FUNCTIONS),
    "exponent": (*_POWERS, "whole", "half", "fraction", "free"),
}

# A question, whose first word is a key of ANSWERS; the place where it is asked; and its answer.
Choice = tuple[str, str, str]


def constant_cost(constant: Constant) -> float:
    """The nats that it takes to name a number, rather than leave it a weight."""
    powers = sum(IRRATIONAL * (1 + (abs(power) != 1)) for _, power in constant.powers)
    return CLAIM + digits_cost(constant) + powers


def digits_cost(constant: Constant) -> float:
    return PER_DIGIT * math.log(abs(constant.ratio.numerator) * constant.ratio.denominator or 1)


class Derivation:
    """The choices that write a formula, and the `nats` of those that no corpus bears on."""

    def __init__(self, formula: Sum, n_inputs: int) -> None:
        self.choices: list[Choice] = []
        self.nats, self.n_inputs = 0.0, n_inputs
        self.columns: set[int] = set()
        self._sum(formula, "top")

    def _ask(self, question: str, place: str, is_so: bool) -> None:
        self.choices.append((question, place, "yes" if is_so else "no"))

    def _several(self, question: str, place: str, count: int, least: int) -> None:
        for n in range(least, count + 1):
            self._ask(f"{question} {min(n, 3)}", place, n < count)
        self.nats -= math.lgamma(count + 1)  # Any order gives the same formula.

    def _sum(self, formula: Sum, place: str) -> None:
        n_varying = sum(bool(term.factors) for term in formula.terms)
        self._several("term", place, n_varying, least=place != "top")
        if n_varying:
            self._ask(f"offset {min(n_varying, 2)}", place, n_varying < len(formula.terms))
        # One coefficient of a bracket only sets its scale.
        has_pivot = place not in ("bracket", "divisor")
        for term in formula.terms:
            exact = term.coefficient if type(term.coefficient) is Constant else None
            is_unit = exact is not None and exact.key in ("0", "1", "-1")
            if is_unit and not has_pivot:
                has_pivot = True
            else:
                self._ask(f"unit {'outer' if term.inner_weights else 'inner'}", place, is_unit)
                if exact is not None:
                    self.nats += math.log(2) if is_unit else constant_cost(exact)
            if term.factors:
                self._term(term, place)

    def _term(self, term: Term, place: str) -> None:
        self._several("factor", place, len(term.factors), least=1)
        for base, exponent in term.factors:
            kind = _kind(base)
            self.choices.append(("base", place, kind))
            self._exponent(exponent, "function" if type(base) is Call else kind, place)
            if type(base) is Input:
                self._column(base.index)
            elif kind in ("wave", "function"):
                self.nats += math.log(2)  # for which one it is
            for inner in inner_sums(base):
                divides = kind == "bracket" and type(exponent) is Constant and exponent < 0
                self._sum(inner, "divisor" if divides else kind)

    def _exponent(self, exponent: float, kind: str, place: str) -> None:
        answer = "free"
        if type(exponent) is Constant and (answer := exponent.key) not in _POWERS:
            answer = {1: "whole", 2: "half"}.get(exponent.ratio.denominator, "fraction")
            self.nats += digits_cost(exponent) - PER_DIGIT / 2
        self.choices.append((f"exponent {kind}", place, answer))

    def _column(self, index: int) -> None:
        n_used, is_new = len(self.columns), index not in self.columns
        if 0 < n_used < self.n_inputs:
            self._ask("new", "", is_new)
        self.nats += math.log(self.n_inputs - n_used if is_new else n_used)
        self.columns.add(index)


def width(n_columns: int) -> Choice:
    return "width", "", str(min(n_columns, WIDE))


def _kind(base: Base) -> str:
    if not isinstance(base, Call):
        return "column" if type(base) is Input else "bracket"
    name = "wave" if base.operator in (fsin, fcos) else base.operator.name
    return name if name in _FUNCTIONS else "function"


@dataclass(frozen=True, eq=False)
class Frequencies:
    """How often each genre of the corpus made each choice."""

    counts: Mapping[str, Counter[Choice]]
    _known: dict[Choice, tuple[float, ...]] = field(default_factory=dict, repr=False)

    def nats(self, choice: Choice) -> tuple[float, ...]:
        """Minus the logarithm of the choice's probability in each genre."""
        if choice not in self._known:
            own = [self._probability(each, choice) for each in self.counts.values()]
            # Exact coefficients are what sets laws apart: they depend on the units.
            borrowed = 0 if choice[0].startswith(("unit", "width")) else BORROWED
            mixed = ((1 - borrowed) * each + borrowed * sum(own) / len(own) for each in own)
            self._known[choice] = tuple(-math.log(each) for each in mixed)
        return self._known[choice]

    @staticmethod
    def _probability(counts: Counter[Choice], choice: Choice) -> float:
        question, place, answer = choice
        answers = ANSWERS[question.partition(" ")[0]]
        anywhere: Counter[str] = Counter()
        for (asked, _, given), count in counts.items():
            anywhere[given] += count * (asked == question)
        share = (anywhere[answer] + 1 / len(answers)) / (anywhere.total() + 1)
        here = sum(counts[question, place, each] for each in answers)
        return (counts[choice] + SMOOTHING * share) / (here + SMOOTHING)

    def to_json(self) -> str:
        return json.dumps(dict(self._rows()), indent=0) + "\n"

    def _rows(self) -> Iterator[tuple[str, dict[str, int]]]:
        for genre, counts in self.counts.items():
            yield genre, {"|".join(choice): count for choice, count in sorted(counts.items())}


@cache
def corpus_frequencies(path: Path | None = None) -> Frequencies:
    def choice(text: str) -> Choice:
        question, place, answer = text.split("|")
        return question, place, answer

    genres = json.loads((path or COUNTS_FILE).read_text()).items()
    return Frequencies(
        {genre: Counter({choice(key): n for key, n in rows.items()}) for genre, rows in genres}
    )


class Prior:
    """The prior over formulas in some number of columns, perhaps with units."""

    def __init__(
        self, frequencies: Frequencies, n_inputs: int, units: Units | None, waives: bool = False
    ) -> None:
        self.waived = NEAR_EQUALS if waives and n_inputs >= WIDE else 0.0
        self.frequencies, self.n_inputs, self.units = frequencies, n_inputs, units
        self._known: dict[str, float] = {}

    def cost(self, formula: Sum) -> float:
        """Minus the logarithm of the shape's probability."""
        if formula.shape not in self._known:
            self._known[formula.shape] = self._cost(formula)
        return self._known[formula.shape]

    def description_length(self, formula: Sum, misfit: float, n_rows: float) -> float:
        """`cost`, and what the weights would cost in evidence if their effects were equal."""
        k = len(formula.weights)
        tuning = n_rows * max(1 - misfit, 0) / (max(k, 1) * misfit)
        return self.cost(formula) + k * math.log(LEAST_FACTOR**2 + tuning) / 2

    def _cost(self, formula: Sum) -> float:
        if is_number(formula):
            value = formula.terms[0].coefficient
            if type(value) is not Constant:
                return NO_RELATION
            return NO_RELATION + (constant_cost(value) if value else 1.0)
        derivation = Derivation(formula, self.n_inputs)
        genres = [*map(sum, zip(*map(self.frequencies.nats, derivation.choices), strict=True))]
        widths = self.frequencies.nats(width(self.n_inputs))  # A table's width tells its genre.
        cost = _either(map(add, genres, widths)) - _either(widths)
        if self.units:  # So a dimensionless group costs little more than one column.
            saved = math.log(len(derivation.columns) or 1) + IMPLIED_POWER
            cost -= saved * len(implied_powers(formula, self.units))
        cost += derivation.nats + PER_COMPLEXITY * formula.complexity
        cost -= self.waived * max(0, cost - 2 * (NO_RELATION + math.log(self.n_inputs)))
        return cost


def _either(costs: Iterable[float]) -> float:
    """The nats of the sum of these probabilities."""
    least = min(costs := list(costs))
    return least - math.log(sum(math.exp(least - each) for each in costs))
