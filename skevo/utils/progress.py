"""The one progress bar that `verbose=1` shows, in a terminal or a notebook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral

from sklearn.utils import check_scalar

Report = Callable[[int, Callable[[], str]], None]


@contextmanager
def progress_bar(verbose: int, total: int | None, unit: str) -> Iterator[Report]:
    """Yield `report(done, describe_best)`; a silent run never calls `describe_best`."""
    check_scalar(verbose, "verbose", Integral, min_val=0)
    if not verbose:
        yield lambda done, describe_best: None
        return

    # Imported late: in a notebook without ipywidgets the import itself warns.
    from tqdm.auto import tqdm

    with tqdm(total=total, unit=unit, dynamic_ncols=True) as bar:

        def report(done: int, describe_best: Callable[[], str]) -> None:
            bar.set_postfix_str(describe_best(), refresh=False)
            bar.update(done - bar.n)

        yield report
