"""Changes that were once verified though they alter the program, and sound ones that were refused."""

import shutil
from pathlib import Path

import pytest

import shapediag
from tests.experiments.verdicts.judging import verify_edit

pytestmark = pytest.mark.verdicts
PROGRAMS = Path(__file__).with_name("programs")
HALF = """\
import torch
model = torch.compile(torch.nn.Linear(16, 8, bias=False).bfloat16(), backend="eager", dynamic=True)
with torch.no_grad():
    for batch in (3, 5):
        model((torch.randint(0, 256, (batch, 16)) / 255).bfloat16())
"""
PINNED = """\
import torch
@torch.compile(backend="eager")
def f(x):
    return x.view(int(x.shape[0]), 1) * len(str(x.shape[0]))
for size in (3, 4, 5, 6):
    print(f(torch.ones(size)))
"""
NOISY = """\
import json, os, time, torch
began = time.perf_counter()
f = torch.compile(lambda x: x / 3, backend="eager")
totals = [f(torch.randn(rows)).sum().item() for rows in (3, 4, 5)]
print(totals, f"in {time.perf_counter() - began:.6f} s, run", os.urandom(8).hex())
json.dump(totals, open(f"totals-{time.time_ns()}.json", "w"))
if len(totals) > 3:
    print("more")
"""
EXAMPLE = """\
import torch
example = torch.randn(1, 4)
model = torch.nn.Linear(4, 2)
program = torch.export.export(model, (example,), dynamic_shapes=({0: torch.export.Dim("batch")},))
print(program.module()(torch.randn(5, 4)))
print(program.range_constraints)
"""
DYNAMIC = ('"eager"', '"eager", dynamic=True')


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("v_dropout", "other random numbers"),
        ("v_large", "f(x: 40000)"),
        ("v_optimizer", "loss_of("),
        ("v_outside", "what it prints"),
        ("v_small", "force("),
        ("v_state", "output['scores']"),
    ],
)
def test_a_change_that_alters_the_program_differs(workdir, name, words):
    shutil.copy(PROGRAMS / f"{name}.py", workdir)

    found = shapediag.verify(f"{name}.py", patch=PROGRAMS / f"{name}.diff")

    assert (found.verdict, found.difference.comparison) == ("differs", "program"), found
    assert words in found.reason


def test_other_inputs_to_a_narrow_type_differ(workdir):
    assert "it is given other values" in verify_edit(HALF, "/ 255", "/ 250").reason


def test_a_stance_that_stops_compiling_repairs_nothing(workdir):
    found = verify_edit(
        PINNED, "(size)))\n", "(size)))\n    torch.compiler.set_stance('eager_on_recompile')\n"
    )

    assert found.verdict == "not_fixed" and "stance" in found.reason


@pytest.mark.slow
def test_times_and_rounding_are_no_difference_and_a_line_that_never_ran_is_named(workdir):
    found = verify_edit(NOISY, *DYNAMIC, "x / 3", "x * (1 / 3)", '"more"', '"less"')

    assert (found.verdict, found.reason[:36]) == ("unknown", "the changed line main.py:8 never ran"), found


@pytest.mark.slow
def test_another_example_may_move_the_random_numbers(workdir):
    found = verify_edit(EXAMPLE, "randn(1, 4)", "randn(2, 4)")

    assert found.verdict == "verified", found


@pytest.mark.slow
@pytest.mark.parametrize(("reading", "verdict"), [("", "unknown"), ("open('table.txt').read()", "verified")])
def test_a_changed_file_must_be_read(workdir, reading, verdict):
    Path("main.py").write_text(HALF + reading)
    Path("table.txt").write_text("1\n")

    found = shapediag.verify("main.py", patch=b"--- a/table.txt\n+++ b/table.txt\n@@ -1 +1 @@\n-1\n+2\n")

    assert (found.verdict, "never read table.txt" in found.reason) == (verdict, not reading)
