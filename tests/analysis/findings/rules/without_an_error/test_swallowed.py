"""What went wrong and raised nothing: failed compiles, guesses, shortcuts and graph breaks."""

import importlib.util

import pytest

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import diagnose
from tests.analysis.findings.rules.without_an_error.marks import PROGRAMS, assert_as_marked, problems
from tests.harness import write
from tests.runner import run_programs

_LIBRARY = """\
import math
from torch.fx.experimental.symbolic_shapes import guard_or_false

def total(x):
    kept = x[x > 0]
    return x.new_zeros(()) if guard_or_false(kept.numel() == 0) else kept.sum()

def scale(x):
    return x * math.isqrt(x.shape[0])
"""
_CALLER = """\
import sys, torch
sys.path.insert(0, sys.argv[0].replace("caller.py", "site-packages"))
import shelf
torch.compile(lambda x: shelf.total(x), backend="eager", fullgraph=True)(torch.ones(4))
torch.compile(lambda x: shelf.scale(x + 1), backend="eager", dynamic=True)(torch.ones(4))
"""


@pytest.mark.parametrize(
    "name",
    [
        "draft_guess", "guesses_varied", "shortcut_is_needed", "shortcuts_varied", "break_on_size",
        "breaks_varied", "breaks_everyday", "break_forbidden", "remedies",
    ],
)  # fmt: skip
def test_the_marked_lines_are_reported_and_no_others(silent_trace, name):
    assert_as_marked(diagnose(silent_trace(name)), name)


def test_a_suppressed_error_is_shown_and_shapes_are_not_ruled_out(silent_trace):
    (finding,) = diagnose(silent_trace("failed_compile_caught")).findings

    assert (finding.severity, finding.kind, finding.mechanism) == ("warning", "unknown", "failed_compile")
    assert "cannot lower size Max(1, s77//2)" in finding.title
    assert finding.basis == "inferred"


def test_each_caught_error_is_one_warning_of_its_own_kind(silent_trace):
    found = diagnose(silent_trace("failures_caught")).findings

    assert {each.severity for each in found} == {"warning"}
    assert [(each.kind, len(each.compiles)) for each in found] == [
        ("not_shape", 1), ("data_dependent", 1), ("not_shape", 1), ("runtime_assert", 1), ("not_shape", 3),
    ]  # fmt: skip


@pytest.mark.slow
@pytest.mark.skipif(importlib.util.find_spec("onnxscript") is None, reason="needs onnxscript")
def test_an_exporters_attempts_are_one_warning_and_none_if_the_last_succeeds(tmp_path):
    run_programs(tmp_path, [PROGRAMS / "onnx_retries.py"])

    (finding,) = problems(diagnose(Trace.open(tmp_path / "onnx_retries.sdtrace")))

    assert "no such head" in finding.title


def test_a_guess_says_what_was_guessed_and_that_it_is_checked(silent_trace):
    (finding,) = diagnose(silent_trace("draft_guess")).findings

    assert "kept.shape[0] != 0" in finding.title
    assert any("asserts this when it runs" in note for note in finding.notes)


def test_a_break_names_the_size_and_the_callee(silent_trace):
    titles = [each.title for each in diagnose(silent_trace("break_on_size")).findings]

    assert titles == ["math.gcd breaks the graph, because it gets the symbolic x.shape[0]"] * 3


def test_recompiles_on_the_result_of_a_break_are_charged_to_it(silent_trace):
    (finding,) = [
        each for each in diagnose(silent_trace("breaks_varied")).findings if "count =" in each.cause.source
    ]

    assert any("2 recompiles" in note for note in finding.notes)


@pytest.mark.slow
def test_in_a_library_a_break_is_a_warning_and_a_shortcut_a_note(tmp_path):
    (tmp_path / "site-packages").mkdir()
    write(tmp_path / "site-packages" / "shelf.py", _LIBRARY)
    write(tmp_path / "caller.py", _CALLER)

    run_programs(tmp_path, [tmp_path / "caller.py"])

    found = diagnose(Trace.open(tmp_path / "caller.sdtrace")).findings
    assert [(each.severity, each.mechanism) for each in found] == [("warning", "call"), ("note", "shortcut")]
    for each in found:
        assert each.cause.library
        assert any("your nearest line" in step.note for step in each.related)


def test_what_torch_compiles_for_each_scan_of_an_export_is_no_finding(silent_trace):
    assert not diagnose(silent_trace("two_scans")).findings
