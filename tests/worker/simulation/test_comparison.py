"""The comparison that `make test-cuda` relies on, tried on the runs that need no GPU."""

import pytest

from shapediag_proto.v1 import report_pb2 as out
from tests.worker.simulation.comparison import PROGRAMS, differences, report_of


def report(*guards):
    rows = [out.GuardSummary(text=text, heuristic=heuristic) for text, heuristic in guards]
    return out.Report(compiles=[out.CompileSummary(id="0/0", guards=rows)])


def test_a_guard_on_either_side_alone_is_a_difference():
    assert differences(report(("x.shape[0] < 9", "")), report(("x.shape[0] < 8", ""))) == [
        "only the real 0/0 guards on x.shape[0] < 9",
        "only the simulated 0/0 guards on x.shape[0] < 8",
    ]


def test_splits_may_differ_only_in_their_numbers():
    def split(parts, dimension):
        return report(
            (f"{parts}*(x.shape[{dimension}] // {parts}) <= 99", "32-bit indexing of a split reduction")
        )

    assert differences(split(3, 0), split(4, 0))
    assert not differences(split(3, 0), split(4, 0), exact_splits=False)
    assert differences(split(3, 0), split(4, 1), exact_splits=False)


@pytest.mark.slow
def test_layer_norm_compiles_once_on_the_cpu_and_twice_for_a_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    program = PROGRAMS / "layer_norm_rows.py"
    on_cpu, simulated = report_of(program), report_of(program, "h100")

    assert (len(on_cpu.compiles), on_cpu.device) == (1, "")
    assert any("only the simulated run has compile 0/1" in each for each in differences(on_cpu, simulated))


@pytest.mark.slow
@pytest.mark.parametrize("program", sorted(PROGRAMS.glob("*.py")), ids=lambda path: path.stem)
def test_each_compared_program_simulates_completely(program):
    simulated = report_of(program, "a100")

    assert (simulated.device, list(simulated.gaps)) == ("NVIDIA A100", [])
    assert any(compiled.kernels for compiled in simulated.compiles)
