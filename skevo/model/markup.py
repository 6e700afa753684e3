"""The pieces of a report in text, HTML and LaTeX. Whatever users wrote is escaped here."""

import html
import re
import textwrap
from collections.abc import Mapping, Sequence

from skevo.expression.io import text
from skevo.expression.io.latex import to_latex, width
from skevo.expression.io.latex_names import escaped
from skevo.expression.readable import with_plain_signs
from skevo.expression.vertex import FormulaVertex, index_of
from skevo.model.rounding import Rounded
from skevo.model.tree import FormulaTree

LINE_CHARACTERS = 88

# In LaTeX's article class:
EQUATION_CHARACTERS = 52  # about fill a line
CELL_CHARACTERS = 30  # about fill the last column of a table that wraps
WRAPPED_SHARES = (0.15, 0.22, 0.52)  # of a line, for each column of such a table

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

    def formula(self, formula: FormulaTree) -> str:
        return self._code(str(formula))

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
        return escaped(words)

    def number(self, number: Rounded) -> str:
        power = rf" \cdot 10^{{{number.exponent}}}" if number.exponent else ""
        return "$" + _bracketed(number, r"\pm") + power + "$"

    def unit(self, unit: str) -> str:
        factors = (factor.partition(" ** ") for factor in unit.split(" * "))
        return "~".join(
            self.words(name) + (f"$^{{{power}}}$" if power else "") for name, _, power in factors
        )

    def formula(self, formula: FormulaTree) -> str:
        named = formula.record.varying_weights
        return self._mathematics(
            with_plain_signs(formula.shown(), named), formula.feature_names, named
        )

    def symbolic(self, formula: FormulaTree, part: FormulaVertex) -> str:
        columns = formula.feature_names

        def subscripted(name: str) -> str:
            spelling = re.sub(r"\[([0-9]+)\]$", r"_\1", name)
            return name if spelling in columns else spelling

        return self._mathematics(
            part, columns, dict(enumerate(map(subscripted, formula.weight_names)))
        )

    def _mathematics(
        self, root: FormulaVertex, columns: Sequence[str], weights: Mapping[int, str]
    ) -> str:
        return f"${to_latex(root, columns, weights, CELL_CHARACTERS)}$"

    def paragraph(self, content: str) -> str:
        return content

    def equation(self, sides: Sequence[str]) -> str:
        sides = [side[1:-1] for side in sides]  # without their dollar signs
        if max(map(width, sides)) > EQUATION_CHARACTERS:  # A display would stay on one line.
            lines = "$ \\\\\n  $= ".join(sides)
            return f"\\begin{{quote}}\\raggedright\n  ${lines}$\n\\end{{quote}}"
        is_short = sum(map(width, sides)) <= EQUATION_CHARACTERS
        lines = (" = " if is_short else " \\\\\n  &= ").join(sides)
        return f"\\begin{{align*}}\n  &{lines}\n\\end{{align*}}"

    def table(self, rows: Table) -> str:
        widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
        if sum(widths) > EQUATION_CHARACTERS:
            rows = [[*map(_wrapped, row, WRAPPED_SHARES)] for row in rows]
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


def _wrapped(cell: str, share: float) -> str:
    return rf"\parbox[t]{{{share}\linewidth}}{{\raggedright\strut {cell}\strut}}"


def _bracketed(number: Rounded, plus_minus: str) -> str:
    """The digits, ready to be followed by their power of ten."""
    if number.error is None:
        return number.value
    both = f"{number.value} {plus_minus} {number.error}"
    return f"({both})" if number.exponent else both
