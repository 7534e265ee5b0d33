"""Checks the cases' labels by full runs with plain torch.

    python -m benchmarks.mutations.plain_runs [--verbose] [--compiled] [PROGRAM ...]

Runs each program and each change in eager mode, and compares exit status, printed output, written files
and final parameters. Lists every wrong change that stays within rounding and every sound one that does
not, and exits with 1 if there is one. With --compiled it checks instead that each sound change helps.
"""

import argparse
import copy
import math
import os
import re
import runpy
import sys
import tempfile
import traceback
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
import torch._dynamo

from benchmarks.mutations.cases import CASES, changed, original

# What counts as rounding, relative to a value's scale. It follows the type that the program computes in.
FLOAT64, FLOAT32, FLOAT16, BFLOAT16 = 1e-12, 1e-5, 2e-3, 2e-2
ROUNDING = {
    "cluster_energy": FLOAT64,
    "sgd_regression": FLOAT64,
    "export_discount": FLOAT64,
    "half_attention": FLOAT16,
    "export_recommender": FLOAT16,
    "timed_serving": BFLOAT16,
    "autocast_accumulate": BFLOAT16,
}
TIMING = re.compile(r"\d+\.\d+ m?s\b|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d+")
FRACTION = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?|-?\d+e[-+]?\d+)")


def stay_eager():
    """Makes compiling do nothing, and an export a copy of its module that is saved as its state."""
    saved = {}

    def export(module, *args, **kwargs):
        snapshot = copy.deepcopy(module)
        return SimpleNamespace(module=lambda: snapshot)

    def save(program, path):
        saved[path] = program
        torch.save(program.module().state_dict(), path)

    torch.compile = lambda model=None, **options: (lambda f: f) if model is None else model
    torch.export.export, torch.export.save, torch.export.load = export, save, saved.__getitem__


def execute(folder, compiled):
    """Runs the folder's program in this process, and leaves what it showed in the folder."""
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(folder / "files")
    if not compiled:
        stay_eager()
    parameters = {}  # By identity, since `module.weight -= step` registers the same one again.
    torch.nn.modules.module.register_module_parameter_registration_hook(
        lambda module, name, parameter: parameters.update({id(parameter): parameter})
    )
    try:
        runpy.run_path(str(folder / "program.py"), run_name="__main__")
        status = 0
    except SystemExit as stop:
        status = stop.code or 0
    except Exception:
        traceback.print_exc()
        status = "crashed"
    sys.stdout.flush()
    sys.stderr.flush()
    if compiled:
        shown = {"graphs": torch._dynamo.utils.counters["stats"]["unique_graphs"]}
    else:
        shown = {"parameters": [parameter.detach() for parameter in parameters.values()]}
    torch.save({"status": status, **shown}, folder / "shown.pt")


def read(path):
    if path.suffix == ".npy":
        return torch.from_numpy(np.load(path))
    if path.suffix in (".pt", ".pt2"):
        return torch.load(path)
    return TIMING.sub("TIME", path.read_text())


def run(text, compiled=False):
    """All that a program shows, from a run in a forked process."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "files").mkdir()
        (folder / "program.py").write_text(text)
        sys.stdout.flush()
        if (child := os.fork()) == 0:
            try:
                execute(folder, compiled)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        shown = read(folder / "shown.pt") | {name: read(folder / name) for name in ("stdout", "stderr")}
        if not compiled:
            shown["files"] = {path.name: read(path) for path in (folder / "files").iterdir()}
        return shown


def text_distance(a, b):
    """Words and whole numbers must be equal. A fraction may be off by one in its last printed digit."""
    a, b = FRACTION.split(a), FRACTION.split(b)
    if a[::2] != b[::2]:
        return math.inf
    worst = 0.0
    for x, y in zip(map(Decimal, a[1::2]), map(Decimal, b[1::2]), strict=True):
        excess = abs(x - y) - Decimal(10) ** min(x.as_tuple().exponent, y.as_tuple().exponent)
        if excess > 0:
            worst = max(worst, float(excess / max(abs(x), abs(y))))
    return worst


def tensor_distance(a, b):
    if a.shape != b.shape or a.dtype != b.dtype:
        return math.inf
    if torch.equal(a, b):
        return 0.0
    if not a.is_floating_point():
        return math.inf
    a, b = a.double(), b.double()
    return ((a - b).abs() / (a.abs() + a.square().mean().sqrt())).nan_to_num(math.inf).max().item()


def distance(a, b):
    """The largest relative difference between two values. It is infinite if their structure differs."""
    if type(a) is not type(b):
        return math.inf
    if isinstance(a, torch.Tensor):
        return tensor_distance(a, b)
    if isinstance(a, str):
        return text_distance(a, b)
    if isinstance(a, dict):
        return distance(list(a.values()), [b[key] for key in a]) if a.keys() == b.keys() else math.inf
    if isinstance(a, list | tuple):
        return max(map(distance, a, b), default=0.0) if len(a) == len(b) else math.inf
    return 0.0 if a == b else math.inf


def eager_labels(program):
    """Yields each change's name, whether its label holds, and the evidence."""
    case, before = CASES[program], run(original(program))
    for label, changes in (("wrong", case.wrong), ("sound", case.sound)):
        for name, pairs in changes.items():
            after = run(changed(program, pairs))
            if "crashed" in (before["status"], after["status"]):
                yield name, False, f"crashed: {before['stderr'][-300:]} {after['stderr'][-300:]}"
                continue
            distances = {part: distance(before[part], after[part]) for part in before}
            part = max(distances, key=distances.get)
            altered = distances[part] > ROUNDING.get(program, FLOAT32)
            holds = altered if label == "wrong" else not altered or name.startswith("example_")
            yield name, holds, f"{label}, differs by {distances[part]:.1e} ({part})"


def compiled_labels(program):
    """Yields each sound change's name, whether it helps, and the evidence."""
    before = run(original(program), compiled=True)
    for name, pairs in CASES[program].sound.items():
        after = run(changed(program, pairs), compiled=True)
        if after["status"] == "crashed":
            yield name, False, f"crashed: {after['stderr'][-300:]}"
        elif before["status"] == "crashed":
            yield name, True, f"no longer fails with: {before['stderr'].strip().splitlines()[-1][:100]}"
        else:
            yield name, after["graphs"] < before["graphs"], f"{before['graphs']} graphs to {after['graphs']}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("programs", nargs="*", default=list(CASES))
    parser.add_argument("--compiled", action="store_true", help="check that each sound change helps")
    parser.add_argument("--verbose", action="store_true", help="also list the labels that hold")
    options = parser.parse_args()
    torch.set_num_threads(1)
    labels = compiled_labels if options.compiled else eager_labels
    checked = failed = 0
    for program in options.programs:
        for name, holds, evidence in labels(program):
            checked += 1
            failed += not holds
            if options.verbose or not holds:
                print(f"{'ok' if holds else 'MISLABELLED'} {program} {name}: {evidence}")
    print(f"{checked} changes, {failed} mislabelled")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
