"""Bring the state of an estimator that an earlier release pickled up to date."""

import math
from dataclasses import asdict
from typing import Any

from skevo.fitting.noise import kind_of_loss
from skevo.model.front import Rivals
from skevo.model.scatter import Scatter


def regressor_from_version_1(state: dict[str, Any]) -> dict[str, Any]:
    """Such a fit weighed no rivals, so its formula stands alone, with no probability."""
    state = state | {
        "standard_curves": True,
        "template": None,
        "required_features": None,
        "categorical_features": "from_dtype",
        "n_islands": None,
    }
    if formula := state.get("formula_"):
        # Only a squared error tells the size of the noise.
        level = math.sqrt(formula.loss) if state["loss"] == "squared_error" else math.nan
        state |= {
            "rivals_": Rivals([formula]),
            "noise_": kind_of_loss(state["loss"]),
            "_scatter": asdict(Scatter(level)),
        }
    return state
