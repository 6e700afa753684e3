"""Time skevo's public calls, and print the figures as Markdown tables."""

import argparse

from threadpoolctl import threadpool_limits

from . import calls, evaluation, scale, start_up

SECTIONS = {
    "evaluation": evaluation.rows,
    "start-up": start_up.rows,
    "scale": scale.rows,
    "deadlines": scale.deadline_rows,
    "workers": scale.worker_rows,
    "fits": calls.fit_rows,
    "formulas": calls.formula_rows,
    "others": calls.other_rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--section", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    threadpool_limits(1)
    for section in parser.parse_args().section:
        print(f"\n## {section}\n")
        for number, row in enumerate(SECTIONS[section]()):
            print("|", " | ".join(row), "|", flush=True)
            if not number:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
