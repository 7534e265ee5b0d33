"""What an export takes from its example inputs themselves, checked by calling the program."""

import pytest
import torch
from torch.export import Dim

import shapediag
from tests.analysis.findings.rules.narrowed.calling import outcome

pytestmark = pytest.mark.parametrize("strict", [False, True])


class Difference(torch.nn.Module):
    def forward(self, query, key):
        return query.sum() - key.sum()


def exported(example, strict, dim=Dim.AUTO):
    return torch.export.export(Difference(), example, dynamic_shapes=({0: dim},) * 2, strict=strict).module()


def told(recording):
    return [(each.severity, each.mechanism) for each in recording.findings]


@pytest.mark.parametrize("dim", [Dim.AUTO, Dim.STATIC], ids=["dynamic", "static"])
def test_one_tensor_for_two_inputs_gives_wrong_results(tmp_path, strict, dim):
    with shapediag.record(tmp_path / "trace.sdtrace") as recording:
        program = exported((torch.ones(6),) * 2, strict, dim)

    assert program(torch.ones(6), torch.zeros(6)) != 6
    assert told(recording) == [("warning", "same_tensor")]
    assert "key is query" in recording.findings[0].title


def test_equal_tensors_are_no_finding(tmp_path, strict):
    with shapediag.record(tmp_path / "trace.sdtrace") as recording:
        program = exported((torch.ones(6), torch.ones(6)), strict)

    assert program(torch.ones(6), torch.zeros(9)) == 6
    assert recording.clean


def test_an_example_of_1_stays_1(tmp_path, strict):
    with shapediag.record(tmp_path / "trace.sdtrace") as recording:
        program = exported((torch.ones(1), torch.ones(6)), strict)

    assert told(recording) == [("warning", "zero_one")]
    assert (
        outcome(program, torch.ones(recording.findings[0].witness["query.shape[0]"]), torch.ones(6))
        == "refused"
    )


@pytest.mark.parametrize(
    "example", [(torch.ones(1), torch.ones(6)), (torch.ones(6),) * 2], ids=["one", "same"]
)
def test_a_call_that_is_refused_is_blamed_on_the_example(tmp_path, strict, example):
    with pytest.raises(AssertionError), shapediag.record(tmp_path / "trace.sdtrace") as recording:
        exported(example, strict)(torch.ones(5), torch.ones(9))

    assert told(recording) == [("error", "export_example")]
    assert recording.findings[0].cause.function == "exported"
