"""Whole programs, each with what its first line expects."""

from pathlib import Path

import pytest

import shapediag
from tests.runner import run_programs

PROGRAMS = Path(__file__).parent / "programs"


def _recorded(folder, *names):
    run_programs(folder, [PROGRAMS / f"{name}.py" for name in names])
    return {name: shapediag.load(folder / f"{name}.sdtrace") for name in names}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return _recorded(
        tmp_path_factory.mktemp("programs"),
        "dropped_guards",
        "onnx_drops_guard",
        "declared_by_spec",
        "quantize_torchao",
    )


def _told(result):
    (finding,) = result.findings
    return finding.kind, finding.severity, finding.cause.source.strip(), result.failed


def test_dropped_guards(results):
    result = results["dropped_guards"]
    assert _told(result) == ("unenforced_guard", "warning", "if x.shape[0] > 16:", False)
    assert result.try_sizes(x=(4,)).unchecked


def test_onnx_drops_guard(results):
    result = results["onnx_drops_guard"]
    assert _told(result) == ("unenforced_guard", "error", "if x.shape[0] % 4 != 0:", True)
    assert "not refused by the ONNX file" in result.to_html()
    assert result.try_sizes(x=(8,)).unchecked


def test_a_module_with_no_guard_function(results):
    result = results["quantize_torchao"]
    assert _told(result) == ("unenforced_guard", "warning", "if x.shape[0] % 4 != 0:", False)
    assert any("torchao" in step.note for step in result.findings[0].related)
    assert (result.try_sizes(x=(8,)).unchecked, result.try_sizes(x=(65,)).unchecked) == (True, False)


def test_declared_by_spec(results):
    (finding,) = results["declared_by_spec"].findings
    assert "B > 16" in finding.title
    assert "assumptions=[B > 16]" in finding.help[0]
    assert [step.place.source for step in finding.related] == ['B = ShapeVar("B", max=64)']


@pytest.mark.slow
def test_aoti_outside_guards(tmp_path):
    (result,) = _recorded(tmp_path, "aoti_outside_guards").values()
    assert _told(result) == ("unenforced_guard", "warning", "if x.shape[0] % 4 != 0:", False)
    assert result.try_sizes(x=(8,)).unchecked
    assert result.try_sizes(x=(41,)).unchecked
