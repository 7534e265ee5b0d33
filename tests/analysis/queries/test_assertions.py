"""Assertions pass on what is so, and fail with the explanation on what is not, or is not known."""

import pytest
import torch

import shapediag
from tests.analysis.queries.programs import broken, marked, pinned, plain, windowed


def test_a_program_that_is_fully_dynamic_passes_them_all(recorded, cut_short):
    recording = recorded(plain, torch.ones(4, 24), torch.ones(9, 17))
    assertions = [
        lambda result: result.assert_no_recompiles(),
        lambda result: result.assert_dynamic("x.shape[0]"),
        lambda result: result.assert_unguarded("x.size(1)"),
        lambda result: result.assert_accepts(x=(300, 5)),
    ]

    for assertion in assertions:
        assertion(recording)
        with pytest.raises(AssertionError, match="incomplete"):
            assertion(cut_short(recording))


def test_a_recompile_is_explained(recorded):
    recording = recorded(windowed, torch.ones(4, 24), torch.ones(4, 17))

    with pytest.raises(AssertionError, match=r"(?s)compiled again as 0/1.*if x.shape\[1\] % 8 == 0:"):
        recording.assert_no_recompiles()


def test_a_recompile_of_a_graph_from_before_the_recording_counts(recorded, tmp_path):
    compiled = recorded(windowed, torch.ones(4, 24)).compiled

    with shapediag.record(tmp_path / "later.sdtrace") as recording:
        compiled(torch.ones(5, 8))
        recording.assert_no_recompiles()
        compiled(torch.ones(4, 17))
        with pytest.raises(AssertionError, match="compiled again"):
            recording.assert_no_recompiles()


def test_a_guard_that_no_call_broke_is_found(recorded):
    recording = recorded(windowed, torch.ones(4, 24))

    recording.assert_dynamic("x.shape[1]")
    with pytest.raises(AssertionError, match=r"if x.shape\[1\] % 8 == 0:") as failure:
        recording.assert_unguarded("x.shape[1]")
    assert "< 16" not in str(failure.value)
    with pytest.raises(AssertionError, match=r"(?s)rejected.*nearest .* x=4x16"):
        recording.assert_accepts(x=(4, 17))


@pytest.mark.parametrize("size", ["x.shape[0]", "y.shape[0]"])
@pytest.mark.parametrize("join", [lambda x, y: x + y, lambda x, y: x.sum() + torch.cat([y[None], x[None]])])
def test_an_equality_guards_both_its_sides(recorded, join, size):
    with pytest.raises(AssertionError, match="an operator"):
        recorded(join, (marked(4), marked(4)), dynamic=None).assert_unguarded(size)


def test_a_specialized_size_is_not_dynamic(recorded):
    recording = recorded(pinned, marked(4, 9), dynamic=None)

    with pytest.raises(AssertionError, match=r"(?s)specialized to 4.*torch.ones\(4, 1\)"):
        recording.assert_dynamic("x.shape[0]")
    with pytest.raises(AssertionError, match="never dynamic"):
        recording.assert_unguarded("x.shape[1]")
    with pytest.raises(shapediag.Error, match="pinned has x=4x9"):
        recording.assert_dynamic("x.shape[2]")


def test_a_size_that_torch_made_dynamic_on_the_second_call_is_dynamic(recorded):
    recorded(plain, torch.ones(4), torch.ones(5), dynamic=None).assert_unguarded("x.shape[0]")


def test_a_guard_after_a_graph_break_is_not_missed(recorded):
    def renamed(x):
        y = x * 2
        torch._dynamo.graph_break()
        return y + 1 if y.shape[0] % 2 else y - 1

    with pytest.raises(AssertionError, match=r"(?s)by another name.*y.shape\[0\] % 2"):
        recorded(renamed, torch.ones(6)).assert_unguarded("x.shape[0]")
    with pytest.raises(AssertionError, match="unknown"):
        recorded(broken, torch.ones(6)).assert_accepts(x=(8,))
