"""What a reproducer costs against one trace, beside what torch's minifier gives for the same programs."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.measuring import ROOT, SHAPEDIAG, table


def seconds(folder, *command, **env):
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, check=False)
    return time.perf_counter() - began


def minified(folder, name):
    """Whether the minifier leaves anything to start from, after Dynamo or after AOTAutograd."""
    stages = ("dynamo", "aot") if "torch.compile" in (folder / name).read_text() else ("dynamo",)
    for stage in stages:
        seconds(folder, sys.executable, name, TORCHDYNAMO_REPRO_AFTER=stage, DUMP_AOTI_MINIFIER="1")
    return any(folder.rglob("minifier_launcher.py"))


def row(program, keep):
    with tempfile.TemporaryDirectory() as name:
        shutil.copy(program, folder := Path(name))
        ratio = seconds(folder, *SHAPEDIAG, "repro", program.name) / seconds(
            folder, *SHAPEDIAG, "trace", program.name
        )
        script = folder / "repro.py"
        lines = sum(map(bool, script.read_text().splitlines())) if script.exists() else None
        if keep and lines:
            shutil.copy(script, keep / program.name)
        found = ratio, lines, minified(folder, program.name)
    print(program.stem, f"{ratio:.1f}", *found[1:], flush=True)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "programs", nargs="*", type=Path, default=sorted((ROOT / "tests/corpus/cases").glob("*.py"))[::3]
    )
    parser.add_argument("--keep", type=Path, help="a folder for the scripts")
    given = parser.parse_args()
    ratios, lines, by_torch = zip(*(row(each, given.keep) for each in given.programs), strict=True)
    made = [each for each in lines if each]
    table(
        f"Reproducers of {len(ratios)} programs",
        ["Scripts", "Median lines", "Median cost in traces", "Largest", "Scripts from torch's minifier"],
        [[len(made), median(made), f"{median(ratios):.1f}", f"{max(ratios):.1f}", sum(by_torch)]],
    )


if __name__ == "__main__":
    main()
