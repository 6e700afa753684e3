"""The models, each with its defaults. A peer is imported only if it is asked for."""

from importlib import import_module
from typing import Any

from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skevo import SymbolicClassifier, SymbolicRegressor

CLASSIFIERS = {
    "skevo": SymbolicClassifier,
    "linear": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "forest": RandomForestClassifier,
    "boosting": HistGradientBoostingClassifier,
    "gplearn": lambda: import_module("gplearn.genetic").SymbolicClassifier(),
    "ebm": lambda: import_module("interpret.glassbox").ExplainableBoostingClassifier(n_jobs=1),
}
COUNTERS = {
    "skevo": lambda: SymbolicRegressor(loss="poisson"),
    "linear": lambda: make_pipeline(StandardScaler(), PoissonRegressor()),
    "forest": lambda: RandomForestRegressor(criterion="poisson"),
}
TWO_CLASSES_ONLY = ("gplearn", "ebm")


def model_for(suite: str, method: str, seed: int) -> Any:
    model = (COUNTERS if suite == "counts" else CLASSIFIERS)[method]()
    return model.set_params(random_state=seed) if "random_state" in model.get_params() else model
