"""How many of the silent wrong results in programs/ `check` finds, at the right line; and `fix` repairs."""

import argparse
import json
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import shapediag
from benchmarks.measuring import table

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_text())["programs"]


def row(name, with_fix):
    with tempfile.TemporaryDirectory() as folder:
        script = shutil.copy(HERE / "programs" / f"{name}.py", folder)
        found = shapediag.check(script)
        fixes = shapediag.fix(script).fixes if with_fix else ()
    wrong = next((each for each in found.findings if each.kind == "wrong_result"), None)
    if wrong is None:
        return [name, found.verdict, found.reason, "", ""]
    line = (
        "right"
        if "# cause" in wrong.cause.source
        else f"line {wrong.cause.line}"
        if wrong.cause.line
        else "none"
    )
    print(name, wrong.title, line, list(wrong.notes), flush=True)
    return [
        name,
        found.verdict,
        line,
        f"{wrong.mechanism} ({EXPECTED[name]['stage']})",
        "; ".join(step.change for fix in fixes for step in fix.steps),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(EXPECTED))
    parser.add_argument("--fix", action="store_true")
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()
    with ThreadPoolExecutor(given.jobs) as pool:
        rows = list(pool.map(lambda name: row(name, given.fix), given.names))
    table("Wrong results", ["Program", "Verdict", "Line", "Stage (label)", "Fix"], rows)
