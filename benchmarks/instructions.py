"""The whole cost of recording, as instructions that valgrind counts in every process of a run.

python -m benchmarks.instructions [WORKLOAD...]

Times differ between identical runs by more than recording costs, and these counts do not.
"""

import re
import runpy
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import ROOT, SHAPEDIAG, run, table

WORKLOADS = ("llama_generate", "inductor_training")
# The C++ compiler does the same in every mode, and would make the recorder's share look smaller.
_VALGRIND = ("valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes")
_NOT_COUNTED = "--trace-children-skip=*g++*,*gcc*,*clang*"


def count(command, folder):
    folder.mkdir()
    env = {
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "cache"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "PYTHONHASHSEED": "0",
        "SHAPEDIAG_HOME": str(folder),
    }
    run(*_VALGRIND, _NOT_COUNTED, f"--cachegrind-out-file={folder}/counts.%p", *command, env=env)
    totals = (re.search(r"(?m)^summary: (\d+)", each.read_text()) for each in folder.glob("counts.*"))
    return sum(int(each[1]) for each in totals)


def main(workloads):
    rows = []
    for workload in workloads:
        script = ROOT / "benchmarks" / "workloads" / f"{workload}.py"
        with tempfile.TemporaryDirectory() as scratch:
            commands = {
                # Both start alike, since torch's work grows with the depth of the stack.
                "plain": [sys.executable, "-m", __spec__.name, "--plain", script],
                "record": [sys.executable, "-m", __spec__.name, "--record", script, f"{scratch}/run.sdtrace"],
                "trace": [*SHAPEDIAG, "trace", script],
            }
            counts = {}
            for mode, command in commands.items():
                counts[mode] = count(command, Path(scratch, mode))
                print(workload, mode, counts[mode], flush=True)
        plain = counts.pop("plain")
        rows.append([workload, f"{plain / 1e9:.1f} billion", *(f"{n / plain:.3f}x" for n in counts.values())])
    table("Instructions", ["Workload", "Plain", "`shapediag.record()`", "`shapediag trace`"], rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--record"]:
        import shapediag

        with shapediag.record(sys.argv[3]):
            runpy.run_path(sys.argv[2])
    elif sys.argv[1:2] == ["--plain"]:
        runpy.run_path(sys.argv[2])
    else:
        main(sys.argv[1:] or WORKLOADS)
