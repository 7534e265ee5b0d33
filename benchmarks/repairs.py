"""The wall time of a repair against that of one trace, over every second labelled program."""

import tempfile
import time
from pathlib import Path
from statistics import median

import shapediag
from benchmarks.measuring import ROOT, table


def timed(function, *arguments, **options):
    started = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - started


def main():
    programs, rows = sorted((ROOT / "tests/corpus/cases").glob("*.py"))[::2], []
    with tempfile.TemporaryDirectory() as scratch, shapediag.Client() as client:
        trace = Path(scratch, "trace")
        for program in programs:
            repair, fixing = timed(client.fix, program, output=trace)
            if repair.fixes:
                _, tracing = timed(
                    lambda each: client.start(each, output=trace).wait(lambda event: None), program
                )
                rows.append((fixing / tracing, tracing, fixing, repair.trials))
    ratios, traces, fixes, runs = zip(*rows, strict=True)
    table(
        "Repairs, median wall time",
        ["Repaired", "One trace", "Repair", "Runs", "Ratio", "Worst ratio"],
        [
            [
                f"{len(rows)} of {len(programs)}",
                f"{median(traces):.1f} s",
                f"{median(fixes):.1f} s",
                f"{median(runs):g}",
                f"{median(ratios):.1f}",
                f"{max(ratios):.1f}",
            ]
        ],
    )


if __name__ == "__main__":
    main()
