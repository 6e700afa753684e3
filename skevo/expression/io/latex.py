"""A tree as LaTeX, with the terms and the numbers of its text. It needs amsmath."""

import math
import re
from collections.abc import Mapping, Sequence

import sympy
from sympy.printing.latex import LatexPrinter

from skevo.expression.io import latex_names, text
from skevo.expression.io.text import ATOM, POWER, PRODUCT, QUOTIENT, SIGN, SUM, Notation, Piece
from skevo.expression.operators import Operator
from skevo.expression.vertex import FormulaVertex

_INVISIBLE = {r"\left", r"\right", r"\text", r"\frac", r"\operatorname"}
_RELUCTANT_BREAK = r"\penalty5000 "  # TeX's own is 700 after a plus, which is the better place.


def to_latex(
    root: FormulaVertex,
    names: Sequence[str],
    weight_names: Mapping[int, str] | None = None,
    widest: int | None = None,
) -> str:
    """Weights go by any names given. A line can end inside parts whose `width` exceeds `widest`."""
    if widest is None:
        return _Latex(names, weight_names or {}).write(root).text
    return _BreakableLatex(names, weight_names or {}, widest).write(root).text


def width(latex: str) -> int:
    """About how many characters wide it is set, counting a fraction as if it were on one line."""
    signs = re.findall(r"\\[A-Za-z]+|[^{}$^_ ]", latex.replace(_RELUCTANT_BREAK, ""))
    return sum(1 + (len(each) > 1 or each in "+-") for each in signs if each not in _INVISIBLE)


class _Latex(Notation):
    def __init__(self, names: Sequence[str], weight_names: Mapping[int, str]) -> None:
        spellings = latex_names.spelt([*names, *weight_names.values()])
        weights = dict(zip(weight_names, spellings[len(names) :], strict=True))
        self.gap = r"\," if any(each.startswith(r"\text") for each in spellings) else " "
        self.avoids_e = "e" in spellings
        constants = {math.sqrt(2): r"\sqrt{2}", math.pi: r"\pi", math.e: "e"}
        free = {value: name for value, name in constants.items() if name not in spellings}
        super().__init__(
            spellings,
            text.name_or(text.compact, weights),
            text.named(free),
        )

    def bracketed(self, text: str) -> str:
        return rf"\left({text}\right)"

    def number(self, text: str) -> Piece:
        if match := re.fullmatch(r"(-?[0-9.]+)e([-+][0-9]+)", text):
            return Piece(rf"{match[1]} \cdot 10^{{{int(match[2])}}}", PRODUCT)
        return super().number(text)

    def product(self, left: Piece, right: Piece) -> Piece:
        first, second = self.bound(left, PRODUCT), self.bound(right, POWER)
        # Side by side, two numbers would read as one, and a number and a fraction as their sum.
        sign = r" \cdot " if re.match(r"[0-9]|\\frac", second) else self.gap
        return Piece(first + sign + second, PRODUCT)

    def quotient(self, left: Piece, right: Piece) -> Piece:
        if left.binding > SUM and left.text.startswith("-"):
            return Piece(rf"-\frac{{{left.text[1:]}}}{{{right.text}}}", SIGN)
        return Piece(rf"\frac{{{left.text}}}{{{right.text}}}", POWER)

    def power(self, base: Piece, exponent: Piece) -> Piece:
        return Piece(f"{self.bound(base, ATOM)}^{{{exponent.text}}}", POWER)

    def call(self, operator: Operator, arguments: Sequence[Piece]) -> Piece:
        expression = text.definition(operator)
        template = _Printer(expression, self.avoids_e).doprint(expression)
        is_sum = expression.is_Add or expression.is_Piecewise or template.startswith("-")
        binding = SUM if is_sum else PRODUCT if expression.is_Mul or expression.is_Atom else POWER
        return Piece(self.filled(self.restyled(template), arguments), binding)

    def restyled(self, template: str) -> str:
        return template


class _BreakableLatex(_Latex):
    """TeX ends no line inside a fraction, an exponent, a root, or brackets that stretch."""

    def __init__(self, names: Sequence[str], weight_names: Mapping[int, str], widest: int) -> None:
        super().__init__(names, weight_names)
        self.unbroken, self.widest = _Latex(names, weight_names), widest
        self.gap, self.avoids_e = self.gap + _RELUCTANT_BREAK, True

    def write(self, vertex: FormulaVertex) -> Piece:
        piece = self.unbroken.write(vertex)
        return piece if width(piece.text) <= self.widest else super().write(vertex)

    def bracketed(self, text: str) -> str:
        return super().bracketed(text) if width(text) <= self.widest else f"({text})"

    def quotient(self, left: Piece, right: Piece) -> Piece:
        above, below = self.bound(left, PRODUCT), self.bound(right, POWER)
        return Piece(f"{above}/{_RELUCTANT_BREAK}{below}", QUOTIENT)

    def restyled(self, template: str) -> str:
        template = re.sub(r"\\sqrt\{(@[0-9]+@)\}", r"(\1)^{1/2}", template)
        return re.sub(r"(\{)?\\left\((@[0-9]+@) ?\\right\)(?(1)\})", r"(\2)", template)


class _Printer(LatexPrinter):
    """Writes an operator's definition."""

    def __init__(self, definition: sympy.Expr, avoids_e: bool) -> None:
        names = {each: each.name for each in definition.free_symbols}
        super().__init__({"symbol_names": names, "inv_trig_style": "full"})
        self.avoids_e = avoids_e

    def _print_Piecewise(self, function: sympy.Piecewise, exp: str | None = None) -> str:
        return self._do_exponent(super()._print_Piecewise(function), exp)  # SymPy's takes no power.

    def _print_ExpBase(self, function: sympy.exp, exp: str | None = None) -> str:
        if not self.avoids_e:
            return super()._print_ExpBase(function, exp)
        return self._do_exponent(rf"\exp\left({self._print(function.args[0])}\right)", exp)
