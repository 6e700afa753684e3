"""A template, and what fills its holes. Without one, a single hole takes all numeric columns."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from skevo.estimators.guesses import check_uses_a_column
from skevo.expression.io import text
from skevo.expression.io.parsing import parse_model
from skevo.expression.operators import Operator
from skevo.expression.skeleton import Hole, holes_in, with_inputs
from skevo.expression.vertex import (
    FormulaVertex,
    columns_of,
    constant_vertex,
    index_of,
    operation,
    weights_of,
    with_vertex_weights,
)
from skevo.fitting.levels.effects import Varying
from skevo.fitting.likelihoods import Likelihood
from skevo.model.columns.encodings import Encodings, check_levels, level_counts, levels_in
from skevo.model.links import exponential_of, link_tree, logged_holes
from skevo.model.record import Filling
from skevo.search.scoring.scorer import Written

WHOLE = "whole"  # the name of the one hole, where there is no template

Key = tuple[str | None, int]  # a hole, or None for the skeleton, and a weight's index within it


@dataclass(frozen=True)
class Template:
    """A skeleton with holes, the names of its weights, and those of them that vary by level.

    `categories` holds each hole's categorical arguments, by which its weights may vary. In the
    skeleton, the holes keep only their other arguments.
    """

    skeleton: FormulaVertex
    categories: Mapping[str, frozenset[int]]
    weight_names: tuple[str, ...] = ()
    varying: Varying = ()
    is_bare: bool = False
    logged: Collection[str] = ()  # the holes that are filled with their logarithms

    @classmethod
    def parse(
        cls, source: str, names: Sequence[str], operators: Iterable[Operator], encodings: Encodings
    ) -> "Template":
        if not isinstance(source, str):
            raise TypeError(f"template must be text, got {source!r}.")
        try:
            tree, weight_names, varying = parse_model(source, names, operators, has_holes=True)
            template = cls._of(tree, encodings)
            check_levels(template.skeleton, varying, encodings, names)
            check_uses_a_column(source, tree, varying, names)
        except ValueError as error:
            raise ValueError(f"The template is unusable. {error}") from error
        return replace(template, weight_names=tuple(weight_names), varying=varying)

    @classmethod
    def bare(cls, n_columns: int, encodings: Encodings) -> "Template":
        inputs = (FormulaVertex("x", indexval=column) for column in range(n_columns))
        return replace(cls._of(operation(Hole(WHOLE, n_columns), *inputs), encodings), is_bare=True)

    @classmethod
    def _of(cls, tree: FormulaVertex, encodings: Encodings) -> "Template":
        labelled = levels_in(encodings)
        layouts: dict[str, list[int | None]] = {}

        def stripped(vertex: FormulaVertex) -> FormulaVertex:
            children = [*map(stripped, vertex.children)]
            if not isinstance(vertex.func, Hole):
                return replace(vertex, children=tuple(children))
            layout = [
                each.indexval if each.typeval == "x" and each.indexval in labelled else None
                for each in children
            ]
            if layouts.setdefault(name := vertex.func.name, layout) != layout:
                raise ValueError(f"The hole {name} must take the same categories each time.")
            numeric = [each for each, label in zip(children, layout, strict=True) if label is None]
            return operation(Hole(name, len(numeric)), *numeric)

        skeleton, usable = stripped(tree), frozenset(level_counts(encodings))
        return cls(skeleton, {name: usable.intersection(each) for name, each in layouts.items()})

    def linked(self, likelihood: Likelihood) -> "Template":
        """For the link of the mean, which is what a search fits."""
        skeleton = link_tree(self.skeleton, likelihood)
        if skeleton is self.skeleton:
            return self
        return replace(self, skeleton=skeleton, logged=logged_holes(self.skeleton))

    @cached_property
    def calls(self) -> dict[str, FormulaVertex]:
        """Each hole's first use, in reading order."""
        calls: dict[str, FormulaVertex] = {}
        for each in holes_in(self.skeleton):
            assert each.func
            calls.setdefault(each.func.name, each)
        return calls

    @cached_property
    def inner(self) -> set[str]:
        """The holes with arguments that stand in another's argument."""
        nested = (each for call in holes_in(self.skeleton) for each in holes_in(call)[1:])
        return {each.func.name for each in nested if each.func and each.children}

    def name_of(self, key: Key) -> str:
        hole, index = key
        if hole is None:
            return self.weight_names[index]
        name = f"{hole}_{index}"
        while name in self.weight_names:
            name += "_"
        return name

    def argument_with(self, column: int) -> tuple[str, int] | None:
        """A hole, and the position of an argument of it that holds this column."""
        places = (
            (name, position)
            for name, call in self.calls.items()
            for position, argument in enumerate(call.children)
            if column in columns_of(argument)
        )
        return next(places, None)


@dataclass(frozen=True)
class Parts:
    """A skeleton with its weights' values, and for each hole a tree with the nats of its prior."""

    skeleton: FormulaVertex
    holes: Mapping[str, Written] = field(default_factory=dict)

    @property
    def cost(self) -> float:
        return math.fsum(each.cost for each in self.holes.values())

    def with_hole(self, name: str, formula: Written) -> "Parts":
        return replace(self, holes={**self.holes, name: formula})

    def joined(self, left_open: str | None = None) -> tuple[FormulaVertex, list[Key]]:
        """One tree with all holes filled but `left_open`, and where its weights are from."""
        keys: list[Key] = []
        trees = {}
        for name, tree in self._trees().items():
            values = sorted(weights_of(tree).items())
            trees[name] = with_vertex_weights(tree, {i: (len(keys) + i, v) for i, v in values})
            keys += [(name, i) for i, _ in values]

        def fill(vertex: FormulaVertex) -> FormulaVertex:
            children = tuple(map(fill, vertex.children))
            if isinstance(vertex.func, Hole) and vertex.func.name != left_open:
                return with_inputs(trees[vertex.func.name], children)
            return replace(vertex, children=children)

        whole = fill(trees[None])
        # A hole that does without an argument drops the weights in it.
        used = sorted(weights_of(whole).items())
        renumbered = {old: (new, value) for new, (old, value) in enumerate(used)}
        return with_vertex_weights(whole, renumbered), [keys[old] for old, _ in used]

    def with_values(self, keys: Sequence[Key], values: Sequence[float]) -> "Parts":
        new = dict(zip(keys, values, strict=True))
        trees = {
            name: with_vertex_weights(
                tree, {i: (i, new.get((name, i), old)) for i, old in weights_of(tree).items()}
            )
            for name, tree in self._trees().items()
        }
        holes = {name: replace(each, tree=trees[name]) for name, each in self.holes.items()}
        return Parts(trees[None], holes)

    def fillings(self, template: Template, names: Sequence[str]) -> dict[str, Filling]:
        """For the record of the `joined` tree."""
        places, fillings = {key: i for i, key in enumerate(self.joined()[1])}, {}
        for name, call in template.calls.items():
            tree = self.holes[name].tree
            values = weights_of(tree).items()
            if all((name, i) in places for i, _ in values):
                tree = with_vertex_weights(tree, {i: (places[name, i], v) for i, v in values})
            else:  # It stands in an argument that another hole does without.
                tree = constant_vertex(1, ())
            tree = exponential_of(tree) if name in template.logged else tree
            fillings[name] = Filling(_argument_names(call, template, names), tree)
        return fillings

    def _trees(self) -> dict[str | None, FormulaVertex]:
        return {None: self.skeleton, **{name: each.tree for name, each in self.holes.items()}}


def _argument_names(
    call: FormulaVertex, template: Template, names: Sequence[str]
) -> tuple[str, ...]:
    """A column's name, or else the argument's text; each once."""

    def spelt(argument: FormulaVertex) -> str:
        if argument.typeval == "x":
            return names[index_of(argument)]
        weights = text.name_or(text.all_digits, dict(enumerate(template.weight_names)))
        return text.to_text(argument, names, weights, text.by_name(names))

    spellings = [*map(spelt, call.children)]
    return tuple(each + "_" * spellings[:i].count(each) for i, each in enumerate(spellings))
