"""The plain genetic operators, on the tree as it is printed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from random import Random

from skevo.expression.conversion import to_normal_form, to_vertex
from skevo.expression.editing import replaced
from skevo.expression.normal_form import Sum, variable
from skevo.expression.vertex import FormulaVertex, constant_vertex, operation
from skevo.search.constraints.space import Space
from skevo.search.options import EvolutionOptions

WEIGHT_RANGE = (-2.0, 2.0)  # as the plain method prescribes
DEEPEST_RANDOM_TREE = 3  # Deeper ones are seldom defined on all rows.
MOST_ATTEMPTS = 20  # Tight limits may refuse nearly every random tree.


class BlindVariation:
    """Random trees, subtree crossover and point mutations."""

    def __init__(self, space: Space, options: EvolutionOptions, rng: Random) -> None:
        self.space, self.options, self.rng = space, options, rng
        self.operators = list(space.operators)

    def random_formulas(self, count: int) -> list[Sum]:
        return [self._random_formula() for _ in range(count)]

    def child(self, parent: Sum, mate: Sum) -> Sum:
        """Raises ArithmeticError if the result is defined nowhere."""
        rng, options = self.rng, self.options
        steps = [
            (options.prob_crossover, lambda tree: self._cross(tree, to_vertex(mate))),
            (options.prob_func, self._change_operation),
            (options.prob_vertex, self._add_vertex),
        ]
        drawn = [step for probability, step in steps if rng.random() < probability]
        if not drawn:
            return parent
        tree = to_vertex(parent)
        for step in drawn:
            tree = step(tree)
        return to_normal_form(tree)

    def random_weight(self) -> float:
        return self.rng.uniform(*WEIGHT_RANGE)

    def _random_formula(self) -> Sum:
        for _ in range(MOST_ATTEMPTS):
            with suppress(ArithmeticError):
                formula = to_normal_form(
                    self._random_tree(self.rng.randint(1, DEEPEST_RANDOM_TREE))
                )
                if self.space.contains(formula):
                    return formula
        return variable(self.rng.randrange(self.space.n_inputs))

    def _cross(self, tree: FormulaVertex, mate: FormulaVertex) -> FormulaVertex:
        gift = self.rng.choice(list(mate.walk()))
        return _changed(tree, self.rng.choice(list(tree.walk())), lambda _: gift)

    def _change_operation(self, tree: FormulaVertex) -> FormulaVertex:
        operations = [vertex for vertex in tree.walk() if vertex.func]
        if not operations:
            return tree
        old = self.rng.choice(operations)
        others = [o for o in self.operators if o.arity == len(old.children) and o != old.func]
        if not others:
            return tree
        return _changed(tree, old, lambda _: replace(old, func=self.space.draw(others, self.rng)))

    def _add_vertex(self, tree: FormulaVertex) -> FormulaVertex:
        def wrap(vertex: FormulaVertex) -> FormulaVertex:
            operator = self.space.draw(self.operators, self.rng)
            children = [self._random_tree(0) for _ in range(operator.arity - 1)]
            children.insert(self.rng.randrange(operator.arity), vertex)
            return operation(operator, *children)

        return _changed(tree, self.rng.choice(list(tree.walk())), wrap)

    def _random_tree(self, depth: int) -> FormulaVertex:
        rng, pool = self.rng, self.space.constants
        if depth:
            operator = self.space.draw(self.operators, rng)
            depths = [rng.choice([0, depth - 1, depth - 1]) for _ in range(operator.arity)]
            return operation(operator, *map(self._random_tree, depths))
        kind = rng.choice("xxxwwc")
        if kind == "x":
            return FormulaVertex("x", indexval=rng.randrange(self.space.n_inputs))
        if kind == "w" and self.space.max_weights:
            return FormulaVertex("w", value=self.random_weight())
        return constant_vertex(rng.choice(pool), pool)


def _changed(
    tree: FormulaVertex, target: FormulaVertex, change: Callable[[FormulaVertex], FormulaVertex]
) -> FormulaVertex:
    if tree is target:
        return change(tree)
    for i, child in enumerate(tree.children):
        if (new := _changed(child, target, change)) is not child:
            return replace(tree, children=replaced(tree.children, i, new))
    return tree
