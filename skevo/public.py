"""The names that users import from `skevo`."""

from skevo.annealing import AnnealingMinimizer
from skevo.fitting.loss import Quantile
from skevo.formula.front import ParetoFront
from skevo.formula.numbers import CONSTANTS_OPERATIONS
from skevo.formula.operators import (
    ARGS_OPERATIONS,
    COMPL_OPERATIONS,
    FUNC_OPERATIONS,
    STR_OPERATIONS,
    THREE_OPERATIONS,
    TWO_OPERATIONS,
    Operator,
    farctan,
    fcos,
    fdev,
    fgauss,
    fmul,
    fsin,
    fsinc,
    fsub,
    fsum,
    ftanh,
)
from skevo.formula.tree import FormulaTree
from skevo.formula.undefined import UndefinedRowsWarning
from skevo.formula.vertex import FormulaVertex
from skevo.grid import ColorGridGA, GridResult
from skevo.plotting import FormulaTreeDisplay, ParetoFrontDisplay, SearchProgressDisplay
from skevo.regressor import SymbolicRegressor
from skevo.search.formula_population import FormulaPopulation
from skevo.search.watching import SearchState

__all__ = [
    "ARGS_OPERATIONS",
    "COMPL_OPERATIONS",
    "CONSTANTS_OPERATIONS",
    "FUNC_OPERATIONS",
    "STR_OPERATIONS",
    "THREE_OPERATIONS",
    "TWO_OPERATIONS",
    "AnnealingMinimizer",
    "ColorGridGA",
    "FormulaPopulation",
    "FormulaTree",
    "FormulaTreeDisplay",
    "FormulaVertex",
    "GridResult",
    "Operator",
    "ParetoFront",
    "ParetoFrontDisplay",
    "Quantile",
    "SearchProgressDisplay",
    "SearchState",
    "SymbolicRegressor",
    "UndefinedRowsWarning",
    "farctan",
    "fcos",
    "fdev",
    "fgauss",
    "fmul",
    "fsin",
    "fsinc",
    "fsub",
    "fsum",
    "ftanh",
]

# Pickles name a class by its module. This one will stay, wherever the code moves.
for _name in __all__:
    if isinstance(_public := globals()[_name], type):
        _public.__module__ = "skevo"
