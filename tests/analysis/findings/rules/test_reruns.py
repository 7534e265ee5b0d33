"""The failing call is made again, and leaves nothing behind."""

import json

import pytest

from tests.harness import run_cli, write

pytestmark = pytest.mark.processes

_PROGRAM = """\
import atexit, torch

atexit.register(print, "goodbye")


@torch.compiler.disable
def note():
    print("called")
    with open("calls.txt", "a") as file:
        file.write("called\\n")


@torch.compile(backend="eager", dynamic=True)
def scaled(x, scales):
    note()
    return x[1:] * scales["test"]


scaled(torch.ones(4), {"train": 2})
"""


def test_eager_mode_is_asked_apart_and_show_agrees(workdir):
    write(workdir / "program.py", _PROGRAM)

    run = run_cli("trace", "program.py", "--format", "json", cwd=workdir)
    report, shown = (
        json.loads(run.stdout),
        json.loads(run_cli("show", "--format", "json", cwd=workdir).stdout),
    )

    assert (run.returncode, report["eager"], report["findings"][0]["kind"]) == (1, "raised", "not_shape")
    assert shown["findings"] == report["findings"]
    assert [line for line in run.stderr.splitlines() if line in ("called", "goodbye")] == [
        "called",
        "goodbye",
    ]
    assert (workdir / "calls.txt").read_text() == "called\n"


def test_no_eager_skips_it(workdir):
    write(workdir / "program.py", _PROGRAM)

    report = json.loads(run_cli("trace", "program.py", "--no-eager", "--format", "json", cwd=workdir).stdout)

    assert (report["eager"], report["findings"][0]["kind"]) == ("", "unknown")


_WITH_OPERATOR = """\
import torch


@torch.library.custom_op("demo::doubled", mutates_args=())
def doubled(x: torch.Tensor) -> torch.Tensor:
    return x * 2


doubled.register_fake(lambda x: x.new_empty(x.shape[0] + 1))
torch.compile(lambda x: doubled(x) + x, backend="eager", dynamic=True)(torch.ones(4))
"""


def test_custom_operators_outlive_the_program_for_it(workdir):
    write(workdir / "program.py", _WITH_OPERATOR)

    report = json.loads(run_cli("trace", "program.py", "--format", "json", cwd=workdir).stdout)

    assert report["eager"] == "passed"
    assert report["findings"][0]["cause"]["line"] == 9
