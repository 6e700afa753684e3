"""Ways to switch off one part of skevo's search. The entry "x" gives the method `skevo-no-x`."""

from dataclasses import fields
from typing import Any

from skevo.search.mutation.guided import MOVES
from skevo.search.options import SearchOptions

_PUBLIC = ("guided", "standard_curves")

# The estimator's parameters, and the search's options.
ABLATIONS: dict[str, tuple[dict[str, Any], SearchOptions]] = {
    **{
        field.name: ({}, SearchOptions(**{field.name: False}))
        for field in fields(SearchOptions)
        if field.default is True
    },
    **{name: ({name: False}, SearchOptions()) for name in _PUBLIC},
    **{
        move.__name__: ({}, SearchOptions(dropped_moves=frozenset([move.__name__])))
        for move in MOVES
    },
    "noise_models": ({"loss": "squared_error"}, SearchOptions()),
}
