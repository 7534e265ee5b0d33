"""What AOTInductor loses, against real packages."""

import pytest
import torch
from torch.export import Dim

from tests.analysis.findings.rules.unenforced_guard import cases
from tests.analysis.findings.rules.unenforced_guard.cases import (
    Module,
    named_size,
    outcome,
    problems,
    rows,
    verdict,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def packaged(recording, tmp_path):
    def record(function, **options):
        with recording() as result:
            program = torch.export.export(
                Module(function), (rows(10),), dynamic_shapes=({0: Dim.DYNAMIC(max=32)},), **options
            )
            path = torch._inductor.aoti_compile_and_package(program, package_path=str(tmp_path / "m.pt2"))
        return result, torch._inductor.aoti_load_package(path)

    return record


@pytest.mark.parametrize(
    ("function", "mechanism", "strict"),
    [
        (cases.uneven, "branch", False),
        (cases.above, "branch", True),
        (cases.pooled, "number", False),
    ],
)
def test_the_size_that_is_named_gives_a_wrong_result(packaged, function, mechanism, strict):
    result, run = packaged(function, strict=strict)

    (finding,) = problems(result)
    assert (finding.kind, finding.mechanism, finding.severity) == ("unenforced_guard", mechanism, "warning")
    assert outcome(run, function, named_size(finding)) == "wrong"
    assert verdict(result, named_size(finding)) == "unchecked"


def test_the_suggested_option_makes_the_package_refuse(packaged):
    result, run = packaged(cases.uneven, prefer_deferred_runtime_asserts_over_guards=True)

    assert [each.kind for each in result.findings] == ["narrowed"]
    assert (verdict(result, 8), outcome(run, cases.uneven, 8)) == ("rejected", "refused")
    assert (verdict(result, 41), outcome(run, cases.uneven, 41)) == ("unchecked", "right")


def test_inductors_tuning_is_no_finding(packaged):
    result, run = packaged(cases.flattened)

    assert problems(result) == []
    assert {outcome(run, cases.flattened, n) for n in (1, 2, 32)} == {"right"}
