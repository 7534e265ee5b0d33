import json
import subprocess
import sys

import pytest

import shapediag
from tests.harness import BRANCH_LINE, PIN_LINE, write


def modules_loaded_by(code):
    listing = f"{code}\nimport sys\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())


def test_importing_loads_nothing_heavy():
    assert not modules_loaded_by("import shapediag") & {"torch", "grpc", "z3", "google.protobuf", "rich"}


def test_reading_a_trace_needs_neither_torch_nor_grpc(pinned_trace):
    loaded = modules_loaded_by(f"import shapediag; str(shapediag.load({str(pinned_trace)!r}))")

    assert not loaded & {"torch", "sympy", "grpc", "structlog"}


def test_a_trace_with_no_error_loads_no_code_for_errors_exports_or_the_store(pinned_trace):
    loaded = modules_loaded_by(f"import shapediag; str(shapediag.load({str(pinned_trace)!r}))")

    assert "shapediag_server.analysis.findings.rules.specialization" in loaded
    unwanted = (".classify", ".rules.data_dependent", ".narrowings", "sqlite3")
    assert not [each for each in loaded if each.endswith(unwanted)]


def test_every_public_name_loads():
    assert [getattr(shapediag, name).__name__ for name in shapediag.__all__] == shapediag.__all__


def test_a_result_gives_the_report_as_messages_text_and_json(pinned_trace):
    result = shapediag.load(pinned_trace)

    assert (result.path, result.outcome, result.complete, result.failed) == (pinned_trace, "ok", True, False)
    assert (result.findings[0].kind, result.findings[0].cause.line) == ("specialization", PIN_LINE)
    assert BRANCH_LINE in [guard.location.line for guard in result.compiles[0].guards]
    assert BRANCH_LINE in [step.place.line for step in result.why("x.shape[0]").histories[0].steps]
    assert result.findings[0].title in str(result)
    assert json.loads(result.to_json())["trace"] == str(pinned_trace)


def test_trace_passes_output_on_and_load_finds_the_newest(workdir, capsys):
    shapediag.trace(write("first.py", ""))
    second = shapediag.trace(write("second.py", "print('héllo')"))

    assert capsys.readouterr().out == "héllo\n"
    assert shapediag.load().path == second.path
    assert second.path.parent == workdir / ".shapediag"


def test_misspelt_options_are_type_errors(workdir):
    with pytest.raises(TypeError, match="unknown option input;"):
        shapediag.trace("timm:resnet18", input=["2x3"])
    with pytest.raises(TypeError, match="inputs takes a list"):
        shapediag.trace("timm:resnet18", inputs="2x3")


def test_a_recording_can_be_read_inside_its_block_and_after_an_error(workdir):
    import torch

    def add(x, y):
        return x + y

    torch.compiler.reset()
    compiled = torch.compile(add, backend="eager", dynamic=True)
    with pytest.raises(RuntimeError), shapediag.record() as recording:
        assert recording.compiles == []
        compiled(torch.ones(4), torch.ones(4))
        recording.flush()
        assert (recording.outcome, [compile.function.endswith("add") for compile in recording.compiles]) == (
            "ok",
            [True],
        )
        assert recording.why("x.shape[0]").histories
        compiled(torch.ones(4), torch.ones(5))

    assert (recording.outcome, recording.complete) == ("error", True)
    assert recording.findings[0].kind == "shape_mismatch"
    assert shapediag.load().report == recording.report


def test_a_recording_says_when_it_is_misused(workdir):
    recording = shapediag.record("out.sdtrace")
    with pytest.raises(shapediag.Error, match="nothing is recorded yet"):
        str(recording)
    with recording:
        pass
    with pytest.raises(shapediag.Error, match="only once"), recording:
        pass

    assert (recording.path, recording.outcome) == (workdir / "out.sdtrace", "ok")
