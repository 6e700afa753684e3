"""A record with weights by level and values for gaps, in the plain forms that other code takes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from skevo.expression.compiling import assemble
from skevo.expression.io.lookups import Label, Lookup, Lookups
from skevo.expression.operators import fsum
from skevo.expression.vertex import (
    FormulaVertex,
    columns_of,
    operation,
    weight_values,
    with_values,
)
from skevo.fitting.dataset import Dataset
from skevo.fitting.levels.effects import extended, pairs_in, with_deviations
from skevo.kernels.instructions import Floats
from skevo.model.columns.encodings import TimeScale, levels_in
from skevo.model.columns.gaps import filled
from skevo.model.columns.reading import as_label
from skevo.model.record import Record

ByLevel = dict[str, dict[Label, dict[str, float]]]  # by column, level and weight


def plain_tree(record: Record) -> FormulaVertex:
    """The tree that gives the predictions on `plain_rows`."""
    return with_deviations(record.base, pairs_in(record.effects), len(record.feature_names))


def plain_rows(record: Record, X: Floats) -> Floats:
    return extended(filled(X, record.fills), record.effects)


def plain_pair(record: Record, data: Dataset) -> tuple[Record, Dataset]:
    """A record and rows that fit alike, with neither levels nor gaps."""
    X = plain_rows(record, data.X)
    return replace(record, base=plain_tree(record)), data if X is data.X else replace(data, X=X)


def values_on(record: Record, data: Dataset) -> Floats:
    plain, rows = plain_pair(record, data)
    return assemble(plain.base).evaluate(rows.columns)


def level_values(record: Record) -> ByLevel:
    typical = np.array(weight_values(record.base))
    return _named(record, [typical[[*each.weights]] + each.deviations for each in record.effects])


def level_errors(record: Record, factor: Floats) -> ByLevel:
    tables = []
    for each in record.effects:
        assert each.factors is not None
        typical = np.pad(
            factor[[*each.weights]], [(0, 0), (0, each.factors.shape[2] - len(factor))]
        )
        tables.append(np.hypot.reduce(each.factors + typical, axis=2))
    return _named(record, tables)


def _named(record: Record, tables: list[Floats]) -> ByLevel:
    levels, names = levels_in(record.encodings), record.stems_of_weights
    return {
        record.feature_names[each.column]: {
            label: {names[i]: value for i, value in zip(each.weights, row, strict=True)}
            for label, row in zip(levels[each.column].labels, table.tolist(), strict=False)
        }
        for each, table in zip(record.effects, tables, strict=True)
        if each.column in levels
    }


def at_levels(record: Record, chosen: Mapping[str, Any]) -> Record:
    """The record in which these columns have one level each, or None for the typical values."""
    levels, codes = levels_in(record.encodings), {}
    for name, label in chosen.items():
        known = (
            levels.get(record.feature_names.index(name)) if name in record.feature_names else None
        )
        if known is None:
            raise ValueError(f"{name!r} is no column of categories.")
        if label is not None and as_label(label) not in known.codes:
            raise ValueError(f"{name!r} has no level {label!r}.")
        codes[record.feature_names.index(name)] = known.codes.get(as_label(label), -1)
    weights = np.array(weight_values(record.base))
    for each in record.effects:
        if each.column in codes:
            weights[[*each.weights]] += each.deviations[codes[each.column]]
    others = (replace(each, factors=None) for each in record.effects if each.column not in codes)
    return replace(
        record,
        base=with_values(record.base, weights.tolist()),
        effects=tuple(others),
        covariance_factor=None,
        loss=None,
        expected_loss=None,
        chi_square=None,
    )


def with_lookups(record: Record) -> tuple[FormulaVertex, Lookups]:
    """For the exports: the tree in which each weight by level is an input that is looked up."""
    levels, names, typical = (
        levels_in(record.encodings),
        record.feature_names,
        weight_values(record.base),
    )
    inputs: dict[str, Lookup] = {}
    parts: dict[int | None, FormulaVertex] = {}
    for each in record.effects:
        labels = levels[each.column].labels if each.column in levels else ()
        for weight, deviations in zip(each.weights, each.deviations.T, strict=True):
            start = 0.0 if weight in parts else typical[weight]
            leaf = FormulaVertex("x", indexval=len(names) + len(inputs))
            parts[weight] = operation(fsum, parts[weight], leaf) if weight in parts else leaf
            values = dict(zip(labels, (start + deviations).tolist(), strict=False))
            name = f"{record.stems_of_weights[weight]}[{names[each.column]}]"
            inputs[name] = Lookup(each.column, values, start)

    def looked_up(vertex: FormulaVertex) -> FormulaVertex:
        if vertex.typeval == "w":
            return parts.get(vertex.indexval, vertex)
        return replace(vertex, children=tuple(map(looked_up, vertex.children)))

    fills = {column: each.value for column, each in record.fills.items() if each.n_rows}
    notes = {column: str(each) for column, each in time_scales(record).items()}
    return looked_up(record.base), Lookups(inputs, fills, notes)


def time_scales(record: Record) -> dict[int, TimeScale]:
    """Those of the columns that the formula uses."""
    used, encodings = columns_of(record.base), record.encodings.items()
    return {i: each for i, each in encodings if i in used and isinstance(each, TimeScale)}
