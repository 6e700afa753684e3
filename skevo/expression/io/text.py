"""A tree as text that `parsing` reads back. LaTeX and code are variants of this notation."""

import keyword
import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import sympy

from skevo.expression.operators import INFIX, Operator, fdev, fmul, fpow
from skevo.expression.readable import rounded, with_plain_signs
from skevo.expression.vertex import FormulaVertex, index_of, value_of

# How tightly a piece of text holds together. QUOTIENT is for print, where a/b c would be ambiguous.
SUM, QUOTIENT, PRODUCT, SIGN, POWER, ATOM = range(6)
LARGEST_PLAIN_NUMBER = 1e6

Spelling = Callable[[FormulaVertex], str]


class Piece(NamedTuple):
    text: str
    binding: int


class Notation:
    """Infix text with no more brackets than the tree needs; leaves are spelt as told."""

    def __init__(self, columns: Sequence[str], weight: Spelling, constant: Spelling) -> None:
        self.columns, self.weight, self.constant = columns, weight, constant

    def write(self, vertex: FormulaVertex) -> Piece:
        if vertex.typeval == "x":
            return Piece(self.columns[index_of(vertex)], ATOM)
        if vertex.func is None:
            return self.number((self.weight if vertex.typeval == "w" else self.constant)(vertex))
        pieces = [self.write(child) for child in vertex.children]
        if vertex.func not in INFIX:
            return self.call(vertex.func, pieces)
        (first, last), (left, right) = vertex.children, pieces
        if vertex.func is fpow:
            return self.power(left, right)
        if vertex.func is fdev:
            return self.quotient(left, right)
        if vertex.func is not fmul:
            return Piece(f"{left.text} {INFIX[vertex.func]} {self.bound(right, QUOTIENT)}", SUM)
        if first.typeval == "c" and first.value == -1 and last.typeval != "c":
            return Piece("-" + self.bound(right, POWER), SIGN)
        return self.product(left, right)

    def bound(self, piece: Piece, least_binding: int) -> str:
        return piece.text if piece.binding >= least_binding else self.bracketed(piece.text)

    def bracketed(self, text: str) -> str:
        return f"({text})"

    def number(self, text: str) -> Piece:
        return Piece(text, SIGN if text.startswith("-") else ATOM)

    def product(self, left: Piece, right: Piece) -> Piece:
        return Piece(f"{self.bound(left, PRODUCT)}*{self.bound(right, SIGN)}", PRODUCT)

    def quotient(self, left: Piece, right: Piece) -> Piece:
        return Piece(f"{self.bound(left, PRODUCT)}/{self.bound(right, SIGN)}", PRODUCT)

    def power(self, base: Piece, exponent: Piece) -> Piece:
        return Piece(f"{self.bound(base, ATOM)}**{self.bound(exponent, SIGN)}", POWER)

    def call(self, operator: Operator, arguments: Sequence[Piece]) -> Piece:
        return Piece(f"{operator.name}({', '.join(each.text for each in arguments)})", ATOM)

    def filled(self, template: str, arguments: Sequence[Piece]) -> str:
        """A printed `definition` with its arguments, in brackets unless they stand by themselves.

        They go in as text, since SymPy would rearrange them.
        """

        def argument(match: re.Match[str]) -> str:
            before, after = template[: match.start()].rstrip(), template[match.end() :].lstrip()
            is_alone = before.endswith((*"([{,",)) and after.startswith((*")]},", r"\right"))
            return self.bound(arguments[int(match[1])], SUM if is_alone else ATOM)

        return re.sub(r"@([0-9]+)@", argument, template)


def definition(operator: Operator) -> sympy.Expr:
    """The operator's expression, in symbols that `Notation.filled` finds once they are printed."""
    blanks = [sympy.Symbol(f"@{i}@", real=True) for i in range(operator.arity)]
    return operator.expression.xreplace(dict(zip(operator.symbols, blanks, strict=True)))


def to_text(root: FormulaVertex, names: Sequence[str], weight: Spelling, constant: Spelling) -> str:
    return Notation([*map(quoted, names)], weight, constant).write(root).text


def to_short_text(
    root: FormulaVertex,
    names: Sequence[str],
    digits: int | None = None,
    named_weights: Mapping[int, str] | None = None,
) -> str:
    """With plain signs and constants by their names; the weights are rounded to any `digits`."""
    root = with_plain_signs(rounded(root, digits), named_weights or ())
    return to_text(root, names, name_or(compact, named_weights or {}), by_name(names))


def name_or(number: Spelling, named_weights: Mapping[int, str]) -> Spelling:
    return lambda vertex: named_weights.get(index_of(vertex)) or number(vertex)


def quoted(name: str) -> str:
    is_plain = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    return name if is_plain and not keyword.iskeyword(name) else f"`{name.replace('`', '``')}`"


def all_digits(vertex: FormulaVertex) -> str:
    return repr(value_of(vertex)).removesuffix(".0")


def compact(vertex: FormulaVertex) -> str:
    """The same number as `all_digits`, without a long run of zeros."""
    plain, value = all_digits(vertex), value_of(vertex)
    if abs(value) < LARGEST_PLAIN_NUMBER:
        return plain
    return min(plain, np.format_float_scientific(value, trim="-"), key=len)


def by_name(names: Sequence[str]) -> Spelling:
    """Names pi, e and sqrt(2) so that they parse back: a bare e would be a weight."""
    spellings = {math.e: "exp(1)", math.sqrt(2): "sqrt(2)"}
    if "pi" not in names:
        spellings[math.pi] = "pi"
    return named(spellings)


def named(spellings: dict[float, str]) -> Spelling:
    """These numbers and their negatives by name, and others with all their digits."""
    signed = spellings | {-value: "-" + name for value, name in spellings.items()}
    return lambda vertex: signed.get(value_of(vertex)) or all_digits(vertex)
