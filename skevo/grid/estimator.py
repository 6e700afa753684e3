"""`ColorGridGA`: read the input, run a search for each distinct grid, hand back the labels."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from multiprocessing.pool import ThreadPool
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from skevo.grid.board import EMPTY, Board, Pins, Shape, build_board, check_size
from skevo.grid.labels import (
    Palette,
    as_table,
    check_labels,
    read_problem,
    read_shape,
    settle_shape,
)
from skevo.grid.result import GridResult
from skevo.grid.search import Evolution, EvolutionSettings, Map, Outcome, search, warm_up
from skevo.utils.checks import check_choice
from skevo.utils.progress import progress_bar
from skevo.utils.seeding import RandomStateLike, draw_seed


class _Job(NamedTuple):
    """One search. Rows that make the same job share it."""

    counts: tuple[int, ...]
    seed: int


class _Batch(NamedTuple):
    """The arranged rows of one X."""

    Xt: np.ndarray
    grids: np.ndarray
    fitness: np.ndarray
    n_iter: int


class ColorGridGA(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Arrange coloured cells on a grid so that equal colours touch, or so that they do not.

    A genetic algorithm that keeps the count of every colour. By default it starts from
    constructed layouts, anneals its best individuals, and stops once it has stalled or met an
    upper bound. With ``init="random"`` and ``local_search=False`` it is the plain algorithm,
    which only ``target_fitness``, ``max_iter`` and ``max_time`` stop.

    Use :meth:`arrange` for one grid. As a transformer, it treats each row of X as the cells of
    one grid. A grid has at most 262,144 cells, as in 512 x 512.

    Parameters
    ----------
    shape : (int, int), default=None
        Rows and columns. By default, the smallest square that holds the cells. Spare cells stay
        empty.
    population_size : int, default=40
        Individuals in a generation.
    max_iter : int or None, default=10000
        The most generations for a grid, counting the first population.
    max_time : float, default=None
        The most seconds for a grid, apart from one-off compilation. Given time, a stalled search
        starts afresh, until 12 starts in a row find nothing better. A search that the clock ends
        is not reproducible.
    crossover_rate : float, default=0.8
        The probability that two parents swap tails. Children are repaired to the given counts.
    mutation_rate : float, default=0.01
        The probability, for each cell of a child, of swapping with another.
    elite_ratio : float, default=0.1
        The best share, which passes on without crossover or mutation.
    target_fitness : float, default=1.0
        Stop on reaching this fitness. At 1, local search first finishes balancing a scattered grid.
    selection : {"elitist", "roulette", "tournament"}, default="tournament"
        Draw parents from the elite, in proportion to fitness, or as the best of three.
    init : {"auto", "random"}, default="auto"
        Start from layouts constructed for the goal, or from shuffles.
    local_search : bool, default=True
        Whether to anneal the three best individuals, and one other, in each generation.
    goal : {"group", "scatter"}, default="group"
        Fitness is the share of neighbour pairs that are equal, or that are unequal. Among grids
        with as few equal pairs, scattering prefers the one that spreads each label most evenly
        over the rows and over the columns.
    neighbors : {8, 4}, default=8
        Whether cells that share only a corner are neighbours. Edges do not wrap round.
    spare_cells : {"auto", "last"}, default="auto"
        Where the cells that no label needs lie. With "auto", scattering places them and grouping
        leaves them last in row order. With "last", both leave them last.
    seed_per_row : bool, default=False
        Whether each row of X is seeded by its position, so that rows with the same counts get
        different grids. A row's grid then depends on where in X it stands.
    n_jobs : int, default=None
        Threads, over the rows of X or over one grid's local search. The result is the same.
    random_state : int, RandomState or Generator, default=None
        Pass an integer for the same result at every call.
    verbose : int, default=0
        1 shows a progress bar.

    Attributes
    ----------
    grids_ : ndarray of shape (n_samples, n_rows, n_columns)
        The arranged grid of each row seen in :meth:`fit`. Empty cells are None.
    fitness_ : ndarray of shape (n_samples,)
        The fitness of each.
    n_iter_ : int
        The most generations that any of them took.
    n_features_in_ : int
        The cells in a row.
    feature_names_in_ : ndarray of shape (n_cells,)
        The column names, if X had any and all were strings.

    Examples
    --------
    >>> from skevo import ColorGridGA
    >>> counts = {"red": 17, "yellow": 18, "green": 13, "blue": 16}
    >>> result = ColorGridGA(random_state=0).arrange(counts)
    >>> result.grid.shape, result.equal_pairs, result.total_pairs
    ((8, 8), 167, 210)
    """

    def __init__(
        self,
        shape: Shape | None = None,
        *,
        population_size: int = 40,
        max_iter: int | None = 10_000,
        max_time: float | None = None,
        crossover_rate: float = 0.8,
        mutation_rate: float = 0.01,
        elite_ratio: float = 0.1,
        target_fitness: float = 1.0,
        selection: str = "tournament",
        init: str = "auto",
        local_search: bool = True,
        goal: str = "group",
        neighbors: int = 8,
        spare_cells: str = "auto",
        seed_per_row: bool = False,
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.shape = shape
        self.population_size = population_size
        self.max_iter = max_iter
        self.max_time = max_time
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.elite_ratio = elite_ratio
        self.target_fitness = target_fitness
        self.selection = selection
        self.init = init
        self.local_search = local_search
        self.goal = goal
        self.neighbors = neighbors
        self.spare_cells = spare_cells
        self.seed_per_row = seed_per_row
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def arrange(self, colors: Any, fixed: Mapping[Any, Any] | None = None) -> GridResult:
        """Arrange one grid. This needs no :meth:`fit`, and leaves the estimator as it is.

        Parameters
        ----------
        colors : mapping, sequence of int, or array-like of shape (n_rows, n_columns)
            Each label's count; the counts of the labels 0, 1, ...; or a grid of labels, of which
            the shape, the counts and the empty (None) cells are kept. Labels are strings or
            numbers.
        fixed : mapping, default=None
            From ``(row, column)`` to the label pinned there, or to None for a cell that stays
            empty. Pinned cells are part of their label's count.

        Returns
        -------
        result : GridResult
        """
        palette, shape, pins = read_problem(colors, fixed, read_shape(self.shape))
        outcome = self._search_one(palette.counts, shape, pins, draw_seed(self.random_state))
        return GridResult(
            grid=palette.decode(outcome.codes),
            fitness=float(outcome.history[-1]),
            equal_pairs=outcome.equal_pairs,
            total_pairs=outcome.n_pairs,
            history=outcome.history,
            n_iter=len(outcome.history),
            stop_reason=outcome.stop_reason,
        )

    def fit(self, X: Any, y: object = None) -> Self:
        """Arrange each row of X, and keep the grids.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_cells) or (n_samples, n_rows, n_columns), or mapping
            The labels of each grid's cells. A mapping of counts stands for one row.
        y : None
            Ignored.

        Returns
        -------
        self : ColorGridGA
        """
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: object = None) -> np.ndarray:
        """Do :meth:`fit` and :meth:`transform` in one search.

        Parameters
        ----------
        X : array-like or mapping
            As in :meth:`fit`.
        y : None
            Ignored.

        Returns
        -------
        Xt : ndarray
            As from :meth:`transform`.
        """
        return self._fit(X).Xt

    def transform(self, X: Any) -> np.ndarray:
        """Arrange each row of X, on its own, from the seed that :meth:`fit` stored.

        Parameters
        ----------
        X : array-like or mapping
            As in :meth:`fit`, with as many cells in a row.

        Returns
        -------
        Xt : ndarray, of the shape and dtype of X
            Each row's own labels, in the row order of its arranged grid. Empty cells are left
            out; ``grids_`` shows where they lie.
        """
        return self._arrange_unseen(X).Xt

    def score(self, X: Any, y: object = None) -> float:
        """Return the mean fitness of the arranged rows of X.

        Parameters
        ----------
        X : array-like or mapping
            As in :meth:`transform`.
        y : None
            Ignored.

        Returns
        -------
        score : float
            From 0 to 1; higher is better.
        """
        return float(self._arrange_unseen(X).fitness.mean())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32", "int64", "int32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "grids_")

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle from 0.1.0 lacks these two, and its scattering left the spare cells last.
        spare_cells = "last" if state["goal"] == "scatter" else "auto"
        super().__setstate__({"spare_cells": spare_cells, "seed_per_row": False, **state})

    def _fit(self, X: Any) -> _Batch:
        seed = draw_seed(self.random_state)
        batch = self._arrange_rows(*self._read_rows(X, reset=True), seed)
        self._seed = seed
        self.grids_, self.fitness_, self.n_iter_ = batch.grids, batch.fitness, batch.n_iter
        return batch

    def _arrange_unseen(self, X: Any) -> _Batch:
        check_is_fitted(self)
        return self._arrange_rows(*self._read_rows(X, reset=False), self._seed)

    def _read_rows(self, X: Any, *, reset: bool) -> tuple[np.ndarray, Shape | None]:
        """X as a checked array of two or three dimensions, and the shape of its grids."""
        shape = read_shape(self.shape)
        X = as_table(X)
        given = X.shape
        if len(given) == 3:
            shape = settle_shape(shape, given[1:])
            X = X.reshape(given[0], given[1] * given[2])
        elif given == shape and given[0] > 1 and (reset or given[1] != self.n_features_in_):
            raise ValueError(
                f"X has the shape of one grid, {shape}, but each row of a 2-D X is taken for a "
                "whole grid. To rearrange a single grid, use arrange(X)."
            )
        rows = validate_data(self, X, dtype=None, reset=reset)
        check_size(rows.shape[1])
        check_labels(rows.flat if rows.dtype == object else rows[0, :1])
        return rows.reshape(given), shape

    def _arrange_rows(self, X: np.ndarray, shape: Shape | None, seed: int) -> _Batch:
        palettes = [Palette.of_cells(row.ravel()) for row in X]
        jobs = [
            _Job(tuple(palette.counts.tolist()), seed + position if self.seed_per_row else seed)
            for position, palette in enumerate(palettes)
        ]
        solved = self._search_many(list(dict.fromkeys(jobs)), shape)
        outcomes = [solved[job] for job in jobs]
        pairs = list(zip(palettes, (outcome.codes for outcome in outcomes), strict=True))
        rows = [palette.decode(codes[codes != EMPTY]) for palette, codes in pairs]
        return _Batch(
            Xt=np.stack(rows).reshape(X.shape),
            grids=np.stack([palette.decode(codes) for palette, codes in pairs]),
            fitness=np.array([outcome.history[-1] for outcome in outcomes]),
            n_iter=max(len(outcome.history) for outcome in outcomes),
        )

    def _search_one(self, counts: Any, shape: Shape | None, pins: Pins, seed: int) -> Outcome:
        settings, board = self._settings(), self._board(counts, shape, pins)
        warm_up(board.scatter)
        # Only the plain algorithm is likely to run all its generations.
        total = self.max_iter if settings.is_plain else None
        with self._threads() as map_jobs, progress_bar(self.verbose, total, "gen") as report:
            return search(Evolution(board, settings, seed, map_jobs), report)

    def _search_many(self, jobs: list[_Job], shape: Shape | None) -> dict[_Job, Outcome]:
        first = jobs[0]
        if len(jobs) == 1:
            return {first: self._search_one(first.counts, shape, {}, first.seed)}
        settings = self._settings()
        warm_up(self._board(first.counts, shape, {}).scatter)

        def solve(job: _Job) -> Outcome:
            return search(Evolution(self._board(job.counts, shape, {}), settings, job.seed))

        def describe_best() -> str:
            return f"best fitness {best:.4f}"

        solved, best = {}, 0.0
        bar = progress_bar(self.verbose, len(jobs), "grid")
        with self._threads() as map_jobs, bar as report:
            for job, outcome in zip(jobs, map_jobs(solve, jobs), strict=True):
                solved[job], best = outcome, max(best, outcome.history[-1])
                report(len(solved), describe_best)
        return solved

    def _settings(self) -> EvolutionSettings:
        check_choice(self.seed_per_row, "seed_per_row", (False, True))
        return EvolutionSettings(
            **{field.name: getattr(self, field.name) for field in fields(EvolutionSettings)}
        )

    def _board(self, counts: Any, shape: Shape | None, pins: Pins) -> Board:
        check_choice(self.goal, "goal", ("group", "scatter"))
        check_choice(self.neighbors, "neighbors", (8, 4))
        check_choice(self.spare_cells, "spare_cells", ("auto", "last"))
        diagonals, scatter = bool(self.neighbors == 8), bool(self.goal == "scatter")
        move_spare = scatter and self.spare_cells == "auto"
        return build_board(
            np.array(counts),
            shape,
            pins,
            diagonals=diagonals,
            scatter=scatter,
            move_spare=move_spare,
        )

    @contextmanager
    def _threads(self) -> Iterator[Map]:
        """A `map` on `n_jobs` threads. The kernels release the GIL, so processes gain nothing."""
        if self.n_jobs is not None:
            check_scalar(self.n_jobs, "n_jobs", Integral)
        n_threads = effective_n_jobs(self.n_jobs)
        if n_threads == 1:
            yield map
            return
        # Not joblib's pool: it polls for results, and would take longer than a small generation.
        with ThreadPool(n_threads) as pool:
            yield pool.imap
