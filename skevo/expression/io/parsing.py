"""Read a formula from text or SymPy. Text goes through `ast` and is never evaluated."""

import ast
import math
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import sympy
from scipy import special

from skevo.expression.numbers import CONSTANTS_OPERATIONS
from skevo.expression.operators import (
    BUILT_IN,
    Operator,
    fdev,
    fmul,
    fpow,
    fsqrt,
    fsub,
    fsum,
    resolve_operator,
)
from skevo.expression.skeleton import Hole
from skevo.expression.vertex import (
    MOST_COMPLEXITY,
    MOST_DEPTH,
    FormulaVertex,
    constant_vertex,
    is_too_large,
    operation,
    value_of,
)

MOST_CHARACTERS = 20_000
SHOWN_AROUND_MISTAKE = 40  # characters on each side
FIRST_WEIGHT = 1.0

_BINARY = {ast.Add: fsum, ast.Sub: fsub, ast.Mult: fmul, ast.Div: fdev, ast.Pow: fpow}
_SYMPY_NAMES = {"asin": "arcsin", "atan": "arctan", "Abs": "abs", "Min": "min", "Max": "max"}
# A quoted name, a word or one character. \w lacks the vowel signs and accents of many scripts.
_REWRITTEN = re.compile(r"`(?:[^`]|``)*`|(?:[\w.]|[^\x00-\x7f\s])+|\s|.")


class Parsed(NamedTuple):
    """A tree, its weights' names by index, and the pairs of a weight and a column: k[batch]."""

    tree: FormulaVertex
    weight_names: list[str]
    varying: list[tuple[int, int]]


def parse(
    source: str | sympy.Expr, names: Sequence[str], operators: Iterable[str | Operator]
) -> tuple[FormulaVertex, list[str]]:
    """The tree and the names of its weights, for a table without levels."""
    tree, weight_names, varying = parse_model(source, names, operators)
    if varying:
        raise ValueError(f"{names[varying[0][1]]!r} is no column of categories.")
    return tree, weight_names


def parse_model(
    source: str | sympy.Expr,
    names: Sequence[str],
    operators: Iterable[str | Operator],
    has_holes: bool = False,
) -> Parsed:
    """In a template, which `has_holes`, a called name that is no operator is a `Hole`."""
    reader = _Reader(names, operators, has_holes)
    if isinstance(source, str):
        root = _TextReader(source, reader).read()
    elif isinstance(source, sympy.Expr):
        root = _SympyReader(reader).read(source)
    else:
        raise TypeError(f"A formula must be text or a SymPy expression, got {source!r}.")
    if is_too_large(root):
        raise ValueError(_TOO_LARGE)
    varying = [
        (reader.weight_names.index(name), column)
        for name, columns in reader.subscripts.items()
        for column in columns
    ]
    return Parsed(root, reader.weight_names, varying)


_TOO_LARGE = (
    f"The formula is too large: the limits are {MOST_CHARACTERS} characters, "
    f"{MOST_DEPTH} levels and a complexity of {MOST_COMPLEXITY}."
)


def _is_well_known(name: str) -> bool:
    """Single letters are free, although SymPy has a use for several."""
    plain = name.lower()
    return len(name) > 1 and (
        plain in BUILT_IN
        or plain in sympy.functions.__all__
        or callable(getattr(math, plain, None))
        or isinstance(getattr(np, plain, None) or getattr(special, plain, None), np.ufunc)
        or plain in ("sigmoid", "relu")
    )


def _constant(value: float) -> FormulaVertex:
    return constant_vertex(value, CONSTANTS_OPERATIONS)


class _Reader:
    """What names mean."""

    def __init__(
        self, names: Sequence[str], operators: Iterable[str | Operator], has_holes: bool
    ) -> None:
        self.has_holes = has_holes
        self.subscripts: dict[str, list[int]] = {}
        self.columns = {name: index for index, name in enumerate(names)}
        own = [resolve_operator(operator, "operators") for operator in operators]
        self.operators = BUILT_IN | {operator.name: operator for operator in own}
        self.weight_names: list[str] = []

    def leaf(self, name: str) -> FormulaVertex:
        if name in self.columns:
            return FormulaVertex("x", indexval=self.columns[name])
        if name == "pi":
            return _constant(math.pi)
        if name not in self.weight_names:
            self.weight_names.append(name)
        return FormulaVertex("w", None, self.weight_names.index(name), FIRST_WEIGHT)


class _SympyReader:
    """Turns SymPy's long sums and products into binary ones."""

    def __init__(self, reader: _Reader) -> None:
        self.reader = reader
        self.parts_left = 2 * MOST_COMPLEXITY  # Shared parts can make a small expression vast.

    def read(self, expression: sympy.Expr, depth: int = 1) -> FormulaVertex:
        self.parts_left -= 1
        if depth > MOST_DEPTH or self.parts_left < 0:
            raise ValueError(_TOO_LARGE)
        if expression.is_Symbol:
            return self.reader.leaf(expression.name)
        if expression.is_Atom and (expression.is_Integer or not expression.is_Rational):
            if not (expression.is_real and math.isfinite(expression)):
                raise ValueError("The formula holds a number that is not real and finite.")
            return _constant(float(expression))
        operator, parts = self._split(expression)
        first, *others = (self.read(part, depth + 1) for part in parts)
        if operator.arity != 2:
            return operation(operator, first, *others)
        return reduce(lambda left, right: operation(operator, left, right), others, first)

    def _split(self, expression: sympy.Expr) -> tuple[Operator, Sequence[sympy.Expr]]:
        head, parts = type(expression).__name__, expression.args
        if expression.is_Rational:
            return fdev, expression.as_numer_denom()
        if head == "Pow" and parts[1] == sympy.S.Half:
            return fsqrt, parts[:1]
        if head == "Piecewise" and len(parts) == 2 and parts[1].cond is sympy.true:
            (value, condition), (otherwise, _) = parts
            if isinstance(condition, sympy.Gt | sympy.Lt):
                return BUILT_IN["where"], (condition.gts - condition.lts, value, otherwise)
            if isinstance(condition, sympy.Ge | sympy.Le):
                return BUILT_IN["where"], (condition.lts - condition.gts, otherwise, value)
        name = _SYMPY_NAMES.get(head, head.lower())
        operator = self.reader.operators.get(head) or BUILT_IN.get(name)
        if operator and (len(parts) == operator.arity or operator.arity == 2 < len(parts)):
            return operator, parts
        raise ValueError(f"No operator is known for {head} in the formula; add an Operator.")


class _TextReader:
    """Rewrites text as ASCII Python, remembering where each character came from."""

    def __init__(self, text: str, reader: _Reader) -> None:
        if len(text) > MOST_CHARACTERS:
            raise ValueError(_TOO_LARGE)
        self.text, self.reader = text.strip(), reader
        self.code = ""
        self.origins: list[int] = []
        self.names: dict[str, str] = {}
        for match in _REWRITTEN.finditer(self.text):
            token = self._rewritten(match)
            self.code += token
            self.origins += [match.start()] * len(token)

    def _rewritten(self, match: re.Match[str]) -> str:
        token = match[0]
        is_quoted = len(token) > 1 and token.startswith("`")
        if is_quoted or token.isidentifier():
            name = token[1:-1].replace("``", "`") if is_quoted else token
            if is_quoted and name not in self.reader.columns:
                raise self._mistake(f"no column is named {name!r}", match.start())
            self.names[alias := f"name{len(self.names)}"] = name
            return alias + " "
        if token.isspace():
            return " "
        if not re.fullmatch(r"[-+*/^(),\[\]]|[0-9.][0-9._]*([eE][0-9]*)?", token):
            shown = token if token.isprintable() else unicodedata.name(token[0], ascii(token))
            raise self._mistake(f"{shown} cannot stand in a formula", match.start())
        # Replaced before parsing, because Python's own ^ binds more loosely than +.
        return "**" if token == "^" else token

    def read(self) -> FormulaVertex:
        try:
            tree = ast.parse(self.code, mode="eval")
        except SyntaxError as error:
            raise self._mistake_in_code(
                error.msg, (error.offset or len(self.code) + 1) - 1
            ) from None
        except (RecursionError, MemoryError):  # How Python's parser refuses deep nesting.
            raise ValueError(_TOO_LARGE) from None
        return self._vertex(tree.body, 1)

    def _vertex(self, node: ast.expr, depth: int) -> FormulaVertex:
        if depth > MOST_DEPTH:
            raise ValueError(_TOO_LARGE)
        match node:
            case ast.Constant(int(value) | float(value)) if abs(value) <= sys.float_info.max:
                return _constant(value)
            case ast.Name(alias):
                return self._subscripted(self.names[alias], [], node.col_offset)
            case ast.Subscript(ast.Name(alias), ast.Name() as column):
                return self._subscripted(self.names[alias], [column], node.col_offset)
            case ast.Subscript(ast.Name(alias), ast.Tuple(columns)):
                return self._subscripted(self.names[alias], columns, node.col_offset)
            case ast.Subscript(ast.Name(alias), ast.Constant(int(index))):
                return self.reader.leaf(f"{self.names[alias]}[{index}]")
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._vertex(operand, depth + 1)
            case ast.UnaryOp(ast.USub(), operand):
                inner = self._vertex(operand, depth + 1)
                if inner.typeval == "c":
                    return _constant(-value_of(inner))
                return operation(fmul, _constant(-1), inner)
            case ast.BinOp(left, sign, right) if type(sign) in _BINARY:
                children = self._vertex(left, depth + 1), self._vertex(right, depth + 1)
                return operation(_BINARY[type(sign)], *children)
            case ast.Call(ast.Name(alias), arguments, []):
                operator = self._operator(self.names[alias], len(arguments), node.col_offset)
                return operation(operator, *(self._vertex(each, depth + 1) for each in arguments))
        raise self._mistake_in_code("this is no number, name or operation", node.col_offset)

    def _subscripted(self, name: str, subscripts: Sequence[ast.expr], offset: int) -> FormulaVertex:
        reader, columns = self.reader, set()
        for each in subscripts:
            if not isinstance(each, ast.Name) or self.names[each.id] not in reader.columns:
                raise self._mistake_in_code("this is no column's name", each.col_offset)
            columns.add(reader.columns[self.names[each.id]])
        if isinstance(reader.operators.get(name), Hole):
            raise self._mistake_in_code(f"{name} is a hole, and needs its arguments", offset)
        leaf = reader.leaf(name)
        if columns and leaf.typeval != "w":
            raise self._mistake_in_code(f"{name} is no weight, so it has no levels", offset)
        if reader.subscripts.setdefault(name, sorted(columns)) != sorted(columns):
            raise self._mistake_in_code(f"{name} has other levels here than before", offset)
        return leaf

    def _hole(self, name: str, n_arguments: int, offset: int) -> Hole:
        if name in self.reader.columns or name in self.reader.weight_names:
            problem = f"{name} is a column or a weight. Is a * missing after it?"
        elif _is_well_known(name):
            problem = f"{name} is a known function, so it cannot be a hole. Add it as an Operator"
        elif not n_arguments:
            problem = f"the hole {name} needs an argument"
        else:
            hole = self.reader.operators[name] = Hole(name, n_arguments)
            return hole
        raise self._mistake_in_code(problem, offset)

    def _operator(self, name: str, n_arguments: int, offset: int) -> Operator:
        known = self.reader.operators
        operator = known.get(name) or known.get(_SYMPY_NAMES.get(name, ""))
        if operator is None and self.reader.has_holes:
            operator = self._hole(name, n_arguments, offset)
        if operator is None:
            raise self._mistake_in_code(f"{name} is none of {', '.join(known)}", offset)
        if operator.arity != n_arguments:
            raise self._mistake_in_code(f"{name} takes {operator.arity} argument(s)", offset)
        return operator

    def _mistake_in_code(self, problem: str, offset: int) -> ValueError:
        is_inside = 0 <= offset < len(self.origins)
        return self._mistake(problem, self.origins[offset] if is_inside else len(self.text))

    def _mistake(self, problem: str, position: int) -> ValueError:
        start = max(0, position - SHOWN_AROUND_MISTAKE)
        excerpt = re.sub(r"\s", " ", self.text[start : position + SHOWN_AROUND_MISTAKE])
        pointer = " " * (position - start) + "^"
        return ValueError(f"Cannot read the formula: {problem}.\n    {excerpt}\n    {pointer}")
