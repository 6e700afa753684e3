"""From the labels that users bring to the positions of classes, and the classes' weights."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from skevo.fitting.dataset import Dataset
from skevo.kernels.instructions import Floats
from skevo.utils.checks import check_real, checked_weights


def checked_labels(y: Any, estimator_name: str) -> NDArray[Any]:
    if y is None:
        raise ValueError(f"{estimator_name} requires y to be passed, but the target y is None.")
    series = nw.from_native(y, series_only=True, pass_through=True)
    has_gaps = np.ma.is_masked(y) or (isinstance(series, nw.Series) and series.null_count())
    labels = np.zeros(0) if has_gaps else column_or_1d(y, warn=True)
    if has_gaps or (labels.dtype == object and any(each is None for each in labels)):
        raise ValueError("y holds missing labels (NaN, None or masked). Leave those rows out.")
    assert_all_finite(labels, input_name="y")
    if labels.dtype == object:
        are_texts = {isinstance(each, str) for each in labels}
        if len(are_texts) > 1:
            raise ValueError("y mixes text with other labels. Make them all of one kind.")
        labels = labels if any(are_texts) else np.array(labels.tolist())
    check_classification_targets(labels)
    return labels


def encoded(labels: NDArray[Any], sample_weight: ArrayLike | None) -> tuple[NDArray[Any], Floats]:
    """The classes, and each row's position among them. Rows without weight name no class."""
    classes = np.unique(labels[checked_weights(sample_weight, len(labels)) > 0])
    if len(classes) < 2:
        raise ValueError(
            f"y holds only one class, {classes.tolist()[0]!r}, and a classifier needs two or more."
        )
    return classes, np.searchsorted(classes, labels).astype(np.float64)


def log_class_weights(class_weight: Any, classes: NDArray[Any], data: Dataset) -> Floats:
    """Less that of the first class, since only ratios matter."""
    labels = classes.tolist()
    if isinstance(class_weight, str) and class_weight == "balanced":
        weights = 1 / np.bincount(data.y.astype(int), data.weights)
    elif isinstance(class_weight, Mapping):
        # A fold may lack a class, so an unknown label is a mistake only if a known one is left out.
        if (unknown := class_weight.keys() - set(labels)) and set(labels) - class_weight.keys():
            raise ValueError(f"class_weight names {unknown}, but the classes are {labels}.")
        weights = np.array([class_weight.get(label, 1.0) for label in labels])
        for label, weight in zip(labels, weights.tolist(), strict=True):
            check_real(weight, f"class_weight[{label!r}]", min_val=0, include_boundaries="neither")
    elif class_weight is None:
        weights = np.ones(len(labels))
    else:
        raise ValueError(f'class_weight must be a dict, "balanced" or None, got {class_weight!r}.')
    return np.log(weights / weights[0])
