"""Sizes declared with a ShapesSpec."""

import itertools

import pytest
import torch

from tests.analysis.findings.rules.unenforced_guard import cases
from tests.analysis.findings.rules.unenforced_guard.cases import Module, outcome, rows

specs = pytest.importorskip("torch.fx.experimental.dynamic_spec")


@pytest.mark.parametrize("entry", ["compile", "export", "strict"])
@pytest.mark.parametrize("function", [cases.above, cases.uneven])
def test_the_assumption_that_is_offered_works(recording, function, entry):
    def make(*assumptions):
        spec = specs.ShapesSpec({"x": specs.TensorSpec([batch, 4])}, assumptions=assumptions)
        if entry != "compile":
            options = {"dynamic_shapes": spec, "strict": entry == "strict"}
            return torch.export.export(Module(function), (rows(10),), **options).module()
        run = torch.compile(function, backend="eager", fullgraph=True, dynamic_shapes=spec)
        run(rows(10))
        return run

    with recording() as result, pytest.raises(Exception, match="data-dependent"):
        batch = specs.ShapeVar("B", max=64)
        make()

    (finding,) = result.findings
    assert "whether B " in finding.title
    assert "depends on data" not in finding.title
    assert [step.place.source.strip() for step in finding.related] == ['batch = specs.ShapeVar("B", max=64)']
    run = make(*eval(finding.help[0].partition("assumptions=")[2].partition(")")[0]))
    assert [outcome(run, function, n) for n in (13, 8)] == ["right", "refused"]


class Mixed(torch.nn.Module):
    def forward(self, x, y, bias, n):
        torch._check(x.shape[0] != 6)
        return (x + bias).reshape(-1, 4).sum() + y.sum() * n


@pytest.mark.parametrize("strict", [False, True])
def test_try_agrees_with_the_exported_program(recording, strict):
    with recording() as result:
        batch = specs.ShapeVar("B", min=2, max=12)
        inputs = {"x": specs.TensorSpec([batch, 2]), "y": specs.TensorSpec([batch * 2])}
        spec = specs.ShapesSpec({**inputs, "n": specs.IntVar("n", min=1, max=9)}, assumptions=[batch != 10])
        example = (torch.ones(8, 2), torch.ones(16), torch.ones(2), 3)
        program = torch.export.export(Mixed(), example, dynamic_shapes=spec, strict=strict).module()

    assert result.clean, result.findings
    (exported,) = result.report.exports
    accepted = {each.name: list(each.sizes) for each in exported.inputs}
    assert (accepted["x"], accepted["bias"], accepted["n"]) == (
        ["2..12, in steps of 2", "2"],
        ["2"],
        ["1..9"],
    )
    limits = result.sizes().compiles[0].dimensions[0].limits
    assert "ShapeVar" in next(each for each in limits if "12" in each.text).location.source
    for b, extra, width, n in itertools.product(range(15), (0, 1), (1, 2), (0, 9)):
        try:
            program(torch.ones(b, 2), torch.ones(2 * b + extra), torch.ones(width), n)
            real = "accepted"
        except (AssertionError, RuntimeError):
            real = "rejected"
        assert result.try_sizes(x=(b, 2), y=(2 * b + extra,), bias=(width,), n=n).verdict == real


class Sum(torch.nn.Module):
    def forward(self, x, y):
        return x + y


@pytest.mark.parametrize(
    ("least", "shared", "narrowed"), [(1, False, True), (2, False, False), (1, True, False)]
)
def test_a_broadcast_that_was_declared_is_refused(recording, least, shared, narrowed):
    with recording() as result:
        first = specs.ShapeVar("first", min=least)
        second = first if shared else specs.ShapeVar("second", min=least)
        spec = specs.ShapesSpec({"x": specs.TensorSpec([first]), "y": specs.TensorSpec([second])})
        program = torch.export.export(Sum(), (torch.ones(8), torch.ones(8)), dynamic_shapes=spec).module()

    assert [(each.kind, each.cause.source.strip()) for each in result.findings] == [
        ("narrowed", "return x + y")
    ] * narrowed
    with pytest.raises((AssertionError, RuntimeError)):
        program(torch.ones(8), torch.ones(1))
