"""The pieces of a report in text, HTML and LaTeX. Whatever users wrote is escaped here."""

import html
import textwrap
from collections.abc import Sequence
from dataclasses import replace

import sympy

from skevo.expression.io import export, text
from skevo.expression.vertex import FormulaVertex, index_of
from skevo.model.rounding import Rounded
from skevo.model.tree import FormulaTree

LINE_CHARACTERS = 88
EQUATION_CHARACTERS = 130  # of LaTeX, which about fill a line

Table = Sequence[Sequence[str]]  # the headings, then the rows


class Text:
    """Plain text. `paragraph`, `equation`, `table` and `document` take what the others return."""

    def words(self, words: str) -> str:
        return words

    def number(self, number: Rounded) -> str:
        digits = _bracketed(number, "±")
        return f"{digits}e{number.exponent}" if number.exponent else digits

    def unit(self, unit: str) -> str:
        return self.words(unit.replace(" ** ", "**").replace(" * ", "*"))

    def formula(self, formula: FormulaTree, digits: int) -> str:
        return self._code(text.to_short_text(formula.base, formula.feature_names, digits))

    def symbolic(self, formula: FormulaTree, part: FormulaVertex) -> str:
        """A part of the formula, or its whole `base`, with the weights by name."""
        names, weights = formula.feature_names, formula.weight_names
        return self._code(
            text.to_text(part, names, lambda each: weights[index_of(each)], text.by_name(names))
        )

    def paragraph(self, content: str) -> str:
        return textwrap.fill(content, LINE_CHARACTERS, break_on_hyphens=False)

    def equation(self, sides: Sequence[str]) -> str:
        return "    " + "\n  = ".join(sides)

    def table(self, rows: Table) -> str:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def document(self, blocks: Sequence[str]) -> str:
        return "\n\n".join(blocks)

    def _code(self, code: str) -> str:
        return code


class Html(Text):
    def words(self, words: str) -> str:
        return html.escape(words)

    def number(self, number: Rounded) -> str:
        power = f" &times; 10<sup>{number.exponent}</sup>" if number.exponent else ""
        return (_bracketed(number, "±") + power).replace("-", "&minus;")

    def paragraph(self, content: str) -> str:
        return f"<p>{content}</p>"

    def equation(self, sides: Sequence[str]) -> str:
        return f'<p style="margin-left:2em">{"<br/>= ".join(sides)}</p>'

    def table(self, rows: Table) -> str:
        def line(cells: Sequence[str], tag: str) -> str:
            inside = "".join(f'<{tag} style="text-align:left">{cell}</{tag}>' for cell in cells)
            return f"<tr>{inside}</tr>"

        body = "".join(line(row, "td") for row in rows[1:])
        return f"<table><thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"

    def document(self, blocks: Sequence[str]) -> str:
        return f"<div>{''.join(blocks)}</div>"

    def _code(self, code: str) -> str:
        return f"<code>{html.escape(code)}</code>"  # MathJax leaves dollar signs in <code> alone.


class Latex(Text):
    """Needs amsmath, and no other package."""

    def words(self, words: str) -> str:
        return words.translate(str.maketrans(export.LATEX_ESCAPES))

    def number(self, number: Rounded) -> str:
        power = rf" \cdot 10^{{{number.exponent}}}" if number.exponent else ""
        return "$" + _bracketed(number, r"\pm") + power + "$"

    def unit(self, unit: str) -> str:
        factors = (factor.partition(" ** ") for factor in unit.split(" * "))
        return "~".join(
            self.words(name) + (f"$^{{{power}}}$" if power else "") for name, _, power in factors
        )

    def formula(self, formula: FormulaTree, digits: int) -> str:
        return f"${formula.latex(digits)}$"

    def symbolic(self, formula: FormulaTree, part: FormulaVertex) -> str:
        columns = formula.feature_names

        def subscripted(name: str) -> str:
            spelling = name.replace("[", "_").removesuffix("]")
            return name if spelling in columns else spelling

        def as_columns(vertex: FormulaVertex) -> FormulaVertex:
            """The exporter writes only columns by name."""
            if vertex.typeval == "w":
                return FormulaVertex("x", indexval=len(columns) + index_of(vertex))
            return replace(vertex, children=tuple(map(as_columns, vertex.children)))

        names = (*columns, *map(subscripted, formula.weight_names))
        # SymPy sorts factors by name, so stand-ins put the weights first: a*x**b, not x**b*a.
        stand_ins = [f"{'x' if i < len(columns) else 'w'}{i:06}" for i in range(len(names))]
        root = as_columns(part)
        spellings = {
            sympy.Symbol(stand_ins[index_of(each)]): export.to_latex(each, names, 1)
            for each in set(root.walk())
            if each.typeval == "x"
        }
        printer = _PlainSigns(spellings, export.ALL_DIGITS)
        return f"${printer.doprint(export.to_sympy(root, stand_ins))}$"

    def paragraph(self, content: str) -> str:
        return content

    def equation(self, sides: Sequence[str]) -> str:
        is_short = sum(map(len, sides)) <= EQUATION_CHARACTERS
        equals = " = " if is_short else " \\\\\n  &= "
        lines = equals.join(side[1:-1] for side in sides)  # without their dollar signs
        return f"\\begin{{align*}}\n  &{lines}\n\\end{{align*}}"

    def table(self, rows: Table) -> str:
        headings, *body = (f"  {' & '.join(row)} \\\\" for row in rows)
        lines = [
            r"\begin{center}",
            r"\renewcommand{\arraystretch}{1.4}",  # room for fractions
            rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}",
            *(r"  \hline", headings, r"  \hline", *body, r"  \hline"),
            r"\end{tabular}",
            r"\end{center}",
        ]
        return "\n".join(lines)

    def document(self, blocks: Sequence[str]) -> str:
        return "\n".join(blocks)  # After an empty line, a display would stand too low.


class _PlainSigns(export.Printer):
    """Starts a sum with a positive term: x - centre, and not -centre + x."""

    def _as_ordered_terms(self, expr: sympy.Expr, order: str | None = None) -> list[sympy.Expr]:
        terms = super()._as_ordered_terms(expr, order)
        first = min(terms, key=lambda term: term.could_extract_minus_sign())
        return sorted(terms, key=lambda term: term is not first)


def _bracketed(number: Rounded, plus_minus: str) -> str:
    """The digits, ready to be followed by their power of ten."""
    if number.error is None:
        return number.value
    both = f"{number.value} {plus_minus} {number.error}"
    return f"({both})" if number.exponent else both
