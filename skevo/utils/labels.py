"""Users' text in a matplotlib figure, shown as it was typed."""

from collections.abc import Sequence
from typing import Any

LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # A name may hold $ or \.


def literal_legend(ax: Any, handles: Sequence[Any], labels: Sequence[str], **style: Any) -> Any:
    """The labels are filled in afterwards, since matplotlib may hide those that start with "_"."""
    legend = ax.legend(handles, [""] * len(handles), **style)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL_TEXT)
    return legend
