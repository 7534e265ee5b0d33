"""One CUDA graph for each size. The simulation goes through torch's own lookup, where the recorder's hook is."""

import importlib.util

import pytest

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import diagnose
from tests.analysis.findings.rules.without_an_error.marks import PROGRAMS, assert_as_marked
from tests.harness import run_cli

pytestmark = pytest.mark.skipif(importlib.util.find_spec("triton") is None, reason="needs torch's CUDA build")


def simulated(name):
    run = run_cli("trace", PROGRAMS / f"{name}.py", "--simulate", "h100", "-o", "run.sdtrace")
    assert run.returncode == 0, run.stderr
    return diagnose(Trace.open("run.sdtrace"))


def test_the_count_the_sizes_and_the_remedies(workdir):
    report = simulated("cuda_graphs_per_size")

    assert_as_marked(report, "cuda_graphs_per_size")
    (finding,) = report.findings
    assert "60 sizes" in finding.title
    assert "x.shape[0] took 60 values, up to 69: 10, 11" in finding.notes[0]
    assert [each.setting.name.rpartition(".")[2] for each in finding.suggestions[1:]] == [
        "cudagraph_capture_sizes", "cudagraph_skip_dynamic_graphs",
    ]  # fmt: skip
    assert not any("without CUDA graphs" in each for each in report.assumptions)


@pytest.mark.slow
def test_training_is_counted_and_each_remedy_works(workdir):
    report = simulated("cuda_graphs_varied")

    assert_as_marked(report, "cuda_graphs_varied")
    assert any("that makes 20" in note for note in report.findings[0].notes)
