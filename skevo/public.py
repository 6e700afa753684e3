"""The names that users import from `skevo`."""

from skevo.annealing import AnnealingMinimizer, AnnealingRun
from skevo.estimators.classifier import SymbolicClassifier
from skevo.estimators.formula_population import FormulaPopulation
from skevo.estimators.monitoring import SearchState
from skevo.estimators.regressor import SymbolicRegressor
from skevo.estimators.transformer import SymbolicTransformer
from skevo.expression.numbers import CONSTANTS_OPERATIONS
from skevo.expression.operators import (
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
from skevo.expression.vertex import FormulaVertex
from skevo.fitting.likelihoods import Quantile
from skevo.grid import ColorGridGA, GridResult
from skevo.model.front import ParetoFront, Rivals
from skevo.model.summary import Summary
from skevo.model.tree import FormulaTree
from skevo.model.undefined import UndefinedRowsWarning
from skevo.plotting import (
    FormulaFitDisplay,
    FormulaTreeDisplay,
    ParetoFrontDisplay,
    SearchProgressDisplay,
)

__all__ = [
    "ARGS_OPERATIONS",
    "COMPL_OPERATIONS",
    "CONSTANTS_OPERATIONS",
    "FUNC_OPERATIONS",
    "STR_OPERATIONS",
    "THREE_OPERATIONS",
    "TWO_OPERATIONS",
    "AnnealingMinimizer",
    "AnnealingRun",
    "ColorGridGA",
    "FormulaFitDisplay",
    "FormulaPopulation",
    "FormulaTree",
    "FormulaTreeDisplay",
    "FormulaVertex",
    "GridResult",
    "Operator",
    "ParetoFront",
    "ParetoFrontDisplay",
    "Quantile",
    "Rivals",
    "SearchProgressDisplay",
    "SearchState",
    "Summary",
    "SymbolicClassifier",
    "SymbolicRegressor",
    "SymbolicTransformer",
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
