"""The guards of a compile that left no graph."""

import pytest

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import diagnose
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.queries.why import provenance
from tests.harness import ROOT


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("rules/without_an_error/programs/killed_in_backend.py", ["x.shape[0] % 7 == 2"]),
        ("help/programs/two_dims_one_fix.py", ["x.shape[0] % 8 == 0", "x.shape[1] % 8 == 0"]),
    ],
)
def test_they_are_listed_with_ids_that_why_takes(trace_file, name, wanted):
    trace = Trace.open(trace_file(ROOT / "tests/analysis/findings" / name))

    (compiled,) = diagnose(trace).compiles

    users = [each for each in compiled.guards if each.origin == "user"]
    assert [each.text for each in users] == wanted
    for guard in users:
        (history,) = provenance(Program.of(trace), guard.id).histories
        assert "left no graph" in history.title and guard.text in history.title
        assert guard.location.line in [step.place.line for step in history.steps]
