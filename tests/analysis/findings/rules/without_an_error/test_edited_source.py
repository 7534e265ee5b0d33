"""Source that changed during the run is never quoted as if it ran."""

import hashlib
import shutil
import subprocess
import sys

import pytest

from shapediag.lsp.anchors import anchor
from shapediag.lsp.text import Text
from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import diagnose
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.queries.annotations import annotate
from tests.analysis.findings.rules.without_an_error.marks import PROGRAMS, problems
from tests.harness import run_cli, write
from tests.runner import run_programs

_MODULES = """\
import importlib, pathlib, sys, torch
here = pathlib.Path(sys.argv[0]).parent
sys.path.insert(0, str(here))
sys.dont_write_bytecode = True
CODE = "def f(x):\\n    return x * len(list(range(x.shape[0])))\\n"

def load(name):
    (here / f"{name}.py").write_text(CODE)
    importlib.invalidate_caches()
    return importlib.import_module(name)

def edit(name, code=CODE):
    (here / f"{name}.py").write_text("# two new\\n# lines\\n" + code)

def call(module, *sizes):
    for size in sizes:
        torch.compile(module.f, backend="eager", dynamic=True)(torch.ones(size))

call(load("untouched"), 4, 5)
early = load("early")
edit("early")
call(early, 4, 5)
late = load("late")
call(late, 4)
edit("late")
call(late, 5)
again = load("again")
call(again, 4)
edit("again", "def f(x):\\n    return x + len(list(range(x.shape[0])))\\n")
call(importlib.reload(again), 4, 5)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edited")
    write(folder / "modules.py", _MODULES)
    return run_programs(folder, [folder / "modules.py"])


def cause_in(folder, name):
    found = problems(diagnose(Trace.open(folder / "modules.sdtrace")))
    (cause,) = [each.cause for each in found if each.cause.file.endswith(f"/{name}.py")]
    return cause


def test_a_script_is_quoted_and_hashed_as_it_was_loaded(workdir):
    original = PROGRAMS / "edited_during_run.py"
    shutil.copy(original, "script.py")

    run_cli("trace", "script.py", "-o", "run.sdtrace")

    trace = Trace.open("run.sdtrace")
    (finding,) = diagnose(trace).findings
    assert "range(x.shape[0])" in finding.cause.source
    (file,) = annotate(Program.of(trace)).files
    assert file.sha256 == hashlib.sha256(original.read_bytes()).hexdigest()
    now = Text((workdir / "script.py").read_text())
    assert "range(x.shape[0])" in now.lines[anchor(file, None, now)[finding.cause.line]]


@pytest.mark.parametrize(
    ("name", "line", "code"), [("untouched", 2, "x * len"), ("late", 2, "x * len"), ("again", 4, "x + len")]
)
def test_a_module_is_quoted_as_it_ran(folder, name, line, code):
    cause = cause_in(folder, name)

    assert (cause.line, cause.source_changed) == (line, False)
    assert code in cause.source


def test_a_module_that_changed_before_it_was_read_is_not_quoted(folder):
    cause = cause_in(folder, "early")
    shown = run_cli("show", folder / "modules.sdtrace", "-v").stdout
    run_cli("report", folder / "modules.sdtrace", "-o", folder / "page.html")

    assert (cause.line, cause.source, cause.source_changed) == (2, "", True)
    (file,) = [
        each for each in annotate(Program.of(Trace.open(folder / "modules.sdtrace"))).files if each.changed
    ]
    assert anchor(file, None, Text((folder / "early.py").read_text())) == {}
    for text in (shown, (folder / "page.html").read_text()):
        assert "the source changed" in text
        assert "# lines" not in text


_TOUCHED_TEST = """\
import pathlib, torch

def test_it(shapes):
    pathlib.Path(__file__).touch()
    torch.compile(lambda x: x * len(range(x.shape[0])), backend="eager", dynamic=True)(torch.ones(4))
    assert "range(x.shape[0])" in shapes.findings[0].cause.source
"""


@pytest.mark.slow
def test_asserts_that_pytest_rewrote_are_no_edit(workdir):
    command = [sys.executable, "-m", "pytest", write(workdir / "test_touched.py", _TOUCHED_TEST)]

    run = subprocess.run(command, capture_output=True, text=True)

    assert run.returncode == 0, run.stdout
