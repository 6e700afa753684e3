"""Run a suite, a line of results a problem, and print its summary. A stopped run resumes."""

import argparse
import json
from pathlib import Path

import pandas as pd

from benchmarks.annealing import descents, nist, noisy, orderings, science, suites
from benchmarks.annealing.methods import METHODS

# Each suite's problems, its way to run one, its summary and its methods.
SUITES = {
    "bbob": (suites.bbob_problems, suites.run_bbob, suites.summarise_bbob, METHODS),
    "short": (suites.bbob_problems, suites.run_short, suites.summarise_bbob, METHODS),
    "noisy": (noisy.noisy_problems, noisy.run_noisy, noisy.summarise_noisy, noisy.METHODS),
    "classics": (suites.classic_problems, suites.run_classic, suites.summarise_classics, METHODS),
    "clusters": (
        science.cluster_problems,
        science.run_cluster,
        science.summarise_solved,
        science.CLUSTER_METHODS,
    ),
    "pinene": (science.pinene_problems, science.run_pinene, science.summarise_solved, METHODS),
    "orderings": (
        orderings.ordering_problems,
        orderings.run_ordering,
        orderings.summarise_orderings,
        orderings.METHODS,
    ),
    "descents": (
        descents.descent_problems,
        descents.run_descent,
        descents.summarise_descents,
        descents.METHODS,
    ),
    "overhead": (suites.overhead_problems, suites.run_overhead, suites.summarise_overhead, METHODS),
    "large": (suites.large_problems, suites.run_large, pd.DataFrame.to_string, METHODS),
    "nist": (nist.nist_problems, nist.run_nist, nist.summarise_nist, ["skevo"]),
}


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.annealing", description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--methods", nargs="+", default=["skevo"])
    parser.add_argument("--instances", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--dims", nargs="+", type=int, default=[2, 5, 10], help="for BBOB")
    parser.add_argument(
        "--data", type=Path, help="the folder that holds tables/ and optimisation.json"
    )
    parser.add_argument("--atoms", nargs="+", type=int, choices=science.CLUSTERS, default=[13, 38])
    parser.add_argument("--results", type=Path, default=Path("benchmarks/results/annealing"))
    parser.add_argument("--fresh", action="store_true", help="discard these methods' saved rows")
    options = parser.parse_args()
    *_, methods = SUITES[options.suite]
    if not set(options.methods) <= set(methods):
        parser.error(f"the methods of {options.suite} are {', '.join(methods)}")
    return options


def collect_rows(method, options):
    """Yield a row for each problem, running those that have none saved."""
    problems, run, *_ = SUITES[options.suite]
    path = options.results / f"{options.suite}-{method}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w+" if options.fresh else "a+") as file:
        file.seek(0)
        saved = [json.loads(line) for line in file]
        for problem in problems(options):
            row = next((row for row in saved if problem.items() <= row.items()), None)
            if row is None:
                row = {"method": method, **problem, **run(method, options, **problem)}
                print(json.dumps(row), file=file, flush=True)
            yield row


def main():
    options = parse_options()
    rows = [row for method in options.methods for row in collect_rows(method, options)]
    _, _, summarise, _ = SUITES[options.suite]
    print(summarise(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
