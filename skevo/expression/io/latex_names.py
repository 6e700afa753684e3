"""Users' names and words in LaTeX: escaped, and with no Greek letter that pdflatex would refuse."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from sympy.printing.latex import greek_letters_set, tex_greek_dictionary

# fmt: off
_GREEK = (greek_letters_set - {"omicron"}) | {
    "Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega",
}
# fmt: on
_ESCAPES = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_SIGNS = {
    "\N{MINUS SIGN}": "-",
    "\N{INCREMENT}": r"\Delta",
    "\N{DOT OPERATOR}": r"\cdot",
    "\N{LESS-THAN OR EQUAL TO}": r"\leq",
    "\N{GREATER-THAN OR EQUAL TO}": r"\geq",
    "\N{ALMOST EQUAL TO}": r"\approx",
    "\N{INFINITY}": r"\infty",
    "\N{PARTIAL DIFFERENTIAL}": r"\partial",
    "\N{SQUARE ROOT}": r"\surd",
    "\N{SCRIPT SMALL L}": r"\ell",
    "\N{PRIME}": "'",
    "\N{PLANCK CONSTANT OVER TWO PI}": r"\hbar",
    "\N{GREEK SMALL LETTER FINAL SIGMA}": r"\varsigma",
}
_SCRIPTS = {"<sub>": "_", "<super>": "^"}


def spelt(names: Sequence[str]) -> list[str]:
    """Each name for use in mathematics, distinct from the others: x0 must not look like x_0."""
    preferred = [_as_mathematics(name) for name in names]
    uses = Counter(preferred)
    return [
        spelling if spelling and uses[spelling] == 1 else rf"\text{{{escaped(name)}}}"
        for name, spelling in zip(names, preferred, strict=True)
    ]


def escaped(words: str) -> str:
    """The words for use in text."""
    return "".join(map(_escaped_character, unicodedata.normalize("NFC", words)))


def _escaped_character(character: str) -> str:
    if sign := _sign(character):
        return f"${sign}$"
    return _ESCAPES.get(character, character if character.isprintable() else " ")


def _sign(character: str) -> str | None:
    """The mathematics for a Greek letter, a sign, a subscript or a superscript."""
    if character in _SIGNS:
        return _SIGNS[character]
    plain = unicodedata.normalize("NFKD", character)[0]  # The micro sign becomes mu.
    if script := _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0]):
        return rf"{{}}{script}{{\text{{{escaped(unicodedata.normalize('NFKC', character))}}}}}"
    if name := greek_name(plain):
        return tex_greek_dictionary.get(name, "\\" + name)  # Alpha is A, and omicron is o.
    return None


def greek_name(character: str) -> str | None:
    """Such as "theta" or "Delta"; None for what is no Greek letter."""
    match = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
    if not match or (name := match[2].lower().replace("lamda", "lambda")) not in greek_letters_set:
        return None
    return name if match[1] == "SMALL" else name.capitalize()


def _as_mathematics(name: str) -> str | None:
    """The spelling of a name such as `x0`, `omega`, `θ` or `k_B`."""
    match = re.fullmatch(r"([A-Za-z]+|\w)(?:_([A-Za-z0-9]+)|([0-9]*))", name)
    if not match:
        return None
    stem, subscript = match[1], match[2] or match[3]
    if len(stem) == 1 and not stem.isascii():
        stem = greek_name(unicodedata.normalize("NFKC", stem)[0]) or ""
    if not (stem in _GREEK or (len(stem) == 1 and stem.isalpha())):
        return None
    letter = stem if len(stem) == 1 else "\\" + stem
    return f"{letter}_{{{subscript}}}" if subscript else letter
