"""`Summary`: a fit as a reader wants it."""

from dataclasses import dataclass

from skevo.model.front import Rivals
from skevo.model.scatter import Scatter
from skevo.model.tree import FormulaTree


@dataclass(frozen=True)
class Summary:
    formula: FormulaTree
    rivals: Rivals
    noise: str
    scatter: Scatter
