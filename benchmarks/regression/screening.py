"""A fixed sample of problems for judging a change to the search, and the paired comparison.

Methods see the same rows for the same seed, so their difference on each problem has far less noise
than either score. The interval treats problems, not fits, as the independent units.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import sympy
from scipy import stats

from .fitting import Fit, Task
from .problems import Problem
from .report import markdown, pairings
from .results import Record, Results

# Equations go by how readily the search solves them. Each is a suite and a name.
SAMPLE = {
    "always": """
        feynman:feynman_I_6_2b feynman:feynman_I_15_3t feynman:feynman_I_29_16
        feynman:feynman_I_41_16 feynman:feynman_II_35_18 feynman:feynman_III_9_52
        bonus:feynman_test_1 bonus:feynman_test_5 bonus:feynman_test_8 bonus:feynman_test_19
    """,
    "sometimes": """
        feynman:feynman_I_9_18 bonus:feynman_test_2 bonus:feynman_test_10 bonus:feynman_test_16
        bonus:feynman_test_20 harder:eponymous_19 harder:NACS10 harder:NCS3 harder:LRDS10
        harder:I.29.16_1_0 feynman-10:feynman_I_15_3x feynman-10:feynman_II_13_23
    """,
    "never": """
        bonus:feynman_test_11 harder:Neat-7 harder:Livermore-4 harder:featureselection
    """,
    "noisy curves": """
        experiments:dose_response/single experiments:gompertz/replicated
        experiments:oral_dose/proportional experiments:seasonal/replicated
        experiments:total_binding/single experiments:trend_and_cycle/single
        experiments:varshni/single experiments:heat_capacity/proportional
        experiments:light_response/single experiments:sphere_transfer/replicated
        experiments:soil_respiration/single experiments:van_der_waals/proportional
    """,
    "tables": """
        tables:1089_USCrime/0 tables:195_auto_price/0 tables:229_pwLinear/0 tables:522_pm10/0
        tables:666_rmftsa_ladata/0 tables:airfoil/0
    """,
}


@dataclass(frozen=True)
class Screened(Problem):
    """A problem of another suite. Its `merit` is 1 if it is recovered, or else a table's R2."""

    stratum: str
    suite: str
    problem: Problem

    @property
    def name(self) -> str:
        return f"{self.suite}:{self.problem.name}"

    def known_formula(self) -> sympy.Expr | None:
        return self.problem.known_formula()

    def describe(self) -> Record:
        return self.problem.describe() | {"stratum": self.stratum, "merit": 0.0}

    def pose(self, seconds: float | None, seed: int) -> Task:
        return self.problem.pose(seconds, seed)

    def score(self, fit: Fit, seed: int) -> Record:
        record = self.problem.score(fit, seed)
        merit = not record["failure"] if "failure" in record else max(record["r2"], 0)
        return record | {"merit": float(merit)}


def load_sample(data: Path, suites: Mapping[str, Callable[[Path], list[Problem]]]) -> list[Problem]:
    wanted = [(stratum, *each.split(":")) for stratum in SAMPLE for each in SAMPLE[stratum].split()]
    problems = {
        (suite, problem.name): problem
        for suite in {suite for _, suite, _ in wanted}
        for problem in suites[suite](data)
    }
    return [Screened(stratum, suite, problems[suite, name]) for stratum, suite, name in wanted]


def paired_comparison(results: Results) -> str:
    """Each method's merit by stratum, and its mean difference from skevo's with a 95% interval."""
    differences = {
        run: _interval(ours, theirs) for run, _, ours, theirs in pairings(results, "skevo")
    }
    rows = [
        [
            run,
            *(_merit(records, stratum) for stratum in SAMPLE),
            differences.get(run, ""),
            f"{sum(record.get('seconds', 0) for record in records):.0f}",
        ]
        for run, records in results.items()
    ]
    return markdown(["Method", *SAMPLE, "Difference", "Seconds"], rows)


def _merit(records: list[Record], stratum: str) -> str:
    merits = [record["merit"] for record in records if record["stratum"] == stratum]
    return f"{mean(merits):.3f}" if merits else ""


def _interval(ours: list[Record], theirs: list[Record]) -> str:
    by_problem = defaultdict(list)
    for our, their in zip(ours, theirs, strict=True):
        by_problem[our["name"]].append(our["merit"] - their["merit"])
    gains = [mean(each) for each in by_problem.values()]
    half = stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains)
    return f"{mean(gains):+.3f} ± {half:.3f}"
