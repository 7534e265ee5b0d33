"""isolate_recompiles repairs objects that share their code, and only hides any other recompile."""

import subprocess

import pytest

from tests.harness import run_cli, write

pytestmark = [pytest.mark.processes, pytest.mark.slow]

HEADS = """\
import torch

torch._dynamo.config.recompile_limit = 2

class Head(torch.nn.Module):
    def __init__(self, field):
        super().__init__()
        self.field = field

    def forward(self, batch):
        return {"a": torch.sin, "b": torch.cos, "c": torch.tan}[self.field](batch["a"] * 2)

batch = {name: torch.rand(3, 4) for name in "abc"}
for field in batch:
    print(torch.compile(Head(field), backend="eager", fullgraph=True)(batch))
"""
ONE_FUNCTION = HEADS.replace("Head(field)", "pick").replace(")(batch)", ")(batch, field)")
ONE_FUNCTION = ONE_FUNCTION.replace(
    "batch = {", "def pick(batch, field):\n    return batch[field] * 2\n\nbatch = {"
)


def isolated(program):
    return program.replace("fullgraph=True", "fullgraph=True, isolate_recompiles=True")


def test_modules_that_fail_at_the_limit_of_their_shared_code_are_isolated(workdir):
    write("heads.py", HEADS)

    run = run_cli("fix", "heads.py", "--apply")

    assert (workdir / "heads.py").read_text() == isolated(HEADS)
    assert "it failed, and now runs with 3 graphs" in run.stdout
    assert "not checked: other sizes: none varies in the program's calls" in run.stdout


@pytest.mark.parametrize(
    "program", [ONE_FUNCTION, HEADS.replace("limit = 2", "limit = 8")], ids=["same_object", "below_the_limit"]
)
def test_to_isolate_other_recompiles_is_no_repair(workdir, program):
    assert_hides(program, isolated(program))


def test_to_isolate_the_first_of_two_compiles_of_one_function_is_no_repair(workdir):
    program = ONE_FUNCTION.partition("for field")[0] + (
        'one = torch.compile(pick, backend="eager", fullgraph=True)\n'
        'other = torch.compile(pick, fullgraph=True, backend="eager")\n'
        'print(one(batch, "a"), other(batch, "b"), other(batch, "c"))\n'
    )
    assert_hides(program, program.replace("fullgraph=True)", "fullgraph=True, isolate_recompiles=True)"))


def assert_hides(program, changed):
    write("heads.py", program)
    write("new.py", changed)
    write(
        "new.diff",
        subprocess.run(["diff", "-u", "heads.py", "new.py"], capture_output=True, text=True).stdout,
    )

    run = run_cli("verify", "heads.py", "--patch", "new.diff")

    assert run.returncode == 1
    assert "isolate_recompiles, which hides the problem" in run.stdout
