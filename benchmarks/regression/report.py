"""Markdown summaries of stored results, and the line printed for each fit."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter
from statistics import geometric_mean, mean, median

from .results import Record, Results, Run

_MAX_LINE_FORMULA = 120
_SURE = 0.9  # the first rival's probability
_BAD_RATIO = 3  # to the oracle's error
_WORST_RATIO = 1e6  # what an overflow or a failed fit counts as


def progress_line(run: Run, record: Record, held_out: bool) -> str:
    seconds = f"{record['seconds']:.2f} s" if "seconds" in record else "no fit"
    if held_out:
        return f"{run.suite} {run.method} {seconds} {'FAIL' if record['failure'] else 'ok'}"
    outcome = f"FAIL ({record['failure']})" if record["failure"] else "ok"
    return (
        f"{run.suite} {run.method} {record['name']} {seconds} {outcome} R2 {record['r2']:.4g}"
        f" size {record.get('size', '-')}  {_readable(record, 'formula')[:_MAX_LINE_FORMULA]}"
    )


def recovery(results: Results) -> str:
    def row(run: Run, records: list[Record]) -> list[object]:
        recovered = [record for record in records if not record["failure"]]
        assessed = [record["srbench"] for record in records if "srbench" in record]
        return [
            run,
            _out_of(len(recovered), records),
            sum(record["seconds"] <= 1 for record in recovered),
            _out_of(sum(assessed), assessed) if assessed else "",
            _median(record["size"] / record["true_size"] for record in recovered),
            _median(_present(records, "seconds")),
        ]

    header = ["Method", "Recovered", "Within 1 s", "SRBench's rule", "Size / true", "Seconds"]
    table = markdown(header, [row(*result) for result in results.items()])
    return f"{table}\n\nSizes, of recovered formulas, and seconds are medians."


def recovery_with_failures(results: Results) -> str:
    failures = [
        [run, record["name"], record["failure"], _code(record, "truth"), _code(record, "formula")]
        for run, records in results.items()
        for record in records
        if record["failure"]
    ]
    header = ["Method", "Problem", "Failure", "Truth", "Found"]
    return paragraphs(recovery(results), markdown(header, failures))


def accuracy(results: Results) -> str:
    groups = sorted({record["group"] for records in results.values() for record in records})
    sections = [f"### All tables\n\n{_accuracy_summary(results)}"]
    for group in groups:
        within = {
            run: [record for record in records if record["group"] == group]
            for run, records in results.items()
        }
        within = {run: records for run, records in within.items() if records}
        sections += [f"### {group}", _accuracy_summary(within), _accuracy_by_table(within)]
    return paragraphs(*sections)


def _accuracy_summary(results: Results) -> str:
    rows = [
        [
            run,
            len(records),
            f"{mean(_table_means(records).values()):.4f}",
            f"{median(_table_means(records).values()):.4f}",
            _median(_present(records, "size")),
            _median(_present(records, "seconds")),
            sum(record["r2"] < 0 for record in records),
        ]
        for run, records in results.items()
    ]
    header = ["Method", "Fits", "Mean R2", "Median R2", "Median size", "Seconds", "R2 below 0"]
    return paragraphs(markdown(header, rows), _against_operon(results), _against_ridge(results))


def _against_operon(results: Results) -> str:
    rows = []
    for run, reference, ours, theirs in pairings(results, "pyoperon"):
        our_means, their_means = _table_means(ours), _table_means(theirs)
        level = sum(our_means[table] >= r2 - 0.002 for table, r2 in their_means.items())
        our_sizes, their_sizes = _present(ours, "size"), _present(theirs, "size")
        rows.append(
            [
                run,
                reference,
                _out_of(level, list(their_means)),
                f"{mean(our_means.values()) - mean(their_means.values()):+.4f}",
                f"{median(our_sizes) / median(their_sizes):.2f}"
                if our_sizes and their_sizes
                else "",
            ]
        )
    header = ["Method", "Against", "Tables within 0.002 or ahead", "Mean R2 gain", "Size ratio"]
    return markdown(header, rows)


def _against_ridge(results: Results) -> str:
    rows = []
    for run, _, ours, theirs in pairings(results, "ridge"):
        disasters = [
            our["name"]
            for our, their in zip(ours, theirs, strict=True)
            if our["r2"] < -0.25 and their["r2"] > 0
        ]
        ridge_means = _table_means(theirs)
        behind = [
            table for table, r2 in _table_means(ours).items() if r2 < ridge_means[table] - 0.1
        ]
        rows.append([run, ", ".join(disasters) or "none", ", ".join(behind) or "none"])
    header = ["Method", "Fits below -0.25 where ridge is positive", "Tables 0.1 below ridge"]
    return markdown(header, rows)


def pairings(results: Results, method: str) -> list[tuple[Run, Run, list[Record], list[Record]]]:
    """Pair each other method's runs with the longest run of `method`, on the fits both have."""
    reference = max((run for run in results if run.method == method), default=None)
    if reference is None:
        return []
    key = itemgetter("name", "seed")
    theirs = {key(record): record for record in results[reference]}
    return [
        (run, reference, ours, [theirs[key(record)] for record in ours])
        for run, records in results.items()
        if run.method != method and (ours := [each for each in records if key(each) in theirs])
    ]


def _accuracy_by_table(results: Results) -> str:
    means = [_table_means(records) for records in results.values()]
    rows = [
        [table, *(f"{column[table]:.3f}" if table in column else "" for column in means)]
        for table in sorted(set().union(*means))
    ]
    return markdown(["Table", *results], rows)


def _table_means(records: list[Record]) -> dict[str, float]:
    """Average each table's splits, clipping R2 at 0 so that one blow-up cannot swamp a mean."""
    scores = defaultdict(list)
    for record in records:
        scores[record["table"]].append(max(record["r2"], 0.0))
    return {table: mean(splits) for table, splits in scores.items()}


def small_experiments(results: Results) -> str:
    def row(run: Run, records: list[Record]) -> list[object]:
        sure = [record for record in records if record.get("probability", 0) > _SURE]
        inside, beyond = (
            [min(record.get(region, math.inf), _WORST_RATIO) for record in records if keep(record)]
            for region, keep in (("inside", bool), ("beyond", lambda each: each.get("beyond")))
        )
        return [
            run,
            len(records),
            _share(not record["failure"] for record in records),
            _share(_present(records, "among_rivals")),
            f"{geometric_mean(inside):.2f}",
            f"{geometric_mean(beyond):.2f}",
            _share(ratio > _BAD_RATIO for ratio in inside),
            _share(_present(records, "covered_inside")),
            _share(_present(records, "covered_beyond")),
            _share(record in sure for record in records),
            _share(not record["failure"] for record in sure),
            _median(_present(records, "seconds")),
        ]

    header = ["Method", "Fits", "True form", "Among five", "Inside", "Beyond", "Bad"]
    header += ["Covered inside", "Covered beyond", "Sure", "True when sure", "Seconds"]
    return markdown(header, [row(*result) for result in results.items()])


def measured_curves(results: Results) -> str:
    """R2 of the pooled predictions of each table's folds."""
    columns = []
    for records in results.values():
        losses: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for record in records:
            losses[record["table"]][record["seed"]] += 1 - record["r2"]
        scores = {name: mean(max(1 - x, 0) for x in loss.values()) for name, loss in losses.items()}
        columns.append({"Mean": mean(scores.values()), **scores})
    rows = [
        [name, *(f"{column[name]:.3f}" if name in column else "" for column in columns)]
        for name in max(columns, key=len)
    ]
    return markdown(["Table", *results], rows)


def certified_fits(results: Results) -> str:
    counts = [
        [
            run,
            _out_of(sum(not record["failure"] for record in records), records),
            _out_of(sum(record.get("is_chosen", False) for record in records), records),
        ]
        for run, records in results.items()
    ]
    rows = [
        [
            run,
            record["name"],
            record["failure"] or f"{record['residual_ratio']:.3f}x",
            f"{record.get('member_weights', '-')} / {record['true_weights']}",
            *(_code(record, key) for key in ("truth", "member", "formula")),
        ]
        for run, records in results.items()
        for record in records
    ]
    header = ["Method", "Set", "Residual", "Weights", "Certified", "Best on the front", "Chosen"]
    return paragraphs(
        markdown(["Method", "On the front", "Chosen"], counts), markdown(header, rows)
    )


def rediscoveries(results: Results) -> str:
    rows = [
        [
            run,
            record["name"],
            _code(record, "truth"),
            record["failure"] or _code(record, "formula"),
            f"{record['r2']:.4f}",
        ]
        for run, records in results.items()
        for record in records
    ]
    return markdown(["Method", "Set", "Accepted", "Chosen", "R2"], rows)


def _readable(record: Record, key: str) -> str:
    """Shorten a formula's floats, and give its inputs the table's column names."""
    text = record.get(key, "")
    if key != "truth" and "columns" in record:
        text = re.sub(r"\bx(\d+)", lambda symbol: record["columns"][int(symbol[1])], text)
    return re.sub(r"\d+\.\d{5,}(e[-+]?\d+)?", lambda number: f"{float(number[0]):#.5g}", text)


def _code(record: Record, key: str) -> str:
    return f"`{_readable(record, key)}`" if key in record else ""


def _present(records: list[Record], key: str) -> list[float]:
    return [record[key] for record in records if key in record]


def _median(values: Iterable[float]) -> str:
    values = list(values)
    return f"{median(values):.3g}" if values else ""


def _share(values: Iterable[float]) -> str:
    values = list(values)
    return f"{sum(values) / len(values):.1%}" if values else ""


def _out_of(count: int, whole: Sequence[object]) -> str:
    return f"{count} of {len(whole)}"


def markdown(header: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows] if rows else []
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
