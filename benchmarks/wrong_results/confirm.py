"""Confirms expected.json with plain torch.

    python -m benchmarks.wrong_results.confirm [PROGRAM ...]

Each program defines `model` (eager), `fast` (compiled or exported), `make_input` and its own `SIZES`.
Its own sizes must agree with eager, and the recorded size must not. `static` says whether the result is
also wrong when the program is compiled or exported afresh for that one size, with static shapes.
"""

import contextlib
import io
import json
import os
import re
import sys
import traceback
import warnings
from pathlib import Path

import torch
import torch._dynamo

HERE = Path(__file__).parent


def made_static(text, size):
    text = re.sub(r"(?m)^SIZES = .*", f"SIZES = ({size},)", text)
    text = re.sub(r"(dynamic_shapes|dynamic_axes)=\w+", r"\1=None", text)
    return text.replace("dynamic=True", "dynamic=False").replace("mark_unbacked", "mark_static")


def load(text):
    torch.compiler.reset()
    names = {"__name__": "__main__"}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(text, names)
    return names


def agrees(names, size):
    given = names["make_input"](size)
    expected, got = names["model"](given), names["fast"](given)
    return expected.shape == got.shape and torch.allclose(got, expected, rtol=1e-4, atol=1e-5)


def confirm(program, label):
    text, size = (HERE / "programs" / f"{program}.py").read_text(), label["size"]
    names = load(text)
    own = all(agrees(names, own_size) for own_size in names["SIZES"])
    shown = not agrees(names, size)
    static = not agrees(load(made_static(text, size)), size)
    print(f"{program}: own sizes agree {own}, wrong at {size} {shown}, static too {static}", flush=True)
    return own and shown and static == label["static"]


def main():
    warnings.simplefilter("ignore")
    labels = json.loads((HERE / "expected.json").read_text())["programs"]
    failed = []
    for program in sys.argv[1:] or labels:
        # One process each, since a wrong kernel may write out of bounds.
        if (child := os.fork()) == 0:
            try:
                os._exit(0 if confirm(program, labels[program]) else 1)
            except Exception:
                traceback.print_exc(limit=-3)
                os._exit(1)
        if os.waitpid(child, 0)[1]:
            failed.append(program)
    print("not confirmed:", ", ".join(failed) or "none")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
