"""The saved form of a formula: versioned JSON, of which loading runs nothing.

docs/saving.md describes the format. Every release must open every version that has been released.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from skevo.expression.io.text import quoted
from skevo.expression.operators import BUILT_IN, Operator
from skevo.expression.readable import ALL_DIGITS
from skevo.expression.vertex import (
    MOST_COMPLEXITY,
    MOST_DEPTH,
    FormulaVertex,
    operation,
    weight_values,
    weights_of,
)
from skevo.fitting.levels.effects import LevelEffects, pairs_in
from skevo.kernels.instructions import Floats
from skevo.model.columns.encodings import UNITS, Encodings, Levels, from_plain, levels_in, to_plain
from skevo.model.columns.gaps import Fill, Fills

FORMAT = "skevo.formula"
VERSION = 2
_ADDED_IN_2: dict[str, Any] = {
    **dict.fromkeys(("name", "probability", "chi_square", "digits")),
    **dict.fromkeys(("encodings", "levels", "fills", "holes"), ()),
}
MOST_CHARACTERS = 20_000_000
MOST_OPERATORS = 50  # of a user's own, in one formula


class Filling(NamedTuple):
    """What fills a template's hole: a tree in its arguments, with the whole formula's weights."""

    arguments: tuple[str, ...]
    tree: FormulaVertex


@dataclass(frozen=True)
class Record:
    """Everything that a formula knows."""

    base: FormulaVertex
    feature_names: tuple[str, ...]
    weight_names: tuple[str, ...] | None = None
    weight_units: tuple[str, ...] | None = None
    covariance_factor: Floats | None = None
    loss: float | None = None
    expected_loss: float | None = None
    lmd: float = 0.0
    name: str | None = None
    probability: float | None = None
    chi_square: float | None = None
    digits: tuple[int, ...] | None = None  # of each weight, that keep the fit; None for all
    encodings: Encodings = field(default_factory=dict)
    effects: tuple[LevelEffects, ...] = ()
    fills: Fills = field(default_factory=dict)
    holes: Mapping[str, Filling] = field(default_factory=dict)

    @property
    def n_fitted(self) -> int:
        """Its weights, and as many more as its values by level are worth."""
        return len(weights_of(self.base)) + round(sum(each.freedom for each in self.effects))

    @property
    def stems_of_weights(self) -> tuple[str, ...]:
        """Their names, without the columns that they vary by."""
        varying = dict(pairs_in(self.effects))
        indexes = range(len(weights_of(self.base)))
        return self.weight_names or tuple(f"w{i}" if i in varying else f"w[{i}]" for i in indexes)

    @property
    def varying_weights(self) -> dict[int, str]:
        """The names of the weights by level, such as ``k[batch]``."""
        columns: dict[int, list[str]] = {}
        for weight, column in sorted(pairs_in(self.effects)):
            columns.setdefault(weight, []).append(quoted(self.feature_names[column]))
        return {i: f"{self.stems_of_weights[i]}[{', '.join(each)}]" for i, each in columns.items()}

    @property
    def names_of_weights(self) -> tuple[str, ...]:
        return tuple((dict(enumerate(self.stems_of_weights)) | self.varying_weights).values())


def dump(record: Record) -> str:
    used = {vertex.func.name: vertex.func for vertex in record.base.walk() if vertex.func}
    factor = record.covariance_factor
    document = {
        "format": FORMAT,
        "version": VERSION,
        "feature_names": record.feature_names,
        "operators": [each._state() for name, each in used.items() if each != BUILT_IN.get(name)],
        "tree": _dump_vertex(record.base),
        "weights": weight_values(record.base),
        "weight_names": record.weight_names,
        "weight_units": record.weight_units,
        "covariance_factor": None if factor is None else [[*map(_plain, row)] for row in factor],
        "loss": _plain(record.loss),
        "expected_loss": _plain(record.expected_loss),
        "lmd": float(record.lmd),
        "name": record.name,
        "probability": record.probability,
        "chi_square": _plain(record.chi_square),
        "digits": record.digits,
        "encodings": to_plain(record.encodings),
        "levels": [*map(_dump_effects, record.effects)],
        "fills": [[column, *fill] for column, fill in record.fills.items()],
        "holes": [
            [name, names, _dump_vertex(tree)] for name, (names, tree) in record.holes.items()
        ],
    }
    return json.dumps(document, allow_nan=False)


def _dump_effects(effects: LevelEffects) -> dict[str, Any]:
    factors = effects.factors
    return {
        "column": effects.column,
        "weights": effects.weights,
        "deviations": effects.deviations.tolist(),
        "spreads": effects.spreads.tolist(),
        "factors": None if factors is None else [*map(_plain, factors.ravel().tolist())],
    }


def _plain(value: float | None) -> float | str | None:
    """JSON has no infinity or NaN, so they go as text."""
    return value if value is None or math.isfinite(value) else str(float(value))


def _dump_vertex(vertex: FormulaVertex) -> list[Any]:
    if vertex.func:
        return ["o", vertex.func.name, *map(_dump_vertex, vertex.children)]
    return [vertex.typeval, vertex.indexval, *([vertex.value] if vertex.typeval == "c" else [])]


def load(text: str | bytes) -> Record:
    try:
        _require(len(text) <= MOST_CHARACTERS, "it is too long")
        document = json.loads(text)
        _require(document["format"] == FORMAT, "it is of another format")
        version = document["version"]
        _require(type(version) is int and version >= 1, "its version is no positive integer")
        if version <= VERSION:
            return _load_record(_ADDED_IN_2 | document if version == 1 else document)
    except Exception as error:  # SymPy's constructors refuse nonsense with errors of every kind.
        raise ValueError(f"The saved formula is damaged: {str(error)[:200]}") from error
    raise ValueError(
        f"The saved formula has format version {version}, which is newer than this skevo "
        f"can read (up to {VERSION}). Upgrade skevo."
    )


def _load_record(document: dict[str, Any]) -> Record:
    names, weights = _texts(document["feature_names"]), document["weights"]
    _require(len(set(names)) == len(names), "it names a column twice")
    own: dict[str, Operator] = {}
    _require(len(document["operators"]) <= MOST_OPERATORS, "it has too many operators")
    for state in document["operators"]:
        operator = Operator._from_state(state)
        _require(operator.name not in own, "it defines an operator twice")
        own[operator.name] = operator
    operators = BUILT_IN | own  # A later release may add a built-in of the same name.
    vertices_left = MOST_COMPLEXITY

    def vertex(data: Any, depth: int, n_inputs: int) -> FormulaVertex:
        nonlocal vertices_left
        vertices_left -= 1
        _require(vertices_left >= 0 and depth <= MOST_DEPTH, "its tree is too large")
        match data:
            case ["o", str(name), *children] if len(children) == operators[name].arity:
                return operation(
                    operators[name], *(vertex(each, depth + 1, n_inputs) for each in children)
                )
            case ["x", int(index)] if 0 <= index < n_inputs:
                return FormulaVertex("x", indexval=index)
            case ["w", int(index)] if index >= 0:
                return FormulaVertex("w", None, index, _finite(weights[index]))
            case ["c", int() | None as index, value]:
                return FormulaVertex("c", None, index, _finite(value))
        raise ValueError("its tree holds an unknown vertex")

    base, k = vertex(document["tree"], 1, len(names)), len(weights)
    _require(len(weights_of(base)) == k, "it lists weights that its tree lacks")
    labels = [document["weight_names"], document["weight_units"]]
    _require(all(each is None or len(each) == k for each in labels), "its lists differ in length")
    weight_names, weight_units = (None if each is None else _texts(each) for each in labels)
    factor = document["covariance_factor"]
    factor = None if factor is None else np.array(factor, np.float64).reshape(k, k)
    loss, expected, probability, chi_square = (
        None if document[key] is None else float(document[key])
        for key in ("loss", "expected_loss", "probability", "chi_square")
    )
    _require(probability is None or 0 <= probability <= 1, "its probability is not from 0 to 1")
    name = None if document["name"] is None else _texts([document["name"]])[0]
    digits = None if document["digits"] is None else _digits(document["digits"], k)
    figures = loss, expected, _finite(document["lmd"]), name, probability, chi_square, digits
    encodings = _load_encodings(document["encodings"], len(names))
    effects = tuple(_load_effects(each, k, len(names), encodings) for each in document["levels"])
    fills = {
        _index(column, len(names)): Fill(_finite(value), int(n_rows), _finite(low), _finite(high))
        for column, value, n_rows, low, high in document["fills"]
    }
    holes, vertices_left = {}, MOST_COMPLEXITY
    for hole, arguments, tree in document["holes"]:
        holes[_texts([hole])[0]] = Filling(_texts(arguments), vertex(tree, 1, len(arguments)))
    structure = encodings, effects, fills, holes
    return Record(base, names, weight_names, weight_units, factor, *figures, *structure)


def _load_encodings(entries: Any, n_columns: int) -> Encodings:
    encodings = from_plain(entries)
    for column, each in encodings.items():
        _index(column, n_columns)
        if isinstance(each, Levels):
            for label in each.labels:
                _require(isinstance(label, str) or math.isfinite(label), "a label is not finite")
        else:
            _require(each.unit in UNITS, "a unit of time is unknown")
            _require(not each.origin or each.origin.isprintable(), "an origin is no date")
            np.datetime64(each.origin and each.origin.removesuffix(" UTC"))
    return encodings


def _load_effects(entry: Any, k: int, n_columns: int, encodings: Encodings) -> LevelEffects:
    column = _index(entry["column"], n_columns)
    weights = tuple(_index(each, k) for each in entry["weights"])
    labels = levels_in(encodings).get(column, Levels(())).labels
    shape = len(labels) + 1, len(weights)
    deviations = np.reshape([[*map(_finite, row)] for row in entry["deviations"]], shape)
    spreads = np.reshape([*map(_finite, entry["spreads"])], len(weights))
    factors = entry["factors"] and np.array(entry["factors"], float).reshape(*shape, -1)
    _require(factors is None or factors.shape[2] >= k + len(weights), "its errors lack a weight")
    return LevelEffects(column, weights, deviations, spreads, factors)


def _index(value: Any, count: int) -> int:
    _require(type(value) is int and 0 <= value < count, "an index is out of range")
    return value


def _texts(items: Any) -> tuple[str, ...]:
    _require(type(items) is list and all(type(item) is str for item in items), "a name is no text")
    return tuple(items)


def _digits(items: Any, n_weights: int) -> tuple[int, ...]:
    are_counts = all(type(item) is int and 1 <= item <= ALL_DIGITS for item in items)
    _require(are_counts and len(items) == n_weights, "its digits are not one count a weight")
    return tuple(items)


def _finite(value: Any) -> float:
    _require(type(value) in (int, float) and math.isfinite(value), "a number is not finite")
    return float(value)


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
