"""The violations behind a constraint error, as torch holds them."""

import pytest
import torch
from torch.export import Dim, export

both_exports = pytest.mark.parametrize("strict", [True, False])


class Calls(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, y):
        return self.function(x, y)


def exporting(function, x, y, strict, sizes=(6, 8)):
    inputs = tuple(map(torch.ones, sizes))
    return lambda: export(Calls(function), inputs, dynamic_shapes=({0: x}, {0: y}), strict=strict)


def violations(trace):
    first, *later = (event.error for _, event in trace.events("error"))
    assert not any(error.violations for error in later)
    # Strict export renames the sources in its message afterwards.
    assert all(each.text and each.text.split(" L[")[0] in first.chain[0].message for each in first.violations)
    return first.violations


def declared(trace):
    """The sources of the sizes, in the order of the inputs."""
    facts = [getattr(event, kind) for kind in ("symbol", "constant") for _, event in trace.events(kind)]
    return sorted({fact.source for fact in facts if ".size()" in fact.source})


def kinds(trace):
    return [(each.kind, declared(trace).index(each.source)) for each in violations(trace)]


@both_exports
def test_each_pinned_size_is_a_violation(record, strict):
    program = exporting(lambda x, y: (x.view(2, 3), y.view(2, 4)), Dim("p"), Dim.DYNAMIC, strict)

    assert kinds(record(program, raises=True)) == [("pinned", 0), ("pinned", 1)]


@both_exports
def test_a_guard_that_cannot_be_proved_is_named(record, strict):
    program = exporting(lambda x, y: (x + 1, y + 1 if y.shape[0] % 3 else y), Dim("p"), Dim("q"), strict)

    trace = record(program, raises=True)

    assert kinds(trace) == [("guard", 1)]
    assert trace.event(violations(trace)[0].guard).HasField("guard")


@both_exports
def test_sizes_that_share_a_dim_are_told_apart(record, strict):
    p = Dim("p")
    program = exporting(lambda x, y: (x.view(2, 3), y + 1), p, p, strict, sizes=(6, 6))

    assert kinds(record(program, raises=True)) == [("pinned", 0), ("pinned", 1)]


@both_exports
def test_sizes_that_must_be_equal(record, strict):
    program = exporting(lambda x, y: x + y, Dim("p"), Dim("q"), strict, sizes=(6, 6))

    assert kinds(record(program, raises=True)) == [("equality", 1)]


@both_exports
def test_a_size_that_solving_pins(record, strict):
    program = exporting(
        lambda x, y: (x + 1 if x.shape[0] ** 3 == 216 else x, y + 1), Dim("p"), Dim("q"), strict
    )

    assert ("pinned", 0) in kinds(record(program, raises=True))


@both_exports
def test_hints_that_conflict_with_what_was_inferred(record, strict):
    program = exporting(
        lambda x, y: (x + 1, y + 1 if y.shape[0] > 6 else y), Dim.DYNAMIC, Dim.DYNAMIC(max=4), strict, (1, 8)
    )

    assert kinds(record(program, raises=True)) == [("pinned", 0), ("range", 1)]


def test_a_marked_range_is_violated_and_an_automatic_size_is_not(record):
    def narrow(x, y):
        return x + 1 if x.shape[0] > 4 else x, y.view(2, 4)

    def program():
        x, y = torch.ones(6), torch.ones(8)
        torch._dynamo.mark_dynamic(x, 0, min=2, max=20)
        torch._dynamo.maybe_mark_dynamic(y, 0)
        torch.compile(narrow, backend="eager")(x, y)

    assert kinds(record(program, raises=True)) == [("range", 0)]


def test_an_example_outside_its_range_has_none(record):
    program = exporting(lambda x, y: (x + 1, y + 1), Dim("p", max=4), Dim("q"), False)

    assert not violations(record(program, raises=True))
