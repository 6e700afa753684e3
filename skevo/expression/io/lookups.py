"""What the exports need of columns that are not plain numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

Label = str | int | float


class Lookup(NamedTuple):
    """A number for each label of a column, and one for any other."""

    column: int
    values: Mapping[Label, float]
    default: float

    @property
    def has_text(self) -> bool:
        return any(isinstance(label, str) for label in self.values)


@dataclass(frozen=True)
class Lookups:
    """A tree's inputs beyond the table's columns, by name; values for gaps; what columns count."""

    inputs: Mapping[str, Lookup] = field(default_factory=dict)
    fills: Mapping[int, float] = field(default_factory=dict)
    notes: Mapping[int, str] = field(default_factory=dict)


NO_LOOKUPS = Lookups()
