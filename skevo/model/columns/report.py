"""What a summary says of levels, gaps, dates and columns that were left out."""

import math
from collections.abc import Callable, Iterator

from skevo.model.columns.encodings import levels_in
from skevo.model.markup import Text
from skevo.model.rounding import as_error, to_digits
from skevo.model.tree import FormulaTree

MOST_LEVELS = 30  # in a table; `FormulaTree.levels` has them all
WEIGHTS_PER_TABLE = 2  # so that it fits on a page
FILL_DIGITS = 6

Estimate = Callable[[float, float], str]  # from a value and its standard error


def level_tables(formula: FormulaTree, markup: Text, estimate: Estimate) -> Iterator[str]:
    levels, errors = formula.levels, formula.level_errors
    for effects in formula.record.effects:
        column = formula.feature_names[effects.column]
        labels, names = [*levels[column]][:MOST_LEVELS], formula.record.stems_of_weights
        weights = [names[each] for each in effects.weights]
        for start in range(0, len(weights), WEIGHTS_PER_TABLE):
            shown = weights[start : start + WEIGHTS_PER_TABLE]
            rows = [[*map(markup.words, (column, *shown))]]
            for label in labels:
                values, spreads = levels[column][label], errors[column][label]
                cells = (estimate(values[each], spreads[each]) for each in shown)
                rows.append([markup.words(str(label)), *cells])
            yield markup.table(rows)
        spreads_among = " and ".join(
            f"{markup.number(as_error(spread))} in {markup.words(name)}"
            for name, spread in zip(weights, effects.spreads.tolist(), strict=True)
            if math.isfinite(spread)
        )
        rest = len(levels[column]) - len(labels)
        yield markup.paragraph(
            f"{rest:,} more levels are not shown. "
            * bool(rest)
            + f"The levels of {markup.words(column)} have a standard deviation of {spreads_among}. "
            "A new level gets the typical values above."
        )


def column_notes(formula: FormulaTree, markup: Text) -> Iterator[str]:
    record, names, sentences = formula.record, formula.feature_names, []
    for name, scale in formula.time_scales.items():
        sentences.append(markup.words(f"{name} counts {scale}."))
    for column, (value, n_rows, _, _) in record.fills.items():
        if n_rows:
            rows = f"{n_rows:,} measurement{'s' * (n_rows > 1)}"
            sentences.append(
                f"Where {markup.words(names[column])} is missing, as in {rows}, the formula fills "
                f"in {markup.number(to_digits(value, FILL_DIGITS))}."
            )
    for column, levels in levels_in(record.encodings).items():
        if not levels.labels:
            sentences.append(
                markup.words(f"{names[column]} is left out: its labels are all different.")
            )
    if sentences:
        yield markup.paragraph(" ".join(sentences))
