"""A tree as code that does its operations in their order. SymPy's printers write the functions."""

import json
import keyword
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import sympy
from sympy.printing.c import C99CodePrinter
from sympy.printing.codeprinter import CodePrinter
from sympy.printing.numpy import NumPyPrinter, SciPyPrinter

from skevo.expression.io import export, text
from skevo.expression.io.latex_names import greek_name
from skevo.expression.io.lookups import NO_LOOKUPS, Label, Lookup, Lookups
from skevo.expression.io.text import ATOM, Notation, Piece
from skevo.expression.operators import BUILT_IN, Operator
from skevo.expression.readable import with_plain_signs
from skevo.expression.vertex import FormulaVertex, columns_of, value_of
from skevo.utils.checks import check_choice

FIRST_ROW = 2  # of a spreadsheet, below its headings

_PYTHON_NAMES = {"numpy", "scipy", "functools", "math", "abs", "float", *keyword.kwlist}
# fmt: off
_C_NAMES = {
    *C99CodePrinter.reserved_words,
    *(each for each in C99CodePrinter().known_functions.values() if isinstance(each, str)),
    "pow", "fabs", "asm", "bool", "true", "false", "typeof", "alignas", "alignof", "constexpr",
    "nullptr", "static_assert", "thread_local", "typeof_unqual", "linux", "unix", "main", "NAN",
    "INFINITY", "MAXFLOAT", "math_errhandling", "isnan", "strcmp",
}
# fmt: on
_C_MACROS = r"(M_(E|PI|LN|LOG|SQRT|[12]_)|FP_|HUGE_VAL|MATH_ERR)\w*(?<!_)"


def to_code(
    root: FormulaVertex,
    names: Sequence[str],
    language: str,
    function_name: str,
    lookups: Lookups = NO_LOOKUPS,
) -> str:
    check_choice(language, "language", tuple(_LANGUAGES))
    return _LANGUAGES[language](names, function_name, lookups).document(with_plain_signs(root))


class _Code(Notation):
    LANGUAGE: ClassVar[str]

    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__(columns, self.literal, self.literal)

    def literal(self, vertex: FormulaVertex) -> str:
        """Always a float: whole numbers overflow, and C rounds their quotients."""
        return repr(value_of(vertex))

    def document(self, root: FormulaVertex) -> str:
        raise NotImplementedError

    def printed(self, expression: sympy.Expr, is_built_in: bool) -> str:
        raise NotImplementedError

    def call(self, operator: Operator, arguments: Sequence[Piece]) -> Piece:
        # Languages disagree on the sign of a remainder, and on the names of constants.
        expression = text.definition(operator).replace(
            sympy.Mod, lambda a, b: a - b * sympy.floor(a / b)
        )
        expression = export.with_floats(expression, expression.atoms(sympy.NumberSymbol))
        is_built_in = BUILT_IN.get(operator.name) is operator
        try:
            template = self.printed(expression, is_built_in)
        except (NotImplementedError, ValueError) as error:
            raise ValueError(
                f"The operator {operator.name}, which is {operator.expression}, cannot be written "
                f"with the functions of {self.LANGUAGE}."
            ) from error
        code = self.filled(template, arguments)
        return Piece(code if is_built_in else self.bracketed(code), ATOM)


class _Function(_Code):
    """A function with one argument a column, used or not."""

    COMMENT: ClassVar[str]

    def __init__(self, names: Sequence[str], function_name: str, lookups: Lookups) -> None:
        is_name = isinstance(function_name, str) and function_name == _identifier(function_name)
        if not is_name or self.is_reserved(function_name):
            raise ValueError(f"name must be a free name in {self.LANGUAGE}, got {function_name!r}.")
        super().__init__(_identifiers([*names, *lookups.inputs], self.is_reserved))
        self.name, self.arguments, self.fills = (
            function_name,
            self.columns[: len(names)],
            lookups.fills,
        )
        self.lookups = dict(zip(self.columns[len(names) :], lookups.inputs.values(), strict=True))
        # As JSON, a name can neither end its comment nor continue it on the next line.
        self.legend = [
            f"    {self.COMMENT} {argument} is the column {json.dumps(name)}"
            for argument, name in zip(self.arguments, names, strict=True)
            if argument != name
        ]
        self.legend += [
            f"    {self.COMMENT} {self.columns[column]} counts {note}"
            for column, note in lookups.notes.items()
        ]

    def is_reserved(self, name: str) -> bool:
        raise NotImplementedError


class _Python(_Function):
    LANGUAGE, COMMENT = "Python", "#"

    def __init__(self, names: Sequence[str], function_name: str, lookups: Lookups) -> None:
        super().__init__(names, function_name, lookups)
        self.modules = {"numpy"}

    def is_reserved(self, name: str) -> bool:
        return name in _PYTHON_NAMES

    def printed(self, expression: sympy.Expr, is_built_in: bool) -> str:
        printer = (NumPyPrinter if is_built_in else SciPyPrinter)({"strict": True})
        template = printer.doprint(expression)
        self.modules.update(printer.module_imports)
        return template

    def document(self, root: FormulaVertex) -> str:
        result = self.write(root).text
        used = [each for i, each in enumerate(self.arguments) if i in columns_of(root)]
        if self.columns and not columns_of(root):
            result = f"numpy.full(numpy.shape({self.columns[0]}), {result})"
        lines = [
            *(f"import {module}" for module in sorted(self.modules)),
            f"\n\ndef {self.name}({', '.join(self.arguments)}):",
            *self.legend,
            *(f"    {each} = numpy.asarray({each}, dtype=float)" for each in used),
            *(
                f"    {self.columns[i]} = numpy.nan_to_num({self.columns[i]}, nan={value!r})"
                for i, value in self.fills.items()
            ),
            *(
                f"    {name} = numpy.vectorize({dict(each.values)!a}.get, [float])"
                f"(numpy.asarray({self.columns[each.column]}, dtype=object), {each.default!r})"
                for name, each in self.lookups.items()
            ),
            f"    return {result}\n",
        ]
        return "\n".join(lines)


class _C(_Function):
    LANGUAGE, COMMENT = "C", "//"

    def is_reserved(self, name: str) -> bool:
        return name in _C_NAMES or bool(re.fullmatch(_C_MACROS, name))

    def power(self, base: Piece, exponent: Piece) -> Piece:
        return Piece(f"pow({base.text}, {exponent.text})", ATOM)

    def printed(self, expression: sympy.Expr, is_built_in: bool) -> str:
        code = C99CodePrinter({"strict": True, "math_macros": {}}).doprint(expression)
        return " ".join(code.split()).replace("( ", "(").replace(" )", ")")

    def document(self, root: FormulaVertex) -> str:
        texts = {self.columns[each.column] for each in self.lookups.values() if each.has_text}
        arguments = ", ".join(
            f"const char *{each}" if each in texts else f"double {each}" for each in self.arguments
        )
        lines = [
            "#include <math.h>\n" + "#include <string.h>\n" * bool(texts),
            f"double {self.name}({arguments})\n{{",
            *self.legend,
            *(
                f"    if (isnan({self.columns[i]})) {self.columns[i]} = {value!r};"
                for i, value in self.fills.items()
            ),
            *(line for each in self.lookups.items() for line in self._looked_up(*each)),
            f"    return {self.write(root).text};\n}}\n",
        ]
        return "\n".join(lines)

    def _looked_up(self, name: str, lookup: Lookup) -> Iterator[str]:
        column = self.columns[lookup.column]
        yield f"    double {name} = {lookup.default!r};"
        for label, value in lookup.values.items():
            is_it = (
                f"!strcmp({column}, {_c_string(label)})"
                if lookup.has_text
                else f"{column} == {label!r}"
            )
            yield f"    if ({is_it}) {name} = {value!r};"


def _c_string(label: Label) -> str:
    """In octal bytes, but for what can neither end the string nor start an escape."""
    return '"{}"'.format(
        "".join(
            chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"
            for byte in str(label).encode()
        )
    )


class _Spreadsheet(_Code):
    LANGUAGE = "a spreadsheet"

    def __init__(self, names: Sequence[str], function_name: str, lookups: Lookups) -> None:
        cells = [f"{_column_letters(i)}{FIRST_ROW}" for i in range(len(names))]
        looked_up = [self._looked_up(cells[each.column], each) for each in lookups.inputs.values()]
        for column, value in lookups.fills.items():
            cells[column] = f"IF(ISNUMBER({cells[column]}), {cells[column]}, {repr(value).upper()})"
        super().__init__([*cells, *looked_up])

    def _looked_up(self, cell: str, lookup: Lookup) -> str:
        """A sum, since IFs may only be nested so deep. EXACT heeds capitals, as = does not."""
        terms = [repr(lookup.default).upper()]
        for label, value in lookup.values.items():
            words = str(label).replace('"', '""')
            change = repr(value - lookup.default).upper()
            terms.append(f'IF(EXACT({cell}, "{words}"), {change}, 0)')
        return f"({' + '.join(terms)})"

    def literal(self, vertex: FormulaVertex) -> str:
        return text.all_digits(vertex).upper()

    def power(self, base: Piece, exponent: Piece) -> Piece:
        return Piece(f"POWER({base.text}, {exponent.text})", ATOM)  # To Excel, -x^2 is (-x)^2.

    def printed(self, expression: sympy.Expr, is_built_in: bool) -> str:
        return _SpreadsheetPrinter({"strict": True}).doprint(expression)

    def document(self, root: FormulaVertex) -> str:
        return "=" + self.write(root).text


class _SpreadsheetPrinter(CodePrinter):
    """The functions that Excel, LibreOffice and Google Sheets share."""

    language, printmethod = "a spreadsheet", "_spreadsheet"
    # fmt: off
    known_functions: ClassVar[dict[str, str]] = {"log": "LN", "floor": "INT"} | {
        name: name.upper() for name in (
            "exp", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh",
            "acosh", "atanh", "Abs", "Min", "Max", "sign", "erf", "erfc", "gamma",
        )
    }
    # fmt: on

    def _format_code(self, lines: list[str]) -> list[str]:
        return lines

    def _called(self, name: str, *arguments: Any) -> str:
        return f"{name}({self.stringify(arguments, ', ')})"

    def _print_Pow(self, power: sympy.Pow) -> str:
        is_root = power.exp is sympy.S.Half
        return self._called("SQRT", power.base) if is_root else self._called("POWER", *power.args)

    def _print_sinc(self, function: sympy.sinc) -> str:
        return self._print(export.spelt_out_sinc(*function.args))

    def _print_Piecewise(self, function: sympy.Piecewise) -> str:
        code = "NA()"
        for value, condition in reversed(function.args):
            branch = self._print(value)
            code = (
                branch
                if condition is sympy.true
                else f"IF({self._print(condition)}, {branch}, {code})"
            )
        return code

    def _print_Relational(self, relation: sympy.Rel) -> str:
        sign = {"==": "=", "!=": "<>"}.get(relation.rel_op, relation.rel_op)
        return f"{self._print(relation.lhs)} {sign} {self._print(relation.rhs)}"

    def _print_And(self, condition: sympy.Basic) -> str:
        return self._called(type(condition).__name__.upper(), *condition.args)

    _print_Or = _print_Not = _print_And


_LANGUAGES: dict[str, Callable[[Sequence[str], str, Lookups], _Code]] = {
    "python": _Python,
    "c": _C,
    "spreadsheet": _Spreadsheet,
}


def _identifier(name: str) -> str:
    """The name in ASCII letters, digits and underscores: "Δt (s)" becomes Deltat_s."""
    letters = (
        each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each)
    )
    spelt = "".join(greek_name(each) or each for each in letters)
    identifier = (
        spelt
        if spelt.isascii() and spelt.isidentifier()
        else "_".join(re.findall("[A-Za-z0-9]+", spelt))
    )
    return identifier if identifier[:1].isalpha() else "x" + identifier


def _identifiers(names: Sequence[str], is_reserved: Callable[[str], bool]) -> list[str]:
    """Distinct ones. A name that needs no change keeps it."""
    identifiers: list[str] = []
    taken = set(names)
    for name in names:
        identifier = _identifier(name)
        while is_reserved(identifier) or (identifier != name and identifier in taken):
            identifier += "_"
        taken.add(identifier)
        identifiers.append(identifier)
    return identifiers


def _column_letters(index: int) -> str:
    """A to Z, then AA, AB, ..."""
    rest, last = divmod(index, 26)
    return (_column_letters(rest - 1) if rest else "") + chr(ord("A") + last)
