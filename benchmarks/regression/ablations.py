"""Ways to switch off one of skevo's moves. The entry "x" gives the method `skevo-no-x`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from unittest.mock import patch

import numpy as np

import skevo
from skevo.search import guide, reshaping
from skevo.search.library.term_scoring import Library


def _random_entries(library: Library, gain: np.ndarray, *_: object) -> list[tuple[int, float]]:
    rng = np.random.default_rng(int(library.meter.work))
    library.meter.work += 1
    return [(int(entry), 0.1) for entry in rng.choice(library.kept, 2)] if len(library.kept) else []


def _without_moves(*moves: guide.Move) -> AbstractContextManager[object]:
    return patch.dict(guide.MOVES, dict.fromkeys(moves, 0))


def _replacing(name: str, new: object) -> Callable[[], AbstractContextManager[object]]:
    return partial(patch, f"skevo.search.{name}", new)


ABLATIONS: dict[str, Callable[[], AbstractContextManager[object]]] = {
    "guided": lambda: patch(
        "skevo.SymbolicRegressor", partial(skevo.SymbolicRegressor, guided=False)
    ),
    "aiming": _replacing("library.Library.best", _random_entries),
    "loosening": _replacing("scene.Scene.loosened", lambda _, term: term),
    "symmetry": _replacing("outlook._reduction", lambda *_: None),
    "transforms": _replacing("outlook.transformed_views", lambda *_: []),
    "survey": _replacing("island.survey", lambda *_: ()),
    "reuse": _replacing("guide.Guide.learn_from", lambda *_: None),
    "thrift": _replacing("schedule.THRIFTS", ((np.inf, np.inf),)),
    "algebra": _replacing("rewrites.rewritings", lambda *_: []),
    "bends": partial(_without_moves, reshaping.bend_factors, reshaping.bend_sum),
}
