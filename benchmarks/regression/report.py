"""Markdown summaries of stored results, and the line printed for each fit."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import mean, median

from .results import Record, Results, Run

_MAX_LINE_FORMULA = 120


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
    table = _markdown(header, [row(*result) for result in results.items()])
    return f"{table}\n\nSizes, of recovered formulas, and seconds are medians."


def recovery_with_failures(results: Results) -> str:
    failures = [
        [run, record["name"], record["failure"], _code(record, "truth"), _code(record, "formula")]
        for run, records in results.items()
        for record in records
        if record["failure"]
    ]
    header = ["Method", "Problem", "Failure", "Truth", "Found"]
    return _paragraphs(recovery(results), _markdown(header, failures))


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
    return _paragraphs(*sections)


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
    return _paragraphs(_markdown(header, rows), _against_operon(results), _against_ridge(results))


def _against_operon(results: Results) -> str:
    rows = []
    for run, reference, ours, theirs in _pairings(results, "pyoperon"):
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
    return _markdown(header, rows)


def _against_ridge(results: Results) -> str:
    rows = []
    for run, _, ours, theirs in _pairings(results, "ridge"):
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
    return _markdown(header, rows)


def _pairings(results: Results, method: str) -> list[tuple[Run, Run, list[Record], list[Record]]]:
    """Pair each other method's runs with the longest run of `method`, on the fits both have."""
    reference = max((run for run in results if run.method == method), default=None)
    if reference is None:
        return []
    theirs = {record["name"]: record for record in results[reference]}
    return [
        (run, reference, ours, [theirs[record["name"]] for record in ours])
        for run, records in results.items()
        if run.method != method
        and (ours := [record for record in records if record["name"] in theirs])
    ]


def _accuracy_by_table(results: Results) -> str:
    means = [_table_means(records) for records in results.values()]
    rows = [
        [table, *(f"{column[table]:.3f}" if table in column else "" for column in means)]
        for table in sorted(set().union(*means))
    ]
    return _markdown(["Table", *results], rows)


def _table_means(records: list[Record]) -> dict[str, float]:
    """Average each table's splits, clipping R2 at 0 so that one blow-up cannot swamp a mean."""
    scores = defaultdict(list)
    for record in records:
        scores[record["table"]].append(max(record["r2"], 0.0))
    return {table: mean(splits) for table, splits in scores.items()}


def certified_fits(results: Results) -> str:
    counts = [
        [run, _out_of(sum(not record["failure"] for record in records), records)]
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
    return _paragraphs(_markdown(["Method", "Matched"], counts), _markdown(header, rows))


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
    return _markdown(["Method", "Set", "Accepted", "Chosen", "R2"], rows)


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


def _out_of(count: int, whole: Sequence[object]) -> str:
    return f"{count} of {len(whole)}"


def _markdown(header: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows] if rows else []
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
