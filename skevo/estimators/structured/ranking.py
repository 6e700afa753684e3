"""The whole models that have been proposed, all scored on one sample under one noise model."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter

import numpy as np

from skevo.estimators.sampling import sample_of
from skevo.estimators.structured.scoring import Model, ModelScorer, Proposal, by_merit
from skevo.estimators.structured.structure import Structure
from skevo.estimators.structured.template import WHOLE, Parts
from skevo.expression.compiling import assemble
from skevo.expression.conversion import to_normal_form, to_vertex
from skevo.expression.editing import inputs_of
from skevo.expression.normal_form import Sum, number, variable
from skevo.expression.skeleton import with_inputs
from skevo.expression.vertex import (
    FormulaVertex,
    columns_of,
    in_reading_order,
    weight_values,
    with_values,
)
from skevo.fitting.dataset import Dataset, Indexes
from skevo.fitting.families import Positive
from skevo.fitting.levels.effects import Varying
from skevo.fitting.noise import GROWING, Noise, with_growing_noise, without_outliers
from skevo.fitting.starts import best_start
from skevo.model.columns.by_level import values_on
from skevo.model.columns.gaps import medians
from skevo.model.links import logarithm_of
from skevo.model.record import Record
from skevo.model.tree import FormulaTree
from skevo.search.constraints.check import Constraints
from skevo.search.islands.problem import Problem
from skevo.search.objective import FULL_STEPS
from skevo.search.scoring.hall_of_fame import MOST_RIVALS
from skevo.search.scoring.pareto import pareto_front
from skevo.search.scoring.scorer import RIVAL_NATS, Written
from skevo.search.work import WorkCounter


class Ranking:
    """Stands to whole models as a `Leaderboard` does to plain formulas.

    `complete` is the problem with medians in its gaps, and `problem` the one that is scored on.
    """

    def __init__(
        self,
        structure: Structure,
        complete: Problem,
        data: Dataset,
        guesses: Sequence[tuple[Written, Varying]],
        earlier: Sequence[FormulaTree],
    ) -> None:
        self.structure, self.complete, self.data = structure, complete, data
        self.template, self.missed = structure.template, np.zeros(0, np.intp)
        constraints = replace(complete.constraints, space=structure.whole_space)
        sample = sample_of(data, complete.noise.likelihood)
        problem = replace(complete, sample=sample, constraints=constraints)
        middles = medians(data, range(len(structure.names)))
        self.scorer = ModelScorer(structure, problem, middles, WorkCounter())
        self.models: dict[Hashable, Model] = {}
        self._pilot: Record | None = None
        self._guesses = [Proposal(each, varying, is_guess=True) for each, varying in guesses]
        self._score_given()
        self.start = self._first_parts()
        # A guess also competes in normal form, from which the search can go on.
        given = [*earlier, *(FormulaTree(each.record) for each in self.guesses)]
        self.admit(map(self.proposal, (self.start, *self._parts_of(given))))

    @property
    def problem(self) -> Problem:
        return self.scorer.problem

    @property
    def champion(self) -> Model:
        return min((*self.models.values(), *self.guesses, self.constant), key=attrgetter("score"))

    @property
    def best_parts(self) -> Parts:
        """Those of the best model that fills the template, even if it is refused as it stands."""
        best = min(self.models.values(), key=by_merit, default=None)
        return (best and best.parts) or self.start

    def candidates(self) -> list[Model]:
        """The most probable and the most accurate of each size, up to that of an exact one."""
        champion = self.champion
        limit = champion.complexity if champion.is_exact else math.inf
        allowed = [each for each in self.models.values() if each.score < math.inf]
        allowed = [each for each in allowed if each.complexity <= limit]
        allowed.sort(key=attrgetter("score"))
        near = [each for each in allowed[:MOST_RIVALS] if each.score < champion.score + RIVAL_NATS]
        front = pareto_front(allowed, attrgetter("complexity"), attrgetter("log_loss"))
        return list({id(each): each for each in (*near, *front)}.values())

    def admit(self, proposals: Iterable[Proposal], is_late: Callable[[], bool] = bool) -> None:
        """The first is taken however late it is."""
        for proposal in proposals:
            with suppress(ArithmeticError):
                key = to_normal_form(proposal.written.tree).shape, proposal.written.name
                known = self.models.get(key)
                if found := self.scorer.best(proposal):
                    self.models[key] = min(found, known or found, key=by_merit)
            if is_late():
                return

    def proposal(self, parts: Parts) -> Proposal:
        (tree, keys), template = parts.joined(), self.template
        if template.is_bare:
            written = replace(parts.holes[WHOLE], tree=tree)
        else:
            names = (template.name_of(key) for key in keys)
            written = Written(tree, tuple(names), parts.cost)
        fixed = [(keys.index((None, i)), each) for i, each in template.varying if (None, i) in keys]
        free = [
            (weight, column)
            for weight, (hole, _) in enumerate(keys)
            for column in sorted(template.categories[hole] if hole else ())
        ]
        return Proposal(written, fixed, free, parts)

    def filling(self, hole: str, formula: Sum) -> Written:
        """A formula of the hole's arguments, with the nats of its prior."""
        space = replace(self.structure.space, n_inputs=len(self.template.calls[hole].children))
        tree = in_reading_order(to_vertex(formula, space.constants))
        return Written(tree, None, self.problem.prior(Constraints(space)).cost(formula))

    def noisy(self, data: Dataset) -> Dataset:
        """The rows with the sizes of their noise, which grows with each level's own curve."""
        if self._pilot is None:
            return data
        return with_growing_noise(data, values_on(self._pilot, data), self.problem.noise.floor)

    def revise(self, noise: Noise, missed: Indexes) -> None:
        """Score afresh if a search has chosen another noise model, or found rows to be missed."""
        missed, old = np.setdiff1d(missed, self.missed), self.problem.noise
        is_estimated = self.problem.chooses_noise or isinstance(old.likelihood, Positive)
        noise = replace(noise, pilot=None) if is_estimated else old
        if noise != old or len(missed):
            self.missed = np.r_[self.missed, missed]
            self._score_afresh(noise)

    def follow_champion(self) -> None:
        """Score afresh if the sizes of the noise, or the outliers, are told from the champion."""
        if self._pilot or self.problem.noise.likelihood.expects_outliers:
            self._score_afresh(self.problem.noise)

    def _score_afresh(self, noise: Noise) -> None:
        pilot, kept = self.champion.record, {id(each) for each in self.candidates()}
        sample = sample_of(self.data, noise.likelihood, self.missed)
        self._pilot = pilot if self.problem.chooses_noise and noise.kind == GROWING else None
        if self._pilot:
            sample = with_growing_noise(sample, values_on(pilot, sample), noise.floor)
        elif noise.likelihood.expects_outliers:
            beside = replace(sample, X=np.c_[values_on(pilot, sample), sample.X])
            beside, noise = without_outliers(beside, noise, FormulaVertex("x", indexval=0))
            sample = replace(beside, X=beside.X[:, 1:])
        self.scorer = replace(
            self.scorer, problem=replace(self.problem, sample=sample, noise=noise)
        )
        rescored = {
            key: self.scorer.scored(each.proposal, each.varying, each)
            for key, each in self.models.items()
            if id(each) in kept
        }
        self.models = {key: each for key, each in rescored.items() if each}
        self._score_given()

    def _score_given(self) -> None:
        plain = self.complete.scorer()
        fitted = plain.objective.constant()
        is_allowed = self.structure.space.contains(fitted)
        self.constant = self.constant_model(
            fitted if is_allowed else plain.best_exact_constant().formula
        )
        self.guesses = [self.scorer.best(each) or self._undefined(each) for each in self._guesses]

    def constant_model(self, formula: Sum) -> Model:
        cost = self.problem.prior(self.problem.constraints).cost(formula)
        model = self.scorer.best(Proposal(Written(to_vertex(formula), None, cost)))
        if model is None:
            raise ValueError("loss is not finite even for a constant prediction.")
        return model

    def _undefined(self, guess: Proposal) -> Model:
        """A guess that fits nothing is reported all the same, with no probability."""
        record = Record(guess.written.tree, self.structure.names)
        return replace(
            self.constant, score=math.inf, written=guess.written, proposal=guess, record=record
        )

    def _first_parts(self) -> Parts:
        """A constant in each hole, and the skeleton's weights from starts that suit the rows.

        A hole inside another passes on its first argument, or the outer one would have none.
        """
        template, problem = self.template, self.complete
        start = problem.scorer().objective.constant() if template.is_bare else number(1.0)
        starts = {name: variable(0) if name in template.inner else start for name in template.calls}
        parts = Parts(template.skeleton, {n: self.filling(n, each) for n, each in starts.items()})
        if template.is_bare:
            return parts
        tree, keys = parts.joined()
        tree = best_start(tree, problem.sample, problem.noise.likelihood, FULL_STEPS)
        if np.isnan(assemble(tree).evaluate(problem.sample.columns)).any():
            raise ValueError(
                "The template is undefined on some rows, with any constant in its holes."
            )
        return parts.with_values(keys, weight_values(tree))

    def _parts_of(self, formulas_given: Sequence[FormulaTree]) -> Iterator[Parts]:
        """For those of the formulas that fit this template."""
        template = self.template
        arities = {name: len(call.children) for name, call in template.calls.items()}
        for member in formulas_given:
            trees = {
                name: logarithm_of(each.base) if name in template.logged else each.base
                for name, each in member.holes.items()
            }
            if template.is_bare:
                places = {each.indexval: i for i, each in enumerate(template.calls[WHOLE].children)}
                if columns_of(member.base) <= places.keys():
                    leaves = (places.get(i) for i in range(len(self.structure.names)))
                    inputs = [FormulaVertex("x", indexval=each) for each in leaves]
                    trees = {WHOLE: with_inputs(member.base, inputs)}
            with suppress(ArithmeticError):
                formulas = {name: to_normal_form(tree) for name, tree in trees.items()}
                if formulas.keys() == arities.keys() and all(
                    max(inputs_of(each), default=-1) < arities[name]
                    for name, each in formulas.items()
                ):
                    known = dict(zip(member.record.stems_of_weights, member.weights, strict=True))
                    starts = zip(
                        template.weight_names, weight_values(self.start.skeleton), strict=True
                    )
                    skeleton = with_values(template.skeleton, [known.get(*each) for each in starts])
                    yield Parts(
                        skeleton,
                        {name: self.filling(name, each) for name, each in formulas.items()},
                    )
