"""Real models."""

from pathlib import Path

import pytest

from shapediag.render.terminal import report_text
from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import diagnose
from tests.harness import run_cli
from tests.runner import ROOT

pytestmark = pytest.mark.slow
_WORKLOADS = ROOT / "benchmarks" / "workloads"


def traced(folder, name, *args):
    run_cli("trace", _WORKLOADS / f"{name}.py", "-o", folder / "t", "--", *args, cwd=folder)
    report = diagnose(Trace.open(folder / "t"))
    assert report.complete
    assert all(guard.location.line for compiled in report.compiles for guard in compiled.guards)
    return report


def test_llama_comes_down_to_four_causes_on_one_screen(tmp_path):
    report = traced(tmp_path, "llama_generate")

    assert [each.mechanism for each in report.findings] == [
        "zero_one",
        "zero_one",
        "other_guard",
        "automatic_dynamic",
    ]
    assert {compiled.function for compiled in report.compiles} == {"forward"}
    assert len(report_text(report).plain.splitlines()) <= 40


def test_swin_is_pinned_by_an_f_string_in_a_library(tmp_path):
    finding = traced(tmp_path, "swin").findings[0]

    assert (finding.mechanism, Path(finding.cause.file).name) == ("f_string", "patch_embed.py")
    assert "swin.py" in {Path(step.place.file).name for step in finding.related}


@pytest.mark.parametrize("args", [(), ("--swap",)])
def test_an_indirect_pin_names_both_lines_and_not_the_return(tmp_path, args):
    (finding,) = traced(tmp_path, "indirect_pin", *args).findings

    assert finding.cause.source.strip() == "return mask + TABLE"
    assert [step.place.source.strip() for step in finding.related] == [
        "return x * mask",
        "torch._dynamo.mark_dynamic(x, 0)",
    ]
