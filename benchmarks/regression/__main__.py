"""Run symbolic regressors on suites of problems, or summarise the stored results."""

import argparse
import math
import time
from collections.abc import Iterator
from itertools import product, takewhile
from pathlib import Path

from .leaving_out import write_counts_without
from .methods import METHODS
from .report import progress_line
from .results import Results, Run, pooled
from .running import Attempt, carry_out
from .srbench import passes_srbench
from .suites import SUITES


def _read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.regression", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, help="the folder of equations and tables")
    add("--suite", nargs="+", required=True, choices=SUITES, metavar="S", help="%(choices)s")
    add(
        "--methods",
        nargs="+",
        choices=METHODS,
        metavar="M",
        help="%(choices)s (default: run skevo, or report on all)",
    )
    add("--seconds", type=float, default=0.0, help="a time limit (default: none; peers get 10)")
    add("--every", type=int, default=1, metavar="N", help="take every Nth problem")
    add("--only", nargs="+", metavar="NAME", help="take these problems or tables")
    add("--seed", type=int, nargs="+", default=[0], help="for rows and methods (default: 0)")
    add("--jobs", type=int, default=1, help="fits to run at once, each on one thread")
    add("--results", type=Path, default=Path(__file__).parents[1] / "results", metavar="FOLDER")
    add("--rerun", action="store_true", help="discard the stored results of these fits first")
    add("--stop-after", type=float, default=math.inf, metavar="SECONDS", help="start no more fits")
    add("--srbench", action="store_true", help="fit nothing; apply SRBench's rule to the results")
    add("--report", action="store_true", help="fit nothing; summarise the results")
    options = parser.parse_args()
    if options.every < 1 or options.seconds < 0:
        parser.error("--every must be positive, and --seconds must not be negative")
    needs_data = any(SUITES[suite].needs_data for suite in options.suite)
    if needs_data and not (options.data or options.report or options.srbench):
        parser.error("these suites need --data")
    return options


def _is_selected(name: str, position: int, options: argparse.Namespace) -> bool:
    is_named = not options.only or name in options.only or name.split("/")[0] in options.only
    return is_named and position % options.every == 0


def _pending_attempts(options: argparse.Namespace) -> Iterator[Attempt]:
    for suite in options.suite:
        problems = SUITES[suite].load(options.data)
        counts = write_counts_without(problems, options.results / suite / "prior_counts.json")
        selected = [
            (position, problem)
            for position, problem in enumerate(problems)
            if _is_selected(problem.name, position, options)
        ]
        if not selected:
            print(f"{suite}: no problem is selected")
        for seed, method in product(options.seed, options.methods or ["skevo"]):
            run = Run(options.results, suite, method, options.seconds, seed)
            if options.rerun:
                run.forget(problem.name for _, problem in selected)
            done = run.read()
            for position, problem in selected:
                if problem.name not in done:
                    yield Attempt(run, problem, position, counts)


def _stored_results(suite: str, options: argparse.Namespace) -> Results:
    results = {}
    for run in (run for seed in options.seed for run in Run.find_all(options.results, suite, seed)):
        records = [
            r for r in run.read().values() if _is_selected(r["name"], r["position"], options)
        ]
        if records and run.method in (options.methods or [run.method]):
            results[run] = sorted(records, key=lambda record: record["position"])
    return results


def _fit(options: argparse.Namespace) -> None:
    end = time.monotonic() + options.stop_after
    # Listed at once, so that an interrupted rerun leaves no stale results for a resumed one.
    attempts = list(_pending_attempts(options))
    in_time = takewhile(lambda _: time.monotonic() < end, attempts)
    for run, record in carry_out(in_time, options.jobs):
        run.add(record)
        print(progress_line(run, record, SUITES[run.suite].held_out), flush=True)


def _apply_srbench(results: Results) -> None:
    for run, records in results.items():
        for record in records:
            if "true_size" in record and "srbench" not in record:
                run.add(record | {"srbench": passes_srbench(record)})


def main() -> None:
    options = _read_options()
    if not (options.srbench or options.report):
        _fit(options)
        return
    for suite in options.suite:
        if options.srbench:
            _apply_srbench(_stored_results(suite, options))
        results = pooled(_stored_results(suite, options))
        print(f"## {suite}\n\n{SUITES[suite].summarise(results) if results else 'No results.'}\n")


if __name__ == "__main__":
    main()
