"""What a formula must be beside a good fit: of the template's shape, with the required columns."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from skevo.estimators.structured.template import Template
from skevo.expression.editing import inputs_of, with_free_coefficients
from skevo.expression.normal_form import Input, Sum, Term, add, number, product
from skevo.expression.numbers import ONE
from skevo.expression.operators import BUILT_IN
from skevo.expression.vertex import columns_of
from skevo.model.columns.encodings import Encodings, level_counts, levels_in
from skevo.model.inputs import chosen_columns
from skevo.search.constraints.space import LARGEST_MAX_NESTING, Space
from skevo.search.islands.problem import Problem


@dataclass(frozen=True)
class Structure:
    """`space` is the user's, which holds for each hole."""

    template: Template
    required: frozenset[int]
    names: tuple[str, ...]
    encodings: Encodings
    space: Space

    @classmethod
    def of(
        cls, estimator: Any, names: tuple[str, ...], encodings: Encodings, problem: Problem
    ) -> "Structure":
        space = problem.constraints.space
        if estimator.template is None:
            template = Template.bare(len(names), encodings)
        elif estimator.guesses is not None:
            raise ValueError("A template fixes the shape of every formula, so it takes no guesses.")
        else:
            template = Template.parse(estimator.template, names, space.operators, encodings)
            if template.skeleton.complexity > space.max_complexity:
                raise ValueError(f"The template exceeds max_complexity={space.max_complexity}.")
            template = template.linked(problem.noise.likelihood)
        required = chosen_columns(estimator.required_features, names, "required_features")
        reachable = columns_of(template.skeleton).union(
            (column for _, column in template.varying), *template.categories.values()
        )
        for column in required - reachable:
            is_left_out = column in levels_in(encodings).keys() - level_counts(encodings).keys()
            reason = (
                "its labels are all different or all alike"
                if is_left_out
                else "the template lacks it"
            )
            raise ValueError(f"required_features holds {names[column]!r}, but {reason}.")
        return cls(template, frozenset(required), names, encodings, space)

    @property
    def is_plain(self) -> bool:
        return self.template.is_bare and not (self.required or levels_in(self.encodings))

    @property
    def whole_space(self) -> Space:
        """A template is taken as it was written, whatever its holes may be built from."""
        if self.template.is_bare:
            return self.space
        operators = dict.fromkeys([*BUILT_IN.values(), *self.space.operators], 1.0)
        return replace(
            self.space, operators=operators, max_nesting=LARGEST_MAX_NESTING, exponents="any"
        )

    def variants(self, hole: str, formula: Sum) -> Iterator[Sum]:
        """Beside a hole's formula: with required columns that it lacks, or weights to vary."""
        places = (self.template.argument_with(column) for column in sorted(self.required))
        lacking = [p[1] for p in places if p and p[0] == hole and p[1] not in inputs_of(formula)]
        with suppress(ArithmeticError):
            if lacking:
                yield from _with_inputs(with_free_coefficients(formula), lacking)
            elif self.template.categories[hole]:
                freed = with_free_coefficients(add([*formula.terms, Term(0.0, ())]))
                yield from [freed] if freed.shape != formula.shape else []


def _with_inputs(formula: Sum, inputs: Sequence[int]) -> Iterator[Sum]:
    """As terms, and as factors that start at 1."""
    terms = [Term(0.0, ((Input(each), ONE),)) for each in inputs]
    yield add([*formula.terms, *terms])
    yield product(ONE, (formula, ONE), (add([*number(ONE).terms, *terms]), ONE))
    yield product(1.0, (formula, ONE), *((Input(each), ONE) for each in inputs))
