"""How often `verify` is right about small changes, wrong ones and sound ones, to the programs in mutations/."""

import argparse
import contextlib
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.measuring import table
from benchmarks.mutations.cases import CASES, changed, original
from shapediag_server.experiments import gains
from shapediag_server.experiments.verdicts import Judge
from tests.repairs.trying import trials_of

VERDICTS = ("verified", "differs", "not_fixed", "unknown")


def judged(program, changes):
    """As `verify` does, but with one run of the unchanged program for all of its changes."""
    found = []
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, f"{program}.py")).write_text(original(program))
        with trials_of(script) as (runner, first):
            judge = Judge(runner, first)
            for kind, name, pairs in changes:
                began, files = (
                    time.monotonic(),
                    first.files.but({str(script): changed(program, pairs).encode()}),
                )
                with contextlib.closing(runner.start(files)) as run:
                    judge.prepare(files)
                    answer = judge.verify(run.wait(), first.problems or gains.repair_targets(first))
                said = answer.reason or f"{answer.safety}: {answer.gain}"
                print(
                    f"{kind} {program}:{name} {answer.verdict} ({time.monotonic() - began:.0f} s) {said}",
                    flush=True,
                )
                found.append((kind, answer.verdict))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="PROGRAM or PROGRAM:CHANGE; by default all")
    parser.add_argument("--only", choices=("wrong", "sound"))
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()
    chosen = {
        program: [
            (kind, name, pairs)
            for kind in ([given.only] if given.only else ["sound", "wrong"])
            for name, pairs in getattr(case, kind).items()
            if not given.names or {program, f"{program}:{name}"} & set(given.names)
        ]
        for program, case in CASES.items()
    }
    with ThreadPoolExecutor(given.jobs) as pool:
        each_program = pool.map(lambda item: judged(*item), [item for item in chosen.items() if item[1]])
        counts = Counter(row for rows in each_program for row in rows)
    rows = [
        [kind.capitalize(), *(counts[kind, verdict] for verdict in VERDICTS)] for kind in ("wrong", "sound")
    ]
    table("Verdicts", ["Changes", *(f"`{each}`" for each in VERDICTS)], rows)
    raise SystemExit(bool(counts["wrong", "verified"] or counts["sound", "differs"]))


if __name__ == "__main__":
    main()
