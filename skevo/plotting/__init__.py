"""Pictures of a symbolic regression, in the style of scikit-learn's Display classes."""

from skevo.plotting.fit import FormulaFitDisplay
from skevo.plotting.front import ParetoFrontDisplay
from skevo.plotting.progress import SearchProgressDisplay
from skevo.plotting.tree import FormulaTreeDisplay

__all__ = ["FormulaFitDisplay", "FormulaTreeDisplay", "ParetoFrontDisplay", "SearchProgressDisplay"]
