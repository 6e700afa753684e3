"""The record of a part of a formula, which keeps its weights' names, errors and levels."""

from dataclasses import replace
from typing import Any

import numpy as np

from skevo.expression.vertex import (
    FormulaVertex,
    columns_of,
    in_reading_order,
    weight_values,
    weights_of,
    with_values,
)
from skevo.model.columns.encodings import levels_in
from skevo.model.record import Record


def part_of(record: Record, tree: FormulaVertex) -> Record:
    """For a tree in the record's columns, and in some of its weights."""
    kept = list(weights_of(tree))

    def among(items: Any) -> Any:
        return items and tuple(items[i] for i in kept)

    effects = []
    for each in record.effects:
        if places := [j for j, weight in enumerate(each.weights) if weight in kept]:
            weights = tuple(kept.index(each.weights[j]) for j in places)
            tables = each.deviations[:, places], each.spreads[places]
            effects.append(type(each)(each.column, weights, *tables))
    factor = None if effects else record.covariance_factor
    if factor is not None:
        rows = factor[kept]
        is_known = np.isfinite(rows).all() and len(kept)
        factor = np.linalg.qr(rows.T).R.T if is_known else rows[:, kept]
    return Record(
        in_reading_order(tree),
        record.feature_names,
        among(record.weight_names),
        among(record.weight_units),
        factor,
        digits=among(record.digits),
        encodings=record.encodings,
        effects=tuple(effects),
        fills={i: each for i, each in record.fills.items() if i in columns_of(tree)},
    )


def hole_of(record: Record, name: str) -> Record:
    """Its columns are the hole's arguments, and then any that its weights vary by."""
    arguments, tree = record.holes[name]
    part = part_of(record, with_values(tree, weight_values(record.base)))
    places = {each.column: i for i, each in enumerate(part.effects, len(arguments))}
    levels = levels_in(record.encodings)
    return replace(
        part,
        feature_names=(*arguments, *(record.feature_names[column] for column in places)),
        encodings={place: levels[column] for column, place in places.items()},
        effects=tuple(replace(each, column=places[each.column]) for each in part.effects),
        fills={},
    )
