"""A tree as text that `parsing` reads back."""

import keyword
import math
import unicodedata
from collections.abc import Callable, Sequence

from skevo.expression.operators import INFIX, fmul, fpow
from skevo.expression.readable import with_plain_signs
from skevo.expression.vertex import FormulaVertex, index_of, value_of

NAMED_CONSTANTS = {"pi": math.pi, "e": math.e}
SUM, PRODUCT, SIGN, POWER, ATOM = range(5)  # how tightly a piece of text holds together
_BINDING = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "**": POWER}

Spelling = Callable[[FormulaVertex], str]


def to_text(root: FormulaVertex, names: Sequence[str], weight: Spelling, constant: Spelling) -> str:
    """Infix text with no more brackets than the tree needs; leaves are spelt as told."""

    def write(vertex: FormulaVertex, least_binding: int) -> str:
        text, binding = describe(vertex)
        return text if binding >= least_binding else f"({text})"

    def describe(vertex: FormulaVertex) -> tuple[str, int]:
        if vertex.typeval == "x":
            return quoted(names[index_of(vertex)]), ATOM
        if vertex.func is None:
            text = (weight if vertex.typeval == "w" else constant)(vertex)
            return text, SIGN if text.startswith("-") else ATOM
        if vertex.func not in INFIX:
            arguments = ", ".join(write(child, SUM) for child in vertex.children)
            return f"{vertex.func.name}({arguments})", ATOM
        symbol, (left, right) = INFIX[vertex.func], vertex.children
        binding = _BINDING[symbol]
        is_negation = vertex.func is fmul and left.typeval == "c" and left.value == -1
        if is_negation and right.typeval != "c":
            return "-" + write(right, POWER), SIGN
        if vertex.func is fpow:
            return f"{write(left, ATOM)}**{write(right, SIGN)}", binding
        gap = " " if binding == SUM else ""
        return f"{write(left, binding)}{gap}{symbol}{gap}{write(right, binding + 1)}", binding

    return write(root, SUM)


def to_short_text(root: FormulaVertex, names: Sequence[str], digits: int) -> str:
    """For reading only: weights are rounded, and constants go by their names."""
    return to_text(with_plain_signs(root), names, rounded(digits), by_name(names))


def quoted(name: str) -> str:
    is_plain = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    return name if is_plain and not keyword.iskeyword(name) else f"`{name.replace('`', '``')}`"


def all_digits(vertex: FormulaVertex) -> str:
    return repr(value_of(vertex)).removesuffix(".0")


def rounded(digits: int) -> Spelling:
    return lambda vertex: f"{value_of(vertex):.{digits}g}"


def by_name(names: Sequence[str]) -> Spelling:
    """Spells pi, e and sqrt(2) as such, unless a column has taken the name."""
    spellings = {value: name for name, value in NAMED_CONSTANTS.items() if name not in names}
    spellings[math.sqrt(2)] = "sqrt(2)"
    return lambda vertex: spellings.get(value_of(vertex)) or all_digits(vertex)
